"""What tuning and stacking found."""

import math
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any

from spotcheck.api.improvements import Improvements, Stacked, Trial, Tuned
from spotcheck_tui.render.blocks import (
    Beside,
    Block,
    Cell,
    Chart,
    Column,
    Facts,
    Heading,
    Heatmap,
    Inline,
    Series,
    Span,
    Table,
    Words,
    number_table,
    text_of,
)
from spotcheck_tui.render.scales import limits_of
from spotcheck_tui.render.styles import BAD, BEST, MUTED, STRONG, WARNING
from spotcheck_tui.render.text import (
    count,
    decimals_for,
    hyperparameters,
    parameter_value,
    percent,
    score,
    with_spread,
)

MAX_VALUES, MAX_VALUES_OF_MANY = 16, 6
MIN_SHADE = 0.05


def improvements_page(found: Improvements) -> list[Block]:
    page = [block for stack in found.stacks for block in _stack(stack, found.metric)]
    page += [block for search in found.searches for block in _search(search, found)]
    return page + [Words(problem, BAD) for problem in found.problems]


def live_page(found: Improvements, progress: Words) -> list[Block]:
    """Return the best trial so far and the latest ones, of the search that is under way."""
    search = next((each for each in reversed(found.searches) if each.trials), None)
    if search is None or search.best is None:
        return [Words("Tuning has begun, and no trial has a score yet."), progress]
    decimals = decimals_for([search.best.mean], search.best.std)
    best = Span(f"{score(search.best.mean, decimals)} {found.metric}", BEST)
    untuned = f", against {score(search.before, decimals)} untuned" * (search.before is not None)
    lead = Words([f"The best trial of {search.title} so far has ", best, f"{untuned}."])
    return [lead, progress, _trial_chart(search, found), _trial_table(search, found, newest_first=True)]


def tuning_page(found: Improvements) -> list[Block]:
    """Return how tuning ended: whether each gain is more than noise, and the best trials."""
    page: list[Block] = [Words(problem, BAD) for problem in found.problems]
    for search in (each for each in found.searches if each.best):
        page += [
            Words(_verdict(search, found.metric)),
            _trial_chart(search, found),
            _trial_table(search, found),
        ]
    return page


def improvement_sentence(found: Improvements) -> str:
    if found.stacks:
        stack = found.stacks[0]
        alone = next((member.score for member in stack.members if member.name == stack.best_member), None)
        return f"{stack.title} scores {score(stack.score)}, against {score(alone)} for its best base model."
    return text_of(_verdict(found.searches[0], found.metric)[:-1])


def _verdict(search: Tuned, metric: str) -> list[str | Span]:
    """Return the tuned score and the judgement of its gain, whose reason is the last part."""
    assert search.best is not None
    decimals, gain = decimals_for([search.best.mean], search.best.std), search.gain
    before = f", against {score(search.before, decimals)} before" * (search.before is not None)
    said: list[str | Span] = [
        f"Tuned {search.title} scores ",
        Span(f"{score(search.best.mean, decimals)} {metric}", STRONG),
        f"{before}.",
    ]
    if gain is None:
        return [*said, ""]
    if round(gain.size, decimals) <= 0:
        return [*said, Span(" Tuning gained nothing.", WARNING), ""]
    size = f" The gain of {score(gain.size, decimals)} is "
    trials = count(len(search.trials), "trial")
    luck = f" Picking the best of {trials} could gain {score(gain.noise, decimals)} by luck."
    judged = Span(f"{size}more than noise.", BEST) if gain.is_clear else Span(f"{size}within noise.", WARNING)
    return [*said, judged, Span(luck, MUTED)]


def _trial_chart(search: Tuned, found: Improvements) -> Chart:
    """Return the trials in their order. The scale leaves out the worst, which would flatten the rest."""
    numbers, better = range(1, len(search.trials) + 1), max if found.greater_is_better else min
    scored = {
        n: trial.mean for n, trial in zip(numbers, search.trials, strict=True) if trial.mean is not None
    }
    leaders = sorted(scored.values(), reverse=found.greater_is_better)
    low, high = limits_of([*leaders[: len(leaders) * 4 // 5 + 1], search.before])
    shown = {n: mean for n, mean in scored.items() if low <= mean <= high}
    bests = list(accumulate(scored.values(), better))
    ends = (0.5, len(numbers) + 0.5)
    steps = [x for start, end in pairwise([*scored, ends[1]]) for x in (start, end)]
    series = [
        Series("best so far", steps, [mean for mean in bests for _ in range(2)]),
        Series("trial", list(shown), list(shown.values()), "points", "●"),
        Series("untuned" * (search.before is not None), ends, [search.before] * 2, "guide"),
        Series(
            "eliminated or far behind" * (len(shown) < len(numbers)),
            [n for n in numbers if n not in shown],
            (),
            "rug",
        ),
    ]
    ticks = [(n, str(n)) for n in numbers if n == 1 or not n % (1 if len(numbers) < 13 else 5)]
    return Chart(series, "trial", found.metric, ends, (low - (high - low) / 5, high), ticks)


def _trial_table(search: Tuned, found: Improvements, newest_first: bool = False) -> Table:
    assert search.best is not None
    decimals, sign = decimals_for([search.best.mean], search.best.std), 1 if found.greater_is_better else -1
    trials = list(enumerate(search.trials, 1))
    trials.sort(
        key=lambda each: (
            -each[0] if newest_first else math.inf if each[1].mean is None else -sign * each[1].mean
        )
    )
    rows: list[list[Cell]] = [
        [
            str(number),
            Span(score(trial.mean, decimals), BEST * (trial is search.best))
            if trial.mean is not None
            else Span("eliminated" if trial.eliminated else "no score", MUTED),
            Span(hyperparameters(trial.params), MUTED * (trial.mean is None)),
        ]
        for number, trial in trials
    ]
    columns = [
        Column("trial", True),
        Column(found.metric, True, min_width=10),
        Column("hyperparameters", clip_to=20),
    ]
    return Table(columns, rows, is_cut=True)


def _stack(stack: Stacked, metric: str) -> list[Block]:
    decimals = decimals_for([stack.score])
    facts: list[tuple[str, Inline]] = [
        ("Name", stack.name),
        ("Score", Span(f"{score(stack.score, decimals)} {metric}", STRONG)),
    ]
    if stack.gain is not None:
        side = "worse" if stack.gain < 0 else "better"
        gain = score(abs(stack.gain), decimals)
        change = f"{gain} {side} than" if gain != score(0, decimals) else "practically the same as"
        facts.append(("Change", f"{change} its best base model"))
    rows: list[list[Cell]] = [
        [[f"{m.title} ", Span(m.description, MUTED)], score(m.score, decimals), percent(m.weight)]
        for m in stack.members
    ]
    header = ["base model", "alone", "share of gain" if stack.top == "xgb" else "weight"]
    return [
        Heading(stack.title),
        Facts(facts),
        number_table(header, rows, bars=[m.weight for m in stack.members]),
    ]


def _search(search: Tuned, found: Improvements) -> list[Block]:
    if (best := search.best) is None:
        return []
    trials, decimals = (
        [trial for trial in search.trials if trial.mean is not None],
        decimals_for([best.mean], best.std),
    )
    optimistic = Span(f" {found.metric}, which is optimistic since it was picked as the best", MUTED)
    eliminated = sum(trial.eliminated for trial in search.trials)
    tried = f"{count(len(trials) + eliminated, 'trial')} of a {search.search.replace('tpe', 'TPE')} search"
    facts: list[tuple[str, Inline]] = [
        ("Search", tried + f", with {eliminated:,} eliminated early" * bool(eliminated)),
        ("Best", hyperparameters(best.params)),
        ("Score", [Span(with_spread(best.mean, best.std, decimals), STRONG), optimistic]),
    ]
    if nested := search.nested:
        [(chosen, times)] = Counter(map(hyperparameters, nested.chosen)).most_common(1)
        agreed = f"{times} of them chose {chosen}" if times > 1 else "Each outer fold chose different values"
        how = f", which is unbiased ({len(nested.scores)} outer and {nested.inner} inner folds)."
        facts.append(
            (
                "Nested",
                [
                    Span(with_spread(nested.mean, nested.std, decimals), STRONG),
                    Span(f"{how} {agreed}.", MUTED),
                ],
            )
        )
    facts += [("Untuned", score(search.before, decimals))] * (search.before is not None)
    reasons = Counter(t.reason for t in search.trials if t.reason and not t.eliminated).most_common(2)
    return [
        Heading(f"Tuned {search.title}"),
        Words(_verdict(search, found.metric)),
        Facts(facts),
        *(Words(f"{count(n, 'trial')} had no score: {why}", WARNING) for why, n in reasons),
        *_by_hyperparameter(trials, 1 if found.greater_is_better else -1, decimals),
    ]


def _by_hyperparameter(trials: Sequence[Trial], sign: int, decimals: int) -> list[Block]:
    """A heatmap for two hyperparameters, and otherwise a table for each. A cell shows its best trial."""
    varied = [name for name in trials[0].params if len({repr(trial.params[name]) for trial in trials}) > 1]
    varied.sort(key=lambda name: -len({repr(trial.params[name]) for trial in trials}))
    axes = {
        name: _labels(trials, name, MAX_VALUES if len(varied) == 1 else MAX_VALUES_OF_MANY) for name in varied
    }
    signed = [sign * round(trial.mean or 0.0, decimals) for trial in trials]
    worst, top = min(signed), max(signed)

    def best(**labels: str) -> tuple[str, float]:
        """Return the best score at these values, and its place from the worst trial's to the best one's."""
        own = [
            mean
            for mean, trial in zip(signed, trials, strict=True)
            if all(axes[name][repr(trial.params[name])] == at for name, at in labels.items())
        ]
        if not own:
            return "·", 0.0
        share = (max(own) - worst) / (top - worst) if top > worst else 1.0
        return score(sign * max(own), decimals) + "*" * (max(own) == top), MIN_SHADE + (1 - MIN_SHADE) * share

    shown = {name: list(dict.fromkeys(labels.values())) for name, labels in axes.items()}
    scale = f"The scale runs from {score(sign * worst, decimals)} to {score(sign * top, decimals)}."
    legend = Words(f"Each value has the score of its best trial, and * marks the best of all. {scale}", MUTED)
    if len(varied) == 2:
        down, across = varied
        cells = [[best(**{down: row, across: column}) for column in shown[across]] for row in shown[down]]
        texts, shades = ([[cell[part] for cell in row] for row in cells] for part in (0, 1))
        return [Heatmap(f"↓ {down}  → {across}", shown[down], shown[across], texts, shades), legend]  # type: ignore[arg-type]
    tables = []
    for name, labels in shown.items():
        cells_of = {label: best(**{name: label}) for label in labels}
        rows = [[label, f"{text:<{decimals + 3}}"] for label, (text, _) in cells_of.items()]
        tables.append([number_table([name, "score"], rows, bars=[shade for _, shade in cells_of.values()])])
    return [Beside(tables), legend] if tables else []


def _labels(trials: Sequence[Trial], name: str, most: int) -> dict[str, str]:
    """For each value's repr. Neighbouring values share a label where there are too many."""
    values: list[Any] = list({repr(trial.params[name]): trial.params[name] for trial in trials}.values())
    values = sorted(v for v in values if type(v) in (int, float)) + [
        v for v in values if type(v) not in (int, float)
    ]
    parts = min(most, len(values))
    runs = [values[len(values) * at // parts : len(values) * (at + 1) // parts] for at in range(parts)]
    return {
        repr(v): "–".join(dict.fromkeys(map(parameter_value, (run[0], run[-1])))) for run in runs for v in run
    }
