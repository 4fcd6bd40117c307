"""The check for names, codes and many-valued categories whose parts predict the target, as titles do."""

import re
from collections import Counter
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from spotcheck.data.finding import Finding
from spotcheck.data.identifiers import are_codes, is_text_key, serial_characters
from spotcheck.data.kinds import DISTINCT_TEXT
from spotcheck.data.schema import Column
from spotcheck.planning.checks.table import CheckInput, CheckResult
from spotcheck.planning.names import typed
from spotcheck.planning.roles import with_role
from spotcheck.runtime.inner_folds import INNER_FOLDS
from spotcheck.runtime.words import listed
from spotcheck.tasks.registry import TASKS

MIN_VALUES = 40
MAX_VALUES, MAX_ROWS = 4_000, 40_000
MAX_TARGETS = 10
MIN_Z = 3.0
MIN_R2_OF_A_COPY, MIN_SHARE_WITH_LABEL = 0.95, 0.9
MIN_SHARE_OF_A_NUMBER, MIN_VALUES_OF_A_NUMBER = 0.02, 20  # a rarer one may stand for a subject
DIGITS = re.compile(r"\d+")


class Evidence(NamedTuple):
    is_informative: bool
    spells_out_target: bool
    are_codes: bool


def informative_parts(context: CheckInput) -> CheckResult | None:
    """Read as text each column whose parts predict the target of values that the model has not seen."""
    table = context.table
    candidates = [column for column in table.columns.values() if _is_candidate(column, context)]
    if not candidates or TASKS[context.target.task].learner == "detector":
        return None
    rows, names = table.sample(context.rows, MAX_ROWS), []
    for column in candidates:
        evidence = _evidence(context, column.name, rows)
        if not evidence.is_informative:
            continue
        if (
            column.kind == "identifier"
            and evidence.spells_out_target
            and evidence.are_codes
            and table.features
        ):
            table.columns[column.name] = replace(
                column, reason="differs in nearly every row, and spells out the target"
            )
            continue
        as_text = with_role(replace(column, kind="text"), "feature")
        table.columns[column.name] = replace(column, has_words=True) if column.kind == "category" else as_text
        names += [column.name] * (column.role != "feature")
        table.spelling_out += [column.name] * evidence.spells_out_target
    if not names:
        return None
    finding = Finding(
        "read-as-text",
        tuple(names),
        f"Read as text: {listed(names)}",
        f"The words and letters in {listed(names)} predict {context.target.name}, "
        "even for values that a model has not seen.",
        "Such a column is a feature, so new rows need it too.",
        f"If it is only a key, or is given after the target is known: {typed('--drop', *names)}.",
    )
    return CheckResult(finding)


def _is_candidate(column: Column, context: CheckInput) -> bool:
    table = context.table
    if column.stored != "text" or column.distinct <= MIN_VALUES or column.name in table.typed:
        return False
    # The folds of a guessed group test unseen values, so its parts are judged as fairly as a name's.
    is_guessed_group = column.role == "group" and not (
        table.choices.group or table.choices.left_out(column.name)
    )
    is_category = column.kind == "category" and (column.role == "feature" or is_guessed_group)
    if not (is_category or column.reason == DISTINCT_TEXT) or column.name == context.resampling.time:
        return False
    return not is_text_key(column.name, table.frame[column.name])


def _evidence(context: CheckInput, name: str, rows: np.ndarray) -> Evidence:
    """Cross-validate a ridge model of the n-grams, with one row for each distinct value."""
    from spotcheck.runtime.text.ngrams import as_texts, count_ngrams, select_features, tf_idf, words_of
    from spotcheck.runtime.text.ridge import cross_fit_ridge, ridge_targets

    target, cells = context.target, context.table.frame[name]
    codes = pd.factorize(context.table.codes(name)[rows])[0]
    rows, codes = rows[codes < MAX_VALUES], codes[codes < MAX_VALUES]
    parts = (target.parts or (target,))[:MAX_TARGETS]
    by_row = np.hstack([ridge_targets(part.values[rows], bool(part.labels)) for part in parts])
    Y = pd.DataFrame(by_row).groupby(codes).mean().to_numpy()
    firsts, group_ids = rows[np.unique(codes, return_index=True)[1]], context.resampling.group_ids
    folds = pd.factorize(firsts if group_ids is None else group_ids[firsts])[0] % INNER_FOLDS
    splits = [(np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)) for fold in np.unique(folds)]
    texts = as_texts(cells.take(firsts))
    counts = count_ngrams(_without_serial_numbers(texts, bool(serial_characters(cells))))
    predicted = cross_fit_ridge(tf_idf(counts, *select_features(counts)), Y, splits)[0]
    Y = Y - Y.mean(axis=0)
    products = predicted * Y
    with np.errstate(all="ignore"):
        # Each pair of rows meets twice, once on either side of a split, which doubles the variance.
        z = products.sum(axis=0) / np.sqrt(2 * np.square(products).sum(axis=0))
        r2 = products.sum() ** 2 / np.square(predicted).sum() / np.square(Y).sum()
    share = 0.0
    if target.labels:
        labels = [set(words_of(label)) for label in target.labels]
        share = float(
            np.mean(
                [labels[y] <= {*words_of(text)} for y, text in zip(target.values[firsts], texts, strict=True)]
            )
        )
    return Evidence(
        bool((z >= MIN_Z).any()),
        bool(r2 >= MIN_R2_OF_A_COPY or share >= MIN_SHARE_WITH_LABEL),
        are_codes(texts),
    )


def _without_serial_numbers(texts: np.ndarray, is_counter: bool) -> np.ndarray:
    """Replace each number that few texts share by 0, or every number if the texts count."""
    sizes = Counter(number for text in texts for number in set(DIGITS.findall(text)))
    least = np.inf if is_counter else max(MIN_VALUES_OF_A_NUMBER, MIN_SHARE_OF_A_NUMBER * len(texts))
    return np.array(
        [DIGITS.sub(lambda m: m[0] if sizes[m[0]] >= least else "0", text) for text in texts], object
    )
