"""Fast Shapley values of the raw scores of boosted trees and linear models."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from spotcheck.catalog.library import why_not_loaded
from spotcheck.runtime.estimators.class_weights import PriorCorrectedClassifier
from spotcheck.runtime.estimators.early_stopping import EarlyStopped
from spotcheck.runtime.estimators.monotone import Monotone

# From prepared rows to rows x raw scores x (the user's columns + 1). The last is the base value.
Contributions = Callable[[Any], np.ndarray]
ALL_THREADS = 0  # as many as OpenMP allows, which in a worker is one
LIGHTGBM_MISSING_IS_NAN, LIGHTGBM_MISSING_GOES_LEFT = 8, 2


def native_contributions(
    model: Any, background: Any, summing: Any, has_weights: bool
) -> Contributions | None:
    """Return a function that computes a model's Shapley values directly, or None if it has none.

    `background` is already preprocessed. Trees do without it if they record the weight of the rows in each
    node. `summing` is a sparse matrix that adds the values of the prepared columns, and the base value, into
    those of the user's columns.
    """
    if isinstance(model, PriorCorrectedClassifier):
        inner = native_contributions(model.estimator_, background, summing, has_weights)
        return _with_corrected_priors(inner, model.factors_[0])
    while isinstance(model, EarlyStopped | Monotone):
        model = model.estimator_
    width = background.shape[1]
    uses_weights = False  # most libraries count a node's rows without their weights
    if hasattr(model, "get_booster"):
        flat, uses_weights = _xgboost_shap(model), True
    elif hasattr(model, "booster_"):
        flat = _lightgbm_shap(model.booster_)
    elif hasattr(model, "get_cat_feature_indices"):
        flat, uses_weights = _catboost_shap(model), True
    elif hasattr(model, "n_trees_per_iteration_") and not why_not_loaded("lightgbm"):
        flat = _scikit_learn_shap(model, background)
    elif hasattr(model, "coef_") and hasattr(model, "intercept_") and np.shape(model.coef_)[-1] == width:
        return _linear_shap(model, np.asarray(background.mean(axis=0), float).ravel(), summing)
    else:
        return None

    def contributions(X: Any) -> np.ndarray:
        terms = np.asarray(flat(X), float).reshape(-1, width + 1) @ summing
        return terms.reshape(X.shape[0], -1, summing.shape[1])

    return _centred_on(background, contributions) if has_weights and not uses_weights else contributions


def _centred_on(background: Any, inner: Contributions) -> Contributions:
    """Move each column's mean effect on the background rows into the base value."""
    shift = -inner(background).mean(axis=0)
    shift[:, -1] = -shift[:, :-1].sum(axis=1)
    return lambda X: inner(X) + shift


def _with_corrected_priors(inner: Contributions | None, factors: np.ndarray) -> Contributions | None:
    """Add to each base value the logarithm of the factor by which that class's probability is multiplied."""
    shifts = np.diff(np.log(factors)) if len(factors) == 2 else np.log(factors)

    def contributions(X: Any) -> np.ndarray:
        assert inner is not None
        terms = inner(X)
        terms[:, :, -1] += shifts
        return terms

    return inner and contributions


def _linear_shap(model: Any, means: np.ndarray, summing: Any) -> Contributions:
    # The weights are summed first, so that a sparse matrix of n-grams is never made dense.
    weights = np.atleast_2d(model.coef_).astype(float)
    by_column = sparse.hstack([summing[:-1].multiply(row[:, None]) for row in weights], format="csr")
    offsets = -(means @ by_column).reshape(len(weights), -1)
    offsets[:, -1] = weights @ means + model.intercept_

    def contributions(X: Any) -> np.ndarray:
        terms = (X @ by_column).toarray() if sparse.issparse(X) else np.asarray(X, float) @ by_column
        return terms.reshape(-1, *offsets.shape) + offsets

    return contributions


def _xgboost_shap(model: Any) -> Contributions:
    from xgboost import DMatrix

    booster = model.get_booster().copy()
    booster.set_param("nthread", ALL_THREADS)
    rounds = (0, getattr(model, "best_iteration", -1) + 1)
    return lambda X: booster.predict(
        DMatrix(X, feature_types=booster.feature_types, enable_categorical=True),
        pred_contribs=True,
        iteration_range=rounds,
    )


def _lightgbm_shap(booster: Any) -> Contributions:
    return lambda X: booster.predict(X, pred_contrib=True, num_threads=ALL_THREADS)


def _catboost_shap(model: Any) -> Contributions:
    from catboost import Pool

    categories = model.get_cat_feature_indices()
    return lambda X: model.get_feature_importance(Pool(X, cat_features=categories), type="ShapValues")


def _scikit_learn_shap(model: Any, background: np.ndarray) -> Contributions:
    """Convert scikit-learn's boosted trees to LightGBM's format, since only LightGBM has TreeSHAP."""
    from lightgbm import Booster

    is_binned, width = hasattr(model, "_predictors"), background.shape[1]
    if is_binned:
        trees = [_binned_tree(tree.nodes) for step in model._predictors for tree in step]
    else:
        trees = [_plain_tree(tree.tree_, model.learning_rate) for tree in model.estimators_.flat]
    scores = model.n_trees_per_iteration_
    header = {
        "num_class": scores,
        "num_tree_per_iteration": scores,
        "label_index": 0,
        "max_feature_idx": width - 1,
        "feature_names": range(width),
        "feature_infos": ["none"] * width,
    }
    parts = [f"tree\n{_lines(header)}", *(f"Tree={at}\n{_lines(tree)}" for at, tree in enumerate(trees))]
    booster = Booster(model_str="\n\n".join([*parts, "end of trees\n"]))

    def tree_shap(X: np.ndarray) -> np.ndarray:
        X = X if is_binned else X.astype(np.float32)  # as scikit-learn's plain trees compare
        return _lightgbm_shap(booster)(X).reshape(len(X), scores, width + 1)

    raw_score = getattr(model, "decision_function", model.predict)(background[:1])
    start = np.zeros((scores, width + 1))  # the score before the first tree
    start[:, -1] = np.ravel(raw_score) - tree_shap(background[:1])[0].sum(axis=1)
    return lambda X: tree_shap(X) + start


def _binned_tree(nodes: np.ndarray) -> dict[str, Any]:
    fields = ("left", "right", "feature_idx", "num_threshold", "missing_go_to_left", "value", "count")
    return _lightgbm_tree(nodes["is_leaf"] == 1, *(nodes[field] for field in fields))


def _plain_tree(tree: Any, rate: float) -> dict[str, Any]:
    splits = (tree.children_left, tree.children_right, tree.feature, tree.threshold, tree.missing_go_to_left)
    return _lightgbm_tree(tree.children_left < 0, *splits, rate * tree.value.ravel(), tree.n_node_samples)


def _lightgbm_tree(is_leaf: np.ndarray, *by_node: np.ndarray) -> dict[str, Any]:
    """Return a tree's fields for LightGBM, which numbers splits from 0 up and leaves from -1 down."""
    left, right, feature, threshold, missing_goes_left, value, count = by_node
    number, is_split = np.where(is_leaf, -np.cumsum(is_leaf), np.cumsum(~is_leaf) - 1), ~is_leaf
    return {
        "num_leaves": is_leaf.sum(),
        "num_cat": 0,
        "split_feature": feature[is_split],
        "threshold": np.minimum(threshold[is_split], 1e300),
        "decision_type": LIGHTGBM_MISSING_IS_NAN + LIGHTGBM_MISSING_GOES_LEFT * missing_goes_left[is_split],
        "left_child": number[left[is_split]],
        "right_child": number[right[is_split]],
        "leaf_value": value[is_leaf],
        "leaf_count": count[is_leaf],
        "internal_count": count[is_split],
    }


def _lines(fields: dict[str, Any]) -> str:
    return "\n".join(f"{key}={' '.join(map(str, np.ravel(cells).tolist()))}" for key, cells in fields.items())
