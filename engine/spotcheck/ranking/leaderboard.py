"""The leaderboard of a run, and the records that it is made of."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from spotcheck.catalog.recipe import STACK
from spotcheck.catalog.titles import Title
from spotcheck.data.finding import Finding
from spotcheck.planning.plan import Plan
from spotcheck.serialization import stored
from spotcheck.store.results import Status
from spotcheck.tasks.metric import Metric
from spotcheck.tasks.registry import TASKS
from spotcheck.tasks.task import Task
from spotcheck.tasks.threshold import COST

State = Literal["running", "stopped", "finished"]
Standing = Literal["best", "close", "unclear", "worse"]
# A threshold's source: the rule for imbalanced classes, --costs, --threshold, or one kept after the run.
Origin = Literal["default", "costs", "option", "kept"]
MIN_SPEEDUP = 2  # measured times vary too much to advise on less
EXACT = 1e-7  # an error below this share of the baseline's is only rounding


@dataclass(frozen=True)
class Row:
    """One model's line of a leaderboard: its status, scores, times and standing."""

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
    title: str = ""  # "XGBoost"
    description: str = ""  # what sets it apart: "depth 6, 50 trees"
    cause: str | None = None  # of its end, as a code: "race", "budget"

    @property
    def full_title(self) -> str:
        return Title(self.title, self.description).in_full

    @property
    def is_as_good(self) -> bool:
        """Whether the model is the best, or differs negligibly from it."""
        return self.standing in ("best", "close")

    @property
    def tied(self) -> bool:
        """Whether the model has not been shown to be worse than the winner."""
        return self.standing in ("best", "close", "unclear")

    @property
    def seconds(self) -> float:
        return (self.fit_seconds or 0.0) + (self.predict_seconds or 0.0)


@stored("score low high")
@dataclass(frozen=True)
class Interval:
    """A score with the ends of its 95% interval."""

    score: float
    low: float
    high: float


@dataclass(frozen=True)
class Holdout:
    """A model's score on the test set, with that set's size and the number of times it was used."""

    model: str
    score: float | None
    rows: int
    looks: int


@dataclass(frozen=True)
class WinnersThreshold:
    """The winner's decision threshold, which `predict` will use.

    The rates are cross-fitted, and are those of the class `label`.
    """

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
    """The winner's score with and without the columns that `suspect-leak` names."""

    model: str
    columns: tuple[str, ...]
    score_with: float | None
    score_without: float | None
    expected: Interval | None = None  # without them, computed as the run's expected score is


@dataclass(frozen=True)
class Worth:
    """The score of a model with one representation, such as a column read as text, and the score without."""

    kind: str  # "text", "join", "embeddings", "log", "objective" or "order"
    columns: tuple[str, ...]
    model: str
    score_with: float
    score_without: float
    gain: float  # above zero when the representation helps, for errors too
    is_clear: bool  # the difference is more than noise
    in_words: str


@stored("names where started")
@dataclass(frozen=True)
class Fitting:
    """The fit that one worker is running."""

    names: tuple[str, ...]
    where: str  # "fold 3", "holdout", "20,000 rows"
    started: float  # Unix time


@stored("done total seconds seconds_left stage fitting unit")
@dataclass(frozen=True)
class Progress:
    """The fits done, the time spent and the current stage of a run."""

    done: int = 0  # fits
    total: int = 0
    seconds: float = 0.0  # spent so far
    seconds_left: float | None = None
    stage: str = ""  # "comparing", "checking the winner"
    fitting: tuple[Fitting, ...] = ()
    unit: str = "fits"  # of `done` and `total`


class Note(NamedTuple):
    """A sentence on what shaped a leaderboard, such as a budget or racing."""

    code: str
    text: str


@dataclass(frozen=True)
class Leaderboard:
    """A snapshot of a run's models, ranked by one metric.

    Attributes
    ----------
    path, name : str
        The run's file and its name.
    state : {"running", "stopped", "finished"}
        The state of the run.
    plan : Plan
        The fixed setup of the run.
    metric : str
        The name of the metric that ranks the models.
    rows : tuple of Row
        The ranked models, best first, and then the others.
    expected : Interval or None
        The score to expect of the winner on new rows, corrected for its selection.
    holdout : Holdout or None
        The score on the test set, if there is one.
    findings : tuple of Finding
        The data warnings.
    notes : tuple of Note
        Remarks on what shaped the ranking.
    """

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
    notes: tuple[Note, ...] = ()
    failure: str | None = None  # why the runner gave up, such as a full disk
    expected_of_baseline: Interval | None = None  # computed as `expected` is
    pooled_score: float | None = None  # the winner's, where `expected` starts from that and not from its mean
    reference: str = ""  # the shortest way to name the run in a command
    baseline_label: str | None = None  # the class that the baseline gives, if it is the same in every fold
    worth: tuple[Worth, ...] = ()

    @property
    def task(self) -> Task:
        return TASKS[self.plan.task]

    @property
    def ranked_by(self) -> Metric:
        return self.task.metric(self.metric)

    @property
    def ranked(self) -> tuple[Row, ...]:
        return tuple(row for row in self.rows if row.rank is not None)

    def finding(self, code: str) -> Finding | None:
        """Return the finding with this code, or None."""
        return next((finding for finding in self.findings if finding.code == code), None)

    @property
    def winner(self) -> Row | None:
        """The best model that is no baseline, or the stack that won a tie with it."""
        models = [row for row in self.ranked if not row.baseline]
        return next((row for row in models if row.won_tie), models[0] if models else None)

    @property
    def best_single_model(self) -> Row | None:
        """The best model that is neither a baseline nor a stack."""
        return next((row for row in self.ranked if not (row.baseline or row.family == STACK)), None)

    @property
    def baseline(self) -> Row | None:
        """The baseline with the best score."""
        return next((row for row in self.ranked if row.baseline), None)

    @property
    def winning_baseline(self) -> Row | None:
        """The baseline, if no model has a better score."""
        baseline = self.baseline
        return baseline if baseline and self.winner and baseline.standing == "best" else None

    @property
    def best(self) -> Row | None:
        """The reference for the standings: the winner, or the baseline that no model beats."""
        return self.winning_baseline or self.winner

    @property
    def predictor(self) -> Row | None:
        """The model that predicts unless another is named: the winner, or in some tasks a baseline."""
        return self.best if self.task.uses_best_baseline else self.winner

    def name_to_type(self, row: Row) -> str:
        """Return the name by which a command takes this model. A family's own name means its best model."""
        best = next(other for other in self.rows if other.family == row.family)
        return f"{row.name}@{row.view}" if row.name == row.family and best.name != row.name else row.name

    @property
    def is_exact(self) -> bool:
        """Whether the winner's error is mere rounding, which leaves no score to expect."""
        error, of_baseline = (row.means.get("rmse") if row else None for row in (self.winner, self.baseline))
        return error is not None and of_baseline is not None and error < EXACT * of_baseline

    @property
    def faster_choice(self) -> tuple[Row, float] | None:
        """A model that is as good as the winner and clearly faster, and by what factor."""
        winner, fastest = self.winner, next((row for row in self.ranked if row.fastest), None)
        if not (winner and fastest and fastest.seconds) or self.finding("no-signal") or self.winning_baseline:
            return None
        if self.plan.problem.has_text:  # most of the time goes into preprocessing, which the times leave out
            return None
        factor = winner.seconds / fastest.seconds
        return (fastest, factor) if factor >= MIN_SPEEDUP else None

    def ignores_threshold(self, metric: str) -> bool:
        """Return whether a metric's scores differ from those of `predict`, which moves the threshold."""
        named = self.task.metric(metric)
        if named is COST:  # each model is scored at its own cheapest threshold
            return not (self.threshold and self.threshold.origin == "costs")
        return self.threshold is not None and named.needs == "values"

    def title_of(self, name: str) -> str:
        """Return a model's title for use in a sentence.

        A title alone means the best model that has it, so any other gets its full title.
        """
        row = next((row for row in self.rows if row.name == name), None)
        if row is None:
            return name
        return row.title if row is next(r for r in self.rows if r.title == row.title) else row.full_title
