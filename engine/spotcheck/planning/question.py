"""Inference of the task and its target from --target and --task, including several targets and tags."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from spotcheck.data.schema import Kind
from spotcheck.data.values import factorize_as_text, stored_as
from spotcheck.errors import SpotcheckError
from spotcheck.planning.target import (
    CLASSIFICATION,
    Target,
    TargetChoices,
    extend_target,
    is_yes_no,
    read_target,
    with_order,
)
from spotcheck.runtime.parsing.labels import fold
from spotcheck.runtime.words import counted, listed
from spotcheck.tasks.registry import TASKS

MAX_TARGETS = 200
BY_OPTION = "chosen by you"
Kinds = Mapping[str, Kind]
PLAIN_SEPARATORS = (";", "|")  # a comma is as likely part of a class's name, so it takes --task
SEPARATORS = (*PLAIN_SEPARATORS, ",")


def read_targets(frame: pd.DataFrame, names: Sequence[str], choices: TargetChoices) -> Target | None:
    """Encode the named columns as one target and infer its task, or return None if none is named."""
    return with_order(_read_targets(frame, names, choices), frame, choices) if names else None


def _read_targets(frame: pd.DataFrame, names: Sequence[str], choices: TargetChoices) -> Target:
    requested = choices.task
    if len(names) > 1:
        return _read_several(frame, names, choices)
    series = frame[names[0]]
    if requested in READERS:
        return READERS[requested](series, choices)
    separator = _find_separator(series, PLAIN_SEPARATORS)
    is_inferred = requested is None and names[0] not in choices.kinds
    if is_inferred and separator and looks_like_tags(series, separator):
        return _read_tags(series, choices)
    return read_target(series, choices)


def append_target_values(target: Target, frame: pd.DataFrame, source: str) -> np.ndarray:
    """Return the target's values, followed by those in `frame`, the rows of the file `source`."""
    if target.separator:
        known = [part.name for part in target.parts]
        return np.concatenate([target.values, _tag_indicators(frame[target.name], target.separator, known)])
    if target.parts:
        return np.column_stack([extend_target(part, frame[part.name], source) for part in target.parts])
    return extend_target(target, frame[target.name], source)


def _as_classes(series: pd.Series, choices: TargetChoices, remedy: str) -> Target:
    if stored_as(series) == "number" and series.nunique() > 2 and (series.dropna() % 1 != 0).any():
        raise SpotcheckError(
            f"--task {choices.task} needs classes, and {series.name!r} holds a quantity. {remedy}"
        )
    return read_target(series, replace(choices, task=CLASSIFICATION))


def _read_semi_supervised(series: pd.Series, choices: TargetChoices) -> Target:
    target = _as_classes(series, choices, "Leave out --task, or choose another target (--target).")
    if target.known.all():
        hint = " If -1 marks them, add --na=-1." if "-1" in target.labels else ""
        raise SpotcheckError(
            f"--task semi-supervised learns from rows with a blank target, and {target.name!r} has none. "
            f"Add such rows, or leave out --task.{hint}"
        )
    task = "semi-supervised" if len(target.labels) == 2 else "semi-supervised-multiclass"
    unlabelled = counted(int((~target.known).sum()), "unlabelled row")
    return replace(target, task=task, reason=f"{unlabelled} can help")


def _read_novelty(series: pd.Series, choices: TargetChoices) -> Target:
    target = _as_classes(series, replace(choices, positive=None), "Name a column that marks the odd rows.")
    if len(target.labels) != 2:
        raise SpotcheckError(
            f"--task novelty needs two classes, the normal and the rare, and {target.name!r} has "
            f"{len(target.labels):,}. Name a column that marks the odd rows."
        )
    sizes = target.class_sizes(np.flatnonzero(target.known))
    rare = choices.positive or target.labels[int(sizes[1] <= sizes[0])]
    target = read_target(series, replace(choices, task=CLASSIFICATION, positive=rare))
    reason = f"learns from {target.labels[0]!r} alone, and looks for {target.labels[1]!r}"
    return replace(target, task="novelty", reason=reason)


def _read_reference_classes(series: pd.Series, choices: TargetChoices) -> Target:
    target = _as_classes(series, choices, "Leave out --target; --drop keeps a column out of the clusters.")
    return replace(target, task="clustering", reason=f"{target.name} is only compared with the clusters")


def _refuse_single_target(series: pd.Series, choices: TargetChoices) -> Target:
    raise SpotcheckError(
        f"--task multioutput needs several targets, and only {series.name!r} is one. Name more: --target A,B."
    )


def _read_tags(series: pd.Series, choices: TargetChoices) -> Target:
    name, separator = str(series.name), _find_separator(series, SEPARATORS)
    found = _unique_tags(series, separator) if separator else ()
    if separator is None or len(found) < 2:
        raise SpotcheckError(
            f"--task multilabel needs several yes/no targets, or one column of tags such as a;b. "
            f"{name!r} holds no such tags."
        )
    if len(found) > MAX_TARGETS:
        raise SpotcheckError(
            f"{name!r} holds {len(found):,} different tags, and the most is {MAX_TARGETS}. "
            "Merge or remove the rare ones."
        )
    if choices.positive is not None:
        raise SpotcheckError(f"--positive names a class, and {name!r} holds tags. Leave it out.")
    table = _tag_indicators(series, separator, found)
    parts = tuple(Target(tag, "binary", "", table[:, at], ("no", "yes")) for at, tag in enumerate(found))
    reason = f"{len(found):,} tags, separated by {separator!r}"
    return Target(name, "multilabel", reason, table, parts=parts, separator=separator)


READERS = {
    "multioutput": _refuse_single_target,
    "multilabel": _read_tags,
    "semi-supervised": _read_semi_supervised,
    "novelty": _read_novelty,
    "clustering": _read_reference_classes,
}


def _read_several(frame: pd.DataFrame, names: Sequence[str], choices: TargetChoices) -> Target:
    option = choices.task
    if option in TASKS and not (TASKS[option].has_several_targets or option == "regression"):
        raise SpotcheckError(
            f"--task {option} takes one target, and --target names {len(names):,} ({listed(names)}). "
            "Give one, or leave out --task."
        )
    if len(names) > MAX_TARGETS:
        raise SpotcheckError(f"--target names {len(names):,} columns, and the most is {MAX_TARGETS}.")
    each = {"multioutput": None, "multilabel": CLASSIFICATION}.get(option or "", option)
    parts = [read_target(frame[name], replace(choices, task=each)) for name in names]
    if not all(part.labels for part in parts):
        parts = _all_as_numbers(frame, parts, choices.kinds)
        task, reason = "multioutput", f"{len(parts):,} columns of numbers"
    elif option == "multilabel" or (option != "multioutput" and all(is_yes_no(p.labels) for p in parts)):
        if many := [part.name for part in parts if len(part.labels) > 2]:
            raise SpotcheckError(
                f"--task multilabel needs yes/no columns, and {listed(many)} has more than two classes. "
                "Use --task multioutput."
            )
        task, reason = "multilabel", f"{len(parts):,} yes/no columns"
    else:
        task, reason = "multioutput-classes", f"{len(parts):,} columns of classes"
    values = np.column_stack([part.values for part in parts])
    return Target(listed(names), task, reason, values, parts=tuple(parts))


def _all_as_numbers(frame: pd.DataFrame, parts: list[Target], kinds: Kinds) -> list[Target]:
    """Read every target as numbers. Beside a quantity, a column of few whole numbers is one too."""
    for part in parts:
        if part.labels and (stored_as(frame[part.name]) != "number" or part.name in kinds):
            quantity = next(other.name for other in parts if not other.labels)
            raise SpotcheckError(
                f"The targets mix classes ({part.name!r}) and numbers ({quantity!r}), and no one score suits "
                "both. Run each kind by itself."
            )
    return [read_target(frame[part.name], TargetChoices("regression")) for part in parts]


def split_tags(cell: str, separator: str) -> list[str]:
    return [tag.strip() for tag in cell.split(separator) if tag.strip()]


def _find_separator(series: pd.Series, separators: Sequence[str]) -> str | None:
    """Return the separator that occurs in the most distinct cells, or None if none does."""
    cells = factorize_as_text(series)[1] if stored_as(series) == "text" else []
    counts = {separator: sum(separator in cell for cell in cells) for separator in separators}
    return max(counts, key=counts.__getitem__) if any(counts.values()) else None


def looks_like_tags(series: pd.Series, separator: str) -> bool:
    """Return whether the cells hold tags, most of which occur in more than one combination."""
    combinations = {
        frozenset(map(fold, split_tags(cell, separator))) for cell in factorize_as_text(series)[1]
    }
    counts = Counter(tag for tags in combinations for tag in tags)
    return len(counts) > 1 and sum(count > 1 for count in counts.values()) > len(counts) / 2


def _unique_tags(series: pd.Series, separator: str) -> tuple[str, ...]:
    """Return the sorted tags of a column, each in its first spelling."""
    first_spelling: dict[str, str] = {}
    for cell in factorize_as_text(series)[1]:
        for tag in split_tags(cell, separator):
            first_spelling.setdefault(fold(tag), tag)
    return tuple(first_spelling[key] for key in sorted(first_spelling))


def _tag_indicators(series: pd.Series, separator: str, tags: Sequence[str]) -> np.ndarray:
    """Return the indicator matrix of the tags. A blank cell gives a row of -1."""
    codes, cells = factorize_as_text(series)
    index = {fold(tag): position for position, tag in enumerate(tags)}
    table = np.zeros((len(cells) + 1, len(tags)), np.int8)
    for row, cell in enumerate(cells):
        table[row, [index[key] for key in map(fold, split_tags(cell, separator)) if key in index]] = 1
    table[-1] = -1
    return table[codes]
