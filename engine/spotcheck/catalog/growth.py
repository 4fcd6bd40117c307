"""Cost models for the seconds and bytes of a fit, given the table's shape. Families supply coefficients."""

from math import log2, sqrt
from typing import Any

from spotcheck.catalog.family import AUTO_ROUNDS, Growth, Params, Shape

TEST_RATIO = 1 / 9  # rows predicted for each row trained on
NODE_BYTES = 64


def number(params: Params, name: str, default: float) -> float:
    """Return a parameter's value if it is a positive number, and otherwise the default."""
    value = params.get(name)
    return value if isinstance(value, int | float) and value > 0 else default


def passes(per_cell: float, per_row: float = 0.0, start: float = 0.002, by_class: bool = False) -> Growth:
    """Return the cost model of a bounded number of passes over the table."""
    return lambda s, _: start + (per_cell * s.cells + per_row * s.rows) * (s.outputs if by_class else 1)


def algebra(per_cell: float, per_product: float, start: float = 0.002) -> Growth:
    """Return the cost model of factorising the table, or the smaller of its two cross products."""
    return lambda s, _: start + s.cells * (per_cell + per_product * min(s.rows, s.width))


def pairs(per_pair: float, per_cell: float, per_triple: float = 0.0) -> Growth:
    """Return the cost model of comparing all pairs of rows, and perhaps inverting that matrix."""
    return lambda s, _: 0.002 + s.rows**2 * (per_pair + per_cell * s.width + per_triple * s.rows)


def square_bytes(copies: float) -> Growth:
    return lambda s, _: copies * 8 * s.rows**2


def square_width_bytes(copies: float) -> Growth:
    return lambda s, _: copies * 8 * s.width**2


def _tree_depth(shape: Shape, params: Params) -> float:
    full = 1.3 * log2(2 + shape.rows / number(params, "min_samples_leaf", 1))
    return min(number(params, "max_depth", full), full)


def _features_per_split(shape: Shape, max_features: Any) -> float:
    if isinstance(max_features, str):
        return sqrt(shape.width) if max_features == "sqrt" else log2(1 + shape.width)
    if isinstance(max_features, float):
        return max(1, max_features * shape.width)
    return min(max_features or shape.width, shape.width)


def trees(
    per_visit: float, per_tree: float, subset: bool = False, by_class: bool = False, sorts: bool = True
) -> Growth:
    """Return the cost model of trees, which visit each row at each level.

    With `subset`, classifiers try only a few columns at each split.
    """

    def seconds(shape: Shape, params: Params) -> float:
        default = "sqrt" if subset and shape.learner == "classifier" else None
        tried = _features_per_split(shape, params.get("max_features", default))
        # Sorting is cheap for 0/1 columns, and a table that has many seldom has distinct numbers either.
        dense = (1 - (0.8 if sorts else 0.3) * shape.indicators / shape.width) ** 2
        drawn = number(params, "max_samples", 1.0)
        rows = drawn * shape.rows if isinstance(drawn, float) else drawn
        visits = rows * _tree_depth(shape, params) * (1 + tried * dense) * log2(2 + rows) / 10
        count = number(params, "n_estimators", 1) * (shape.outputs if by_class else 1)
        visits *= 1 if by_class else 1 + (shape.outputs - 1) / 25  # each node counts every class
        return 0.001 + count * (per_tree + per_visit * visits)

    return seconds


def tree_bytes(shape: Shape, params: Params) -> float:
    leaves = min(shape.rows / number(params, "min_samples_leaf", 1), 2 ** _tree_depth(shape, params))
    nodes = leaves * (0.5 if shape.learner == "classifier" else 1.5)
    return number(params, "n_estimators", 1) * nodes * (NODE_BYTES + 8 * max(1, shape.n_classes))


def histograms(
    per_cell: float, per_tree: float, per_row: float, per_value: float, per_leaf: float, per_bin: float
) -> Growth:
    """Return the cost model of histogram boosting, which scans the rows by level and the bins by leaf."""

    def seconds(shape: Shape, params: Params) -> float:
        rounds = number(params, "n_estimators", number(params, "max_iter", 100))
        if params.get("n_estimators") == AUTO_ROUNDS:  # early stopping comes later on more rows
            rounds = shape.rows**0.33 / number(params, "learning_rate", 0.1)
        max_leaves = number(params, "max_leaf_nodes", number(params, "num_leaves", shape.rows))
        leaves = min(max_leaves, 2 ** min(number(params, "max_depth", 30), 30))
        leaves = max(2, min(leaves, shape.rows / (10 * shape.outputs)))
        share = number(params, "colsample_bytree", number(params, "rsm", 1.0))
        width = share * (shape.width - 0.8 * shape.indicators)
        bins = min(number(params, "max_bin", number(params, "border_count", 255)), shape.rows / 3)
        sweep = shape.rows * (per_row * log2(leaves) + per_value * width * (1 + log2(leaves)))
        search = leaves * (per_leaf + per_bin * width * bins)
        return 0.004 + per_cell * shape.cells + rounds * shape.outputs * (per_tree + sweep + search)

    return seconds
