"""What the counts of rows, classes and columns mean for the scores."""

import numpy as np

from spotcheck.data.finding import Finding
from spotcheck.planning.checks.table import CheckInput, CheckResult
from spotcheck.planning.target import Target
from spotcheck.runtime.changes import counted, listed

IMBALANCE = 3  # the largest class over the smallest
RARE_ROWS = 10  # fewer cannot reach each of ten folds


def is_imbalanced(target: Target, rows: np.ndarray) -> bool:
    if target.parts:
        return any(is_imbalanced(part, rows) for part in target.parts)
    sizes = target.class_sizes(rows)
    return bool(sizes.any() and sizes.max() > IMBALANCE * sizes[sizes > 0].min())


def missing_target(given: CheckInput) -> CheckResult | None:
    target = given.target
    count = int((~target.known).sum())
    if not count:
        return None
    which = f"One of {target.name}" if len(target.columns) > 1 else target.name
    return CheckResult(
        Finding(
            "missing-target",
            target.columns,
            f"{counted(count, 'row')} without a target left out",
            f"{which} is blank or infinite in {count:,} of {len(target.known):,} rows.",
            "Those rows are left out: a gap is never a class and is never filled in.",
            "If a blank has a meaning, write it out in the file.",
        )
    )


def rare_classes(given: CheckInput) -> CheckResult | None:
    target = given.target
    sizes = target.class_sizes(given.rows)
    rare = [
        code for code in np.argsort(sizes, kind="stable") if sizes[code] < min(RARE_ROWS, sizes.max() / 2)
    ]
    if not rare:
        return None
    told = listed([f"{target.labels[code]} ({counted(sizes[code], 'row')})" for code in rare], most=10)
    return CheckResult(
        Finding(
            "rare-class",
            (target.name,),
            f"Rare {'class' if len(rare) == 1 else 'classes'}: {listed([target.labels[c] for c in rare])}",
            f"{target.name} has few rows of {told}.",
            "No row is copied or dropped. Some folds lack these classes, so their scores are rough.",
            "Collect more of them, or merge them with another class in the file.",
        )
    )


def imbalanced_classes(given: CheckInput) -> CheckResult | None:
    target = given.target
    if target.parts or not is_imbalanced(target, given.rows):
        return None
    sizes = target.class_sizes(given.rows)
    largest, smallest = sizes.argmax(), np.where(sizes > 0, sizes, sizes.max()).argmin()
    share = sizes / sizes.sum()
    return CheckResult(
        Finding(
            "imbalanced",
            (target.name,),
            f"Uneven classes: {target.labels[smallest]} is {100 * share[smallest]:.3g}% of the rows",
            f"{target.labels[largest]} has {sizes[largest]:,} rows and {target.labels[smallest]} "
            f"{sizes[smallest]:,}, so always giving the first is right {share[largest]:.1%} of the time.",
            "Accuracy is not the default metric here, and the standard preset adds class-weighted models.",
            "--metric accuracy ranks by it anyway.",
        )
    )


def wide_table(given: CheckInput) -> CheckResult | None:
    features, rows = len(given.table.features), len(given.rows)
    if features <= rows:
        return None
    return CheckResult(
        Finding(
            "wide-table",
            (),
            f"More columns ({features:,}) than rows ({rows:,})",
            f"{features:,} features for {rows:,} rows: some will match the target by chance.",
            "The standard preset adds sparse and shrunken models, and columns are selected inside each fold.",
            "--views select:20 tries fewer columns, and --features names your own.",
        )
    )
