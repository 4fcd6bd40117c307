"""What one fit says about some rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Prediction:
    """`probabilities` and `decisions` have a column for every class of the table, seen in training or not."""

    values: np.ndarray  # class codes or numbers, from `predict`
    probabilities: np.ndarray | None = None
    decisions: np.ndarray | None = None

    @property
    def scores(self) -> np.ndarray | None:
        """What ranks the rows. Decisions come first, since probabilities tie once they round to 0 or 1."""
        two_classes = self.decisions is not None and self.decisions.shape[1] == 2
        return self.decisions if two_classes or self.probabilities is None else self.probabilities

    @property
    def arrays(self) -> tuple[np.ndarray | None, ...]:
        return self.values, self.probabilities, self.decisions

    def take(self, positions: np.ndarray) -> "Prediction":
        rest = (None if array is None else array[positions] for array in self.arrays[1:])
        return Prediction(self.values[positions], *rest)


def concatenate(predictions: Sequence[Prediction]) -> Prediction:
    """Join folds. An output that any fold lacks is left out."""

    def joined(name: str) -> np.ndarray | None:
        parts = [getattr(prediction, name) for prediction in predictions]
        return None if any(part is None for part in parts) else np.concatenate(parts)

    values = np.concatenate([prediction.values for prediction in predictions])
    return Prediction(values, joined("probabilities"), joined("decisions"))
