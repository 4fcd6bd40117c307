"""Two runs side by side."""

from typing import TYPE_CHECKING

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from spotcheck.api.diff import SettingChange
from spotcheck.ranking.leaderboard import Leaderboard
from spotcheck_tui.render.styles import BAD, GOOD, HEADING, MUTED, STRONG, WARNING
from spotcheck_tui.render.text import count, decimals_for, listed, plain, score

if TYPE_CHECKING:
    from spotcheck.api.diff import Diff, ModelChange

VERDICT_STYLES = {"better": GOOD, "worse": BAD}
LEGEND = (
    "worse, same, better: the chance of each in B, where same is within 0.01, or 1% of an error. "
    "A verdict needs 95%; among many models, one can get there by luck."
)


def render_diff(diff: "Diff", top: int | None = None) -> RenderableType:
    both = [model for model in diff.models if model.before is not None and model.after is not None]
    shown = both[:top]
    parts: list[RenderableType] = [_side("A", diff.before), _side("B", diff.after), Text()]
    parts += [_changes(diff.changes) if diff.changes else Text("Every choice is the same."), Text()]
    parts.append(_pairing(diff))
    if shown:
        parts += [Text(), _scores(shown, diff)]
    notes = [f"{count(len(both) - len(shown), 'more model')}: --all lists them."] * (len(both) > len(shown))
    notes += _not_in_both(diff) + [LEGEND] * any(model.chances for model in shown)
    return Group(*parts, *([Text()] if notes else []), *(Text(note, MUTED) for note in notes))


def _side(letter: str, board: Leaderboard) -> Text:
    line = Text.assemble((f"{letter}  ", HEADING), (plain(board.name), STRONG))
    if board.winner:
        line.append(f"  best: {plain(board.winner.name)}")
    if expected := board.expected:
        low, middle, high = (
            score(value, decimals_for([expected.score]))
            for value in (expected.low, expected.score, expected.high)
        )
        line.append(f", expect {plain(board.metric)} {middle} ({low} to {high})")
    return line if board.state == "finished" else line.append(f"  {board.state}", WARNING)


def _changes(changes: "tuple[SettingChange, ...]") -> Table:
    table = Table(box=None, pad_edge=False, header_style=MUTED)
    table.add_column("changed", no_wrap=True)
    table.add_column("in A", overflow="fold")
    table.add_column("in B", overflow="fold")
    for change in changes:
        cells = (Text(plain(value)) if value else Text("-", MUTED) for value in (change.before, change.after))
        table.add_row(Text(change.what), *cells)
    return table


def _pairing(diff: "Diff") -> Text:
    if diff.unpaired:
        text = f"The scores cannot be paired by fold: {diff.unpaired}."
        if any(model.change is not None for model in diff.models):
            text += " A change may be the luck of the splits. `spotcheck run --like A` keeps those of A."
        return Text(text, WARNING)
    text = f"{plain(diff.after.metric)}, paired on {count(diff.folds, 'fold')}"
    text += "" if diff.after.greater_is_better else "; lower is better"
    if diff.shared_rows:
        shared = count(diff.shared_rows, "row")
        text += f". Both are scored here on the {shared} that both tested, so a board may differ"
    return Text(f"{text}.")


def _scores(models: "list[ModelChange]", diff: "Diff") -> Table:
    decimals = decimals_for([models[0].after])
    table = Table(box=None, pad_edge=False, header_style=MUTED)
    table.add_column("model", overflow="fold")
    headings = [f"A: {diff.before.metric}", f"B: {diff.after.metric}"]
    if models[0].change is not None:
        headings = ["A", "B", "change", *(() if diff.unpaired else ("worse", "same", "better"))]
    for heading in headings:
        table.add_column(Text(plain(heading)), justify="right", no_wrap=True)
    table.add_column(no_wrap=True)
    for model in models:
        cells = [plain(model.name), score(model.before, decimals), score(model.after, decimals)]
        if model.change is not None:
            cells.append("+" * (round(model.change, decimals) > 0) + score(model.change, decimals))
        if chances := model.chances:
            cells += [f"{chance:.0%}" for chance in (chances.worse, chances.equal, chances.better)]
        verdict = Text(model.verdict or "", VERDICT_STYLES.get(model.verdict or "", MUTED))
        table.add_row(*map(Text, cells), verdict)
    return table


def _not_in_both(diff: "Diff") -> list[str]:
    groups: dict[str, list[str]] = {}
    for model in diff.models:
        sides = (("A", model.before, model.status_before), ("B", model.after, model.status_after))
        lacking = [
            f"{'not' if status is None else 'no score' if status == 'done' else status} in {letter}"
            for letter, value, status in sides
            if value is None
        ]
        if lacking:
            groups.setdefault(", ".join(lacking), []).append(model.name)
    return [f"{why[0].upper()}{why[1:]}: {listed(names)}." for why, names in groups.items()]
