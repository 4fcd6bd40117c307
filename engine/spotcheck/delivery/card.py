"""The model card: a model's metadata, apart from its fitted pipeline."""

import hashlib
import os
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from spotcheck.catalog.keys import distorts_priors, learns_unlabelled
from spotcheck.catalog.library import library_versions
from spotcheck.catalog.recipe import Recipe, is_weighted_stack
from spotcheck.catalog.titles import title_of
from spotcheck.data.combine import span_of
from spotcheck.data.dataset import Dataset
from spotcheck.data.inputs import model_inputs
from spotcheck.data.schema import Derived, Input, Join, Schema
from spotcheck.delivery.reference import Reference
from spotcheck.fitting.fit import TrainSet
from spotcheck.planning.plan import Plan
from spotcheck.resampling.resampling import Resampling
from spotcheck.runtime.parsing.cells import BLANK_TO_PANDAS
from spotcheck.runtime.parsing.units import Span
from spotcheck.serialization import dump, load, stored
from spotcheck.store.results import Entry
from spotcheck.tasks.registry import TASKS
from spotcheck.tasks.task import Task
from spotcheck.tasks.threshold import Threshold


@stored(
    "model recipe run data task targets schema classes levels rows metric score versions threshold output "
    "unlabelled spans blank_to_pandas data_files resampling has_inner_splits threshold_goal reference "
    "history is_before_format_3 name_to_type task_name where"
)
@dataclass(frozen=True)
class ModelCard:
    """The metadata of a model: its recipe, columns, classes, score and threshold.

    It holds JSON values only, so that a file can be described before its pipeline is loaded.
    """

    model: str
    recipe: dict[str, Any]
    run: str  # its name or path, as a command takes it
    data: str
    task: str
    targets: tuple[str, ...]  # the target columns that a fit needs
    schema: Schema
    classes: dict[str, tuple[str, ...]]  # each target's fitted classes, in the order of their codes
    levels: dict[str, list[str]]  # each categorical input's levels, as the pipeline receives them
    rows: int
    metric: str
    score: float | None
    versions: dict[str, str]
    threshold: Threshold | None = None
    output: str = "column"  # the form of its predictions: column, columns, tags, outliers or clusters
    unlabelled: bool = False  # it learns from rows with a blank target too
    spans: dict[str, Span] = field(default_factory=dict)  # the training range of each number or date column
    blank_to_pandas: dict[str, str] = field(default_factory=dict)  # labels that pandas would read as missing
    data_files: tuple[str, ...] = ()  # the `path_digest` of each file that it learnt from
    resampling: Resampling | None = None  # without its arrays, once it is saved
    has_inner_splits: bool = False  # its fit makes splits that follow the groups or times
    threshold_goal: str = ""  # how the threshold was chosen, as it is typed
    reference: Reference | None = None  # made only where it is needed; files of format 1 have none
    history: dict[str, list[Any]] | None = None  # a forecast's recent rows, by column
    is_before_format_3: bool = True  # see `Plan`
    name_to_type: str = ""  # for commands, where `model` alone may mean a better model of its family
    task_name: str = ""  # its key in `TASKS`, where `task` is what users call it
    where: Derived | None = None  # the condition that the training rows met

    @property
    def learning_task(self) -> Task:
        return TASKS[self.task_name or self.task]

    @property
    def delivery(self) -> Any:
        """The task's `TableDelivery`, which is resolved by name because it imports this module."""
        return resolve_name(self.learning_task.delivery)()

    @property
    def joins(self) -> tuple[Join, ...]:
        """The joins that new rows need."""
        return self.schema.used_joins(self.where)

    @property
    def target(self) -> str:
        """The name of the first column of its predictions."""
        return self.targets[0] if self.targets else "cluster"

    @property
    def title(self) -> str:
        return title_of(load(Recipe, self.recipe))

    @property
    def labels(self) -> tuple[str, ...]:
        """The class labels, which are empty unless the model predicts one column of classes."""
        return self.classes.get(self.target, ()) if self.output == "column" else ()

    @property
    def overstates_rare_classes(self) -> bool:
        """True if class weights distort its probabilities, and nothing corrects them."""
        recipe = load(Recipe, self.recipe)
        members = recipe.members if is_weighted_stack(recipe) else [recipe]
        return self.is_before_format_3 and any(map(distorts_priors, members))

    def with_inputs(self, inputs: Sequence[Input]) -> "ModelCard":
        """Return a card that reads other columns, including derived ones, as a model's inputs are read."""
        return replace(self, schema=replace(self.schema, inputs=tuple(inputs), forecast=None), where=None)

    @property
    def cut_off(self) -> str | None:
        """The threshold in words."""
        if self.threshold is None:
            return None
        kind = "probability" if self.threshold.on == "probabilities" else "decision score"
        return f"{kind} {self.threshold.value:.4g}"

    @property
    def how_to_upgrade(self) -> str:
        return f"Export it again from its run: {self.export_command('model.skops')}"

    def export_command(self, out: str) -> str:
        """Return the shell command that exports this model to `out`."""
        goal = self.threshold_goal
        if self.threshold and not goal:
            goal = repr(self.threshold.value)
        threshold = [f"--threshold={goal}"] if goal else []
        model = self.name_to_type or self.model
        return shlex.join(["spotcheck", "export", self.run, "--models", model, *threshold, "--out", out])


def describe_model(entry: Entry, run: str, plan: Plan, dataset: Dataset, train: TrainSet) -> ModelCard:
    """Build the card of a model that is fitted on these training rows."""
    schema, task, frame = plan.schema, TASKS[plan.task], dataset.frame
    targets = plan.targets if task.predicts else ()
    categories = model_inputs(dataset, [item for item in schema.inputs if item.kind == "category"])
    measured = {*schema.needed, *schema.features, *targets} - set(schema.labels)
    retyped = {column.name for column in schema.columns if column.kind == "date" != column.stored}
    spans = {name: span_of(frame[name].take(train.rows)) for name in sorted(measured - retyped)}
    labelled = [item.source for item in schema.inputs if item.kind == "category" and not item.blank]
    labelled += [source.name for item in schema.replayed for source in item.sources]
    card = ModelCard(
        model=entry.name,
        recipe=dump(entry.recipe),
        run=run,
        data=f"{plan.data_name} and {dataset.test_name}" if dataset.test_name else plan.data_name,
        task=plan.task_public_name,
        targets=targets,
        schema=schema,
        classes=train.labels(plan),
        levels={
            str(name): sorted(cells.take(train.rows).dropna().unique()) for name, cells in categories.items()
        },
        rows=len(train.rows),
        metric=plan.metric,
        score=entry.summary.mean(plan.metric),
        versions=library_versions(),
        output="tags" if schema.tags else task.output,
        spans={name: span for name, span in spans.items() if span},
        blank_to_pandas={
            name: label
            for name in labelled
            for label in BLANK_TO_PANDAS
            if frame[name].dtype == "category" and label in frame[name].cat.categories
        },
        data_files=tuple(map(path_digest, dataset.paths)),
        unlabelled=learns_unlabelled(entry.recipe),
        is_before_format_3=plan.is_before_format_3,
        task_name=plan.task,
        where=dataset.where,
    )
    return card.delivery.complete_card(card, dataset, train)


def path_digest(path: str | Path) -> str:
    """Return a hash of a file's path, which identifies the file without revealing its location."""
    return hashlib.sha256(os.fsencode(os.path.realpath(os.path.expanduser(path)))).hexdigest()[:32]
