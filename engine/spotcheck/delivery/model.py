"""A model that is ready for use."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from spotcheck.delivery.card import Card

if TYPE_CHECKING:
    from spotcheck.runtime.model import TableModel


@dataclass(frozen=True, eq=False)
class Model:
    card: Card
    pipeline: Any  # from the Schema's inputs to class codes or scaled numbers

    @property
    def has_probabilities(self) -> bool:
        return hasattr(self.pipeline, "predict_proba")

    def with_threshold(self, value: float | None) -> "Model":
        return replace(self, card=self.card.with_threshold(value, self.has_probabilities))

    @cached_property
    def estimator(self) -> "TableModel":
        """From a raw table to the user's labels. Every way to predict goes through it."""
        from sklearn.base import clone

        from spotcheck.runtime.model import TableClassifier, TableModel, TableRegressor

        card = self.card
        about = {name: getattr(card, name) for name in ("model", "recipe", "data", "rows", "metric", "score")}
        about |= {"versions": card.versions, "export_command": card.export_command("model.joblib")}
        kind = TableModel if card.output != "column" else TableClassifier if card.labels else TableRegressor
        estimator = kind(clone(self.pipeline), card.runtime_schema(), about)
        estimator.pipeline_, estimator.output_ = self.pipeline, estimator.schema["output"]
        return estimator
