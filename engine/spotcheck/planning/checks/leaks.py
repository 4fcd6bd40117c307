"""Checks for target leakage: columns that give the target away."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from spotcheck.data.finding import Finding
from spotcheck.data.findings import sentences
from spotcheck.data.schema import Column
from spotcheck.planning.checks.formulas import MAX_SHORT_TERMS, product_terms, sum_terms
from spotcheck.planning.checks.outcomes import classes_marked, is_follow_up, outcome_marked
from spotcheck.planning.checks.subjects import MIN_UNNAMED
from spotcheck.planning.checks.table import CheckInput, CheckResult, neighbours, pair_similarity, ranks
from spotcheck.planning.names import CLOCK_WORDS, format_option, typed, words
from spotcheck.planning.target import FEW_CLASSES
from spotcheck.runtime.parsing.numbers import number_text
from spotcheck.runtime.words import listed

ALMOST_PERFECT = 0.99
MIN_SCORE_TO_TEST, MIN_SCORE_FOR_TREE = 0.5, 0.96  # minimum scores of the quick screen
MIN_TESTED, MAX_TESTED = 30, 200
MAX_ROWS, MIN_ROWS, MAX_CELLS = 4_000, 400, 2_000_000
MIN_ROWS_OF_A_CLASS = 100  # are sampled, where it has so many
MIN_PAIRS = 10
ODDS_FOR_A_COPY, ODDS_FOR_A_SUSPECT = 100, 1_000  # against luck, for each column that had the chance
TREE_LEAVES = 16


@dataclass(frozen=True, eq=False)
class _Probe:
    """A sample of rows in random order."""

    rows: np.ndarray
    target: np.ndarray
    has_classes: bool
    group_ids: np.ndarray | None


def _target_variants(context: CheckInput) -> list[CheckInput]:
    """Return the input with its target as numbers and as classes, as far as its values allow each.

    A column that gives the target away does so whichever task was guessed.
    """
    target = context.target
    if target.labels:
        numbers = pd.to_numeric(np.array(target.labels, object), errors="coerce").astype(float)
        if len(numbers) == 2 or not np.isfinite(numbers).all():
            return [context]
        numeric = replace(target, values=np.append(numbers, np.nan)[target.values], labels=())
        return [replace(context, target=numeric), context]
    codes, numbers = pd.factorize(target.values, sort=True)
    if len(numbers) > min(FEW_CLASSES, len(context.rows) / 2):
        return [context]
    classes = replace(target, values=codes.astype(np.int32), labels=tuple(map(number_text, numbers)))
    as_classes = replace(context, target=classes)
    return [context, as_classes] if len(numbers) > 2 else [as_classes]


def target_copies(context: CheckInput) -> CheckResult | None:
    """Exclude columns that repeat the target, or that give it exactly by a short formula."""
    table, target = context.table, context.target
    probes = [(variant, _draw_probe(variant)) for variant in _target_variants(context)]
    copies = (
        column.name
        for variant, probe in probes
        for column, _ in _screen(variant, probe)
        if all(_is_copy(variant, column, rows) for rows in (probe.rows, context.rows))
    )
    names = list(dict.fromkeys(copies))
    formulas = list(_short_formulas(*probes[0], names))
    seen = []
    if names:
        seen.append(f"{target.name} is repeated in {listed(names)}, under other labels or on another scale.")
    seen += [f"{target.name} is an exact {kind} of {listed(terms)}." for kind, terms in formulas]
    names += [name for _, terms in formulas for name in terms]
    if not names:
        return None
    alone = all(column.name in names for column in table.features)
    excluded = () if alone else tuple(name for name in names if name not in table.choices.keep)
    if excluded:
        headline = f"Excluded for giving the target away: {listed(excluded)}"
        done = "Such a column is excluded, since it leaks the target."
        undo = f"If it is truly known before the target: {typed('--keep', *excluded)}."
    else:
        headline = f"The scores depend on columns that leak the target: {listed(names)}"
        reason = "as there is no other feature" if alone else "as --keep asks"
        done = f"Kept, {reason}: expect perfect scores."
        undo = "Check that it is known before the target is."
    finding = Finding("target-copy", tuple(names), headline, " ".join(seen), done, undo)
    return CheckResult(finding, excluded, "gives the target away")


def _short_formulas(context: CheckInput, probe: _Probe, copies: list[str]) -> Iterator[tuple[str, list[str]]]:
    """Yield each kind of formula that gives the target exactly, with its two or three columns."""
    numbers = [c for c in context.table.features if c.kind == "number" and c.name not in copies]
    kinds = {"sum or difference": sum_terms}
    if not probe.has_classes:
        kinds["product or ratio"] = product_terms
    for kind, find in kinds.items():
        while True:
            terms = find(context.table.numbers(numbers, probe.rows), probe.target.astype(float))
            if not 1 < len(terms) <= MAX_SHORT_TERMS:
                break
            yield kind, [numbers[at].name for at in terms]
            numbers = [column for at, column in enumerate(numbers) if at not in terms]


def suspect_leaks(context: CheckInput) -> CheckResult | None:
    """Report columns that predict the target suspiciously well, without excluding them."""
    probes = [(variant, _draw_probe(variant)) for variant in _target_variants(context)]
    name = context.target.name
    facts, copies = dict.fromkeys(context.table.spelling_out, f"has words that spell out {name}"), set()
    odds = ODDS_FOR_A_SUSPECT * max(1, len(context.table.features))
    for variant, probe in probes:
        enough_rows = _beyond_chance(_independent_targets(probe), odds)
        for column, screened in _screen(variant, probe):
            if all(_is_copy(variant, column, rows) for rows in (probe.rows, context.rows)):
                copies.add(column.name)
            elif enough_rows and _predicts_alone(variant, probe, column, screened):
                facts[column.name] = f"alone predicts {name} almost perfectly"
    if enough_rows:
        facts = dict(_recorded_with_outcome(*probes[-1])) | facts
    facts = {column: facts[column] for column in context.table.columns if column in facts.keys() - copies}
    probe = probes[0][1]
    numbers = [c for c in context.table.features if c.kind == "number" and c.name not in copies]
    terms = sum_terms(context.table.numbers(numbers, probe.rows), probe.target.astype(float))
    # A shorter sum that is still here has been named by `target-copy`, and kept.
    summed = [] if 1 < len(terms) <= MAX_SHORT_TERMS else [numbers[at].name for at in terms]
    names = list(dict.fromkeys([*facts, *summed]))
    if not names:
        return None
    evidence = [sentences(facts), f"{name} is an exact weighted sum of {listed(summed)}." if summed else ""]
    headline, seen = f"Possible leak: {listed(names)}", " ".join(filter(None, evidence))
    done = "Kept, since the relation may be real. The best model is also scored without such columns."
    undo = f"If it is only known after the target: {typed('--drop', *names)}."
    undo += _group_advice(context, list(facts))
    return CheckResult(Finding("suspect-leak", tuple(names), headline, seen, done, undo))


def _recorded_with_outcome(context: CheckInput, probe: _Probe) -> Iterator[tuple[str, str]]:
    """Yield each column that seems to have been recorded with the outcome, and the evidence."""
    target = context.target
    columns = [column for column in context.table.features if column.name != context.resampling.time]
    for column, cells in zip(columns, context.table.numbers(columns, probe.rows).T, strict=True):
        if (outcome := outcome_marked(cells, probe.target)) is not None:
            label = target.labels[int(outcome)] if target.labels else number_text(outcome)
            yield column.name, f"shows exactly whether {target.name} is {label}"
        elif not (probe.has_classes and column.kind == "number"):
            continue
        elif codes := classes_marked(cells, probe.target):
            classes = listed([target.labels[code] for code in codes])
            yield column.name, f"is filled in just where {target.name} is one of {classes}"
        elif is_follow_up(column.name, cells, target.name, target.labels, probe.target):
            yield column.name, f"looks like the time until {target.name}, which is not known in advance"


def _group_advice(context: CheckInput, names: list[str]) -> str:
    """Suggest --group for a column that may identify subjects, whose rows would share a label."""
    for name in names if context.resampling.group is None else ():
        column, cells = context.table.columns[name], context.table.frame[name].dropna()
        is_measured = column.kind == "number" and ((cells < 0) | (cells % 1 != 0)).any()
        if MIN_UNNAMED <= column.distinct <= len(context.rows) / 3 and not is_measured:
            return f" If {name} identifies a group, such as a patient: {format_option('--group', name)}."
    return ""


def _draw_probe(context: CheckInput) -> _Probe:
    target, rows, group_ids = context.target, context.rows, context.resampling.group_ids
    most = min(MAX_ROWS, max(MIN_ROWS, MAX_CELLS // max(1, len(context.table.features))))
    picked = context.table.sample(rows, most, target)
    if len(target.labels) == 2 and len(rows) > most:
        rare = rows[target.values[rows] == target.class_sizes(rows).argmin()]
        picked = np.union1d(picked, context.table.sample(rare, MIN_ROWS_OF_A_CLASS))
        picked = context.table.sample(picked, len(picked), target)
    groups = None if group_ids is None else group_ids[picked]
    return _Probe(picked, target.values[picked], bool(target.labels), groups)


def _screen(context: CheckInput, probe: _Probe) -> list[tuple[Column, float]]:
    """Return the columns in whose order neighbouring rows have much the same target, with their scores.

    This is a quick screen of all columns at once.
    """
    columns = [c for c in context.table.features if c.kind != "text" and c.name != context.resampling.time]
    if not columns or len(np.unique(probe.target)) < 2:
        return []
    cells = context.table.numbers(columns, probe.rows)
    order = np.argsort(cells, axis=0, kind="stable")
    if probe.has_classes:
        shares = np.bincount(probe.target) / len(probe.target)
        # One wrong row spoils two pairs, and even a perfect column has a change between each two classes.
        misses = (np.diff(probe.target[order], axis=0) != 0) / (2 * (1 - (shares**2).sum()))
        allowance = (np.count_nonzero(shares) - 1) / (2 * (1 - (shares**2).sum()))
    else:
        values = ranks(probe.target)
        misses, allowance = np.diff(values[order], axis=0) ** 2 / (2 * values.var()), 0.0
    present = ~np.isnan(np.take_along_axis(cells, order, axis=0))[1:]
    pairs = present.sum(axis=0)
    where_present = 1 - ((misses * present).sum(axis=0) - allowance) / np.maximum(pairs, 1)
    overall = 1 - (misses.sum(axis=0) - allowance) / len(misses)
    scores = np.maximum(overall, np.where(pairs >= len(misses) / 2, where_present, 0))
    tested = min(MAX_TESTED, max(MIN_TESTED, int((scores >= MIN_SCORE_FOR_TREE).sum())))
    best = np.sort(np.argsort(-scores, kind="stable")[:tested])
    return [(columns[at], float(scores[at])) for at in best if scores[at] >= MIN_SCORE_TO_TEST]


def _beyond_chance(target: np.ndarray, odds: int) -> bool:
    """Return whether the target has over `odds` orderings, so that a column would hardly match by luck."""
    sizes = np.unique(target, return_counts=True)[1]
    orders = math.lgamma(len(target) + 1) - sum(math.lgamma(size + 1) for size in sizes[sizes > 1])
    return orders >= math.log(odds)


def _independent_targets(probe: _Probe) -> np.ndarray:
    """Return the targets, with one for each subject if the rows of every subject agree."""
    if probe.group_ids is None:
        return probe.target
    _, first, member = np.unique(probe.group_ids, return_index=True, return_inverse=True)
    return probe.target[first] if (probe.target[first][member] == probe.target).all() else probe.target


def _is_copy(context: CheckInput, column: Column, rows: np.ndarray) -> bool:
    """Return whether a column is a relabelling or a monotonic function of the target, beyond chance."""
    cells, target = context.table.numbers([column], rows)[:, 0], context.target.values[rows]
    present = ~np.isnan(cells)
    if present.mean() < 0.5 or column.kind == "date":
        return False
    order = np.lexsort((target[present], cells[present]))
    cells, target = cells[present][order], target[present][order]
    values, levels = np.count_nonzero(np.diff(cells)) + 1, len(np.unique(target))
    features = context.table.features
    if values == levels <= len(cells) / 2 and not np.diff(target)[np.diff(cells) == 0].any():
        return _beyond_chance(target, ODDS_FOR_A_COPY * sum(c.distinct == column.distinct for c in features))
    if not _beyond_chance(target, ODDS_FOR_A_COPY * len(features)):
        return False
    # A quantity that grows every year is in perfect order with the year, and is no copy of it.
    if context.target.labels or column.kind != "number" or CLOCK_WORDS.intersection(words(column.name)):
        return False
    falling = target[np.lexsort((-target, cells))]
    in_order = (np.diff(target) >= 0).all() or (np.diff(falling) <= 0).all()
    return bool(in_order and _rank_r2(cells, target) >= 0.999)


def _rank_r2(cells: np.ndarray, target: np.ndarray) -> float:
    with np.errstate(all="ignore"):
        return float(np.nan_to_num(np.corrcoef(ranks(cells), ranks(target))[0, 1] ** 2))


def _predicts_alone(context: CheckInput, probe: _Probe, column: Column, screened: float) -> bool:
    cells = context.table.numbers([column], probe.rows)[:, 0]
    if column.kind == "category":
        return _category_score(np.nan_to_num(cells, nan=-np.inf), probe) >= ALMOST_PERFECT
    present = ~np.isnan(cells)
    if present.mean() >= 0.5 and _rank_score(cells[present], probe.target[present], probe) >= ALMOST_PERFECT:
        return True
    return screened >= MIN_SCORE_FOR_TREE and _tree_score(cells, probe) >= ALMOST_PERFECT


def _category_score(cells: np.ndarray, probe: _Probe) -> float:
    """Score how well the rows that share a category agree on the target."""
    first, second, equal = neighbours(cells)
    if equal.mean() < 0.5:
        return 0.0
    if probe.group_ids is not None:  # rows of one subject agree for another reason
        equal &= probe.group_ids[first] != probe.group_ids[second]
    if equal.sum() < MIN_PAIRS:
        return 0.0
    similarity = pair_similarity(probe.target, first[equal], second[equal], probe.has_classes)[0]
    score = float(np.nan_to_num(similarity))
    return (1 + score) / 2 if probe.has_classes else score


def _rank_score(cells: np.ndarray, target: np.ndarray, probe: _Probe) -> float:
    """Return the squared rank correlation, or 2·AUC − 1 for two classes."""
    if not probe.has_classes:
        return _rank_r2(cells, target)
    classes = np.unique(target)
    if len(classes) != 2 or len(np.unique(probe.target)) != 2:
        return 0.0
    rank, is_first = ranks(cells), target == classes[0]
    return float(2 * abs(rank[is_first].mean() - rank[~is_first].mean()) / len(cells))


def _tree_score(cells: np.ndarray, probe: _Probe) -> float:
    """Return the share of the baseline's error that a small tree removes on rows it has not seen."""
    from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

    # Centred, since trees work in single precision. They place missing values by themselves.
    target, X = probe.target, ((cells - np.nanmedian(cells)) / 2)[:, None]
    units = np.arange(len(cells)) if probe.group_ids is None else probe.group_ids
    folds = np.unique(units, return_inverse=True)[1] % 5
    if not folds.any():
        return 0.0
    tree_class = DecisionTreeClassifier if probe.has_classes else DecisionTreeRegressor
    leaves = max(TREE_LEAVES, 2 * int(target.max()) if probe.has_classes else 0)
    y_pred = np.empty_like(target)
    for fold in np.unique(folds):
        tree = tree_class(max_leaf_nodes=leaves, random_state=0).fit(X[folds != fold], target[folds != fold])
        y_pred[folds == fold] = tree.predict(X[folds == fold])
    if probe.has_classes:
        return float(1 - (y_pred != target).sum() / (len(target) - np.bincount(target).max()))
    return float(1 - ((y_pred - target) ** 2).mean() / target.var())
