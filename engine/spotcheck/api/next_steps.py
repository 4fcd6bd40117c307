"""The steps that a finished run's own evidence supports, each with its reason and its likely time."""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any

from spotcheck.api.improve import DEFAULT_TRIALS, default_search_space
from spotcheck.api.run import Run
from spotcheck.catalog.presets import PRESETS
from spotcheck.execution.pool import local_limits
from spotcheck.options import BEST, BUDGET_OF_BEST, DEFAULT_PRESET, Options
from spotcheck.ranking.leaderboard import Leaderboard, Row
from spotcheck.runtime.words import counted, listed
from spotcheck.store.specs import CompareSpec, ImportanceSpec, InspectSpec, LearningSpec, TuneSpec

MAX_STEPS = 3
LARGER_BUDGET = 4  # times the run's seconds
MIN_FAMILIES = 5
MIN_FEATURES = 5
# Both are shares of the metric's negligible difference.
MIN_GAIN_OF_A_SEARCH, MAX_IMPORTANCE_OF_NOTHING = 0.2, 0.2
# With fewer rows, choosing columns on the folds would make their scores optimistic.
MIN_ROWS_FOR_A_COLUMN = 20
SECONDS_TO_START = 2.0
FITS_OF_A_TRIAL = 0.6  # for each fold, since most trials are eliminated early
FITS_OF_A_LEARNING_CURVE = 3
ROWS_PREDICTED_FOR_A_COLUMN = 3000  # in each fold, to measure its importance and its effect


@dataclass(frozen=True)
class NextStep:
    """Something to do after a run: a new run with `options`, or else a `plot` or a tuning of `model`."""

    code: str
    title: str
    reason: str
    seconds: float  # zero if there is nothing to compute
    command: str
    options: Options | None = None
    model: str = ""
    plot: str = ""

    @property
    def as_json(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("code", "title", "reason", "seconds", "command")}

    def start(self) -> Run:
        """Start the step's new run, on the table and the splits of the one before."""
        from spotcheck.api.draft import Draft
        from spotcheck.api.like import resolve_like

        assert self.options is not None
        draft = Draft.load(resolve_like(self.options))
        draft.check_models()
        return draft.start()


def next_steps(run: Run, board: Leaderboard) -> list[NextStep]:
    """Return up to three steps, the most pressing first. A suspected leak discredits the other evidence."""
    model = board.best_single_model
    if board.state != "finished" or not (model and board.task.predicts):
        return []
    evidence = _Evidence(run, board, model)
    if board.plan.suspected_leaks:
        return list(evidence.leak())
    if run.options.plugin:  # the other steps are planned from its models, which a viewer may not have loaded
        return []
    has_signal = not (board.finding("no-signal") or board.winning_baseline or board.is_exact)
    steps = [*evidence.more_models(), *evidence.rows()]
    if has_signal:
        steps += [*evidence.larger_budget(), *evidence.columns(), *evidence.tuning()]
    order = ("more-models", "drop-columns", "budget", "more-rows", "learning-curve", "importance", "tune")
    return sorted(steps, key=lambda step: order.index(step.code))[:MAX_STEPS]


class _Evidence:
    """What a run shows. Each public method yields the step that its part of that supports, if any."""

    def __init__(self, run: Run, board: Leaderboard, model: Row) -> None:
        self.run, self.board, self.model, self.plan = run, board, model, board.plan
        self.options, self.steps, self.metric = run.options, run.steps(), board.ranked_by
        self.negligible = self.metric.negligible(model.mean or 0.0)
        self.seconds = run.seconds_of_comparison or board.progress.seconds
        self.cut_off = sum(row.cause == "budget" for row in board.rows)

    def leak(self) -> Iterator[NextStep]:
        columns, suspects = self.plan.suspected_leaks, self.board.without_suspects
        if len(columns) < len(self.plan.schema.features):
            it = "it" if len(columns) == 1 else "them"
            reason = f"{it.replace('them', 'they').capitalize()} may leak the target"
            if suspects and suspects.score_without is not None and suspects.score_with is not None:
                gain = self.metric.sign * (suspects.score_without - suspects.score_with)
                change = f"{self._amount(gain)} {'better' if gain > 0 else 'worse'}"
                reason += f", and without {it} the winner's {self.metric.title} is {change}"
            yield self._without("leak", f"Leave out {listed(columns, 3)}", f"{reason}.", columns)
        reason = "A column that outweighs all the others is often known only after the target."
        yield self._importance("See what the model relies on", reason)

    def more_models(self) -> Iterator[NextStep]:
        families = {row.family for row in self.board.rows if not (row.baseline or row.origin)}
        if len(families) < MIN_FAMILIES and not {DEFAULT_PRESET, BEST} & set(self.options.presets):
            from spotcheck.api.setup import Setup
            from spotcheck.catalog.choose import choose_candidates

            options = replace(self.options.without("models", "exclude", "param"), preset=(DEFAULT_PRESET,))
            candidates = choose_candidates(options, self.plan.problem)
            seconds = Setup(self.run.dataset(()), options, self.plan, self.run.rows, candidates).seconds
            tried = "one family was" if len(families) == 1 else f"{len(families)} families were"
            reason = f"Only {tried} tried, and another kind of model may suit this table better."
            yield self._new_run(
                "more-models", "Try the standard models", reason, seconds, preset=options.preset
            )

    def larger_budget(self) -> Iterator[NextStep]:
        budget = float(max(BUDGET_OF_BEST, round(LARGER_BUDGET * self.seconds, -1)))
        if self.cut_off:
            budget = LARGER_BUDGET * (self.options.budget or BUDGET_OF_BEST)
            reason = f"The time ran out before {counted(self.cut_off, 'model')} had a score."
            yield self._new_run("budget", "Give it a larger budget", reason, budget, budget=budget)
        elif DEFAULT_PRESET in self.options.presets and PRESETS[DEFAULT_PRESET].has_allowance(
            self.plan.problem
        ):
            first, winner = self.steps[0].spec, self.board.winner
            main = (
                {each.name for each in first.candidates if not each.is_optional}
                if isinstance(first, CompareSpec)
                else ()
            )
            usual = next((row for row in self.board.ranked if row.name in main and not row.baseline), winner)
            gain = (
                self.metric.sign * ((winner.mean or 0.0) - (usual.mean or 0.0)) if winner and usual else 0.0
            )
            if gain > MIN_GAIN_OF_A_SEARCH * self.negligible:
                reason = f"A short search gained {self._amount(gain)}, so a longer one may gain more."
                yield self._new_run(
                    "budget", "Give it a larger budget", reason, budget, preset=(BEST,), budget=budget
                )

    def columns(self) -> Iterator[NextStep]:
        schema = self.plan.schema
        enough = MIN_FEATURES <= len(schema.features) <= self.plan.rows / MIN_ROWS_FOR_A_COLUMN
        if schema.forecast or not enough:
            return
        if not (measured := self._measured(ImportanceSpec)):
            reason = f"The worth of the {len(schema.features):,} columns has not been measured yet."
            yield self._importance("Look for columns that add nothing", reason)
            return
        # The size counts and not the sign, or the columns that happened to hurt on these folds would go.
        sizes = {name: abs(fmean(drop or 0.0 for drop in drops)) for name, drops in measured[1].drops.items()}
        idle, total, monotone = [], 0.0, {item.source for item in schema.inputs if item.direction}
        for name in sorted(sizes, key=sizes.__getitem__)[:-1]:
            total += sizes[name]
            is_idle = sizes[name] <= MAX_IMPORTANCE_OF_NOTHING * self.negligible and total <= self.negligible
            idle += [name] * (is_idle and name in schema.named("feature") and name not in monotone)
        if idle:
            title = f"Drop {counted(len(idle), 'column')} that add{'s' * (len(idle) == 1)} nothing"
            reason = f"Shuffling {listed(idle, 3)} hardly changes the {self.metric.title}."
            yield self._without("drop-columns", title, reason, tuple(idle))

    def rows(self) -> Iterator[NextStep]:
        expected = self.board.expected
        if self.plan.schema.forecast or self.board.is_exact:
            return
        if measured := self._measured(LearningSpec):
            from spotcheck.api.inspection import Inspection, PlotRequest

            curve = Inspection(self.run).answer(
                PlotRequest("learning", measured[:1], metric=self.metric.name)
            )
            if curve.numbers["still_improving"]:
                last = curve.numbers["last_gain"]
                reason = (
                    f"Going from {last['from']:,} to {last['to']:,} rows gained {self._amount(last['gain'])}."
                )
                yield self._plot("more-rows", "Gather more rows", reason, 0, "learning", measured[0])
        elif expected and (reach := (expected.high - expected.low) / 2) > self.negligible:
            rows = counted(self.plan.rows, "row")
            reason = f"With {rows}, the score is known only to within {self._amount(reach)}."
            seconds = self._seconds_for(FITS_OF_A_LEARNING_CURVE * self.model.seconds)
            yield self._plot(
                "learning-curve", "See whether more rows would help", reason, seconds, "learning"
            )

    def tuning(self) -> Iterator[NextStep]:
        model = self.model
        searches = (s for step in self.steps if isinstance(step.spec, TuneSpec) for s in step.spec.searches)
        if (
            model.origin
            or BEST in self.options.presets
            or any(s.base.family == model.family for s in searches)
        ):
            return
        means = [row.mean or 0.0 for row in self.board.ranked if row.family == model.family]
        if max(means) - min(means) > self.negligible and default_search_space(model):
            spread = self._amount(max(means) - min(means))
            reason = f"Its hyperparameters matter here: its {len(means):,} models differ by {spread}."
            seconds = self._seconds_for(DEFAULT_TRIALS * FITS_OF_A_TRIAL * model.seconds)
            command = self._command("tune", "--models", self.board.name_to_type(model))
            yield NextStep("tune", f"Tune {model.title}", reason, seconds, command, model=model.name)

    def _measured(self, kind: type[InspectSpec]) -> tuple[str, Any] | None:
        """Return the model and the result of such a step for the winner, or else the best single model."""
        wanted = [kind(row.name, self.metric.name) for row in (self.board.winner, self.model) if row]
        results = {repr(step.spec): step.result for step in self.steps if step.result}
        return next(((spec.model, results[repr(spec)]) for spec in wanted if repr(spec) in results), None)

    def _importance(self, title: str, reason: str) -> NextStep:
        measured, tested = self._measured(ImportanceSpec), self.plan.rows / self.plan.scheme.folds
        predictions = min(5, ROWS_PREDICTED_FOR_A_COLUMN / tested) * len(self.plan.schema.features)
        seconds = self._seconds_for(self.model.seconds + predictions * (self.model.predict_seconds or 0.0))
        return self._plot(
            "importance", title, reason, 0 if measured else seconds, "importance", measured and measured[0]
        )

    def _without(self, code: str, title: str, reason: str, columns: tuple[str, ...]) -> NextStep:
        return self._new_run(code, title, reason, self.seconds, drop=(*self.options.drop, *columns))

    def _new_run(self, code: str, title: str, reason: str, seconds: float, **changes: Any) -> NextStep:
        options = Options(like=self.run.reference, **changes)
        return NextStep(code, title, reason, seconds, options.command_line(), options)

    def _plot(
        self, code: str, title: str, reason: str, seconds: float, plot: str, name: str | None = None
    ) -> NextStep:
        row = next((row for row in self.board.rows if row.name == name), self.model)
        metric = ["--metric", self.metric.name] * (self.metric.name != self.plan.metric)
        command = self._command("inspect", "--plot", plot, "--models", self.board.name_to_type(row), *metric)
        return NextStep(code, title, reason, seconds, command, model=row.name, plot=plot)

    def _command(self, name: str, *arguments: str) -> str:
        return shlex.join(["spotcheck", name, self.run.reference, *arguments])

    def _seconds_for(self, one_fold: float) -> float:
        return SECONDS_TO_START + one_fold * self.plan.scheme.count / local_limits(self.options, 0).workers

    def _amount(self, difference: float) -> str:
        return f"{float(f'{abs(difference):.2g}'):,g}"
