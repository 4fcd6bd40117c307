"""A model that is ready for use: its fitted pipeline, and the card that describes it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

from spotcheck.delivery.card import ModelCard
from spotcheck.delivery.requirements import requirements_of
from spotcheck.delivery.runtime_schema import runtime_schema
from spotcheck.errors import SpotcheckError
from spotcheck.explaining.response import Response
from spotcheck.tasks.threshold import OWN, Goal, Scale, Threshold, parse_threshold

if TYPE_CHECKING:
    from spotcheck.runtime.forecaster import TableForecaster
    from spotcheck.runtime.model import TableModel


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
        card, goal = self.card, parse_threshold(typed, _decides_at_half(self.pipeline))
        if len(card.labels) != 2:
            raise SpotcheckError(
                f"A threshold is for a target with two classes, and this is a {card.task} model."
            )
        if goal.is_searched and goal.typed != card.threshold_goal:
            raise SpotcheckError(f"A saved model cannot search for {goal}. Give a number, or use the run.")
        if goal.kind == "value" and self.has_probabilities and not 0 <= goal.values[0] <= 1:
            raise SpotcheckError(
                f"The threshold of {card.model} must be a probability, from 0 to 1, not {goal.typed}."
            )
        if not goal.is_searched:
            on: Scale = "probabilities" if self.has_probabilities else "decisions"
            card = replace(card, threshold=None if goal == OWN else Threshold(goal.values[0], on))
        return replace(self, card=replace(card, threshold_goal=typed_for(self.pipeline, goal)))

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
            clone(self.pipeline), runtime_schema(card), about
        )
        estimator.pipeline_, estimator.output_ = self.pipeline, estimator.schema["output"]
        return estimator


def typed_for(pipeline: Any, goal: Goal) -> str:
    """Return the value of --threshold that gives this model this goal."""
    return goal.kind if goal == OWN and not _decides_at_half(pipeline) else goal.typed


def _decides_at_half(pipeline: Any) -> bool:
    from spotcheck.runtime.class_weights import PriorCorrectedClassifier, VotingBalancedClassifier

    return not isinstance(pipeline["model"], PriorCorrectedClassifier | VotingBalancedClassifier)
