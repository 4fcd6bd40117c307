"""A model that is ready for use: its fitted pipeline, and the card that describes it."""

import hashlib
import os
import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from spotcheck.catalog.keys import learns_unlabelled
from spotcheck.catalog.library import library_versions
from spotcheck.catalog.recipe import BASELINES, Recipe
from spotcheck.catalog.titles import title_of
from spotcheck.data.combine import span_of
from spotcheck.data.dataset import Dataset
from spotcheck.data.derive import check_derivations
from spotcheck.data.inputs import model_inputs
from spotcheck.data.schema import Derived, Input, Schema
from spotcheck.delivery.reference import Reference
from spotcheck.delivery.requirements import requirements_of
from spotcheck.errors import SpotcheckError
from spotcheck.explaining.response import Response
from spotcheck.fitting.fit import TrainSet
from spotcheck.planning.lagged import history_frame
from spotcheck.planning.plan import Plan
from spotcheck.resampling.resampling import Resampling
from spotcheck.runtime.cells import BLANK_TO_PANDAS, MAX_EXACT_INTEGER, Style
from spotcheck.runtime.history import recent_history
from spotcheck.runtime.numbers import number_text
from spotcheck.runtime.outputs import Scaling
from spotcheck.runtime.units import Span
from spotcheck.serialization import dump, load, stored
from spotcheck.store.results import Entry
from spotcheck.tasks.registry import TASKS, variants
from spotcheck.tasks.task import Task
from spotcheck.tasks.threshold import OWN, Scale, Threshold, parse_threshold

if TYPE_CHECKING:
    from spotcheck.runtime.forecaster import TableForecaster
    from spotcheck.runtime.model import TableModel

USED_BY_APPLY_SCHEMA = (
    *("name", "kind", "source", "part", "cased", "blank", "offset", "scale", "intercept", "terms"),
)
CONDITION = "(where)"
USED_TO_DERIVE = ("name", "expression", "sources", "gives")
NUMERIC_LABEL = re.compile(r"[-+]?(0|[1-9][0-9]*)(\.[0-9]+)?")


@stored(
    "model recipe run data task targets schema classes levels rows metric score versions threshold output "
    "unlabelled spans blank_to_pandas data_files resampling has_inner_splits threshold_goal reference history"
)
@dataclass(frozen=True)
class ModelCard:
    """Holds JSON values only, so that a file can be explained before any of it is loaded."""

    model: str
    recipe: dict[str, Any]
    run: str  # its name or path, as a command takes it
    data: str
    task: str
    targets: tuple[str, ...]  # that a fit needs
    schema: Schema
    classes: dict[str, tuple[str, ...]]  # that it learnt of each target, in the order of their codes
    levels: dict[str, list[str]]  # of each category, as `apply_schema` spells them
    rows: int
    metric: str
    score: float | None
    versions: dict[str, str]
    threshold: Threshold | None = None
    output: str = "column"  # the form of its predictions: column, columns, tags, outliers or clusters
    unlabelled: bool = False  # it learns from rows with a blank target too
    spans: dict[str, Span] = field(default_factory=dict)  # of each column of numbers or dates in training
    blank_to_pandas: dict[str, str] = field(default_factory=dict)  # a label that it tells from a blank
    data_files: tuple[str, ...] = ()  # the `path_digest` of each file that it learnt from
    resampling: Resampling | None = None  # without its arrays, once it is saved
    has_inner_splits: bool = False  # that follow the groups or times
    threshold_goal: str = ""  # how the threshold was chosen, as it is typed
    reference: Reference | None = None  # made only where it is needed; files of format 1 have none
    history: dict[str, list[Any]] | None = None  # a forecast's recent rows, by column

    @property
    def kind_of_task(self) -> Task:
        """`task` is what users call it, which may stand for two."""
        plain, *variant = (TASKS[name] for name in variants(self.task))
        has_many_classes = bool(self.classes) if plain.has_several_targets else len(self.labels) > 2
        return variant[0] if variant and has_many_classes else plain

    @property
    def target(self) -> str:
        """The first column of its predictions."""
        return self.targets[0] if self.targets else "cluster"

    @property
    def title(self) -> str:
        return title_of(load(Recipe, self.recipe))

    @property
    def labels(self) -> tuple[str, ...]:
        """Empty unless it predicts one column of classes."""
        return self.classes.get(self.target, ()) if self.output == "column" else ()

    def runtime_schema(self) -> dict[str, Any]:
        """For a `TableModel`. A card may come from someone's file, so its expressions are checked again."""
        schema = self.schema
        check_derivations(schema.replayed)
        types = self._types()
        output: dict[str, Any] = {
            "kind": self.output,
            "targets": [self._target(name) for name in self.targets],
        }
        extras = {"tags": list(schema.tags), "separator": schema.separator, "unlabelled": self.unlabelled}
        extras["threshold"] = dump(self.threshold)
        weight = {name: self.known(name, "number") for name in schema.named("weight")}
        return (
            {
                "output": output | {key: value for key, value in extras.items() if value},
                "columns": {
                    name: self.known(name, types.get(name, "text"))
                    for name in dict.fromkeys([*schema.needed, *schema.read])
                },
                "derived": [{key: item[key] for key in USED_TO_DERIVE} for item in dump(schema.replayed)],
                "inputs": [
                    {
                        key: item[key]
                        for key in USED_BY_APPLY_SCHEMA
                        if item[key] and (key, item[key]) != ("scale", 1)
                    }
                    for item in dump(schema.inputs)
                ],
                "weight": weight,
                "weight_scale": schema.weight_scale,
            }
            | self._inner_splits()
            | self._forecast()
        )

    def _forecast(self) -> dict[str, Any]:
        if self.schema.forecast is None:
            return {}
        baseline = self.recipe["family"] if self.recipe["family"] in BASELINES else None
        return {"forecast": dump(self.schema.forecast), "baseline": baseline, "history": self.history}

    def with_inputs(self, inputs: Sequence[Input]) -> "ModelCard":
        """To read other columns, derived ones too, as a model's inputs are read."""
        return replace(self, schema=replace(self.schema, inputs=tuple(inputs), forecast=None))

    def for_condition(self, where: Derived) -> "ModelCard":
        """Its one input, CONDITION, is 1 where a row meets the run's --where."""
        schema = replace(self.schema, derived=(*self.schema.derived, replace(where, name=CONDITION)))
        return replace(self, schema=schema).with_inputs([Input(CONDITION, "number", CONDITION)])

    def _inner_splits(self) -> dict[str, Any]:
        """What a new fit needs to cut them as the run did."""
        rule = self.resampling
        if not (rule and self.has_inner_splits):
            return {}
        roles = {"time": rule.time, "group": rule.grouped and rule.group, "fold": rule.fold_column}
        columns = {role: self.as_stored(name) for role, name in roles.items() if name}
        return {
            "splits": columns
            | {"copies": rule.grouped and not rule.group, "gap": rule.gap, "seed": rule.seed}
        }

    def as_stored(self, name: str) -> dict[str, Any]:
        """A column that no input need be made of, with what training saw of it."""
        column = next(column for column in self.schema.columns if column.name == name)
        return {name: self.known(name, "date" if column.kind == "date" else column.stored)}

    def known(self, name: str, cell_type: str) -> dict[str, Any]:
        """What training saw of a column."""
        style, plain = dump(self.schema.styles.get(name, Style())), dump(Style())
        own = {key: value for key, value in style.items() if value != plain[key]}
        span = list(self.spans[name]) if name in self.spans and cell_type != "text" else None
        facts = {"type": cell_type, "style": own, "span": span, "labels": self.levels.get(name)}
        facts["blank_to_pandas"] = self.blank_to_pandas.get(name)
        return {key: value for key, value in facts.items() if value}

    def _types(self) -> dict[str, str]:
        """The columns that an input or an expression takes as numbers or dates."""
        uses = [
            (i.source, "date" if i.part else "number")
            for i in self.schema.inputs
            if i.part or i.kind == "number"
        ]
        if self.schema.forecast:
            uses += [use for use in self.schema.forecast.types.items() if use[1] != "text"]
        for source in (source for item in self.schema.replayed for source in item.sources):
            if source.type != "VARCHAR":
                uses.append((source.name, "date" if source.type in ("DATE", "TIMESTAMP") else "number"))
        return dict(sorted(uses, key=lambda use: use[1] == "date"))

    def _target(self, name: str) -> dict[str, Any]:
        is_text = name in self.classes or self.output == "tags"
        target = {"name": name, "column": self.known(name, "text" if is_text else "number")}
        if labels := self.classes.get(name):
            return target | {"labels": list(labels), "values": typed_labels(labels, self.schema, name)}
        return target | {"scaling": dump(self.schema.scaling.get(name, Scaling()))}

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
        typed = (
            repr(self.threshold.value) if self.threshold and not self.threshold_goal else self.threshold_goal
        )
        threshold = [f"--threshold={typed}"] if typed else []
        return shlex.join(["spotcheck", "export", self.run, "--models", self.model, *threshold, "--out", out])


def describe_model(entry: Entry, run: str, plan: Plan, dataset: Dataset, train: TrainSet) -> ModelCard:
    schema, task, frame = plan.schema, TASKS[plan.task], dataset.frame
    targets = plan.targets if task.predicts else ()
    categories = model_inputs(dataset, [item for item in schema.inputs if item.kind == "category"])
    measured = {*schema.needed, *schema.features, *targets} - set(schema.labels)
    retyped = {column.name for column in schema.columns if column.kind == "date" != column.stored}
    spans = {name: span_of(frame[name].take(train.rows)) for name in sorted(measured - retyped)}
    labelled = [item.source for item in schema.inputs if item.kind == "category" and not item.blank]
    labelled += [source.name for item in schema.replayed for source in item.sources]
    return ModelCard(
        model=entry.name,
        recipe=dump(entry.recipe),
        run=run,
        data=plan.data_name,
        task=plan.task_called,
        targets=targets,
        schema=schema,
        classes=train.labels(plan),
        levels={
            str(name): sorted(cells.take(train.rows).dropna().unique()) for name, cells in categories.items()
        },
        rows=len(train.split.train if schema.forecast else train.rows),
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
        history=recent_history(history_frame(dataset, schema.forecast), schema.forecast)
        if schema.forecast
        else None,
    )


def path_digest(path: str | Path) -> str:
    """Recognises a file without telling whoever gets the model where it lies."""
    return hashlib.sha256(os.fsencode(os.path.realpath(os.path.expanduser(path)))).hexdigest()[:32]


def typed_labels(labels: tuple[str, ...], schema: Schema, target: str) -> list[Any]:
    """The labels as pandas would read them from the training file, unless it would merge some."""
    if set(labels) == {"False", "True"}:
        return [label == "True" for label in labels]
    if next(column.stored for column in schema.columns if column.name == target) != "number":
        every = schema.labels.get(target, labels)
        are_numbers = all(map(NUMERIC_LABEL.fullmatch, every)) and len(set(map(float, every))) == len(every)
        # Text such as 1 and 2 was declared to be text, while 1.0 and +1 were kept for their spelling.
        if (
            not are_numbers
            or all(number_text(float(label)) == label for label in every)
            or max(map(len, every)) > 15
        ):
            return list(labels)
    numbers = [float(label) for label in labels]
    are_whole = all(number.is_integer() and abs(number) <= MAX_EXACT_INTEGER for number in numbers)
    return [int(number) for number in numbers] if are_whole else numbers


@dataclass(frozen=True, eq=False)
class FinalModel:
    card: ModelCard
    pipeline: Any  # from the Schema's inputs to class codes or scaled numbers

    @property
    def has_probabilities(self) -> bool:
        return hasattr(self.pipeline, "predict_proba")

    @property
    def forecaster(self) -> "TableForecaster":
        return cast("TableForecaster", self.estimator)

    @cached_property
    def response(self) -> Response:
        card = self.card
        return Response(self.pipeline, card.kind_of_task, card.schema, card.targets, card.classes)

    def requirements(self, *for_its_format: str) -> tuple[str, ...]:
        return requirements_of(
            self.pipeline, [*for_its_format, *["duckdb"] * bool(self.card.schema.replayed)]
        )

    def with_threshold(self, typed: str | None) -> "FinalModel":
        """For a saved model. A number is a probability, where the model gives any."""
        if typed is None:
            return self
        card, goal = self.card, parse_threshold(typed)
        if len(card.labels) != 2:
            raise SpotcheckError(
                f"A threshold parts two classes of one column, and this is a {card.task} model."
            )
        if goal.is_searched and goal.typed != card.threshold_goal:
            raise SpotcheckError(
                f"A saved model has no predictions to find {goal} on. Give a number, or use the run."
            )
        if goal.kind == "value" and self.has_probabilities and not 0 <= goal.values[0] <= 1:
            raise SpotcheckError(
                f"The threshold of {card.model} must be a probability, from 0 to 1, not {goal.typed}."
            )
        if not goal.is_searched:
            on: Scale = "probabilities" if self.has_probabilities else "decisions"
            card = replace(card, threshold=None if goal == OWN else Threshold(goal.values[0], on))
        return replace(self, card=replace(card, threshold_goal=goal.typed))

    @cached_property
    def estimator(self) -> "TableModel":
        """From a raw table to the user's labels. Every way to predict goes through it."""
        from sklearn.base import clone

        from spotcheck.runtime.forecaster import TableForecaster
        from spotcheck.runtime.model import TableClassifier, TableModel, TableRegressor

        card = self.card
        about = {name: getattr(card, name) for name in ("model", "recipe", "data", "rows", "metric", "score")}
        about |= {"versions": card.versions, "export_command": card.export_command("model.joblib")}
        about["requirements"] = list(self.requirements("joblib"))
        kind = TableModel if card.output != "column" else TableClassifier if card.labels else TableRegressor
        estimator = (TableForecaster if card.schema.forecast else kind)(
            clone(self.pipeline), card.runtime_schema(), about
        )
        estimator.pipeline_, estimator.output_ = self.pipeline, estimator.schema["output"]
        return estimator
