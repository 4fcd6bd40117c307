"""A model that is ready for use."""

from dataclasses import dataclass, replace
from functools import cache, cached_property
from importlib.resources import files
from typing import Any

import pandas as pd

from spotcheck.delivery.card import Card

CARRIED = ("data/standalone.py", "delivery/unread.py", "delivery/forms.py", "delivery/portable.py")
CARRIED_TO_DERIVE = ("data/standalone_derive.py",)
METHODS = {"probabilities": "predict_proba", "decisions": "decision_function"}


@dataclass(frozen=True, eq=False)
class Model:
    card: Card
    pipeline: Any  # from the Schema's inputs to class codes or numbers

    @property
    def has_probabilities(self) -> bool:
        return hasattr(self.pipeline, "predict_proba")

    def with_threshold(self, value: float | None) -> "Model":
        return replace(self, card=self.card.with_threshold(value, self.has_probabilities))

    @cached_property
    def estimator(self) -> Any:
        """From a raw DataFrame to the user's labels. Both `predict` and the joblib file use this."""
        from sklearn.base import clone

        card, limit = self.card, self.card.threshold
        about = {name: getattr(card, name) for name in ("model", "recipe", "data", "rows", "metric", "score")}
        kind = "TableAnswers" if card.form else "TableClassifier" if card.labels else "TableRegressor"
        about["unlabelled"] = card.unlabelled
        estimator = _portable(bool(card.derived))[kind](
            clone(self.pipeline),
            card.inputs,
            card.target_input,
            card.na,
            tuple(card.typed_labels) if card.labels else (),
            limit and (METHODS[limit.on], limit.value),
            about | {"versions": card.versions, "export_command": card.export_command("model.joblib")},
            card.derived,
        )
        estimator.pipeline_ = self.pipeline
        if card.labels:
            estimator.labels_ = pd.Series(card.typed_labels).to_numpy()
        return estimator


@cache
def _portable(derives: bool) -> dict[str, Any]:
    carried = CARRIED + CARRIED_TO_DERIVE * derives
    source = "".join((files("spotcheck") / name).read_text(encoding="utf-8") for name in carried)
    names = {"__name__": "exported_model", "SOURCE": source}
    exec(source, names)
    return names
