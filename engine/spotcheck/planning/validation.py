"""The choice of a cross-validation scheme, and of splits that the metric can be scored on."""

from dataclasses import dataclass, replace

import numpy as np

from spotcheck.data.finding import Finding
from spotcheck.errors import SpotcheckError
from spotcheck.options import GIVEN
from spotcheck.planning.audit import TableAudit
from spotcheck.planning.plan import Scheme
from spotcheck.planning.target import Target
from spotcheck.resampling.given import GivenSplits
from spotcheck.resampling.resampling import Resampling
from spotcheck.resampling.schemes import (
    SplitChoices,
    check_split_count,
    count_leave_out_splits,
    default_folds,
    distinct,
    refuse_unused,
)
from spotcheck.resampling.splitters import Split
from spotcheck.runtime.words import counted
from spotcheck.tasks.metric import Metric

K_FOLDS = ("stratified", "kfold", "group", "time")  # the schemes whose fold count can be lowered
COLUMNS_OF_A_TEXT = 30  # that take about as long to learn from
MAX_COUNTS_TRIED = 10
MIN_ROWS_A_TIME_FOLD = 8


@dataclass(frozen=True, eq=False)
class Validation:
    """The cross-validation splits of a run, with the findings on how they were made."""

    resampling: Resampling
    repeats: int
    splits: list[Split]
    findings: tuple[Finding, ...] = ()


def cut_splits(audit: TableAudit, target: Target, choices: SplitChoices, metric: Metric) -> Validation:
    """Make the cross-validation splits, with fewer folds if the table or the metric requires it."""
    resampling, rows = audit.structure.resampling, audit.structure.rows.astype(np.int32)
    if audit.inherited and (earlier := audit.dataset.earlier_run):
        return Validation(resampling, earlier.repeats, audit.inherited)
    if choices.scheme == GIVEN:
        return _given_splits(replace(resampling, kind=GIVEN), rows, target, choices.cv)
    kind = _choose_scheme(resampling, target, choices)
    resampling = replace(
        resampling,
        kind=kind,
        stratify=_stratifies_folds(choices) if kind in K_FOLDS else not choices.no_stratify,
        test_size=choices.test_size or resampling.test_size,
        leave_out=choices.leave_out or (2 if kind == "leave-p-out" else 1),
    )
    width = sum(COLUMNS_OF_A_TEXT if item.has_words else 1 for item in audit.schema.inputs)
    outputs = len(target.labels) if len(target.labels) > 2 else 1
    wanted, repeats = _split_counts(resampling, rows, width * outputs, choices)
    folds, reason = wanted, ""
    if kind in K_FOLDS:
        folds, reason = _limit_folds(resampling, rows, wanted, target, metric, choices.folds is not None)
    check_split_count(kind, folds * repeats, len(rows))
    splits = resampling.splits(rows, folds, repeats)
    if kind in K_FOLDS and not _usable(splits, target, metric):
        fewer = (resampling.splits(rows, n, repeats) for n in range(min(folds - 1, MAX_COUNTS_TRIED), 1, -1))
        trainable = [split for split in splits if _has_two_classes(target, split.train)]
        if usable := next((cut for cut in fewer if _usable(cut, target, metric)), None):
            splits, reason = usable, "with more, some fold would hold one class only"
        elif kind == "time" and 0 < len(trainable) < folds:
            splits, reason = trainable, "the earliest rows hold one class only"
    _refuse_one_class_training(splits, target, kind)
    folds = len(splits) // repeats
    findings = (fewer_folds_finding(wanted, folds, reason),) if folds < wanted else ()
    return Validation(resampling, repeats, splits, findings)


def _given_splits(resampling: Resampling, rows: np.ndarray, target: Target, given: str | None) -> Validation:
    if not isinstance(given, GivenSplits):
        raise SpotcheckError("A splitter from Python is not saved. Give it again, or choose another --cv.")
    check_split_count(GIVEN, len(given.splits), len(rows))
    splits = given.among(rows)
    _refuse_one_class_training(splits, target, GIVEN)
    return Validation(resampling, given.repeats, splits)


def can_rank_rows(splits: list[Split], target: Target) -> bool:
    """Return whether every test fold has two classes, as a metric such as AUC needs."""
    return all(_has_two_classes(target, split.test) for split in splits)


def describe_scheme(validation: Validation, metric: Metric) -> Scheme:
    resampling, repeats, splits = validation.resampling, validation.repeats, validation.splits
    tested, trained = [len(split.test) for split in splits], [len(split.train) for split in splits]
    pooled = len(splits) > 1 and not metric.ranks_rows and min(tested) < max(2, metric.min_rows)
    folds = len(splits) // repeats
    description = _description(resampling, folds) + (f" x {repeats}" if repeats > 1 else "")
    test_over_train = sum(tested) / sum(trained)
    return Scheme(resampling.kind, folds, repeats, description, resampling.question, pooled, test_over_train)


def _choose_scheme(resampling: Resampling, target: Target, choices: SplitChoices) -> str:
    kind = choices.scheme
    if kind == "stratified" and not target.labels:
        cause = "there are several targets" if target.parts else f"{target.name!r} is predicted as a number"
        raise SpotcheckError(f"--cv stratified needs classes in one column, and {cause}. Use --cv kfold.")
    if kind in ("group", "leave-p-groups-out") and not resampling.grouped:
        raise SpotcheckError(f"--cv {kind} needs --group, the column whose rows stay together.")
    if kind == "single" and choices.gap and not resampling.time:
        raise SpotcheckError("--gap needs --time, the column that says when each row happened.")
    if kind is not None:
        return kind
    if resampling.time:
        refuse_unused(
            "time", choices, f"folds that follow {resampling.time!r} (--time none gives ordinary ones)"
        )
        return "time"
    if resampling.grouped:
        kind = "group"
    else:
        kind = "stratified" if target.labels and _stratifies_folds(choices) else "kfold"
    refuse_unused(kind, choices, f"the {kind} scheme that this table gets")
    return kind


def _stratifies_folds(choices: SplitChoices) -> bool:
    """Return whether the folds are stratified.

    With --holdout, --no-stratify applies to that split alone, as in train_test_split followed by cv=10.
    """
    return not choices.no_stratify or choices.holdout is not None


def _split_counts(
    resampling: Resampling, rows: np.ndarray, columns: int, choices: SplitChoices
) -> tuple[int, int]:
    """Return the number of splits in one repeat, and the number of repeats."""
    kind = resampling.kind
    if resampling.fold_ids is not None:
        ids = resampling.fold_ids[rows]
        if distinct(ids) + (ids < 0).any() < 2:
            outside = " outside the test set" if choices.holdout else ""
            raise SpotcheckError(
                f"--fold-column needs at least two different values{outside}, "
                f"and {resampling.fold_column!r} has fewer."
            )
        return distinct(ids), 1
    if kind == "leave-p-groups-out" and resampling.groups is not None:
        return count_leave_out_splits(
            kind, resampling.leave_out, distinct(resampling.groups[rows]), "groups"
        ), 1
    if kind in ("loo", "leave-p-out"):
        return count_leave_out_splits(kind, resampling.leave_out, len(rows), "rows"), 1
    if kind == "single" or (kind == "shuffle" and choices.repeats and not choices.folds):
        return choices.repeats or 1, 1
    return choices.folds or default_folds(choices, len(rows), columns), choices.repeats or 1


def _limit_folds(
    resampling: Resampling, positions: np.ndarray, folds: int, target: Target, metric: Metric, asked: bool
) -> tuple[int, str]:
    """Lower the fold count to what the table allows, and say why."""
    kind, gap, rows, sizes = resampling.kind, resampling.gap, len(positions), target.class_sizes(positions)
    limits = {f"the table has {rows:,} rows": rows if folds <= rows else rows // 2}
    if kind == "stratified":
        limits[f"the largest class has {counted(sizes.max(), 'row')}"] = int(sizes.max())
    if len(sizes) == 2 and (metric.ranks_rows or not asked) and kind != "time":
        limits[f"the rarer class has {counted(sizes.min(), 'row')}"] = int(sizes.min())
    if kind == "group" and resampling.groups is not None:
        groups = distinct(resampling.groups[positions])
        if groups < 2:
            raise SpotcheckError(
                "All rows are in one group, so none is left to test on. Choose another --group."
            )
        limits[f"there are {groups:,} groups"] = groups
    if resampling.time_index is not None:
        times = distinct(resampling.time_index[positions])
        if times < gap + 2:
            raise SpotcheckError(
                f"{resampling.time!r} has {counted(times, 'distinct time')}: too few to train on some "
                f"and test on later ones{f' with --gap {gap}' if gap else ''}."
            )
        limits[f"there are {times:,} distinct times"] = times - gap - 1
        if not asked:
            limits["the first would have too few rows to train on"] = max(2, rows // MIN_ROWS_A_TIME_FOLD)
    reason = min(limits, key=limits.__getitem__)
    return min(folds, limits[reason]), reason


def _has_two_classes(target: Target, rows: np.ndarray) -> bool:
    return not target.labels or int(np.count_nonzero(target.class_sizes(rows))) >= 2


def _usable(splits: list[Split], target: Target, metric: Metric) -> bool:
    trainable = all(_has_two_classes(target, split.train) for split in splits)
    return trainable and (not metric.ranks_rows or can_rank_rows(splits, target))


def _refuse_one_class_training(splits: list[Split], target: Target, kind: str) -> None:
    for split in splits:
        if not _has_two_classes(target, split.train):
            raise SpotcheckError(
                f"With --cv {kind}, some training rows hold only the class "
                f"{target.labels[target.values[split.train[0]]]!r}, so nothing can be learnt from them. "
                "The other rows are too few or lie too close together: choose other splits, or add rows."
            )


def fewer_folds_finding(wanted: int, folds: int, reason: str) -> Finding:
    return Finding(
        "fewer-folds",
        (),
        f"{counted(folds, 'fold')} instead of {wanted:,}",
        f"{wanted:,} folds are too many: {reason}.",
        f"The rows are cut into {counted(folds, 'fold')}.",
        "More folds need more data. --folds sets a lower number.",
    )


def _description(resampling: Resampling, folds: int) -> str:
    share, left_out = f"{100 * resampling.test_size:g}%", resampling.leave_out
    return {
        "stratified": counted(folds, "stratified fold"),
        "kfold": counted(folds, "fold"),
        "shuffle": f"{counted(folds, 'random split')} of {share}",
        "single": f"the latest {share}" if resampling.time else f"one split of {share}",
        "loo": "leave-one-out",
        "leave-p-out": f"leave-{left_out}-out",
        "group": counted(folds, "grouped fold"),
        "leave-p-groups-out": f"leave {counted(left_out, 'group')} out",
        "time": counted(folds, "time fold"),
        "column": counted(folds, "given fold"),
        GIVEN: counted(folds, "given split"),
    }[resampling.kind]
