"""The form of a table that was given from Python, in which the user's own estimators get it back."""

from dataclasses import dataclass
from typing import Any, Literal

from spotcheck.serialization import stored

Container = Literal["frame", "array", "vector", "sparse"]


@stored("name label dtype categories is_ordered is_empty")
@dataclass(frozen=True)
class GivenColumn:
    """A column's name here, and its label and type in the user's frame."""

    name: str
    label: Any
    dtype: str
    categories: tuple[Any, ...] = ()
    is_ordered: bool = False
    is_empty: bool = False  # it has no values, and so no input


@stored("container columns")
@dataclass(frozen=True, eq=False)
class Layout:
    """The container and the columns of a table.

    A run that has a layout takes its table as it is given: no column is excluded, rescaled or filled, and no
    prediction is clipped. That is what makes its scores those of `cross_val_score`.
    """

    container: Container = "frame"
    columns: tuple[GivenColumn, ...] = ()
