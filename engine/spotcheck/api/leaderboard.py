"""Looking up a leaderboard's models, and choosing those that an action applies to."""

from collections.abc import Sequence
from dataclasses import dataclass

from spotcheck.catalog.cost import OVERRIDE_HINT as OVERRIDE_HINT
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
    """Group rows by family, in the order of each family's best. Each baseline is a group by itself."""
    families: dict[str, list[Row]] = {}
    for row in rows:
        families.setdefault(row.name if row.baseline else row.family, []).append(row)
    return list(families.values())


def family_leaders(board: Leaderboard) -> list[Row]:
    """Return the best ranked model of each family, without the baselines."""
    return [rows[0] for rows in by_family(board.ranked) if not rows[0].baseline]


def as_typed(board: Leaderboard, typed: Sequence[str]) -> list[str]:
    """Return the exact names of the models that a command's --models means.

    A family's name means the model that the leaderboard shows for it, even if another model has that very
    name. That one is meant with its view, as in `logistic@standardize`, or when the best is named too.
    """
    best = {row.family: row.name for row in reversed(board.rows)}
    exact_names = {f"{row.name}@{row.view}": row.name for row in board.rows if row.name == row.family}
    exact_names |= {row.name: row.name for row in board.rows}
    exact_names |= {
        family: name for family, name in best.items() if name not in typed or family not in exact_names
    }
    return [exact_names.get(name, name) for name in typed]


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
    """Return the `top` best models, one for each family unless `every_model` is set.

    A baseline is included only if it is tied with the best, or if nothing else is ranked.
    """
    rows = board.ranked if every_model else [family[0] for family in by_family(board.ranked)]
    return [row for row in rows if row.tied or not row.baseline][:top] or list(rows[:top])


@dataclass(frozen=True)
class Selection:
    """The highlighted and selected rows of a leaderboard.

    Each method returns the models that an action applies to, or raises with the reason why there are none.
    """

    board: Leaderboard
    current: Row | None = None
    behind_current: Sequence[Row] = ()  # the rest of its family, where that is folded
    selected: Sequence[Row] = ()

    def to_inspect(self) -> list[Row]:
        return _require_rows([self.current], "No model is highlighted.")

    def to_use(self) -> list[Row]:
        return _require_rows(_with_status([self.current], ("done",)), "Highlight a model that has a score.")

    def to_skip(self) -> list[Row]:
        return _require_rows(
            _with_status(self._chosen, UNFINISHED), "Only a waiting or running model can be skipped."
        )

    def to_retry(self) -> list[Row]:
        """Return the models to retry.

        The eliminated models folded behind a ranked row are left out, since their family has a score.
        """
        is_ranked = not self.selected and self.current and self.current.rank
        rows = _with_status(self._chosen, CUT_SHORT if is_ranked else CUT_SHORT + ELIMINATED)
        message = "Only a model that failed, timed out, or was skipped or eliminated can be retried."
        return _require_rows(rows, message)

    def to_finish(self) -> list[Row]:
        return _require_rows(_with_status(self.board.rows, ELIMINATED), "No model was eliminated early.")

    def to_tune(self) -> list[Row]:
        rows = [row for row in self.selected or self.to_inspect() if not row.baseline and row.family != STACK]
        return _require_rows(
            rows, "A baseline or a stack has no hyperparameters to tune. Highlight another model."
        )

    def to_stack(self) -> list[Row]:
        """Return the base models of a stack. An empty list stands for good models of several families."""
        if reason := self.board.task.why_not_stack:
            raise SpotcheckError(reason)
        rows = [row for row in self.selected if not row.baseline]
        if self.selected and len(rows) < 2:
            raise SpotcheckError("Select at least two models, or none for good models of several families.")
        if sum(not row.baseline for row in self.board.ranked) < 2:
            raise SpotcheckError("A stack needs two finished models.")
        return rows

    def to_compare(self) -> list[Row]:
        """Return the models to compare.

        A single model is paired with the highlighted one, the winner, or the best of another family.
        """
        if len(self.selected) > 1:
            return list(self.selected)
        fallbacks = (self.board.winner, *leaders(self.board, 2), *self.board.ranked[:2])
        rows = [*self.selected, self.current, *fallbacks]
        pair = list({row.name: row for row in rows if row and row.rank}.values())[:2]
        return _require_rows(pair if len(pair) == 2 else [], "A comparison needs two finished models.")

    def to_plot(self) -> list[Row]:
        """Return the models to plot. An empty list stands for the best of each family."""
        _require_rows([self.board.winner], "No model is ranked yet.")
        return [row for row in self.selected if row.rank] if len(self.selected) > 1 else []

    @property
    def _chosen(self) -> Sequence[Row | None]:
        return self.selected or [self.current, *self.behind_current]


def _with_status(rows: Sequence[Row | None], statuses: Sequence[str]) -> list[Row]:
    return [row for row in rows if row and row.status in statuses]


def _require_rows(rows: Sequence[Row | None], message: str) -> list[Row]:
    if present := [row for row in rows if row]:
        return present
    raise SpotcheckError(message)
