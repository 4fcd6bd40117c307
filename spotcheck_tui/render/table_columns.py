"""A table's columns as a list, for the Columns screen and `describe`."""

from collections.abc import Sequence

from rich.console import Group, RenderableType
from rich.text import Text

from spotcheck.analysis.table import Profile
from spotcheck.data.dataset import Dataset
from spotcheck.data.schema import Column, Derived, Schema
from spotcheck.tasks.registry import TASKS
from spotcheck_tui.render.styles import ACCENT, GOOD, MARKED, MUTED, STRONG, WARNING
from spotcheck_tui.render.table_pictures import Subject
from spotcheck_tui.render.table_plots import bound, columns_of, name_width, percent
from spotcheck_tui.render.text import count, fit, listed, number, plain

SHAPE_BINS = 12
KIND_WIDTH = 10
ROLE_WORDS = {"ignored": "left out"}
ROLE_STYLES = {"target": f"bold {GOOD}", "feature": "", "ignored": WARNING}


def role_word(column: Column) -> str:
    return ROLE_WORDS.get(column.role, column.role)


def role_note(column: Column, expression: str = "") -> str:
    """What follows the role's word: "left out" + " by --drop", or + ": named like a key"."""
    reason = reason_of(column).removeprefix("is ")
    if reason.startswith(role_word(column)):
        return reason.removeprefix(role_word(column))
    return f": {reason}" if reason else f" = {plain(expression)}" if expression else ""


def reason_of(column: Column) -> str:
    return "" if column.role == "target" else plain(column.reason)


class ColumnTable:
    def __init__(self, columns: Sequence[Column], rows: int, derived: Sequence[Derived] = ()) -> None:
        self.rows, self.expressions = rows, dict(item.definition for item in derived)
        self.widest_name = max(name_width([column.name for column in columns], 40), len("column"))

    def header(self, width: int) -> Text:
        name = fit("column", self._name_width(width))
        return Text(f"{name}  {'kind':<{KIND_WIDTH}} gaps  {'shape':<{SHAPE_BINS}}  role", MUTED)

    def row(self, column: Column, shape: Profile | None, width: int) -> Text:
        faded = MUTED if column.role == "ignored" else ""
        counts = shape.counts if shape else ()
        bars = columns_of(counts, SHAPE_BINS)[0] if counts else ""
        return Text.assemble(
            (fit(plain(column.name), self._name_width(width)), STRONG if column.role == "target" else faded),
            (f"  {column.kind:<{KIND_WIDTH}} ", faded),
            (f"{percent(column.missing, self.rows) if column.missing else '':>4}  ", WARNING),
            (fit(bars, SHAPE_BINS), faded or ACCENT),
            (f"  {role_word(column)}", ROLE_STYLES.get(column.role, MARKED)),
            (role_note(column, self.expressions.get(column.name, "")), MUTED),
        )

    def _name_width(self, width: int) -> int:
        return min(self.widest_name, max(width - 52, 10))


def column_listing(subject: Subject, width: int) -> RenderableType:
    """Every column on a line, with a summary of its values where there is room."""
    table = ColumnTable(subject.columns(), len(subject.frame), subject.schema.derived)
    lines = [table.header(width)]
    for column in subject.columns():
        shape = subject.profile(column, SHAPE_BINS, SHAPE_BINS)
        line = table.row(column, shape, width)
        for fact in [] if reason_of(column) else column_facts(column, shape, gaps=False):
            if line.cell_len + len(fact) + 3 <= width:
                line.append(f" · {fact}", MUTED)
        line.truncate(width, overflow="ellipsis")
        lines.append(line)
    return Group(*lines)


def table_facts(dataset: Dataset) -> str:
    rows, columns = dataset.frame.shape
    return plain(" · ".join([count(rows, "row"), count(columns, "column"), *dataset.reading]))


def column_facts(column: Column, shape: Profile, gaps: bool = True) -> list[str]:
    facts = [f"{column.distinct:,} distinct"] + [f"{column.missing:,} missing"] * (
        gaps and column.missing > 0
    )
    if shape.levels:
        return [*facts, f"commonest: {listed(shape.levels[:3])}"]
    if shape.low is not None:
        facts.append(f"{bound(shape.low)} to {bound(shape.high)}")
    averages = {"mean": shape.mean, "median": shape.median}
    return facts + [f"{name} {number(value)}" for name, value in averages.items() if value is not None]


def role_counts(schema: Schema) -> str:
    left_out = len(schema.named("ignored"))
    return count(len(schema.features), "feature") + (f", {left_out:,} left out" if left_out else "")


def task_lines(schema: Schema, task: str | None, reason: str) -> list[Text]:
    """What is predicted, and why it is taken for that task."""
    targets = schema.named("target")
    if task is None:
        return []
    labels = schema.labels.get(targets[0], ()) if len(targets) == 1 else ()
    first = Text.assemble(("Predict ", MUTED), (listed(targets), f"bold {GOOD}"))
    if not TASKS[task].predicts:
        first = Text.assemble(("Find    ", MUTED), ("groups of similar rows", f"bold {GOOD}"))
    elif schema.tags:
        first += Text.assemble(("   tags: ", MUTED), listed(schema.tags))
    elif len(labels) == 2:
        first += Text.assemble(
            ("   positive class ", MUTED), (plain(labels[1]), STRONG), (", against ", MUTED), plain(labels[0])
        )
    elif labels:
        first += Text.assemble((f"   {len(labels):,} classes: ", MUTED), listed(labels))
    return [
        first,
        Text.assemble(("Task    ", MUTED), (TASKS[task].called, STRONG), (f": {plain(reason)}", MUTED)),
    ]
