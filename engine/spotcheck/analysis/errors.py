"""Error analysis: a model's errors by class, by size, by target, and by the values of a column."""

import numpy as np
import pandas as pd

from spotcheck.analysis.listing import first_rows, mistakes
from spotcheck.analysis.plot_data import MISSING, Numbers, PlotData, TestedRows, mean_of
from spotcheck.data.values import as_text, category_codes, resolve_names, stored_as
from spotcheck.errors import SpotcheckError
from spotcheck.planning.plan import Plan
from spotcheck.runtime.parsing.numbers import number_text
from spotcheck.tasks.metric import ratio
from spotcheck.tasks.multioutput import SeveralTargets

MAX_POINTS = 2000
MAX_PLAIN_NUMBERS = 31  # beyond the days of a month, numbers are put in bands
BANDS = 8
MAX_GROUPS = 200
MAX_MONTHS = 60
MAX_CLASSES = 1000
FEW_ROWS = 30
FEW_ROWS_IN_A_FOLD = 10
MIN_ROWS_OF_A_BAND, MAX_BANDS_OF_PREDICTIONS = 20, 15
# A weak group's errors are this many times the others', and this many standard errors larger.
MIN_ERROR_RATIO, MIN_Z = 1.3, 3.0


def confusion(data: PlotData) -> Numbers:
    """Return the confusion matrix, with each class's precision, recall and F1."""
    tested, labels = data.model.once, data.plan.labels
    size = len(labels)
    if size > MAX_CLASSES:
        raise SpotcheckError(f"A matrix holds {MAX_CLASSES:,} classes at most. See the mistakes instead.")
    pairs = tested.y_true.astype(int) * size + tested.prediction.values
    counts = np.bincount(pairs, minlength=size * size).reshape(size, size)
    weighted = np.bincount(pairs, tested.weights, size * size).reshape(size, size)
    right, actual, predicted = weighted.diagonal(), weighted.sum(axis=1), weighted.sum(axis=0)
    classes = [
        {
            "label": label,
            "rows": counts[code].sum(),
            "precision": ratio(right[code], predicted[code]),
            "recall": ratio(right[code], actual[code]),
            "f1": ratio(2 * right[code], actual[code] + predicted[code]),
        }
        for code, label in enumerate(labels)
    ]
    numbers = {"labels": labels, "matrix": counts, "shares": weighted / np.where(actual, actual, 1)[:, None]}
    numbers |= {"classes": classes, "right": counts.trace(), "wrong": counts.sum() - counts.trace()}
    return numbers | (worst_rows(data) if data.question.cell else {})


def worst_rows(data: PlotData) -> Numbers:
    return {"listed": first_rows(data, mistakes(data))}


def residuals(data: PlotData) -> Numbers:
    """Return a sample of the residuals, their summary by band of predictions, and the worst rows."""
    tested = data.model.once
    errors = tested.y_true - tested.prediction.values
    worst = np.argsort(-np.abs(errors), kind="stable")[: MAX_POINTS // 100]
    sample = np.union1d(worst, np.random.default_rng(0).permutation(len(errors))[:MAX_POINTS])

    by_prediction = np.argsort(tested.prediction.values, kind="stable")
    by_prediction = by_prediction[tested.weights[by_prediction] > 0]
    bands = int(np.clip(len(by_prediction) // MIN_ROWS_OF_A_BAND, 1, MAX_BANDS_OF_PREDICTIONS))

    def error_quantile(share: float) -> float:
        if data.plan.weight is None:
            return np.quantile(np.abs(errors), share)
        return np.quantile(np.abs(errors), share, weights=tested.weights, method="inverted_cdf")

    return {
        "mean_residual": np.average(errors, weights=tested.weights),
        "half_within": error_quantile(0.5),
        "nine_tenths_within": error_quantile(0.9),
        "actual": tested.y_true[sample],
        "predicted": tested.prediction.values[sample],
        "residuals": errors[sample],
        "bands": [
            _band(tested.take(band))
            for band in np.array_split(by_prediction, bands)
            if len(band) >= MIN_ROWS_OF_A_BAND
        ],
    } | worst_rows(data)


def _band(tested: TestedRows) -> Numbers:
    y_true, y_pred = tested.y_true, tested.prediction.values
    means = np.average([y_pred, y_true, np.abs(y_true - y_pred)], 1, tested.weights)
    ends = np.quantile(y_true, [0.1, 0.9], weights=tested.weights, method="inverted_cdf")
    return dict(zip(("predicted", "actual", "error", "low", "high"), [*means, *ends], strict=True))


def default_group_columns(plan: Plan) -> list[str]:
    """Return the features that split the rows into a few groups, those with the fewest values first."""
    columns = [
        column
        for column in plan.schema.columns
        if column.role in ("feature", "series") and column.distinct > 1
        if column.name not in plan.schema.own_lags
        if column.kind in ("number", "date")
        or column.role == "series"
        or column.distinct <= MAX_PLAIN_NUMBERS
    ]
    return [column.name for column in sorted(columns, key=lambda column: column.distinct)]


def groups(data: PlotData) -> Numbers:
    """Score the model on each group of rows that share a value, or a band of values, of one column."""
    by = data.question.by or next(iter(default_group_columns(data.plan)), None)
    if by is None:
        raise SpotcheckError("Choose the column to split the score by (--by COLUMN).")
    known = [column.name for column in data.plan.schema.columns]
    (name,) = resolve_names([by], known, data.plan.data_name)
    once = data.model.once
    codes, labels = _bin_column(data.read_columns([name])[name].take(once.positions))
    sizes = np.bincount(codes, minlength=len(labels))
    largest = np.sort(np.argsort(-sizes, kind="stable")[: min(MAX_GROUPS, np.count_nonzero(sizes))])
    group_of = np.full(len(data.rows.target), -1)
    group_of[once.positions] = codes
    n_folds = len(data.model.folds) * len(once.y_true) / len(data.model.every.y_true)
    min_rows = max(FEW_ROWS, FEW_ROWS_IN_A_FOLD * n_folds) if data.metric.ranks_rows else FEW_ROWS
    return {
        "by": name,
        "overall": _score_within(data, group_of >= 0),
        "by_fold": data.metric.ranks_rows,
        "left_out": np.count_nonzero(sizes) - len(largest),
        "groups": [
            {
                "value": labels[code],
                "rows": sizes[code],
                "score": _score_within(data, group_of == code),
                "few_rows": sizes[code] < min_rows,
            }
            | _errors_within(data, codes == code)
            for code in largest
        ],
    }


def _errors_within(data: PlotData, in_group: np.ndarray) -> Numbers:
    """Return the error rate or the mean absolute error, inside a group and outside it."""
    once = data.model.once
    weights = [once.weights * side for side in (in_group, ~in_group)]
    if data.task.has_several_targets or not all(each.any() for each in weights):
        return {"error": None, "error_elsewhere": None, "is_weak": False}
    errors = np.abs(once.y_true - once.prediction.values.astype(float))
    errors = errors.clip(max=1) if data.task.has_classes else errors
    inside, outside = (np.average(errors, weights=each) for each in weights)
    noise = errors.std() * np.sqrt(sum(np.square(each).sum() / each.sum() ** 2 for each in weights))
    is_weak = (
        in_group.sum() >= FEW_ROWS and inside > MIN_ERROR_RATIO * outside and inside - outside > MIN_Z * noise
    )
    return {"error": inside, "error_elsewhere": outside, "is_weak": is_weak}


def _score_within(data: PlotData, in_group: np.ndarray) -> float | None:
    """Score a group's rows together, or fold by fold if the metric ranks rows.

    Scores from different fits cannot be ranked against each other.
    """
    model = data.model
    parts = model.folds if data.metric.ranks_rows else (model.every,)
    chosen = [part.take(np.flatnonzero(in_group[part.positions])) for part in parts]
    return mean_of([data.score(part) for part in chosen if len(part.y_true)])


def _bin_column(cells: pd.Series) -> tuple[np.ndarray, list[str]]:
    """Bin a column. Return each row's group code, and the labels of the groups."""
    kind = stored_as(cells)
    if kind == "date":
        n_months = cells.dt.to_period("M").nunique()
        frequency = "D" if n_months == 1 else "Y" if n_months > MAX_MONTHS else "M"
        codes, distinct = pd.factorize(cells.dt.to_period(frequency), sort=True)
        labels = list(map(str, distinct))
    elif kind == "number" and cells.nunique() > MAX_PLAIN_NUMBERS:
        edges = np.unique(cells.dropna().quantile(np.arange(1, BANDS) / BANDS, interpolation="lower"))
        bands = pd.Series(np.searchsorted(edges, cells), cells.index).where(cells.notna())
        codes, _ = pd.factorize(bands, sort=True)
        ends = cells.groupby(bands).agg(["min", "max"]).to_numpy()
        labels = [" to ".join(dict.fromkeys(number_text(float(f"{e:.6g}")) for e in end)) for end in ends]
        # The least and the greatest value are single rows', which a report must not give away.
        if len(ends) > 1 and ends[0][0] < ends[0][1]:
            labels[0] = f"up to {labels[0].rpartition(' ')[2]}"
        if ends[-1][0] < ends[-1][1]:
            labels[-1] = f"{labels[-1].partition(' ')[0]} or more"
    elif kind == "number":
        codes, distinct = pd.factorize(cells, sort=True)
        labels = as_text(pd.Series(distinct)).tolist()
    else:
        codes, words = category_codes(cells)
        labels = list(words)
    return np.where(codes < 0, len(labels), codes), [*labels, MISSING]


def by_target(data: PlotData) -> Numbers:
    """Score each of several targets, or each tag, separately."""
    task, model = data.task, data.model
    assert isinstance(task, SeveralTargets)
    metrics = [metric for metric in task.by_target if metric.can_score(model.every.prediction)]
    parts = [model.every] if data.plan.scheme.pooled else model.folds
    outcomes = [data.plan.outcome(data.rows, part.positions, part.prediction) for part in parts]
    scores = {metric.name: [task.score_each(metric, outcome) for outcome in outcomes] for metric in metrics}
    targets = []
    for at, name in enumerate(data.plan.outputs):
        means = {metric: mean_of([fold[at] for fold in folds]) for metric, folds in scores.items()}
        targets.append({"name": name, "scores": means})
    overall = data.run_scores([data.metric.name])[data.metric.name]
    return {"targets": targets, "metrics": list(scores), "overall": overall}
