"""Pages on where a model goes wrong."""

from collections.abc import Sequence
from typing import Any

from spotcheck_tui.render.blocks import Beside, Block, Chart, Grid, Line, Matrix, UsersRows, Words
from spotcheck_tui.render.plots import limits_of
from spotcheck_tui.render.styles import MUTED, STRONG
from spotcheck_tui.render.text import MISSING, count, decimals_for, number, score

Numbers = dict[str, Any]
MANY_CLASSES = 7
MAX_MIX_UPS = 3


def percent(share: float | None) -> str:
    """Never rounded to none or all, unless it is."""
    if share is None:
        return MISSING
    return "<1%" if 0 < share <= 0.005 else ">99%" if 0.995 <= share < 1 else f"{share:.0%}"


def scores_alike(values: Sequence[float | None]) -> list[str]:
    """With the decimals that suit the largest."""
    decimals = decimals_for([max((abs(value) for value in values if value is not None), default=None)])
    return [score(value, decimals) for value in values]


def confusion(numbers: Numbers, shares: bool = False, cursor: tuple[int, int] | None = None) -> list[Block]:
    labels, counts = numbers["labels"], numbers["matrix"]
    is_many = len(labels) >= MANY_CLASSES
    margin = [["prec.", "rec.", "F1"] if is_many else ["precision", "recall", "F1"]] + [
        [score(item[key], 2 if is_many else 3) for key in ("precision", "recall", "f1")]
        for item in numbers["classes"]
    ]
    cells = [
        list(map(percent if shares else "{:,}".format, row))
        for row in numbers["shares" if shares else "matrix"]
    ]
    corner = "↓ actual   → predicted" + ("   (shares of each actual class)" if shares else "")
    lead = f"{numbers['right']:,} of {count(numbers['rows'], 'row')} right, {numbers['wrong']:,} wrong."
    blocks: list[Block] = [
        Words(lead, STRONG),
        Matrix(corner, labels, cells, numbers["shares"], margin, cursor),
    ]
    if cursor and "listed" not in numbers:
        row, column = cursor
        rows = f"{count(counts[row][column], 'row')} ({percent(numbers['shares'][row][column])})"
        blocks.append(Words(f"› {rows} of {labels[row]} predicted as {labels[column]}"))
    if len(labels) > 2 and numbers["wrong"]:
        wrong = [(-n, a, p) for a, row in enumerate(counts) for p, n in enumerate(row) if n and a != p]
        worst = (f"{labels[a]} → {labels[p]} ({-n:,})" for n, a, p in sorted(wrong)[:MAX_MIX_UPS])
        blocks[0] = Words(f"{lead} Most often: {', '.join(worst)}", STRONG)
    return blocks + ([UsersRows(numbers["listed"])] if "listed" in numbers else [])


def mistakes(numbers: Numbers) -> list[Block]:
    return [UsersRows(numbers["listed"])]


def residuals(numbers: Numbers) -> list[Block]:
    actual, predicted = numbers["actual"], numbers["predicted"]
    both, across = limits_of([*actual, *predicted]), limits_of(predicted)
    against = [Line("", both, both, "guide"), Line("", actual, predicted, "cloud")]
    left_over = [Line("", across, (0, 0), "guide"), Line("", predicted, numbers["residuals"], "cloud")]
    lead = (
        f"Half of the errors are within {number(numbers['half_within'])}, nine tenths within"
        f" {number(numbers['nine_tenths_within'])}."
    )
    return [
        Words(lead, STRONG),
        Beside(
            Chart(against, "actual", "predicted", both, both), [Chart(left_over, "predicted", "residual")]
        ),
        UsersRows(numbers["listed"]),
    ]


def groups(numbers: Numbers) -> list[Block]:
    items, metric = numbers["groups"], numbers["metric"]
    overall, *scores = scores_alike([numbers["overall"], *(item["score"] for item in items)])
    rows = [
        [item["value"], f"{item['rows']:,}", spelt, "few rows" * bool(item["few_rows"])]
        for item, spelt in zip(items, scores, strict=True)
    ]
    how = "averaged over folds" if numbers["by_fold"] else "of all rows together"
    lower = "" if numbers["greater_is_better"] else " Lower is better."
    blocks: list[Block] = [
        Words(f"{metric} by {numbers['by']}; overall {overall} ({how}).{lower}", STRONG),
        Grid([numbers["by"], "rows", metric, ""], rows, bars=[item["score"] for item in items], bar_after=2),
    ]
    if any(item["score"] is None for item in items):
        blocks.append(Words(f"n/a: these rows are too few or too alike for {metric}.", MUTED))
    if numbers["left_out"]:
        blocks.append(Words(f"{count(numbers['left_out'], 'smaller group')} left out.", MUTED))
    return blocks
