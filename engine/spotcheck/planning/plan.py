"""The fixed setup of a run."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from spotcheck.catalog.groups.baselines import reads_timeline
from spotcheck.catalog.recipe import Problem, Recipe
from spotcheck.data.finding import Finding
from spotcheck.data.schema import Input, Schema, typed_labels
from spotcheck.layout import Layout
from spotcheck.resampling.resampling import Rows
from spotcheck.runtime.features.timeline import Timeline
from spotcheck.runtime.targets import Scaling, TargetEncoding
from spotcheck.runtime.words import listed
from spotcheck.serialization import stored
from spotcheck.tasks.metric import Metric, Outcome, Prediction
from spotcheck.tasks.registry import TASKS
from spotcheck.tasks.task import Scores, Wording
from spotcheck.tasks.threshold import COST


@stored("kind folds repeats description question pooled test_over_train")
@dataclass(frozen=True)
class Scheme:
    """A description of a run's cross-validation splits."""

    kind: str  # a value of --cv
    folds: int  # in one pass
    repeats: int
    description: str  # short, for a header: "10 stratified folds"
    question: str = ""  # what the scores answer, where that is not plain: "later dates, unseen customers"
    pooled: bool = False  # the folds are too small to score one by one
    test_over_train: float = 0.0  # mean test rows over mean training rows

    @property
    def count(self) -> int:
        return self.folds * self.repeats

    @property
    def has_scorable_folds(self) -> bool:
        """Whether there are several folds, each large enough to score.

        Otherwise ties and boxes come from a bootstrap over rows, since the folds give no spread.
        """
        return self.count > 1 and not self.pooled


@stored(
    "data_name task task_reason targets schema metric scheme seed rows train_rows holdout_rows "
    "imbalanced time_ordered dependent_rows findings earlier_looks unlabelled_rows costs default_threshold "
    "timeline series is_before_format_3 target_forms embeddings embeds_by_default layout"
)
@dataclass(frozen=True)
class Plan:
    """The fixed setup of a run: its task, schema, metric and cross-validation scheme."""

    data_name: str
    task: str
    task_reason: str
    targets: tuple[str, ...]
    schema: Schema
    metric: str
    scheme: Scheme
    seed: int
    rows: int  # used for cross-validation
    train_rows: int  # in the largest training fold
    holdout_rows: int = 0
    imbalanced: bool = False
    time_ordered: bool = False
    dependent_rows: bool = False  # so a model's inner splits follow their groups or times
    findings: tuple[Finding, ...] = ()
    earlier_looks: int = 0  # uses of the holdout by the runs that it was inherited from
    unlabelled_rows: int = 0  # that a semi-supervised model may learn from
    costs: tuple[float, float] | None = None  # of a false alarm and of a miss
    default_threshold: str = ""  # its goal, as it would be typed
    timeline: Timeline | None = None  # where the time has regular steps
    series: int = 1  # the number of series in the timeline
    # Earlier runs must go on as they were scored: with their own encoding of text and logarithm of a target,
    # and with the probabilities of class-weighted models uncorrected.
    is_before_format_3: bool = True
    target_forms: tuple[str, ...] = ()  # such as "skewed" or "count"
    embeddings: str = ""  # the name or folder of the embedding model, if there is one
    embeds_by_default: bool = False  # whether the presets try it
    layout: Layout | None = None

    @property
    def horizon(self) -> int:
        return self.schema.forecast.horizon if self.schema.forecast else 0

    @property
    def weight(self) -> str | None:
        return next(iter(self.schema.named("weight")), None)

    @property
    def exposure(self) -> str | None:
        return next(iter(self.schema.named("exposure")), None)

    @property
    def monotone(self) -> dict[str, str]:
        """The way, "up" or "down", in which the prediction may move with each column that has one."""
        return {
            item.source: "up" if item.direction > 0 else "down"
            for item in self.schema.inputs
            if item.direction
        }

    @property
    def suspected_leaks(self) -> tuple[str, ...]:
        named = {column for each in self.findings if each.code == "suspect-leak" for column in each.columns}
        return tuple(column for column in self.schema.features if column in named)

    @property
    def task_title(self) -> str:
        return TASKS[self.task].title

    @property
    def task_public_name(self) -> str:
        return TASKS[self.task].public_name

    @property
    def wording(self) -> Wording:
        """The task's wording, with this run's table, targets and scope filled in."""
        facts = {"data": self.data_name, "targets": listed(self.targets), "scope": self.scheme.question}
        wording = Wording._make(text.format(**facts) for text in TASKS[self.task].wording)
        return wording if self.scheme.question else wording._replace(scope="")

    @property
    def outputs(self) -> tuple[str, ...]:
        """The names of the outputs: the target columns, or the tags of a single one."""
        return self.schema.tags or self.targets

    @property
    def labels(self) -> tuple[str, ...]:
        return self.schema.labels.get(self.targets[0], ()) if len(self.targets) == 1 else ()

    @cached_property
    def typed_labels(self) -> tuple[Any, ...]:
        """The labels as the numbers, booleans or strings that they are in Python."""
        return tuple(typed_labels(self.labels, self.schema, self.targets[0])) if self.labels else ()

    @property
    def order(self) -> tuple[str, ...]:
        """The classes from low to high, if they have an order."""
        return self.labels if TASKS[self.task].is_ordered else ()

    @property
    def positive(self) -> str | None:
        """The label of the positive class, or None unless there are two classes."""
        return self.labels[1] if len(self.labels) == 2 and TASKS[self.task].has_classes else None

    @property
    def problem(self) -> Problem:
        """The facts about this run that decide which models apply, and how they are built."""
        return Problem(
            self.task,
            self.schema.inputs,
            self.train_rows,
            max(map(len, self.schema.labels.values()), default=2 if self.schema.tags else 0),
            self.seed,
            self.imbalanced,
            self.time_ordered,
            max(1, len(self.outputs)),
            self.unlabelled_rows,
            self._encoded_bounds,
            self.dependent_rows,
            self.timeline.step if self.timeline and not self.horizon else None,
            self.timeline.season if self.timeline else 1,
            bool(self.timeline and self.timeline.series),
            self.is_before_format_3,
            bool(self.schema.forecast and self.schema.forecast.has_zeros),
            self.metric,
            self.target_forms,
            next((item.name for item in self.schema.inputs if item.is_exposure), ""),
            bool(self.monotone),
            self.embeddings,
            self.embeds_by_default,
            self.scheme.count,
            self.layout,
            self.typed_labels,
        )

    @property
    def _encoded_bounds(self) -> tuple[float | None, float | None]:
        scaling = next(iter(self.schema.scalings(self.targets).by_target), Scaling())
        low, high = (None if end is None else float(scaling.encode(np.array(end))) for end in scaling[2:])
        return low, high

    def for_recipe(self, recipe: Recipe) -> "Plan":
        """Return this plan or, for a baseline that reads the series and the time, one with those inputs."""
        if not (self.timeline and reads_timeline(recipe, self.problem)):
            return self
        return replace(self, schema=replace(self.schema, inputs=timeline_inputs(self.timeline)))

    def target_encoding(self, rows: Rows, family: str = "") -> TargetEncoding:
        return TASKS[self.task].target_encoding(self.schema, self.targets, rows, family)

    def outcome(
        self, rows: Rows, positions: np.ndarray, prediction: Prediction, draws: np.ndarray | None = None
    ) -> Outcome:
        """Pair a prediction with the true targets and the weights of the rows at `positions`.

        Each row of `draws` says how often those rows are drawn.
        """
        weights = rows.weights_of(positions) * (np.ones((1, 1)) if draws is None else draws)
        by_row = {name: values[positions] for name, values in rows.by_row.items()}
        return Outcome(
            rows.target[positions],
            prediction,
            weights,
            len(self.labels),
            self.costs,
            by_row,
            self.typed_labels,
        )

    def score(
        self, metrics: Iterable[Metric | str], rows: Rows, positions: np.ndarray, prediction: Prediction
    ) -> Scores:
        """Score a prediction for the rows at `positions`, and return the scores by metric name.

        A metric that needs an output that the model lacks is left out. One that is undefined on these rows is
        None.
        """
        task, outcome = TASKS[self.task], self.outcome(rows, positions, prediction)
        named = (task.metric(metric) if isinstance(metric, str) else metric for metric in metrics)
        scores = {m.name: float(m.draws(outcome)[0]) for m in named if m.can_score(prediction)}
        return {name: None if np.isnan(score) else score for name, score in scores.items()}

    def score_targets(self, rows: Rows, positions: np.ndarray, prediction: Prediction) -> Scores:
        """Score each of several outputs separately."""
        return TASKS[self.task].score_targets(self.outputs, self.outcome(rows, positions, prediction))

    def why_not_scored(self, metric: Metric) -> str | None:
        """Return why this run cannot use a metric, or None if it can."""
        if self.scheme.pooled and metric.ranks_rows:
            return "its folds are too small, and it cannot be pooled"
        if metric is COST and not self.costs:
            return "it needs the cost of a false alarm and of a miss, such as --costs 1:5"
        if self.weight and not metric.takes_weights:
            return "its function takes no sample_weight, which --weight needs"
        return None


def timeline_inputs(timeline: Timeline) -> tuple[Input, ...]:
    """Return the inputs that name a row's series, followed by its time."""
    part = {"date": "days", "local date": "local days"}.get(timeline.clock, "")
    series = (Input(name, "category", name) for name in timeline.series)
    return (*series, Input(timeline.time, "number", timeline.time, part=part))
