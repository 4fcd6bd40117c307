"""Choosing the rows that `--sample` keeps."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Protocol

import numpy as np
import pandas as pd

from spotcheck.data.identifiers import SUBJECTS, name_words
from spotcheck.data.reading.table import FileTable, check_memory
from spotcheck.data.values import category_codes, merge_spellings, resolve_names, stored_as
from spotcheck.errors import SpotcheckError
from spotcheck.options import Options, split_derivation
from spotcheck.resampling.schemes import is_none
from spotcheck.runtime.inner_folds import singletons_for_missing
from spotcheck.runtime.parsing.cells import Cells, Style, parse

SUBJECT_NAME = re.compile(rf"^({SUBJECTS}) ?(id|no|nr|number|code)?$|. id$")
MAX_NUMBERED_CLASSES = 20
MIN_GROUPS = 10
MIN_GUESSED_GROUPS = 30  # with fewer, the planner would no longer see subjects in the column
KEPT_OF_EACH_CLASS = 2


class Reader(Protocol):
    """A source whose rows can be read in two passes: a file, a database's table or a folder."""

    name: str
    names: list[str]
    row_bytes: float

    @property
    def rows(self) -> int:
        """The number of rows. Until `read_keys` has counted them it is an estimate, or 0 if there is none."""

    def read_keys(self, names: Sequence[str]) -> dict[str, Cells]:
        """Read a few columns of all rows."""

    def read(self, kept: np.ndarray | None) -> FileTable:
        """Read all columns, of all rows or of those at the sorted positions `kept`."""


def read_sampled(reader: Reader, options: Options) -> FileTable:
    """Read all rows, or a sample. Its first pass holds only the columns that decide which rows to keep."""
    check_memory(reader.name, min(reader.rows, options.sample or reader.rows), reader.row_bytes)
    if not options.sample:
        return reader.read(None)
    targets, groups = key_columns(reader.names, options, reader.name)
    keys = {name: _key(name, cells, options) for name, cells in reader.read_keys(targets + groups).items()}
    total = reader.rows
    check_memory(reader.name, min(total, options.sample), reader.row_bytes)
    if total <= options.sample:
        return reader.read(None)
    target = keys[targets[0]] if targets else None
    kept, group = choose_rows(total, options, target, [keys[name] for name in groups])
    table = reader.read(kept)
    reading = (*table.reading, sample_phrase(len(kept), total, group))
    return replace(table, reading=reading, sampled_from=total)


def _key(name: str, cells: Cells, options: Options) -> pd.Series:
    """Return values that are equal where the cells are equal, whatever the column's type turns out to be."""
    markers = tuple(marker.strip() for marker in options.na)
    if cells.holds_dates:
        return pd.Series(cells.values, name=name)
    if cells.values is None:
        text = parse(cells, Style(markers, na_is_label=True), "text")
        return pd.Series(merge_spellings(name, text)[0], name=name)
    is_word = np.isin(cells.codes, cells.present(markers))
    return pd.Series(np.where(is_word, 1e15 + cells.codes, cells.values), name=name)


def sample_phrase(kept: int, total: int, group: str) -> str:
    """Return the phrase that describes a sample to the user."""
    return f"a sample of {kept:,} of {total:,} rows" + (f", each {group} whole" if group else "")


def key_columns(names: Sequence[str], options: Options, file: str) -> tuple[list[str], list[str]]:
    """Return the names of the first target, if any, and of the columns that may identify groups."""
    derived = {split_derivation(text)[0] for text in options.derive}  # made after the sample is drawn
    targets = list(resolve_names([name for name in options.target if name not in derived], names, file))[:1]
    if options.group in derived:
        raise SpotcheckError(
            f"--sample cannot keep the groups of {options.group!r} whole, since it is derived afterwards. "
            "Leave out --sample."
        )
    if is_none(options.group) and options.group not in names:
        return targets, []
    if options.group:
        return targets, list(resolve_names([options.group], names, file))
    subjects = [name for name in names if name not in targets and SUBJECT_NAME.search(name_words(name))]
    return targets, subjects[:3]


def choose_rows(
    total: int, options: Options, target: pd.Series | None, groups: Sequence[pd.Series]
) -> tuple[np.ndarray, str]:
    """Return the sorted positions of a sample, and the name of the column whose groups it keeps whole.

    Rows are drawn from the whole length of the file. Classes keep their shares and none is lost. Rows stay in
    order, so time does too.
    """
    rows, rng = options.sample or total, np.random.default_rng(options.seed)
    classes = _classes(target, total, rows)
    for series in groups:
        codes = singletons_for_missing(category_codes(series)[0])
        sizes = np.bincount(codes)
        if not options.group and len(sizes) > total / 2:
            continue
        # A group stands for the rarest class in it; classes are numbered from the rarest.
        strata = np.full(len(sizes), classes.max())
        np.minimum.at(strata, codes, classes)
        order = _stratified_order(strata, rng)
        taken = order[np.cumsum(sizes[order]) <= rows]
        if len(taken) >= (MIN_GROUPS if options.group else MIN_GUESSED_GROUPS):
            return np.flatnonzero(np.isin(codes, taken)), str(series.name)
    if not classes.any():
        return np.sort(rng.choice(total, rows, replace=False)), ""
    return np.sort(_stratified_order(classes, rng)[:rows]), ""


def _classes(target: pd.Series | None, total: int, rows: int) -> np.ndarray:
    """Return each row's class, numbered from the rarest, or zeros if the target cannot be stratified."""
    max_classes = rows // 4
    if target is not None and stored_as(target) != "text":
        max_classes = min(max_classes, MAX_NUMBERED_CLASSES)
    if target is None or target.nunique() > max(max_classes, 2):
        return np.zeros(total, np.int32)
    codes = category_codes(target)[0] + 1
    return np.argsort(np.argsort(np.bincount(codes), kind="stable")).astype(np.int32)[codes]


def _stratified_order(strata: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return a random permutation, every prefix of which holds the strata in proportion."""
    priority = np.empty(len(strata))
    for stratum in np.unique(strata):
        members = np.flatnonzero(strata == stratum)
        ranks = rng.permutation(len(members))
        quantiles = (ranks + 0.5) / len(ranks)
        priority[members] = np.where(ranks < KEPT_OF_EACH_CLASS, ranks - KEPT_OF_EACH_CLASS, quantiles)
    return np.argsort(priority, kind="stable")
