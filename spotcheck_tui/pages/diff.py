"""Two runs side by side."""

from spotcheck.api.diff import Diff, ModelChange
from spotcheck.api.leaderboard import Leaderboard
from spotcheck.options import split_list
from spotcheck_tui.pages.next_steps import change_sentence
from spotcheck_tui.pages.scores import rounded_interval
from spotcheck_tui.render.blocks import Block, Cell, Column, Facts, Span, Table, Words
from spotcheck_tui.render.styles import BAD, GOOD, MUTED, STRONG, WARNING
from spotcheck_tui.render.text import capitalised, count, decimals_for, listed, score, signed_score

OUTCOME_STYLES = {"better": GOOD, "worse": BAD}
MAX_FEATURES_NAMED = 12
LEGEND = (
    "The percentages are the chances that a model is worse, the same or better in B. The same means within"
    " 0.01, or 1% of an error. A conclusion needs 95%, which one of many models can reach by luck."
)


def diff_page(diff: Diff, top: int | None = None) -> list[Block]:
    both = [model for model in diff.models if model.before is not None and model.after is not None]
    shown = both[:top]
    notes = [f"--all lists {count(len(both) - len(shown), 'more model')}."] * (len(both) > len(shown))
    notes += _not_in_both(diff) + [LEGEND] * any(model.chances for model in shown)
    columns = [Column("changed"), *(Column(title, clip_to=16, wraps=True) for title in ("in A", "in B"))]
    changes = [[c.what, _choice(c.what, c.before), _choice(c.what, c.after)] for c in diff.changes]
    return [
        Facts([("A", _side(diff.before)), ("B", _side(diff.after))]),
        Table(columns, changes) if changes else Words("Every choice is the same."),
        _pairing(diff),
        *change_sentence(diff),
        *([_scores(shown, diff)] if shown else []),
        *(Words(note, MUTED) for note in notes),
    ]


def _choice(what: str, value: str) -> str:
    return (listed(split_list(value), MAX_FEATURES_NAMED) if what == "features" else value) or "-"


def _side(leaderboard: Leaderboard) -> list[str | Span]:
    best, is_beaten = leaderboard.best, leaderboard.winning_baseline
    said = f". Best: {best.title}" if best else ""
    if expected := leaderboard.expected_of_baseline if is_beaten else leaderboard.expected:
        middle, low, high = rounded_interval(expected, as_percent=False)
        said += f". Expect {middle} {leaderboard.ranked_by.title} ({low} to {high})"
    if leaks := leaderboard.plan.suspected_leaks:
        said += f", but {listed(leaks, 3)} may leak the target"
    state = Span(f" It is {leaderboard.state}." * (leaderboard.state != "finished"), WARNING)
    return [Span(leaderboard.name, STRONG), f"{said}.", state]


def _pairing(diff: Diff) -> Words:
    if diff.unpaired:
        said = f"The scores cannot be paired by fold, since {diff.unpaired}."
        if any(model.change is not None for model in diff.models):
            said += " A change may be the luck of the splits. `spotcheck run --like A` keeps those of A."
        return Words(said, WARNING)
    said = f"The scores are {diff.after.ranked_by.title}, paired on {count(diff.folds, 'fold')}."
    said += " Lower is better." * (not diff.after.greater_is_better)
    if diff.shared_rows:
        said += f" They cover the {count(diff.shared_rows, 'row')} that both runs tested."
    return Words(said)


def _scores(models: list[ModelChange], diff: Diff) -> Table:
    decimals, titles = decimals_for([models[0].after]), {row.name: row.full_title for row in diff.after.rows}
    header = [f"A: {diff.before.ranked_by.title}", f"B: {diff.after.ranked_by.title}"]
    if models[0].change is not None:
        header = ["A", "B", "change", *(() if diff.unpaired else ("worse", "same", "better", ""))]
    rows = []
    for model in models:
        cells: list[Cell] = [titles[model.name], score(model.before, decimals), score(model.after, decimals)]
        if model.change is not None:
            cells.append(signed_score(model.change, decimals))
        if chances := model.chances:
            cells += [f"{chance:.0%}" for chance in (chances.worse, chances.equal, chances.better)]
            cells.append(Span(model.verdict or "", OUTCOME_STYLES.get(model.verdict or "", MUTED)))
        rows.append(cells + [""] * (len(header) + 1 - len(cells)))
    return Table([Column("model", clip_to=14), *(Column(title, right=bool(title)) for title in header)], rows)


def _not_in_both(diff: Diff) -> list[str]:
    groups: dict[str, list[str]] = {}
    words = {None: "not", "done": "no score", "dropped": "eliminated"}
    for model in diff.models:
        sides = (("A", model.before, model.status_before), ("B", model.after, model.status_after))
        if lacking := [
            f"{words.get(status, status)} in {side}" for side, value, status in sides if value is None
        ]:
            groups.setdefault(", ".join(lacking), []).append(model.name)
    return [f"{capitalised(why)}: {listed(names)}." for why, names in groups.items()]
