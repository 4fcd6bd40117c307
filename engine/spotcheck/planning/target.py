"""Guessing the target column, inferring its task, and encoding its labels and positive class."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from spotcheck.data.dataset import Dataset
from spotcheck.data.identifiers import is_code_name
from spotcheck.data.kinds import describe_columns
from spotcheck.data.schema import Column, Kind
from spotcheck.data.values import category_codes, resolve_columns, stored_as
from spotcheck.errors import SpotcheckError, unknown_name
from spotcheck.options import Options
from spotcheck.planning.names import format_option, vocabulary, words
from spotcheck.planning.order import NO_ORDER, are_ordered_numbers, given_order, order_on_a_scale
from spotcheck.resampling.resampling import known_rows
from spotcheck.runtime.parsing.cells import Cells, Style, parse
from spotcheck.runtime.parsing.labels import fold, match_labels
from spotcheck.runtime.parsing.numbers import number_text
from spotcheck.runtime.words import counted, listed
from spotcheck.tasks.registry import CHOICES, TASKS, requested_task

CLASSIFICATION = "classification"  # as --task: binary or multiclass, by the number of classes
MAX_WHOLE_CLASSES = 10  # more distinct whole numbers are read as a quantity
MAX_CLASSES = 1_000
FEW_CLASSES = 20  # this many are accepted, however rarely each occurs
YES_NO_PAIRS = (  # negative, positive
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
TARGET_WORDS = vocabulary("target label class y outcome response")
OFTEN_PREDICTED = vocabulary(
    "survived churn churned diagnosis species fraud attrition exited spam defaulted result "
    "price saleprice quality sentiment"
)
WIDE = 200  # in a wider table, only columns at the ends or with a suggestive name can be guessed
ENDS = 5
MANY_LABELS = 20


@dataclass(frozen=True, eq=False)
class Target:
    """The encoded target of a run, with the task that it poses and the reason for that task."""

    name: str
    task: str
    reason: str
    values: np.ndarray  # class codes (-1 where missing) or numbers (NaN where missing)
    labels: tuple[str, ...] = ()
    parts: tuple["Target", ...] = ()  # of several targets, or of tags; `values` has a column for each
    separator: str = ""  # between tags

    @property
    def columns(self) -> tuple[str, ...]:
        """The names of the table's columns that hold the target."""
        return tuple(part.name for part in self.parts) if self.parts and not self.separator else (self.name,)

    @cached_property
    def known(self) -> np.ndarray:
        """The mask of the rows that have a target."""
        return known_rows(self.values)

    @property
    def classes(self) -> np.ndarray | None:
        return self.values if self.labels else None

    def class_sizes(self, rows: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        """Return the count or total weight of each class in `rows`; empty if there are no classes."""
        if not self.labels:
            return np.zeros(0, int)
        return np.bincount(self.values[rows], None if weights is None else weights[rows], len(self.labels))


@dataclass(frozen=True)
class TargetChoices:
    """The user's choices that decide how the targets are read."""

    task: str | None = None  # a name of `CHOICES`, or `CLASSIFICATION`
    positive: str | None = None
    kinds: Mapping[str, Kind] = field(default_factory=dict)  # of any column
    order: tuple[str, ...] = ()  # of the classes, or only `NO_ORDER`
    has_exposure: bool = False

    @property
    def lists_order(self) -> bool:
        return bool(self.order) and [fold(word) for word in self.order] != [NO_ORDER]

    @classmethod
    def of(cls, options: Options, kinds: Mapping[str, Kind]) -> "TargetChoices":
        task = None if options.task is None else options.task.strip().casefold()
        if task == "ordinal":
            raise SpotcheckError(
                "For ordinal classification, list the classes with --order in place of --task."
            )
        if task not in (None, CLASSIFICATION, *CHOICES):
            raise unknown_name("task", options.task or "", [*CHOICES, CLASSIFICATION])
        return cls(task, options.positive, kinds, options.order, options.exposure is not None)


def date_and_number(dataset: Dataset, options: Options) -> tuple[str, str] | None:
    """Return the names of a table's only two columns, if they are a date and a number to predict."""
    names = [name for name in dataset.frame if name not in options.drop]
    kinds = {stored_as(dataset.frame[name]): str(name) for name in names} if len(names) == 2 else {}
    if kinds.keys() != {"date", "number"} or options.derive or not allows_regression(options):
        return None
    return (kinds["date"], kinds["number"]) if options.target in ((), (kinds["number"],)) else None


def allows_regression(options: Options) -> bool:
    return options.task is None or requested_task(options.task) is TASKS["regression"]


def target_names(dataset: Dataset, options: Options) -> tuple[str, ...]:
    """Return the columns that --target names, or else the dataset's default target."""
    return resolve_columns(options.target or dataset.default_target, dataset)


def read_target(series: pd.Series, choices: TargetChoices) -> Target:
    """Encode one column as a classification or regression target."""
    name, requested, kind = str(series.name), choices.task, choices.kinds.get(str(series.name))
    series = _without_infinities(series)
    _refuse_unlearnable(series)
    if requested is not None:
        has_classes, reason = requested == CLASSIFICATION or TASKS[requested].has_classes, "set by --task"
    elif choices.lists_order or choices.has_exposure:
        has_classes, reason = (
            choices.lists_order,
            "set by --order" if choices.lists_order else "set by --exposure",
        )
    elif kind in ("category", "number"):
        has_classes, reason = kind == "category", "set by --kind"
    else:
        has_classes, reason = _infer_has_classes(series)
    if has_classes:
        return _class_target(series, requested, reason, choices.positive)
    if choices.positive is not None:
        raise SpotcheckError(
            f"--positive names a class, but {name!r} is predicted as a number ({reason}). "
            "Leave it out, or add --task classification."
        )
    return Target(name, requested or "regression", reason, _as_numbers(series))


def with_order(target: Target, frame: pd.DataFrame, choices: TargetChoices) -> Target:
    """Return the target with its classes from low to high, if --order lists them or they seem ordered."""
    labels, order, reason = target.labels, None, target.reason
    if choices.lists_order:
        if target.task not in ("binary", "multiclass"):
            raise SpotcheckError(
                f"--order is for one target of classes, and this task is {TASKS[target.task].title}."
            )
        order, reason = given_order(target.name, labels, choices.order), "set by --order"
    elif target.task != "multiclass" or choices.order or choices.task or target.name in choices.kinds:
        return target
    elif np.isnan(numbers := parse(Cells(np.arange(len(labels)), list(labels)), Style(), "number")).any():
        order, reason = order_on_a_scale(labels), f"{reason} of a common scale"
    else:
        by_size = np.argsort(numbers)
        ranks = np.append(np.argsort(by_size), -1)[target.values]
        order = (
            by_size.tolist()
            if are_ordered_numbers(target.name, ranks, numbers.min(), frame.drop(columns=target.name))
            else None
        )
    if order is None or (len(order) == 2 and choices.positive):
        return target
    codes = np.append(np.argsort(order), -1).astype(np.int32)[target.values]
    task = "ordinal" if len(order) > 2 else target.task
    return Target(target.name, task, reason, codes, tuple(labels[at] for at in order))


def extend_target(target: Target, series: pd.Series, source: str) -> np.ndarray:
    """Return the target's values, followed by those of the file `source` in the same codes."""
    series = _without_infinities(series)
    if not target.labels:
        return np.concatenate([target.values, _as_numbers(series)])
    codes, labels = category_codes(series)
    known = {label: code for code, label in enumerate(target.labels)}
    matched = match_labels(labels, target.labels)
    if unseen := [repr(word) for word, label in zip(labels, matched, strict=True) if label is None]:
        raise SpotcheckError(
            f"{target.name!r} in {source} holds {listed(unseen)}, which the training rows never do "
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


def _infer_has_classes(series: pd.Series) -> tuple[bool, str]:
    """Return whether the target holds classes, and why."""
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


def _as_numbers(series: pd.Series) -> np.ndarray:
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


def _class_target(series: pd.Series, requested: str | None, reason: str, positive: str | None) -> Target:
    name = str(series.name)
    codes, labels = category_codes(series)
    if len(labels) < 2:
        raise _one_class(series, "".join(labels))
    sizes = np.bincount(codes[codes >= 0])
    _refuse_too_many_classes(series, sizes)
    task = "binary" if len(labels) == 2 else "multiclass"
    if requested in TASKS and TASKS[requested].extends == task:
        task = str(requested)
    if requested not in (None, CLASSIFICATION, task):
        raise SpotcheckError(
            f"--task {requested} does not fit {name!r}, which has {len(labels):,} classes. Use --task {task}."
        )
    if len(labels) > 2 and positive is not None:
        raise SpotcheckError(f"--positive needs two classes, and {name!r} has {len(labels):,}. Leave it out.")
    if len(labels) == 2 and _positive_index(name, labels, sizes, positive) == 0:
        codes, labels = np.where(codes < 0, -1, 1 - codes), labels[::-1]
    return Target(name, task, reason, codes.astype(np.int32), labels)


def _refuse_too_many_classes(series: pd.Series, sizes: np.ndarray) -> None:
    if len(sizes) > min(MAX_CLASSES, max(FEW_CLASSES, sizes.sum() / 2)) or sizes.max() == 1:
        is_numeric = stored_as(series) == "number"
        remedy = "Use --task regression" if is_numeric else "Choose another target (--target)"
        raise SpotcheckError(
            f"The target {series.name!r} has {len(sizes):,} different values in {sizes.sum():,} rows: "
            f"too many to learn as classes. {remedy}."
        )


def _positive_index(name: str, labels: tuple[str, ...], sizes: np.ndarray, requested: str | None) -> int:
    """Return the position of the positive class among two labels. By default it is "yes" or the rarer."""
    normalized = [_normalize_label(label) for label in labels]
    if requested in labels:
        return labels.index(requested)
    if requested is not None:
        if _normalize_label(requested) not in normalized:
            choices = " or ".join(format_option("--positive", label) for label in labels)
            raise SpotcheckError(f"No class {requested!r} in {name!r}. Use {choices}.")
        return normalized.index(_normalize_label(requested))
    for pair in YES_NO_PAIRS:
        if set(pair) == set(normalized):
            return normalized.index(pair[1])
    return 0 if sizes[0] < sizes[1] else 1


def is_yes_no(labels: tuple[str, ...]) -> bool:
    return any(set(pair) == set(map(_normalize_label, labels)) for pair in YES_NO_PAIRS)


def _normalize_label(label: str) -> str:
    return fold(label).removesuffix(".0")


def guess_target(dataset: Dataset) -> str:
    """Return the name of the column that is most likely to be the target."""
    if dataset.default_target:
        return dataset.default_target[0]
    names = dataset.file_columns
    if not names:
        raise SpotcheckError(f"{dataset.name} has no columns.")
    if len(names) > WIDE:
        ends = {*names[:ENDS], *names[-ENDS:]}
        names = [name for name in names if name in ends or _name_score(name)]
    columns = describe_columns(replace(dataset, frame=dataset.frame[names]))
    usable = [column for column in columns if _can_be_learnt(column, len(dataset.frame))]
    if not usable:
        return str(names[-1])
    # The last column wins a tie, since most files end with their target.
    return max(reversed(usable), key=lambda column: _target_score(column, usable, len(dataset.frame))).name


def _can_be_learnt(column: Column, rows: int) -> bool:
    if column.kind == "category":
        return 2 <= column.distinct <= max(MANY_LABELS, rows / 4)
    return column.kind == "number"


def _name_score(name: str) -> float:
    """Score how strongly a column's name suggests a target."""
    parts = words(name)
    if len(parts) == 1 and parts[0] in TARGET_WORDS:
        return 6
    if parts and parts[-1] in ("target", "label", "outcome"):
        return 4
    if len(parts) == 1 and parts[0] in OFTEN_PREDICTED:
        return 4
    return 2 if OFTEN_PREDICTED.intersection(parts) or parts[:1] == ["target"] else 0


def _target_score(column: Column, usable: list[Column], rows: int) -> float:
    name = column.name.casefold()
    others = [other for other in usable if other is not column]
    is_coordinate = name == "y" and any(other.name.casefold() == "x" for other in others)
    is_ticket_class = name == "class" and any(_name_score(other.name) >= 4 for other in others)
    score = 0.0 if is_coordinate or is_ticket_class else _name_score(column.name)
    score += 3 if column is usable[-1] else 1 if column is usable[0] else 0
    if column.distinct <= MANY_LABELS and len(others) >= 3:
        only_labels = column.kind == "category" and all(other.kind == "number" for other in others)
        only_classes = all(other.distinct > MANY_LABELS for other in others)
        # One column of classes ahead of many measurements.
        score += 2.5 if only_classes or (only_labels and len(others) >= 10) else 0
    return score - (4 if column.missing > rows / 2 else 0)
