"""From the columns that --target names, and --task, to the task and its target."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from spotcheck.data.schema import Kind
from spotcheck.data.values import spellings, stored_as
from spotcheck.errors import SpotcheckError
from spotcheck.planning.target import (
    CLASSIFICATION,
    Target,
    TargetChoices,
    extend_target,
    is_yes_no,
    read_target,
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
    asked = choices.task
    if not names:
        return None
    if len(names) > 1:
        return _several(frame, names, choices)
    series = frame[names[0]]
    if asked in READERS:
        return READERS[asked](series, choices)
    separator = separator_of(series, PLAIN_SEPARATORS)
    if asked is None and names[0] not in choices.kinds and separator and looks_like_tags(series, separator):
        return _tags(series, choices)
    return read_target(series, choices)


def further_values(target: Target, frame: pd.DataFrame, where: str) -> np.ndarray:
    """The target's values, followed by those of `frame`, the rows of the file `where`."""
    if target.separator:
        known = [part.name for part in target.parts]
        return np.concatenate([target.values, tag_table(frame[target.name], target.separator, known)])
    if target.parts:
        return np.column_stack([extend_target(part, frame[part.name], where) for part in target.parts])
    return extend_target(target, frame[target.name], where)


def _as_classes(series: pd.Series, choices: TargetChoices, remedy: str) -> Target:
    if stored_as(series) == "number" and series.nunique() > 2 and (series.dropna() % 1 != 0).any():
        raise SpotcheckError(
            f"--task {choices.task} needs classes, and {series.name!r} holds a quantity. {remedy}"
        )
    return read_target(series, replace(choices, task=CLASSIFICATION))


def _partly_labelled(series: pd.Series, choices: TargetChoices) -> Target:
    target = _as_classes(series, choices, "Leave out --task, or choose another target (--target).")
    if target.known.all():
        hint = " If -1 marks them, add --na=-1." if "-1" in target.labels else ""
        raise SpotcheckError(
            f"--task semi-supervised learns from rows with a blank target, and {target.name!r} has none. "
            f"Add such rows, or leave out --task.{hint}"
        )
    task = "semi-supervised" if len(target.labels) == 2 else "semi-supervised-multiclass"
    return replace(
        target, task=task, reason=f"{counted(int((~target.known).sum()), 'unlabelled row')} can help"
    )


def _normal_and_rare(series: pd.Series, choices: TargetChoices) -> Target:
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


def _known_classes(series: pd.Series, choices: TargetChoices) -> Target:
    target = _as_classes(series, choices, "Leave out --target; --drop keeps a column out of the clusters.")
    return replace(target, task="clustering", reason=f"{target.name} is only compared with the clusters")


def _one_of_several(series: pd.Series, choices: TargetChoices) -> Target:
    raise SpotcheckError(
        f"--task multioutput needs several targets, and only {series.name!r} is one. Name more: --target A,B."
    )


def _tags(series: pd.Series, choices: TargetChoices) -> Target:
    name, separator = str(series.name), separator_of(series, SEPARATORS)
    found = tags_in(series, separator) if separator else ()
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
    table = tag_table(series, separator, found)
    parts = tuple(Target(tag, "binary", "", table[:, at], ("no", "yes")) for at, tag in enumerate(found))
    reason = f"{len(found):,} tags, separated by {separator!r}"
    return Target(name, "multilabel", reason, table, parts=parts, separator=separator)


READERS = {
    "multioutput": _one_of_several,
    "multilabel": _tags,
    "semi-supervised": _partly_labelled,
    "novelty": _normal_and_rare,
    "clustering": _known_classes,
}


def _several(frame: pd.DataFrame, names: Sequence[str], choices: TargetChoices) -> Target:
    asked = choices.task
    if asked in TASKS and not (TASKS[asked].has_several_targets or asked == "regression"):
        raise SpotcheckError(
            f"--task {asked} takes one target, and --target names {len(names):,} ({listed(names)}). "
            "Give one, or leave out --task."
        )
    if len(names) > MAX_TARGETS:
        raise SpotcheckError(f"--target names {len(names):,} columns, and the most is {MAX_TARGETS}.")
    each = {"multioutput": None, "multilabel": CLASSIFICATION}.get(asked or "", asked)
    parts = [read_target(frame[name], replace(choices, task=each)) for name in names]
    if not all(part.labels for part in parts):
        parts = _all_as_numbers(frame, parts, choices.kinds)
        task, reason = "multioutput", f"{len(parts):,} columns of numbers"
    elif asked == "multilabel" or (asked != "multioutput" and all(is_yes_no(p.labels) for p in parts)):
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
    """Beside a quantity, a column of few whole numbers is one too."""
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


def separator_of(series: pd.Series, separators: Sequence[str]) -> str | None:
    cells = spellings(series)[1] if stored_as(series) == "text" else []
    uses = {separator: sum(separator in cell for cell in cells) for separator in separators}
    return max(uses, key=uses.__getitem__) if any(uses.values()) else None


def looks_like_tags(series: pd.Series, separator: str) -> bool:
    """Tags combine freely, so most of them turn up in more than one combination."""
    combinations = {frozenset(map(fold, split_tags(cell, separator))) for cell in spellings(series)[1]}
    uses = Counter(tag for tags in combinations for tag in tags)
    return len(uses) > 1 and sum(count > 1 for count in uses.values()) > len(uses) / 2


def tags_in(series: pd.Series, separator: str) -> tuple[str, ...]:
    """Sorted, each in its first spelling."""
    spelt: dict[str, str] = {}
    for cell in spellings(series)[1]:
        for tag in split_tags(cell, separator):
            spelt.setdefault(fold(tag), tag)
    return tuple(spelt[key] for key in sorted(spelt))


def tag_table(series: pd.Series, separator: str, tags: Sequence[str]) -> np.ndarray:
    """A blank cell gives a row of -1."""
    codes, cells = spellings(series)
    places = {fold(tag): place for place, tag in enumerate(tags)}
    table = np.zeros((len(cells) + 1, len(tags)), np.int8)
    for row, cell in enumerate(cells):
        table[row, [places[key] for key in map(fold, split_tags(cell, separator)) if key in places]] = 1
    table[-1] = -1
    return table[codes]
