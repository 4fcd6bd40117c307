"""What a report holds, whatever its format."""

from collections.abc import Iterator, Sequence

from spotcheck.api.inspection import Inspection
from spotcheck.api.leaderboard import Leaderboard
from spotcheck.api.report import report_answers
from spotcheck.api.run import Run
from spotcheck_tui.pages.checks import data_warnings
from spotcheck_tui.pages.columns import role_word
from spotcheck_tui.pages.leaderboard import ending, leaderboard_blocks, top_boxplots
from spotcheck_tui.pages.plots.registry import how_to_read, plot_page
from spotcheck_tui.pages.progress import progress_words
from spotcheck_tui.pages.summary import run_facts, run_title, whole_summary
from spotcheck_tui.render.blocks import Block, Cell, Code, Facts, Heading, Table, Words, number_table
from spotcheck_tui.render.styles import MUTED
from spotcheck_tui.render.text import count, listed

MAX_COLUMNS = 60
UNLIMITED_WIDTH = 1000


def report_page(run: Run, leaderboard: Leaderboard, models: Sequence[str]) -> Iterator[Block]:
    yield Heading(run_title(leaderboard), 1)
    yield Words(f"{run_facts(leaderboard)} · {progress_words(leaderboard)}", MUTED)
    yield from (Heading("Summary"), *whole_summary(leaderboard, explained=True))
    yield from (Heading("Data"), _data(leaderboard))
    yield from (Heading("Data checks"), *data_warnings(leaderboard.findings))
    yield from (
        Heading("Leaderboard"),
        *_every_model(leaderboard),
        *top_boxplots(leaderboard, run.options.top),
    )
    for title, answers in report_answers(Inspection(run), leaderboard, models):
        yield Heading(title)
        for answer in answers:
            yield from (Heading(answer.plot.title, 3), *plot_page(answer), how_to_read(answer))
    yield from (Heading("Columns"), *_columns(leaderboard))
    yield from (Heading("To repeat the run"), Code(run.command))
    if later := list(dict.fromkeys(step.spec.kind for step in run.steps()[1:])):
        yield Words(f"Later steps ({listed(later, 8)}) are kept in the run file, and not repeated by this.")
    yield Words(
        f"Made with {', '.join(f'{name} {version}' for name, version in run.versions.items())}.", MUTED
    )


def _data(leaderboard: Leaderboard) -> Facts:
    plan = leaderboard.plan
    test_set = f", and {plan.holdout_rows:,} in the test set" * bool(plan.holdout_rows)
    facts = {
        "Table": plan.data_name,
        "Size": f"{count(plan.rows, 'row')}{test_set}; {count(len(plan.schema.features), 'feature')}",
        "Target": listed(plan.targets) or "none",
        "Task": f"{plan.task_title}: {plan.task_reason}",
        "Classes": listed(plan.labels, 30) + (f" (positive: {plan.positive})" if plan.positive else ""),
        "Validation": f"{plan.scheme.description}, seed {plan.seed}",
        "Weight": plan.weight,
        "Costs": plan.costs and "{:g} for a false alarm, {:g} for a miss".format(*plan.costs),
    }
    return Facts.of(facts)


def _every_model(leaderboard: Leaderboard) -> list[Block]:
    blocks = leaderboard_blocks(leaderboard, len(leaderboard.rows), True, UNLIMITED_WIDTH)
    unranked: list[list[Cell]] = [
        [row.full_title, row.name, ending(row)] for row in leaderboard.rows if row.rank is None
    ]
    return [
        *(b for b in blocks if isinstance(b, Table)),
        number_table(["not ranked", "name", "why"], unranked, 3),
    ]


def _columns(leaderboard: Leaderboard) -> list[Block]:
    columns = leaderboard.plan.schema.columns
    shown = columns if len(columns) <= MAX_COLUMNS else sorted(columns, key=lambda c: c.role == "feature")
    rows = [[c.name, c.kind, role_word(c), f"{c.missing:,}", f"{c.distinct:,}"] for c in shown[:MAX_COLUMNS]]
    more = Words(f"{count(len(columns) - len(rows), 'more column')} not listed.", MUTED)
    return [
        number_table(["column", "type", "role", "missing", "distinct"], rows, 3),
        *[more] * (len(columns) > len(rows)),
    ]
