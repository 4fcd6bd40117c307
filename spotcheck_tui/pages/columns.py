"""A table's columns and its task, for the Columns screen and `describe`."""

from dataclasses import replace

from spotcheck.api.table import Column, Profile, TableView
from spotcheck_tui.pages import table_plots
from spotcheck_tui.pages.checks import changes_counted, data_warnings
from spotcheck_tui.render import blocks
from spotcheck_tui.render.blocks import Block, Cell, Heading, Histogram, Span, Table, Words
from spotcheck_tui.render.styles import ACCENT, BAD, BEST, MUTED, SELECTED, STRONG, TYPE_COLOURS, WARNING
from spotcheck_tui.render.text import count, listed, number, percent

SHAPE_BINS = 12
ROLE_STYLES = {"target": BEST, "feature": "", "ignored": WARNING}
COLUMNS = (
    blocks.Column("column", clip_to=16, max_width=52),
    blocks.Column("type"),
    blocks.Column("missing", right=True),
    blocks.Column("distribution", need="usual"),
    blocks.Column("role", clip_to=20, max_width=30),
    blocks.Column("values", need="usual", clip_to=20),
)
# The names of joined columns differ only in their ends, so they take room before the distributions do.
WITH_JOINS = (
    replace(COLUMNS[0], clip_to=40),
    *COLUMNS[1:-2],
    replace(COLUMNS[-2], clip_to=10),
    replace(COLUMNS[-1], need="spare"),
)


def list_columns(table: TableView | None) -> tuple[blocks.Column, ...]:
    return WITH_JOINS if table and table.schema.joins else COLUMNS


def role_word(column: Column) -> str:
    return "excluded" if column.role == "ignored" else column.role


def column_cells(table: TableView, column: Column, shape: Profile | None) -> list[Cell]:
    faded = MUTED * (column.role == "ignored")
    reason = _reason(column).removeprefix("is ")
    expression = next(
        (f" = {item.expression}" for item in table.schema.derived if item.name == column.name), ""
    )
    note = (
        reason.removeprefix(role_word(column))
        if reason.startswith(role_word(column))
        else reason and f": {reason}"
    )
    ways = {item.source: item.direction for item in table.schema.inputs if item.direction}
    if column.name in ways or (column.has_words and column.role != "ignored"):
        note = ": also as text" if column.has_words else f": only {'up' if ways[column.name] > 0 else 'down'}"
    role = Span(role_word(column), ROLE_STYLES.get(column.role, SELECTED))
    if column.name in table.suspected_leaks and column.role == "feature":
        role, note = Span("suspected leak", f"{STRONG} {BAD}"), ": in use"
    colour = faded or TYPE_COLOURS.get(column.kind, ACCENT)
    return [
        Span(column.name, STRONG if column.role == "target" else faded),
        Span(column.kind, colour),
        Span(percent(column.missing / len(table.frame)) if column.missing else "", WARNING),
        Histogram(shape.counts if shape and column.kind != "identifier" else (), style=colour),
        [role, Span(note or expression, MUTED)],
        Span(_values(shape) if shape else "", MUTED),
    ]


def table_facts(table: TableView) -> str:
    rows, columns = table.frame.shape
    return " · ".join([count(rows, "row"), count(columns, "column"), *table.dataset.reading])


def task_sentences(table: TableView, is_guessed: bool = False) -> list[Block]:
    """What is predicted, from what, and why it is taken for that task."""
    schema, labels = table.schema, table.labels
    features = count(len(schema.features), "feature")
    if schema.forecast:
        others = len(schema.features) + len(schema.named("lagged"))
        features = "its own past" + f" and {count(others, 'other column')}" * bool(others)
    aim: list[str | Span] = (
        ["Predict ", Span(listed(schema.named("target")), BEST)]
        if table.predicts
        else ["Find ", Span("clusters", BEST)]
    )
    where = f", in rows where {schema.where}" if schema.where else ""
    guess = Span(" The target is a guess: y changes it." * is_guessed, WARNING)
    classes = f" The classes are {listed(labels)}." * bool(labels)
    classes += f" The tags are {listed(schema.tags)}." * bool(schema.tags)
    if table.is_ordered:
        classes = (
            f" The classes go {' < '.join(labels if len(labels) <= 7 else [*labels[:3], '…', labels[-1]])}."
        )
    if len(labels) == 2:
        classes = f" The positive class is {labels[1]}."
    return [
        Words([*aim, f" from {features}{where}.", guess]),
        Words(f"This is {table.task_title} ({table.task_reason}).{classes}", MUTED),
    ]


def column_line(table: TableView, column: Column) -> Words:
    reason = f" {_reason(column)}. " if _reason(column) else ": "
    facts = _facts(column, table.profile(column, SHAPE_BINS, SHAPE_BINS))
    return Words([Span(column.name, STRONG), reason, Span(facts, MUTED)])


def column_page(table: TableView, column: Column, width: int, height: int) -> list[Block]:
    page = [column_line(table, column), table_plots.histogram(table, column, width, height // 6)]
    if column.role == "target":
        line = table_plots.over_time(table)
        page = [page[0], *line] if line else [*page, *table_plots.along_the_rows(table, width, height // 5)]
    elif table.groups.target:
        page += [
            Heading(f"By {table.groups.target}"),
            table_plots.by_class(table, column, width - 24, height // 6),
        ]
    return page


def describe(table: TableView) -> list[Block]:
    page: list[Block] = [Words([Span(table.dataset.name, STRONG), f"  {table_facts(table)}"])]
    if table.task is None:
        page.append(
            Words(f"Name a target to run every check. The likeliest is {table.likeliest_target}.", MUTED)
        )
    else:
        page += task_sentences(table)
    page += [table_plots.class_counts(table)] if table.has_classes else []
    rows = []
    for column in table.columns():
        shape = table.profile(column, SHAPE_BINS, SHAPE_BINS)
        rows.append([*column_cells(table, column, shape)[:-1], Span(_facts(column, shape), MUTED)])
    page.append(
        Table(
            [
                *list_columns(table)[:-2],
                replace(list_columns(table)[-2], max_width=1000),
                replace(COLUMNS[-1], clip_to=24),
            ],
            rows,
        )
    )
    if changes := table.dataset.changes:
        page += [Words(f"{changes_counted(changes)} --changes lists them.", MUTED), Words("")]
    return page + (data_warnings(table.findings) if table.findings else [])


def _reason(column: Column) -> str:
    return "" if column.role == "target" else column.reason


def _values(shape: Profile) -> str:
    return ", ".join(shape.levels) if shape.low is None else " to ".join(table_plots.ends(shape))


def _facts(column: Column, shape: Profile) -> str:
    facts = [f"{column.distinct:,} distinct", f"{column.missing:,} missing" * bool(column.missing)]
    if shape.levels:
        facts.append(f"commonest: {listed(shape.levels[:3])}")
    elif shape.low is not None:
        facts.append(" to ".join(table_plots.ends(shape)))
        averages = {"mean": shape.mean, "median": shape.median}
        facts += [f"{name} {number(value)}" for name, value in averages.items() if value is not None]
    return " · ".join(filter(None, facts))
