"""A model that is ready for use: its fitted pipeline, and the card that describes it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from spotcheck.delivery.card import ModelCard
from spotcheck.delivery.requirements import requirements_of
from spotcheck.errors import SpotcheckError
from spotcheck.explaining.response import Response
from spotcheck.runtime.targets import ScoreKind, Threshold
from spotcheck.store.results import FINAL
from spotcheck.tasks.threshold import OWN, Goal, check_range, check_takes_threshold, parse_threshold

if TYPE_CHECKING:
    from spotcheck.runtime.model import TableModel

ProgressCallback = Callable[[str], None]  # a progress callback, which may raise to cancel the work


class ModelSource:
    """Base class for the sources of a model: a run, which may have to fit it first, or a saved model."""

    def preview(self, with_reference: bool = False) -> "FinalModel":
        """Return the model at once, although it may be unfitted, so that mistakes are refused early."""
        raise NotImplementedError

    def fit(self, tell: ProgressCallback = lambda doing: None, split: int = FINAL) -> "FinalModel":
        """Return the model fitted on all rows, or on those outside the test set."""
        return self.preview()

    @property
    def notes(self) -> list[str]:
        """The warnings to show with the model's predictions."""
        return []

    def are_test_rows(self, inputs: pd.DataFrame) -> np.ndarray:
        """Mark the rows known to be those of a --test file, from which the final model has learnt."""
        return np.zeros(len(inputs), bool)

    def are_training_rows(self, inputs: pd.DataFrame, y_true: np.ndarray | None) -> np.ndarray:
        """Mark the rows from which the model is known to have learnt, as in a table that has grown since."""
        return np.zeros(len(inputs), bool)


@dataclass(frozen=True, eq=False)
class FinalModel(ModelSource):
    """A pipeline with its card, ready to predict, to be evaluated or to be exported."""

    card: ModelCard
    pipeline: Any  # from the Schema's inputs to class codes or scaled numbers
    template: Any = None  # to clone for a new fit, since a pipeline of an earlier format was fitted otherwise

    def preview(self, with_reference: bool = False) -> "FinalModel":
        return self

    @property
    def has_probabilities(self) -> bool:
        return hasattr(self.pipeline, "predict_proba")

    @cached_property
    def response(self) -> Response:
        card, scalings = self.card, self.card.schema.scalings(self.card.targets)
        return Response(self.pipeline, card.learning_task, card.schema, card.targets, card.classes, scalings)

    def requirements(self, *format_modules: str) -> tuple[str, ...]:
        """Return the pinned packages that an export needs, including the modules of its file format."""
        needs_duckdb = self.card.schema.replayed or self.card.where or self.card.schema.joins
        return requirements_of(self.pipeline, [*format_modules, *(["duckdb"] if needs_duckdb else [])])

    def with_threshold(self, typed: str | None) -> "FinalModel":
        """Return a saved model at another threshold. A number is a probability, where the model gives any."""
        if typed is None:
            return self
        card, goal = self.card, parse_threshold(typed, _decides_at_half(self.pipeline))
        check_takes_threshold(card.learning_task)
        if goal.is_searched and goal.typed != card.threshold_goal:
            raise SpotcheckError(f"A saved model cannot search for {goal}. Give a number, or use the run.")
        if not goal.is_searched:
            on: ScoreKind = "probabilities" if self.has_probabilities else "decisions"
            card = replace(card, threshold=None if goal == OWN else Threshold(goal.values[0], on))
        if card.threshold:
            check_range(card.threshold, card.model)
        return replace(self, card=replace(card, threshold_goal=threshold_option(self.pipeline, goal)))

    @cached_property
    def estimator(self) -> "TableModel":
        """The estimator from a raw table to the user's labels, which every way of predicting uses."""
        from sklearn.base import clone

        card = self.card
        about = {name: getattr(card, name) for name in ("model", "recipe", "data", "rows", "metric", "score")}
        about |= {"versions": card.versions, "export_command": card.export_command("model.joblib")}
        about["requirements"] = list(self.requirements("joblib"))
        template = clone(self.pipeline if self.template is None else self.template)
        estimator = card.delivery.estimator_class(card)(template, card.delivery.schema(card), about)
        estimator.pipeline_, estimator.output_ = self.pipeline, estimator.schema.output
        return estimator


def threshold_option(pipeline: Any, goal: Goal) -> str:
    """Return the value of --threshold that gives this model this goal."""
    return goal.kind if goal == OWN and not _decides_at_half(pipeline) else goal.typed


def _decides_at_half(pipeline: Any) -> bool:
    from spotcheck.runtime.estimators.class_weights import PriorCorrectedClassifier

    model = pipeline["model"]
    return not isinstance(model, PriorCorrectedClassifier) and getattr(model, "balance", 0) == 0
