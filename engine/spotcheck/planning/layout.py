"""How the rows of a table hang together, which every split has to respect."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from spotcheck.data.finding import Finding


@dataclass(frozen=True, eq=False)
class Layout:
    """Arrays have one entry for each row of the table."""

    time: str | None = None  # the column that orders the splits
    steps: np.ndarray | None = None  # its values as ranks, -1 where missing
    subject: str | None = None  # the column that says whom a row is about
    group_ids: np.ndarray | None = None  # equal for the rows of one subject, or for copies of one row
    grouped: bool = False  # whether splits keep kin together
    findings: tuple[Finding, ...] = ()

    @property
    def groups(self) -> np.ndarray | None:
        return self.group_ids if self.grouped else None

    @cached_property
    def groups_recur(self) -> bool:
        """Whether folds that follow time meet again the subjects that they trained on."""
        if self.grouped or self.group_ids is None or self.steps is None:
            return False
        return not is_constant_within(self.group_ids, self.steps)

    @property
    def question(self) -> str:
        """What the scores answer, where that is not simply "new rows"."""
        parts = [f"later {self.time}"] if self.time else []
        if self.subject and (self.grouped or self.time):
            parts.append(f"{'known' if self.groups_recur else 'unseen'} {self.subject}")
        elif self.grouped:
            parts.append("rows with no copy in training")
        return ", ".join(parts)


def is_constant_within(group_ids: np.ndarray, by: np.ndarray | None) -> bool:
    """Whether rows that are equal in `group_ids` are always equal in `by`."""
    _, first, member = np.unique(group_ids, return_index=True, return_inverse=True)
    return by is not None and bool((by == by[first][member]).all())
