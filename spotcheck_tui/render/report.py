"""What a report holds, whatever its format."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from spotcheck.api.inspection import Inspection
from spotcheck.api.report import board_table, report_answers, write_json, write_text
from spotcheck.api.run import Run
from spotcheck.data.write import check_new, write_table
from spotcheck.errors import SpotcheckError
from spotcheck.ranking.leaderboard import Leaderboard, Row
from spotcheck_tui.render.blocks import Block, Facts, Grid, UsersRows, Words
from spotcheck_tui.render.board import ending, standing_word
from spotcheck_tui.render.boxplots import spread_name, top_rows
from spotcheck_tui.render.details import answer_blocks, how_to_read
from spotcheck_tui.render.findings import gravest_first
from spotcheck_tui.render.progress import progress_words
from spotcheck_tui.render.styles import MUTED, STRONG, WARNING
from spotcheck_tui.render.summary import run_crumbs, run_facts
from spotcheck_tui.render.text import count, decimals_for, duration, listed, score
from spotcheck_tui.render.verdict import WHAT_STANDINGS_MEAN, WHY_LOWER, render_verdict

SUFFIXES = (".html", ".md", ".csv", ".json")
MAX_COLUMNS = 60


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block] = ()
    level: int = 2
    boxes: Sequence[Row] = field(default=())  # drawn as boxplots, under the title
    code: str = ""


@dataclass(frozen=True)
class Report:
    title: str
    facts: str
    sections: Sequence[Section]


def check_report_path(path: str, overwrite: bool) -> Path:
    if Path(path).suffix.lower() not in SUFFIXES:
        raise SpotcheckError(f"Cannot tell how to write {path}. End its name in {', '.join(SUFFIXES)}.")
    return check_new(path, overwrite)


def write_report(
    run: Run, path: str, models: Sequence[str] = (), metric: str | None = None, overwrite: bool = False
) -> None:
    from spotcheck_tui.render.report_html import as_html
    from spotcheck_tui.render.report_markdown import as_markdown

    run.check_not_its_table(path)
    suffix = check_report_path(path, overwrite).suffix.lower()
    if not run.is_live:
        run.compute_verdict(metric)
    board = run.board(metric)
    if suffix == ".csv":
        write_table(board_table(board), path, overwrite, private=False)
    elif suffix == ".json":
        write_json(board, path, overwrite)
    else:
        facts = f"{run_facts(board)} · {progress_words(board)}"
        report = Report(" › ".join(run_crumbs(board)), facts, list(_sections(run, board, models)))
        write_text((as_html if suffix == ".html" else as_markdown)(report), path, overwrite)


def _sections(run: Run, board: Leaderboard, models: Sequence[str]) -> Iterator[Section]:
    verdict = [
        Words(line, "" if at else STRONG)
        for at, line in enumerate(render_verdict(board).plain.split("\n"))
        if line
    ]
    yield Section("Verdict", [*verdict, Words(f"{WHY_LOWER} {WHAT_STANDINGS_MEAN}", MUTED)])
    yield Section("Data", _data(board))
    findings = [
        block
        for finding in gravest_first(board.findings)
        for block in (Words(f"{finding.headline} [{finding.code}]", WARNING), Words(finding.message))
    ]
    yield Section("Findings", findings or [Words("The checks found nothing.")])
    yield Section("Leaderboard", _board(board))
    if boxes := top_rows(board, run.options.top):
        legend = (
            "A box holds the middle half of the scores, its line is the median, and the whiskers hold all."
        )
        yield Section(spread_name(board), [Words(legend, MUTED)], 3, boxes)
    for title, answers in report_answers(Inspection(run), board, models):
        yield Section(title)
        for answer in answers:
            blocks = [block for block in answer_blocks(answer) if not isinstance(block, UsersRows)]
            yield Section(answer.plot.name, [*blocks, how_to_read(answer)], 3)
    yield Section("Columns", _columns(board))
    versions = ", ".join(f"{name} {version}" for name, version in run.versions.items())
    later = list(dict.fromkeys(step.spec.kind for step in run.steps()[1:]))
    notes = [Words(f"Made with {versions}.", MUTED)]
    if later:
        words = f"Later steps ({listed(later, 8)}) are kept in the run file, and not repeated by this."
        notes.insert(0, Words(words))
    yield Section("To repeat the run", notes, code=run.command)


def _data(board: Leaderboard) -> list[Block]:
    plan = board.plan
    locked = f", and {plan.holdout_rows:,} locked away" if plan.holdout_rows else ""
    facts = [
        ("Table", plan.data_name),
        ("Size", f"{count(plan.rows, 'row')}{locked}; {count(len(plan.schema.features), 'feature')}"),
        ("Target", listed(plan.targets) or "none"),
        ("Task", f"{plan.task_called}: {plan.task_reason}"),
        ("Classes", listed(plan.labels, 30) + (f" (positive: {plan.positive})" if plan.positive else "")),
        ("Validation", f"{plan.scheme.description}, seed {plan.seed}"),
        ("Weight", plan.weight or ""),
        ("Costs", "{:g} for a false alarm, {:g} for a miss".format(*plan.costs) if plan.costs else ""),
    ]
    return [Facts([fact for fact in facts if fact[1]])]


def _columns(board: Leaderboard) -> list[Block]:
    columns = board.plan.schema.columns
    shown = columns if len(columns) <= MAX_COLUMNS else sorted(columns, key=lambda c: c.role == "feature")
    rows = [[c.name, c.kind, c.role, f"{c.missing:,}", f"{c.distinct:,}"] for c in shown[:MAX_COLUMNS]]
    more = len(columns) - len(rows)
    return [
        Grid(["column", "kind", "role", "missing", "distinct"], rows, words=3),
        *([Words(f"And {count(more, 'more column')}.", MUTED)] if more else []),
    ]


def _board(board: Leaderboard) -> list[Block]:
    decimals, second = decimals_for(row.mean for row in board.ranked), board.second_metric
    rows = [
        [
            f"{row.rank}",
            row.name,
            standing_word(row, board.winner),
            score(row.mean, decimals),
            score(row.std, decimals),
            *([score(row.means.get(second))] if second else []),
            duration(row.fit_seconds),
        ]
        for row in board.ranked
    ]
    header = ["#", "model", "", board.metric, "±", *([second] if second else []), "fit time"]
    unranked = [[row.name, ending(row).plain] for row in board.rows if row.rank is None]
    grids = (Grid(header, rows, words=3), Grid(["not ranked", "why"], unranked, words=2))
    return [grid for grid in grids if grid.rows]
