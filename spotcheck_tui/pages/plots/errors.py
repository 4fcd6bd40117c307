"""Pages on where a model goes wrong."""

from spotcheck.api.inspection import Numbers, PlotResult
from spotcheck_tui.pages.rows import listed_rows
from spotcheck_tui.render.blocks import (
    Beside,
    Block,
    Chart,
    Heatmap,
    Series,
    Span,
    Table,
    Words,
    number_table,
)
from spotcheck_tui.render.scales import limits_of
from spotcheck_tui.render.styles import MUTED, STRONG
from spotcheck_tui.render.text import capitalised, count, number, percent, score, scores_alike

MANY_CLASSES = 7
MAX_MIX_UPS = 3
CORNER = "↓ actual  → predicted"


def count_heatmap(labels: list[str], counts: list[list[int]], in_shares: bool = False) -> Heatmap:
    shares = [[cell / max(sum(row), 1) for cell in row] for row in counts]
    shades = [
        [share * (1 if at == other else -1) for other, share in enumerate(row)]
        for at, row in enumerate(shares)
    ]
    cells = (
        [[*map(percent, row)] for row in shares] if in_shares else [[f"{n:,}" for n in row] for row in counts]
    )
    return Heatmap(CORNER + ", in shares of each actual class" * in_shares, labels, labels, cells, shades)


def confusion_matrix(numbers: Numbers) -> Heatmap:
    return count_heatmap(numbers["labels"], numbers["matrix"])


def confusion(answer: PlotResult, cursor: tuple[int, int] | None = None) -> list[Block]:
    numbers = answer.numbers
    labels, counts, is_many = numbers["labels"], numbers["matrix"], len(numbers["labels"]) >= MANY_CLASSES
    margin = [["prec.", "rec.", "F1"] if is_many else ["precision", "recall", "F1"]]
    margin += [
        [score(c[key], 3 - is_many) for key in ("precision", "recall", "f1")] for c in numbers["classes"]
    ]
    lead = (
        f"{numbers['right']:,} of {count(numbers['rows'], 'row')} are right, and {numbers['wrong']:,} wrong."
    )
    wrong = sorted((-n, a, p) for a, row in enumerate(counts) for p, n in enumerate(row) if n and a != p)
    worst = ", ".join(f"{labels[a]} as {labels[p]} ({-n:,})" for n, a, p in wrong[:MAX_MIX_UPS])
    heatmap = count_heatmap(labels, counts, answer.question.shares)
    return [
        Words(lead, STRONG),
        *[Words(f"The commonest mistakes predict {worst}.")] * (len(labels) > 2 and bool(wrong)),
        Heatmap(heatmap.corner, labels, labels, heatmap.cells, heatmap.shades, margin, cursor),
        *(listed_rows(numbers["listed"]) if "listed" in numbers else []),
    ]


def mistakes(answer: PlotResult) -> list[Block]:
    return listed_rows(answer.numbers["listed"])


def predicted_against_actual(numbers: Numbers) -> Chart:
    both = limits_of([*numbers["actual"], *numbers["predicted"]])
    series = [Series("", both, both, "guide"), Series("", numbers["actual"], numbers["predicted"], "points")]
    return Chart(series, "actual", "predicted", both, both)


def residual_chart(numbers: Numbers) -> Chart:
    zero = Series("", limits_of(numbers["predicted"]), (0, 0), "guide")
    return Chart(
        [zero, Series("", numbers["predicted"], numbers["residuals"], "points")], "predicted", "residual"
    )


def residuals(answer: PlotResult) -> list[Block]:
    numbers = answer.numbers
    half, most = number(numbers["half_within"]), number(numbers["nine_tenths_within"])
    return [
        Words(f"Half of the errors are within {half}, and nine in ten within {most}.", STRONG),
        Beside([[predicted_against_actual(numbers)], [residual_chart(numbers)]]),
        *listed_rows(numbers["listed"]),
    ]


def groups(answer: PlotResult) -> list[Block]:
    numbers, metric = answer.numbers, answer.board.ranked_by.title
    how = "averaged over folds" if numbers["by_fold"] else "for all rows together"
    lower = " Lower is better." * (not numbers["greater_is_better"])
    lead = Words(f"Overall, {metric} is {score(numbers['overall'])} ({how}).{lower}", STRONG)
    shown = [part.numbers for part in answer.parts.values()] or [numbers]
    items = [item for each in shown for item in each["groups"]]
    notes = ["* marks a group of few rows."] * any(item["few_rows"] for item in items)
    if any(item["score"] is None for item in items):
        notes.append(f"n/a means that the rows are too few or too alike for {metric}.")
    notes += [f"{count(numbers['left_out'], 'smaller group')} not listed."] * bool(numbers["left_out"])
    tables = Beside([[_group_table(each, metric)] for each in shown])
    return [lead, tables, *(Words(note, MUTED) for note in notes)]


def _group_table(numbers: Numbers, metric: str) -> Table:
    items, values = numbers["groups"], [item["score"] for item in numbers["groups"]]
    _, *scores = scores_alike([numbers["overall"], *values])
    rows = [
        [Span(text, MUTED * few) for text in (item["value"], f"{'*' * few}{item['rows']:,}", spelt)]
        for item, spelt, few in zip(items, scores, (bool(item["few_rows"]) for item in items), strict=True)
    ]
    return number_table([numbers["by"], "rows", metric], rows, bars=values)


def target_table(answer: PlotResult, metrics: int | None = None) -> Table:
    targets, names = answer.numbers["targets"], answer.numbers["metrics"][:metrics]
    columns = [scores_alike([target["scores"][name] for target in targets]) for name in names]
    rows = [[target["name"], *cells] for target, *cells in zip(targets, *columns, strict=True)]
    titles = {metric.name: metric.title for metric in answer.board.task.by_target}
    bars = [target["scores"][names[0]] for target in targets]
    return number_table(["target", *(titles.get(name, name) for name in names)], rows, bars=bars, bars_at=2)


def by_target(answer: PlotResult) -> list[Block]:
    metric, targets = capitalised(answer.board.ranked_by.title), len(answer.numbers["targets"])
    lead = f"{metric} over all {targets:,} targets is {score(answer.numbers['overall'])}."
    return [Words(lead, STRONG), target_table(answer)]
