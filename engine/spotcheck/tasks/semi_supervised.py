"""Predicting classes with help from rows that have no label. Only labelled rows are ever tested."""

import numpy as np

from spotcheck.tasks.classification import Binary, Classification, Multiclass

UNLABELLED = -1  # as scikit-learn marks them


class SemiSupervised(Classification):
    description = "Predict classes, with help from unlabelled rows"
    is_guessed = False
    uses_unlabelled = True
    can_stack = False
    skipped_checks = ("missing-target",)

    def encode(self, target: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        seen = np.unique(target[target != UNLABELLED])
        return np.where(target == UNLABELLED, UNLABELLED, np.searchsorted(seen, target)), seen


class SemiSupervisedBinary(SemiSupervised, Binary):
    name = "semi-supervised"


class SemiSupervisedMulticlass(SemiSupervised, Multiclass):
    name = "semi-supervised-multiclass"
    variant_of = "semi-supervised"
