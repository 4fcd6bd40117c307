"""The list of runs, for the Data screen and `spotcheck runs`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from rich.cells import cell_len
from rich.text import Text

from spotcheck_tui.render.styles import BAD, GOOD, MUTED, STRONG, WARNING
from spotcheck_tui.render.text import age, fit, plain, score, size

if TYPE_CHECKING:
    from spotcheck.api.runs import RunSummary

HEADS = ("name", "data", "target", "winner", "score", "age", "state", "size")
SHRINKING = ("data", "target", "winner", "name")
RIGHT_ALIGNED = ("score", "age", "size")
NARROWEST = 6
STATE_STYLES = {"running": GOOD, "stopped": WARNING, "abandoned": WARNING, "unreadable": BAD}
STATE_WORDS = {
    "running": "It is running",
    "finished": "It is finished",
    "stopped": "It was stopped, and can be resumed",
    "abandoned": "Its runner is gone, and it can be resumed",
    "locked": "Another process is in the middle of writing to it",
    "unreadable": "Its file cannot be read. Open it to see why",
}


class RunTable:
    """Column widths that suit these runs."""

    def __init__(self, runs: Sequence["RunSummary"]) -> None:
        cells = [_cells(run) for run in runs]
        self.wanted = {head: max([len(head), *(cell_len(row[head]) for row in cells)]) for head in HEADS}

    def header(self, width: int) -> Text:
        return self._line({head: head for head in HEADS}, dict.fromkeys(HEADS, MUTED), width)

    def row(self, run: "RunSummary", width: int) -> Text:
        styles = {"name": STRONG, "age": MUTED, "size": MUTED, "state": STATE_STYLES.get(run.state, "")}
        return self._line(_cells(run), styles, width)

    def _line(self, cells: dict[str, str], styles: dict[str, str], width: int) -> Text:
        widths = dict(self.wanted)
        gap = 2 if sum(widths.values()) + 2 * (len(HEADS) - 1) <= width else 1
        for _ in range(sum(widths.values()) + gap * (len(HEADS) - 1) - width):
            # The name gives way last, since it is what people type.
            widest = max(SHRINKING, key=lambda head: widths[head] / (2 if head == "name" else 1))
            widths[widest] = max(widths[widest] - 1, min(NARROWEST, widths[widest]))
        parts = (Text(fit(cells[h], widths[h], h in RIGHT_ALIGNED), styles.get(h, "")) for h in HEADS)
        return Text(" " * gap).join(parts)


def run_details(run: "RunSummary") -> Text:
    where = f" on {run.host}" if run.state == "running" and run.host else ""
    facts = {
        "data": plain(run.data),
        "target": target_of(run),
        "winner": plain(f"{run.winner}, {run.metric} {score(run.score)}") if run.winner else "",
        "state": plain(f"{STATE_WORDS.get(run.state, run.state)}{where}."),
        "file": plain(f"{run.path} ({size(run.bytes)})"),
    }
    return Text("\n").join(Text.assemble((f"{name:<8}", MUTED), fact) for name, fact in facts.items() if fact)


def target_of(run: "RunSummary") -> str:
    return plain(", ".join(run.target))


def _cells(run: "RunSummary") -> dict[str, str]:
    return {
        "name": plain(run.name),
        "data": plain(run.data),
        "target": target_of(run),
        "winner": plain(run.winner or ""),
        "score": "" if run.score is None else score(run.score),
        "age": age(run.created).removesuffix(" ago").removeprefix("just "),
        "state": run.state,
        "size": size(run.bytes),
    }
