"""The list of runs, for the Data screen and `spotcheck runs`."""

from spotcheck.api.runs import RunSummary
from spotcheck_tui.render.blocks import Block, Cell, Column, Facts, Span
from spotcheck_tui.render.styles import BAD, GOOD, MUTED, STRONG, WARNING
from spotcheck_tui.render.text import age, score, size

COLUMNS = (
    Column("name", clip_to=18),
    Column("data", need="spare"),
    Column("target", clip_to=8),
    Column("winner", clip_to=12),
    Column("score", right=True),
    Column("age", right=True),
    Column("state"),
    Column("size", right=True, need="usual"),
)
STATE_STYLES = {"running": GOOD, "stopped": WARNING, "abandoned": WARNING, "unreadable": BAD}
STATE_WORDS = {
    "running": "It is running",
    "finished": "It is finished",
    "stopped": "It was stopped, and can be resumed",
    "abandoned": "Its process is gone, and it can be resumed",
    "locked": "Another process is in the middle of writing to it",
    "unreadable": "Its file cannot be read. Open it to see why",
}


def run_cells(run: RunSummary) -> list[Cell]:
    return [
        Span(run.name, STRONG),
        run.data,
        ", ".join(run.target),
        run.winner_title or "",
        "" if run.score is None else score(run.score),
        Span(age(run.created).removesuffix(" ago").removeprefix("just "), MUTED),
        Span(run.state, STATE_STYLES.get(run.state, "")),
        Span(size(run.bytes), MUTED),
    ]


def run_page(run: RunSummary) -> list[Block]:
    where = f" on {run.host}" if run.state == "running" and run.host else ""
    facts = {
        "Table": run.data,
        "Target": ", ".join(run.target),
        "Winner": f"{run.winner_title}, with {run.metric} {score(run.score)}" if run.winner else "",
        "State": f"{STATE_WORDS.get(run.state, run.state)}{where}.",
        "File": f"{run.path} ({size(run.bytes)})",
    }
    return [Facts.of(facts)]
