"""What tuning and stacking found."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from spotcheck.api.improve import Improvements, Stacked, Trial, Tuned
from spotcheck_tui.render.blocks import (
    Beside,
    Block,
    Cell,
    Facts,
    Heading,
    Heatmap,
    Inline,
    Span,
    Words,
    number_table,
)
from spotcheck_tui.render.styles import BAD, MUTED, STRONG, WARNING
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


def improvements_page(found: Improvements) -> list[Block]:
    page = [block for stack in found.stacks for block in _stack(stack, found.metric)]
    page += [block for search in found.searches for block in _search(search, found)]
    return page + [Words(problem, BAD) for problem in found.problems]


def improvement_sentence(found: Improvements) -> str:
    if found.stacks:
        stack = found.stacks[0]
        alone = next((member.score for member in stack.members if member.name == stack.best_member), None)
        return f"{stack.title} scores {score(stack.score)}, against {score(alone)} for its best base model."
    search = found.searches[0]
    best = search.best.mean if search.best else None
    return f"Tuned {search.title} scores {score(best)}, against {score(search.before)} before."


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
    # Shades go by rank, so that one far-off score does not make the rest look alike.
    worst_first = sorted(
        {round(trial.mean or 0.0, decimals) for trial in trials}, key=lambda mean: sign * mean
    )

    def best(**labels: str) -> tuple[str, float]:
        own = [
            t.mean
            for t in trials
            if all(axes[name][repr(t.params[name])] == at for name, at in labels.items())
        ]
        rank = max((worst_first.index(round(mean or 0.0, decimals)) + 1 for mean in own), default=0)
        text = score(worst_first[rank - 1], decimals) + "*" * (rank == len(worst_first)) if rank else "·"
        return text, rank / len(worst_first)

    shown = {name: list(dict.fromkeys(labels.values())) for name, labels in axes.items()}
    legend = Words("Each value has the score of its best trial, and * marks the best of all.", MUTED)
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
