"""The leaderboard, and what can be done with the models that a user points at."""

from collections.abc import Sequence
from dataclasses import dataclass

from spotcheck.catalog.recipe import BASELINE, SEASONAL, STACK
from spotcheck.errors import SpotcheckError, unknown_name
from spotcheck.ranking.leaderboard import Interval, Leaderboard, Progress, Row, WinnersThreshold

__all__ = [
    "BASELINE",
    "SEASONAL",
    "Interval",
    "Leaderboard",
    "Progress",
    "Row",
    "Selection",
    "WinnersThreshold",
    "as_typed",
    "by_family",
    "leaders",
]

UNFINISHED = ("waiting", "running")
CUT_SHORT = ("failed", "timeout", "skipped")
ELIMINATED = ("dropped",)


def by_family(rows: Sequence[Row]) -> list[list[Row]]:
    """Each family's rows, in the order of their best. A baseline stands alone."""
    families: dict[str, list[Row]] = {}
    for row in rows:
        families.setdefault(row.name if row.baseline else row.family, []).append(row)
    return list(families.values())


def family_leaders(board: Leaderboard) -> list[Row]:
    return [rows[0] for rows in by_family(board.ranked) if not rows[0].baseline]


def as_typed(board: Leaderboard, typed: Sequence[str]) -> list[str]:
    """Return the exact names of the models that a command's --models means.

    A family's name means the model that the leaderboard shows for it, even if another model has that very
    name. That one is meant with its view, as in `logistic@standardize`, or when the best is named too.
    """
    best = {row.family: row.name for row in reversed(board.rows)}
    meant = {f"{row.name}@{row.view}": row.name for row in board.rows if row.name == row.family}
    meant |= {row.name: row.name for row in board.rows}
    meant |= {family: name for family, name in best.items() if name not in typed or family not in meant}
    return [meant.get(name, name) for name in typed]


def named_rows(board: Leaderboard, names: Sequence[str]) -> list[Row]:
    """Return the models of these names, or else the best of those families. No name means the winner."""
    if not names and board.winner is None:
        raise SpotcheckError("No model is ranked yet. Name one with --models, or wait for the run.")
    known = {row.family: row for row in reversed(board.rows)} | {row.name: row for row in board.rows}
    for name in names:
        if name not in known:
            raise unknown_name("model", name, known, "this run")
    rows = [known[name] for name in names] if names else [board.winner]
    return list({row.name: row for row in rows if row}.values())


def leaders(board: Leaderboard, top: int, every_model: bool = False) -> list[Row]:
    """The best of each family, or the best models. A baseline is among them only if it is a real rival."""
    rows = board.ranked if every_model else [family[0] for family in by_family(board.ranked)]
    return [row for row in rows if row.tied or not row.baseline][:top] or list(rows[:top])


@dataclass(frozen=True)
class Selection:
    """Each method gives the models that an action applies to, or raises with the reason why there is none."""

    board: Leaderboard
    current: Row | None = None
    behind_current: Sequence[Row] = ()  # the rest of its family, where that is folded
    selected: Sequence[Row] = ()

    def to_inspect(self) -> list[Row]:
        return _some([self.current], "No model is highlighted.")

    def to_use(self) -> list[Row]:
        return _some(_with([self.current], ("done",)), "Highlight a model that has a score.")

    def to_skip(self) -> list[Row]:
        return _some(_with(self._meant, UNFINISHED), "Only a waiting or running model can be skipped.")

    def to_retry(self) -> list[Row]:
        """Behind a ranked row, eliminated models are left alone, since the family has its answer."""
        is_ranked = not self.selected and self.current and self.current.rank
        rows = _with(self._meant, CUT_SHORT if is_ranked else CUT_SHORT + ELIMINATED)
        return _some(
            rows, "Only a model that failed, timed out, or was skipped or eliminated can be retried."
        )

    def to_finish(self) -> list[Row]:
        return _some(_with(self.board.rows, ELIMINATED), "No model was eliminated early.")

    def to_tune(self) -> list[Row]:
        rows = [row for row in self.selected or self.to_inspect() if not row.baseline and row.family != STACK]
        return _some(rows, "A baseline or a stack has no hyperparameters to tune. Highlight another model.")

    def to_stack(self) -> list[Row]:
        """An empty list stands for good models from several families."""
        if reason := self.board.task.why_not_stack:
            raise SpotcheckError(reason)
        rows = [row for row in self.selected if not row.baseline]
        if self.selected and len(rows) < 2:
            raise SpotcheckError("Select at least two models, or none for good models of several families.")
        if sum(not row.baseline for row in self.board.ranked) < 2:
            raise SpotcheckError("A stack needs two finished models.")
        return rows

    def to_compare(self) -> list[Row]:
        """A single model is set beside the highlighted one, the winner, or the best of another family."""
        if len(self.selected) > 1:
            return list(self.selected)
        rows = [
            *self.selected,
            self.current,
            self.board.winner,
            *leaders(self.board, 2),
            *self.board.ranked[:2],
        ]
        pair = list({row.name: row for row in rows if row and row.rank}.values())[:2]
        return _some(pair if len(pair) == 2 else [], "A comparison needs two finished models.")

    def to_plot(self) -> list[Row]:
        """An empty list stands for the best of each family."""
        _some([self.board.winner], "No model is ranked yet.")
        return [row for row in self.selected if row.rank] if len(self.selected) > 1 else []

    @property
    def _meant(self) -> Sequence[Row | None]:
        return self.selected or [self.current, *self.behind_current]


def _with(rows: Sequence[Row | None], statuses: Sequence[str]) -> list[Row]:
    return [row for row in rows if row and row.status in statuses]


def _some(rows: Sequence[Row | None], otherwise: str) -> list[Row]:
    if known := [row for row in rows if row]:
        return known
    raise SpotcheckError(otherwise)
