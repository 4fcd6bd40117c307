"""Choosing the scheme, and cutting splits that the metric can be scored on."""

from dataclasses import dataclass, replace

import numpy as np

from spotcheck.data.finding import Finding
from spotcheck.errors import SpotcheckError
from spotcheck.options import Options
from spotcheck.planning.audit import TableAudit
from spotcheck.planning.fold_counts import (
    check_split_count,
    distinct,
    usual_folds,
    usual_repeats,
    ways_to_leave_out,
)
from spotcheck.planning.layout import Layout
from spotcheck.planning.plan import Scheme, Split
from spotcheck.planning.schemes import SCHEMES, asked_scheme, refuse_unused
from spotcheck.planning.splitters import Request, build_splits
from spotcheck.planning.target import Target
from spotcheck.runtime.changes import counted
from spotcheck.tasks.metric import Metric

TEST_SHARE = 0.2
FOLDED = ("stratified", "kfold", "group", "time")  # the schemes whose fold count can be lowered
MAX_COUNTS_TRIED = 10
MIN_ROWS_A_TIME_FOLD = 8


@dataclass(frozen=True, eq=False)
class Validation:
    kind: str
    request: Request
    splits: list[Split]
    findings: tuple[Finding, ...]


def cut_splits(audit: TableAudit, target: Target, options: Options, metric: Metric) -> Validation:
    if audit.inherited and (earlier := audit.dataset.earlier_run):
        folds = len(audit.inherited) // earlier.repeats
        request = replace(
            _request(earlier.kind, audit, target, options), folds=folds, repeats=earlier.repeats
        )
        return Validation(earlier.kind, request, audit.inherited, ())
    kind = _choose_scheme(audit.structure.layout, target, options)
    request = _request(kind, audit, target, options)
    wanted, why = request.folds, ""
    if kind in FOLDED:
        request, why = _fit_to_table(kind, request, target, metric, options.folds is not None)
    check_split_count(kind, request.folds * request.repeats, len(request.rows))
    splits = build_splits(kind, request)
    if kind in FOLDED and not _usable(splits, target, metric):
        fewer = _with_classes_in_each(kind, request, target, metric)
        if fewer is not None:
            (request, splits), why = fewer, "with more, some fold would hold one class only"
        elif kind == "time" and any(_has_two_classes(target, split.train) for split in splits):
            splits = [split for split in splits if _has_two_classes(target, split.train)]
            if len(splits) < request.folds:
                request, why = replace(request, folds=len(splits)), "the earliest rows hold one class only"
    _refuse_one_class_training(splits, target, kind)
    findings = (_fewer_folds(wanted, request.folds, why),) if request.folds < wanted else ()
    return Validation(kind, request, splits, findings)


def can_rank_rows(splits: list[Split], target: Target) -> bool:
    return all(_has_two_classes(target, split.test) for split in splits)


def scheme_of(validation: Validation, metric: Metric) -> Scheme:
    kind, request, splits = validation.kind, validation.request, validation.splits
    tested, trained = [len(split.test) for split in splits], [len(split.train) for split in splits]
    pooled = len(splits) > 1 and not metric.ranks_rows and min(tested) < max(2, metric.least_rows)
    return Scheme(
        kind,
        request.folds,
        request.repeats,
        _description(kind, request),
        request.layout.question,
        pooled,
        sum(tested) / sum(trained),
    )


def _choose_scheme(layout: Layout, target: Target, options: Options) -> str:
    kind = asked_scheme(options)
    if kind == "stratified" and not target.labels:
        cause = "there are several targets" if target.parts else f"{target.name!r} is predicted as a number"
        raise SpotcheckError(f"--cv stratified needs classes in one column, and {cause}. Use --cv kfold.")
    if kind in ("group", "leave-p-groups-out") and not layout.grouped:
        raise SpotcheckError(f"--cv {kind} needs --group, the column whose rows stay together.")
    if kind == "single" and options.gap and not layout.time:
        raise SpotcheckError("--gap needs --time, the column that says when each row happened.")
    if kind is not None:
        return kind
    if layout.time:
        refuse_unused("time", options, f"folds that follow {layout.time!r} (--time none gives ordinary ones)")
        return "time"
    kind = (
        "group"
        if layout.grouped
        else "stratified"
        if target.labels and _stratifies_folds(options)
        else "kfold"
    )
    refuse_unused(kind, options, f"the {kind} scheme that this table gets")
    return kind


def _stratifies_folds(options: Options) -> bool:
    """Beside --holdout, --no-stratify is about that cut alone, as in train_test_split and then cv=10."""
    return not options.no_stratify or options.holdout is not None


def _request(kind: str, audit: TableAudit, target: Target, options: Options) -> Request:
    layout, rows, fold_column = audit.structure.layout, audit.structure.rows, audit.table.choices.fold
    stratify = _stratifies_folds(options) if kind in FOLDED else not options.no_stratify
    repeats = usual_repeats(options, len(rows)) if kind in FOLDED and "repeats" in SCHEMES[kind].uses else 1
    request = Request(
        rows=rows.astype(np.int32),
        layout=layout,
        classes=target.classes if stratify else None,
        fold_codes=_fold_codes(audit, fold_column) if fold_column else None,
        folds=options.folds or usual_folds(len(rows)),
        repeats=options.repeats or repeats,
        share=options.test_size or TEST_SHARE,
        leave_out=options.leave_out or (2 if kind == "leave-p-out" else 1),
        gap=options.gap or 0,
        shuffle=not options.no_shuffle,
        seed=options.seed,
    )
    if kind == "shuffle" and options.repeats and not options.folds:
        return replace(request, folds=options.repeats, repeats=1)
    return request if "folds" in SCHEMES[kind].uses else replace(request, folds=_fixed_count(kind, request))


def _fold_codes(audit: TableAudit, name: str) -> np.ndarray:
    """As in PredefinedSplit, -1 marks a row that is never tested. So does a blank."""
    codes = np.where(audit.table.frame[name].isin([-1]), -1, audit.table.codes(name))
    among_rows = codes[audit.structure.rows]
    if distinct(among_rows) + (among_rows < 0).any() < 2:
        raise SpotcheckError(f"--fold-column needs at least two different values, and {name!r} has fewer.")
    return codes


def _fixed_count(kind: str, request: Request) -> int:
    if kind == "column":
        return distinct(request.among_rows(request.fold_codes))
    if kind == "leave-p-groups-out":
        groups = distinct(request.among_rows(request.layout.groups))
        return ways_to_leave_out(kind, request.leave_out, groups, "groups")
    return 1 if kind == "single" else ways_to_leave_out(kind, request.leave_out, len(request.rows), "rows")


def _fit_to_table(
    kind: str, request: Request, target: Target, metric: Metric, asked: bool
) -> tuple[Request, str]:
    """Lower the fold count to what the table allows, and say why."""
    rows, sizes = len(request.rows), target.class_sizes(request.rows)
    limits = {f"the table has {rows:,} rows": rows if request.folds <= rows else rows // 2}
    if kind == "stratified":
        limits[f"the largest class has {counted(sizes.max(), 'row')}"] = int(sizes.max())
    if len(sizes) == 2 and (metric.ranks_rows or not asked) and kind != "time":
        limits[f"the rarer class has {counted(sizes.min(), 'row')}"] = int(sizes.min())
    if kind == "group":
        groups = distinct(request.among_rows(request.layout.groups))
        if groups < 2:
            raise SpotcheckError(
                "All rows are in one group, so none is left to test on. Choose another --group."
            )
        limits[f"there are {groups:,} groups"] = groups
    if kind == "time":
        times = distinct(request.among_rows(request.layout.steps))
        if times < request.gap + 2:
            raise SpotcheckError(
                f"{request.layout.time!r} has {counted(times, 'distinct time')}: too few to train on some "
                f"and test on later ones{f' with --gap {request.gap}' if request.gap else ''}."
            )
        limits[f"there are {times:,} distinct times"] = times - request.gap - 1
        if not asked:
            limits["the first would have too few rows to train on"] = max(2, rows // MIN_ROWS_A_TIME_FOLD)
    why = min(limits, key=limits.__getitem__)
    return replace(request, folds=min(request.folds, limits[why])), why


def _has_two_classes(target: Target, rows: np.ndarray) -> bool:
    return not target.labels or int(np.count_nonzero(target.class_sizes(rows))) >= 2


def _usable(splits: list[Split], target: Target, metric: Metric) -> bool:
    trainable = all(_has_two_classes(target, split.train) for split in splits)
    return trainable and (not metric.ranks_rows or can_rank_rows(splits, target))


def _with_classes_in_each(
    kind: str, request: Request, target: Target, metric: Metric
) -> tuple[Request, list[Split]] | None:
    for folds in range(min(request.folds - 1, MAX_COUNTS_TRIED), 1, -1):
        fewer = replace(request, folds=folds)
        if _usable(splits := build_splits(kind, fewer), target, metric):
            return fewer, splits
    return None


def _refuse_one_class_training(splits: list[Split], target: Target, kind: str) -> None:
    for split in splits:
        if not _has_two_classes(target, split.train):
            raise SpotcheckError(
                f"With --cv {kind}, some training rows hold only the class "
                f"{target.labels[target.values[split.train[0]]]!r}, so nothing can be learnt from them. "
                "The other rows are too few or lie too close together: choose other splits, or add rows."
            )


def _fewer_folds(wanted: int, folds: int, why: str) -> Finding:
    return Finding(
        "fewer-folds",
        (),
        f"{counted(folds, 'fold')} instead of {wanted:,}",
        f"{wanted:,} folds are too many: {why}.",
        f"The rows are cut into {counted(folds, 'fold')}.",
        "Only more data allows more; --folds sets fewer.",
    )


def _description(kind: str, request: Request) -> str:
    folds, share, left_out = request.folds, f"{100 * request.share:g}%", request.leave_out
    text = {
        "stratified": counted(folds, "stratified fold"),
        "kfold": counted(folds, "fold"),
        "shuffle": f"{counted(folds, 'random split')} of {share}",
        "single": f"the latest {share}" if request.layout.time else f"one split of {share}",
        "loo": "leave-one-out",
        "leave-p-out": f"leave-{left_out}-out",
        "group": counted(folds, "grouped fold"),
        "leave-p-groups-out": f"leave {counted(left_out, 'group')} out",
        "time": counted(folds, "time fold"),
        "column": counted(folds, "given fold"),
    }[kind]
    return f"{text} x {request.repeats}" if request.repeats > 1 else text
