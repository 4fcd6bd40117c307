"""Built members become one of scikit-learn's voting or stacking estimators."""

from typing import Any

import numpy as np
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import StackingClassifier, StackingRegressor, VotingClassifier, VotingRegressor
from sklearn.model_selection import KFold, PredefinedSplit, StratifiedKFold
from sklearn.pipeline import Pipeline

from spotcheck.catalog.recipe import Problem
from spotcheck.catalog.stacks import INNER_FOLDS

Members = list[tuple[str, Pipeline]]


def weighted(members: Members, weights: list[float], problem: Problem) -> Any:
    if not problem.classes:
        return VotingRegressor(members, weights=weights)
    return VotingClassifier([(n, _calibrated(model)) for n, model in members], voting="soft", weights=weights)


def stacked(members: Members, top: Any, problem: Problem, units: np.ndarray | None) -> Any:
    kind = StackingClassifier if problem.classes else StackingRegressor
    return kind(members, final_estimator=top, cv=_inner_folds(problem, units))


def _calibrated(member: Pipeline) -> Pipeline:
    if hasattr(member["model"], "predict_proba"):
        return member
    return member.set_params(model=CalibratedClassifierCV(member["model"], method="sigmoid", ensemble=False))


def _inner_folds(problem: Problem, units: np.ndarray | None) -> Any:
    if problem.time_ordered:
        return KFold(INNER_FOLDS) if units is None else _forward_blocks(units)
    if units is None:
        splitter = StratifiedKFold if problem.classes else KFold
        return splitter(INNER_FOLDS, shuffle=True, random_state=problem.seed)
    groups = np.unique(units, return_inverse=True)[1]
    return PredefinedSplit(
        np.random.default_rng(problem.seed).permutation(groups.max() + 1)[groups] % INNER_FOLDS
    )


def _forward_blocks(units: np.ndarray) -> Any:
    """Each stretch of time is predicted from those before it.

    scikit-learn wants every row predicted, so the first stretch, which has no past, learns from the second.
    """
    starts = np.flatnonzero(units[1:] != units[:-1]) + 1
    if not len(starts):
        return KFold(INNER_FOLDS)
    wanted = np.arange(1, INNER_FOLDS) * len(units) / INNER_FOLDS
    blocks = np.split(
        np.arange(len(units)), np.unique([starts[np.abs(starts - at).argmin()] for at in wanted])
    )
    return [(np.arange(block[0]) if block[0] else blocks[1], block) for block in blocks]
