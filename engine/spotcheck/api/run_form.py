"""A draft's choice of models and of how to score them, as a form and a list of families show it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from spotcheck.api import model_edits
from spotcheck.api.applicability import inapplicable_to_draft
from spotcheck.api.catalog import family_choices, preset_choices, view_choices
from spotcheck.api.draft import Draft
from spotcheck.api.forms import AUTOMATIC, Choice, Form, Setting
from spotcheck.catalog.families import families_for
from spotcheck.catalog.family import Family, learner_of
from spotcheck.catalog.recipe import Candidate
from spotcheck.catalog.titles import Title, titles_of
from spotcheck.catalog.values import format_values
from spotcheck.catalog.views import AUTO
from spotcheck.catalog.wrappers import WRAPPERS, why_unsuitable
from spotcheck.options import OUTPUT, RUNNING, SCORING, SPECS, TEST_SOURCE, Options, options_in
from spotcheck.planning.timeline import steps_in_words, timeline_in_words
from spotcheck.resampling.schemes import NONE, SCHEMES, named_column
from spotcheck.tasks.registry import TASKS
from spotcheck.tasks.regression import MASE
from spotcheck.tasks.threshold import COST, OWN

COMMON = ("horizon", "preset", "metric", "cv", "folds", "holdout", "budget", "views")
NAMES = tuple(dict.fromkeys((*COMMON, *options_in(SCORING, RUNNING, OUTPUT))))
NEEDED_COLUMN = {"group": "group", "leave-p-groups-out": "group", "time": "time", "column": "fold_column"}
NONE_BY_DEFAULT = (
    "preset",
    "holdout",
    *TEST_SOURCE,
    "budget",
    "gap",
    "fold_column",
    "cluster",
    "weight",
    "costs",
)
VIEW_HELP = "Commas compare pipelines, + chains steps, and / sets steps side by side."


@dataclass(frozen=True, eq=False)
class FamilyChoice:
    family: Family
    is_on: bool
    models: list[Candidate]
    named: list[str]  # the single models that the user added
    typed: dict[str, str]  # the lists of hyperparameter values that the user gave

    @property
    def values(self) -> dict[str, str]:
        """For each hyperparameter, the values that are tried."""
        tried = model_edits.tried_values(self.family, [model.recipe for model in self.models])
        return {name: format_values(values) for name, values in tried.items()} | self.typed

    @cached_property
    def titles(self) -> dict[str, Title]:
        return titles_of((model.name, model.recipe, "") for model in self.models)


class RunForm(Form[Options]):
    action = "Start the run"

    def __init__(self, draft: Draft) -> None:
        self.draft = draft

    @property
    def request(self) -> Options:  # type: ignore[override]
        return self.draft.options

    def settings(self) -> list[Setting]:
        unused = inapplicable_to_draft(self.request, self.draft.setup.plan if self.draft.setup else None)
        otherwise = self._in_force()
        settings = (
            Setting.of(
                self.request,
                name,
                otherwise.get(name, AUTOMATIC),
                choices=self._choices(name),
                is_open=name in ("views", "horizon"),
                more_help=self._more_help(name),
            )
            for name in NAMES
        )
        return [setting for setting in settings if setting.name not in unused or setting.is_set]

    def change(self, name: str, value: Any) -> None:
        def changed(options: Options) -> Options:
            if name == "preset":
                return model_edits.with_presets(options, value) if value else options.without(name)
            if name == "cv":
                kind, columns = value if isinstance(value, tuple) else (value, {})
                return model_edits.with_scheme(options, kind, **columns)
            if name == "horizon":
                return replace(options.without(*() if value else ["known"]), horizon=value)
            is_usual = name == "views" and value == (AUTO,)
            return options.without(name) if is_usual else replace(options, **{name: value})

        self.draft.edit(changed)

    def more_models(self) -> Setting:
        """Its value is the models to add to those chosen so far."""
        choices = family_choices(self.draft.shape.task) if self.draft.shape else []
        return Setting.of(Options(), "models", choices=choices, is_open=True)

    def families(self) -> list[FamilyChoice]:
        options, shape, setup = self.request, self.draft.shape, self.draft.setup
        if shape is None:
            return []
        on, models = model_edits.families_on(options, shape), setup.candidates if setup else []
        named = {text: model_edits.family_of(text) for text in options.models}
        return [
            FamilyChoice(
                family,
                family.name in on,
                [model for model in models if model.recipe.family == family.name],
                [text for text, own in named.items() if own == family.name != text],
                model_edits.typed_values(options, family.name),
            )
            for family in families_for(shape.task)
        ]

    def toggle(self, families: list[str]) -> None:
        if shape := self.draft.shape:
            self.draft.edit(lambda options: model_edits.toggled(options, shape, families))

    def set_values(self, choice: FamilyChoice, name: str, text: str) -> None:
        """An empty text gives the hyperparameter its usual values again."""
        if shape := self.draft.shape:
            recipes = [model.recipe for model in choice.models]
            self.draft.edit(
                lambda options: model_edits.with_values(options, shape, choice.family, name, text, recipes)
            )

    def wrapped(self, family: Family) -> list[Choice]:
        """The family inside each wrapper that suits it, by its typed name."""
        learner = learner_of(self.draft.shape.task) if self.draft.shape else ""
        suitable = (w for w in WRAPPERS.values() if not why_unsuitable((w.name,), family, learner))
        return [Choice(f"{w.name}({family.name})", w.title, w.description) for w in suitable]

    def _in_force(self) -> dict[str, str]:
        """What holds where the user has not chosen."""
        values = dict.fromkeys(NONE_BY_DEFAULT, NONE)
        values["preset"] = ",".join(self.request.presets) or NONE
        if self.draft.setup is None:
            return values
        plan, budget = self.draft.setup.plan, self.draft.setup.budget
        values |= {role: next(iter(plan.schema.named(role)), NONE) for role in ("group", "time")}  # type: ignore[arg-type]
        return values | {
            "metric": TASKS[plan.task].metric(plan.metric).title,
            "threshold": "least cost" if plan.costs else plan.default_threshold or OWN.typed,
            "cv": plan.scheme.kind,
            "horizon": str(plan.horizon or NONE),
            "series": ",".join(plan.timeline.series if plan.timeline else ()) or NONE,
            "known": NONE,
            "folds": str(plan.scheme.folds),
            "repeats": str(plan.scheme.repeats),
            "budget": f"{budget:g}" if budget else NONE,
        }

    def _more_help(self, name: str) -> str:
        plan = self.draft.setup and self.draft.setup.plan
        if name == "cv" and plan and plan.scheme.question:
            return f"The scores are for {plan.scheme.question}."
        if name == "horizon" and plan and plan.timeline:
            return f"The table has {timeline_in_words(plan.timeline, plan.series)}."
        return VIEW_HELP if name == "views" else ""

    def _choices(self, name: str) -> list[Choice]:
        task = self.draft.shape.task if self.draft.shape else None
        if name == "metric" and task:
            metrics = (m for m in TASKS[task].metrics if m is not COST or self.request.costs)
            is_forecast = bool(self.draft.setup and self.draft.setup.plan.horizon)
            return [Choice(m.name, m.title, m.description) for m in (*[MASE] * is_forecast, *metrics)]
        if name == "horizon":
            return self._horizons()
        if name == "cv":
            return [Choice(self._scheme(s.name), s.name, s.description) for s in SCHEMES.values()]
        if name in ("group", "time"):
            return [Choice(NONE, NONE, "Use no column, whatever the checks notice"), *self._columns()]
        if name in ("fold_column", "weight", "series", "known"):
            return self._columns()
        return preset_choices(task) if name == "preset" else view_choices() if name == "views" else []

    def _scheme(self, kind: str) -> str | Setting:
        """A scheme that needs a column asks for one."""
        needed = NEEDED_COLUMN.get(kind)
        if needed is None or named_column(getattr(self.request, needed)):
            return kind
        choices = [column._replace(value=(kind, {needed: column.value})) for column in self._columns()]
        return Setting("cv", SPECS[needed], choices=choices)

    def _horizons(self) -> list[Choice]:
        timeline = self.draft.setup.plan.timeline if self.draft.setup else None
        if timeline is None:
            return []
        lengths = dict.fromkeys([timeline.season, 2 * timeline.season, 1])
        choices = [Choice(n, str(n), f"Forecast {steps_in_words(timeline.step, n)} ahead") for n in lengths]
        return [*choices, Choice(0, NONE, "Predict each row from its other columns")]

    def _columns(self) -> list[Choice]:
        columns = self.draft.table.schema.columns if self.draft.table else ()
        return [
            Choice(c.name, c.name, f"{c.kind}, {c.distinct:,} distinct")
            for c in columns
            if c.role != "target"
        ]
