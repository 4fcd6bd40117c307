"""A screen asks for another by posting one of these, and the app opens it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from textual.message import Message

if TYPE_CHECKING:
    from spotcheck.api.draft import Draft
    from spotcheck.api.improvements import PendingStep
    from spotcheck.api.leaderboard import Leaderboard
    from spotcheck.api.run import Run


@dataclass
class OpenColumns(Message):
    draft: "Draft"


@dataclass
class OpenModels(Message):
    draft: "Draft"


@dataclass
class OpenResults(Message):
    run: "Run"


@dataclass
class OpenDetails(Message):
    run: "Run"
    leaderboard: "Leaderboard"
    models: tuple[str, ...]  # none stands for the best of each family
    plot: str
    top: int = 10
    row: int | None = None  # whose reasons to show
    fits_at_once: bool = False  # without waiting for Enter
    follow_step: "Callable[[PendingStep], None]" = lambda step: None  # for tuning that is started there
