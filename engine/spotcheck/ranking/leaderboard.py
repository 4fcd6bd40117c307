"""The ranking of a run, as viewers see it."""

from dataclasses import dataclass, field
from typing import Any, Literal

from spotcheck.data.finding import Finding
from spotcheck.planning.plan import Plan
from spotcheck.serialization import stored
from spotcheck.store.results import Status

State = Literal["running", "stopped", "finished"]
Standing = Literal["best", "close", "unclear", "worse"]
# Of a threshold: the rule for imbalanced classes, --costs, the run's --threshold, or kept after the run.
Origin = Literal["default", "costs", "option", "kept"]


@dataclass(frozen=True)
class Row:
    name: str
    family: str
    view: str
    params: dict[str, Any]
    status: Status
    reason: str | None = None  # one line, for every end but "done"
    error: str | None = None  # the whole traceback
    rank: int | None = None  # among all candidates; None unless it is done and has a score
    mean: float | None = None
    std: float | None = None
    scores: tuple[float | None, ...] = ()  # in fold order
    spread: tuple[float, ...] = ()  # for the box: fold scores, or bootstrap draws where folds cannot serve
    means: dict[str, float | None] = field(default_factory=dict)  # by metric
    by_target: dict[str, float | None] = field(default_factory=dict)  # under the task's first such metric
    folds_done: int = 0
    fit_seconds: float | None = None  # for one fold
    predict_seconds: float | None = None
    warnings: tuple[str, ...] = ()
    standing: Standing | None = None  # beside the winner
    fastest: bool = False  # among the best and the close
    baseline: bool = False
    origin: str = ""  # "tuned", "stacked" or "nested", where it was not simply compared
    won_tie: bool = False  # the winner, though a tied model scores higher

    @property
    def is_as_good(self) -> bool:
        return self.standing in ("best", "close")

    @property
    def tied(self) -> bool:
        """Not proved worse than the winner."""
        return self.standing in ("best", "close", "unclear")

    @property
    def seconds(self) -> float:
        return (self.fit_seconds or 0.0) + (self.predict_seconds or 0.0)


@stored("score low high")
@dataclass(frozen=True)
class Interval:
    score: float
    low: float
    high: float


@dataclass(frozen=True)
class Holdout:
    model: str
    score: float | None
    rows: int
    looks: int


@dataclass(frozen=True)
class WinnersThreshold:
    """What `predict` will use. The rates are cross-fitted, and are those of the class `label`."""

    value: float
    on: str  # probabilities or decisions
    goal: str  # as it is typed
    origin: Origin
    label: str  # the positive class, unless the goal is about the other
    precision: float | None
    recall: float | None
    f1: float | None
    cost_per_row: float | None = None


@dataclass(frozen=True)
class WithoutSuspects:
    """The winner again, without the columns that `suspect-leak` names."""

    model: str
    columns: tuple[str, ...]
    score_with: float | None
    score_without: float | None


@stored("names where started")
@dataclass(frozen=True)
class Fitting:
    """What one worker is doing."""

    names: tuple[str, ...]
    where: str  # "fold 3", "holdout", "20,000 rows"
    started: float  # Unix time


@stored("done total seconds seconds_left stage fitting")
@dataclass(frozen=True)
class Progress:
    done: int = 0  # fits
    total: int = 0
    seconds: float = 0.0  # spent so far
    seconds_left: float | None = None
    stage: str = ""  # "comparing", "scoring the holdout"
    fitting: tuple[Fitting, ...] = ()


@dataclass(frozen=True)
class Leaderboard:
    path: str
    name: str
    state: State
    plan: Plan
    metric: str
    greater_is_better: bool
    metrics: tuple[str, ...]  # all that suit the task
    second_metric: str | None  # worth a column beside the first
    rows: tuple[Row, ...]  # ranked ones best first, then running, waiting and the other ends
    progress: Progress = Progress()
    expected: Interval | None = None  # None until the choosing is over
    threshold: WinnersThreshold | None = None  # None where the winner decides for itself
    holdout: Holdout | None = None
    without_suspects: WithoutSuspects | None = None
    findings: tuple[Finding, ...] = ()  # the plan's, and those that only the scores can show
    notes: tuple[str, ...] = ()  # sentences on what shaped this board: a budget, pooling, the race
    failure: str | None = None  # why the runner gave up, such as a full disk

    @property
    def ranked(self) -> tuple[Row, ...]:
        return tuple(row for row in self.rows if row.rank is not None)

    def finding(self, code: str) -> Finding | None:
        return next((finding for finding in self.findings if finding.code == code), None)

    @property
    def winner(self) -> Row | None:
        """The best model that is no baseline, or the stack that won a tie with it."""
        models = [row for row in self.ranked if not row.baseline]
        return next((row for row in models if row.won_tie), models[0] if models else None)
