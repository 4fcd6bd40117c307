"""The target: which column it probably is, which task it poses, its labels, and the positive class."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from spotcheck.data.dataset import Dataset
from spotcheck.data.identifiers import is_code_name
from spotcheck.data.kinds import describe_columns
from spotcheck.data.schema import Column, Kind
from spotcheck.data.values import category_codes, pick_columns, stored_as
from spotcheck.errors import SpotcheckError, unknown_name
from spotcheck.options import Options
from spotcheck.planning.names import typed_one, vocabulary, words
from spotcheck.resampling.resampling import known_rows
from spotcheck.runtime.parsing.cells import Cells, Style, parse
from spotcheck.runtime.parsing.labels import fold, match_labels
from spotcheck.runtime.parsing.numbers import number_text
from spotcheck.runtime.words import counted, listed
from spotcheck.tasks.registry import CHOICES, TASKS, asked_task

CLASSIFICATION = "classification"  # as --task: binary or multiclass, as fits
MAX_WHOLE_CLASSES = 10  # more distinct whole numbers are read as a quantity
MAX_CLASSES = 1_000
FEW_CLASSES = 20  # so few are accepted however rarely each occurs
PAIRS = (  # negative, positive
    ("no", "yes"),
    ("n", "y"),
    ("false", "true"),
    ("f", "t"),
    ("0", "1"),
    ("-1", "1"),
    ("-1", "+1"),
    ("negative", "positive"),
    ("neg", "pos"),
)
SAYS_TARGET = vocabulary("target label class y outcome response")
OFTEN_PREDICTED = vocabulary(
    "survived churn churned diagnosis species fraud attrition exited spam defaulted result "
    "price saleprice quality sentiment"
)
WIDE = 200  # of more columns, only those at the ends or with a telling name are looked at
ENDS = 5
MANY_LABELS = 20


@dataclass(frozen=True, eq=False)
class Target:
    name: str
    task: str
    reason: str
    values: np.ndarray  # class codes (-1 where missing) or numbers (NaN where missing)
    labels: tuple[str, ...] = ()
    parts: tuple["Target", ...] = ()  # of several targets, or of tags; `values` has a column for each
    separator: str = ""  # between tags

    @property
    def columns(self) -> tuple[str, ...]:
        """The table's own."""
        return tuple(part.name for part in self.parts) if self.parts and not self.separator else (self.name,)

    @cached_property
    def known(self) -> np.ndarray:
        return known_rows(self.values)

    @property
    def classes(self) -> np.ndarray | None:
        return self.values if self.labels else None

    def class_sizes(self, rows: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        """Empty for a target without classes."""
        if not self.labels:
            return np.zeros(0, int)
        return np.bincount(self.values[rows], None if weights is None else weights[rows], len(self.labels))


@dataclass(frozen=True)
class TargetChoices:
    """The user's choices that decide how the targets are read."""

    task: str | None = None  # a name of `CHOICES`, or `CLASSIFICATION`
    positive: str | None = None
    kinds: Mapping[str, Kind] = field(default_factory=dict)  # of any column

    @classmethod
    def of(cls, options: Options, kinds: Mapping[str, Kind]) -> "TargetChoices":
        task = None if options.task is None else options.task.strip().casefold()
        if task not in (None, CLASSIFICATION, *CHOICES):
            raise unknown_name("task", options.task or "", [*CHOICES, CLASSIFICATION])
        return cls(task, options.positive, kinds)


def date_and_number(dataset: Dataset, options: Options) -> tuple[str, str] | None:
    """Return the names of a table's only two columns, if they are a date and a number to predict."""
    names = [name for name in dataset.frame if name not in options.drop]
    kinds = {stored_as(dataset.frame[name]): str(name) for name in names} if len(names) == 2 else {}
    if kinds.keys() != {"date", "number"} or options.derive or not allows_regression(options):
        return None
    return (kinds["date"], kinds["number"]) if options.target in ((), (kinds["number"],)) else None


def allows_regression(options: Options) -> bool:
    return options.task is None or asked_task(options.task) is TASKS["regression"]


def target_names(dataset: Dataset, options: Options) -> tuple[str, ...]:
    return pick_columns(options.target or dataset.default_target, dataset)


def read_target(series: pd.Series, choices: TargetChoices) -> Target:
    name, asked, kind = str(series.name), choices.task, choices.kinds.get(str(series.name))
    series = _without_infinities(series)
    _refuse_unlearnable(series)
    if asked is not None:
        has_classes, reason = asked == CLASSIFICATION or TASKS[asked].has_classes, "set by --task"
    elif kind in ("category", "number"):
        has_classes, reason = kind == "category", "set by --kind"
    else:
        has_classes, reason = _guess(series)
    if has_classes:
        return _classes(series, asked, reason, choices.positive)
    if choices.positive is not None:
        raise SpotcheckError(
            f"--positive names a class, but {name!r} is predicted as a number ({reason}). "
            "Leave it out, or add --task classification."
        )
    return Target(name, "regression", reason, _numbers(series))


def extend_target(target: Target, series: pd.Series, where: str) -> np.ndarray:
    """The values of further rows, from the file `where`, in the same codes."""
    series = _without_infinities(series)
    if not target.labels:
        return np.concatenate([target.values, _numbers(series)])
    codes, labels = category_codes(series)
    known, matched = (
        {label: code for code, label in enumerate(target.labels)},
        match_labels(labels, target.labels),
    )
    if unseen := [repr(word) for word, label in zip(labels, matched, strict=True) if label is None]:
        raise SpotcheckError(
            f"{target.name!r} in {where} holds {listed(unseen)}, which the training rows never do "
            f"(they hold {listed([repr(label) for label in target.labels])}). Make the two files agree."
        )
    recoded = np.array([*(known[str(label)] for label in matched), -1], dtype=target.values.dtype)
    return np.concatenate([target.values, recoded[codes]])


def _without_infinities(series: pd.Series) -> pd.Series:
    return series.where(np.isfinite(series)) if stored_as(series) == "number" else series


def _refuse_unlearnable(series: pd.Series) -> None:
    if series.isna().all():
        raise SpotcheckError(f"The target {series.name!r} has no values. Choose another target (--target).")
    if stored_as(series) == "date":
        raise SpotcheckError(
            f"The target {series.name!r} holds dates, which cannot be predicted as they are. "
            "Turn them into a number, such as days from a start, or choose another target (--target)."
        )
    if series.nunique() == 1:
        raise _one_class(series, category_codes(series)[1][0])


def _one_class(series: pd.Series, label: str) -> SpotcheckError:
    blanks = " Blank targets are left out, not taken for a class." if series.hasnans else ""
    return SpotcheckError(
        f"The target {series.name!r} has only one class or value, {label!r}, so there is nothing to predict."
        f"{blanks} Choose another target (--target)."
    )


def _guess(series: pd.Series) -> tuple[bool, str]:
    """Whether the target holds classes, and why."""
    if stored_as(series) == "text":
        return True, counted(len(category_codes(series)[1]), "label")
    distinct = series.dropna().unique()
    if len(distinct) == 2:
        return True, "2 distinct values"
    if (distinct != np.floor(distinct)).any():
        return False, f"{len(distinct):,} distinct numbers, with fractions"
    span = f"from {number_text(distinct.min())} to {number_text(distinct.max())}"
    if is_code_name(str(series.name)) and series.count() >= 2 * len(distinct):
        return True, f"{len(distinct):,} codes, going by its name"
    if len(distinct) > MAX_WHOLE_CLASSES:
        return False, f"{len(distinct):,} distinct whole numbers, {span}"
    if series.count() < 2 * len(distinct):
        return False, f"whole numbers that seldom repeat, {span}"
    return True, f"only {len(distinct)} distinct whole numbers, {span}"


def _numbers(series: pd.Series) -> np.ndarray:
    if stored_as(series) == "number":
        return series.to_numpy(dtype=float)
    codes, labels = category_codes(series)
    numbers = parse(Cells(np.arange(len(labels)), list(labels)), Style(), "number")
    if np.isnan(numbers).any():
        raise SpotcheckError(
            f"Regression needs numbers, but the target {series.name!r} holds "
            f"{labels[np.isnan(numbers).argmax()]!r}. If that means missing, name it with --na. "
            "If it is a class, use --task classification, without a horizon."
        )
    return np.append(np.where(np.isfinite(numbers), numbers, np.nan), np.nan)[codes]


def _classes(series: pd.Series, asked: str | None, reason: str, positive: str | None) -> Target:
    name = str(series.name)
    codes, labels = category_codes(series)
    if len(labels) < 2:
        raise _one_class(series, "".join(labels))
    sizes = np.bincount(codes[codes >= 0])
    _refuse_too_many_classes(series, sizes)
    task = "binary" if len(labels) == 2 else "multiclass"
    if asked not in (None, CLASSIFICATION, task):
        raise SpotcheckError(
            f"--task {asked} does not fit {name!r}, which has {len(labels):,} classes. Use --task {task}."
        )
    if len(labels) > 2 and positive is not None:
        raise SpotcheckError(f"--positive needs two classes, and {name!r} has {len(labels):,}. Leave it out.")
    if len(labels) == 2 and _positive(name, labels, sizes, positive) == 0:
        codes, labels = np.where(codes < 0, -1, 1 - codes), labels[::-1]
    return Target(name, task, reason, codes.astype(np.int32), labels)


def _refuse_too_many_classes(series: pd.Series, sizes: np.ndarray) -> None:
    if len(sizes) > min(MAX_CLASSES, max(FEW_CLASSES, sizes.sum() / 2)) or sizes.max() == 1:
        remedy = (
            "Use --task regression" if stored_as(series) == "number" else "Choose another target (--target)"
        )
        raise SpotcheckError(
            f"The target {series.name!r} has {len(sizes):,} different values in {sizes.sum():,} rows: "
            f"too many to learn as classes. {remedy}."
        )


def _positive(name: str, labels: tuple[str, ...], sizes: np.ndarray, asked: str | None) -> int:
    spelt = [_plain(label) for label in labels]
    if asked in labels:
        return labels.index(asked)
    if asked is not None:
        if _plain(asked) not in spelt:
            choices = " or ".join(typed_one("--positive", label) for label in labels)
            raise SpotcheckError(f"No class {asked!r} in {name!r}. Use {choices}.")
        return spelt.index(_plain(asked))
    for pair in PAIRS:
        if set(pair) == set(spelt):
            return spelt.index(pair[1])
    return 0 if sizes[0] < sizes[1] else 1


def is_yes_no(labels: tuple[str, ...]) -> bool:
    return any(set(pair) == set(map(_plain, labels)) for pair in PAIRS)


def _plain(label: str) -> str:
    return fold(label).removesuffix(".0")


def guess_target(dataset: Dataset) -> str:
    if dataset.default_target:
        return dataset.default_target[0]
    names = dataset.file_columns
    if not names:
        raise SpotcheckError(f"{dataset.name} has no columns.")
    if len(names) > WIDE:
        names = [name for at, name in enumerate(names) if min(at, len(names) - 1 - at) < ENDS or _hint(name)]
    columns = describe_columns(replace(dataset, frame=dataset.frame[names]))
    usable = [column for column in columns if _can_be_learnt(column, len(dataset.frame))]
    if not usable:
        return str(names[-1])
    # Of equals the last wins, since most files end with their target.
    return max(reversed(usable), key=lambda column: _likelihood(column, usable, len(dataset.frame))).name


def _can_be_learnt(column: Column, rows: int) -> bool:
    if column.kind == "category":
        return 2 <= column.distinct <= max(MANY_LABELS, rows / 4)
    return column.kind == "number"


def _hint(name: str) -> float:
    parts = words(name)
    if len(parts) == 1 and parts[0] in SAYS_TARGET:
        return 6
    if parts and parts[-1] in ("target", "label", "outcome"):
        return 4
    if len(parts) == 1 and parts[0] in OFTEN_PREDICTED:
        return 4
    return 2 if OFTEN_PREDICTED.intersection(parts) or parts[:1] == ["target"] else 0


def _likelihood(column: Column, usable: list[Column], rows: int) -> float:
    name = column.name.casefold()
    others = [other for other in usable if other is not column]
    is_coordinate = name == "y" and any(other.name.casefold() == "x" for other in others)
    is_ticket_class = name == "class" and any(_hint(other.name) >= 4 for other in others)
    score = 0.0 if is_coordinate or is_ticket_class else _hint(column.name)
    score += 3 if column is usable[-1] else 1 if column is usable[0] else 0
    if column.distinct <= MANY_LABELS and len(others) >= 3:
        only_labels = column.kind == "category" and all(other.kind == "number" for other in others)
        only_classes = all(other.distinct > MANY_LABELS for other in others)
        # One column of classes ahead of many measurements.
        score += 2.5 if only_classes or (only_labels and len(others) >= 10) else 0
    return score - (4 if column.missing > rows / 2 else 0)
