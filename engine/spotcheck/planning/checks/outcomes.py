"""Tests for columns that seem to be recorded with the outcome, such as its amount, reason or time."""

import re
from collections.abc import Sequence

import numpy as np

from spotcheck.data.identifiers import name_words
from spotcheck.planning.checks.table import ranks

MIN_ROWS_ON_A_SIDE = 10
MAX_SHARE_OF_EXCEPTIONS = 0.01  # of the rows on the smaller side

UNITS = r"(?:time|duration|days?|weeks?|months?|years?|yrs|hours)"
EVENTS = (
    r"death|dead|died|deceased|mortality|alive|survived?|survival|event|censor(?:ed)?|cens|relapsed?|fustat"
    r"|lived|recur(?:rence|red)?|progress(?:ion|ed)|fail(?:ure|ed)?|(?:re)?arrest(?:ed)?|os|dfs|pfs|rfs|vital"
)
FOLLOW_UP_NAME = re.compile(
    rf"\bfollow ?up|\b(?:fu|os|dfs|pfs|rfs|surv|survival|obs|observed|event|failure) ?{UNITS}\b"
    rf"|\b{UNITS} (?:survived|observed|followed|at risk|alive|[io]n study)\b"
    rf"|\b(?:{UNITS} (?:to|until|till) |t ?2 ?)(?:{EVENTS})\b|^(?:survival|overall survival|tte|lenfol)$"
)
TIME_UNTIL_NAME = re.compile(rf"\b{UNITS} (?:to|until|till) (\w{{1,5}})")
PLAIN_DURATION_NAME = re.compile(rf"^(?:(?:n |num )?{UNITS}|t|[dfs]time)(?: (?:in )?{UNITS})?$")
EVENT_NAME = re.compile(rf"\b(?:{EVENTS})\b")
# The AUC that a duration must reach if the names suggest an event, and if they do not.
MIN_AUC_IF_NAMED, MIN_AUC = 0.58, 0.8
MIN_Z = 3.0


def outcome_marked(cells: np.ndarray, target: np.ndarray) -> float | None:
    """Return the value of the target that a column marks by having one value, or by being missing.

    The cost of a claim is 0 exactly when there was no claim, and the reason for a cancellation is missing
    unless the status is `cancelled`. This holds whether the target is taken for numbers or for classes.
    """
    values, counts = np.unique(cells, return_counts=True)
    is_missing = np.isnan(cells)
    for is_marked in (is_missing, is_missing | (cells == 0), cells == values[counts.argmax()]):
        smaller = min(is_marked.sum(), (~is_marked).sum())
        for side in (is_marked, ~is_marked) if smaller >= MIN_ROWS_ON_A_SIDE else ():
            outcome = np.partition(target[side], side.sum() // 2)[side.sum() // 2]  # the median
            if (side != (target == outcome)).sum() <= MAX_SHARE_OF_EXCEPTIONS * smaller:
                return float(outcome)
    return None


def classes_marked(cells: np.ndarray, codes: np.ndarray) -> list[int]:
    """Return the classes for which alone a column is filled in, as a refund is for two kinds of return."""
    is_filled = ~np.isnan(cells) & (cells != 0)
    smaller = min(is_filled.sum(), (~is_filled).sum())
    filled, sizes = np.bincount(codes, is_filled), np.bincount(codes)
    is_amount = len(np.unique(cells[is_filled])) >= MIN_ROWS_ON_A_SIDE  # a flag may well describe the classes
    exceptions = np.minimum(filled, sizes - filled).sum()
    if is_amount and smaller >= MIN_ROWS_ON_A_SIDE and exceptions <= MAX_SHARE_OF_EXCEPTIONS * smaller:
        return np.flatnonzero(filled > sizes / 2).tolist()
    return []


def is_follow_up(
    name: str, durations: np.ndarray, target_name: str, labels: Sequence[str], codes: np.ndarray
) -> bool:
    """Return whether a column looks like the time until the target's event, or until watching for it ended.

    No pattern in the numbers proves that, so the names must suggest it, and the classes differ in length.
    """
    words, is_known = name_words(name), ~np.isnan(durations)
    outcome, until = name_words(" ".join([target_name, *labels])), TIME_UNTIL_NAME.search(words)
    is_coded_status = name_words(target_name) == "status" and all(len(label) <= 2 for label in labels)
    is_named_after = until and f" {until[1]}" in f" {outcome}"  # as days_to_cancel is after cancelled
    is_explicit = FOLLOW_UP_NAME.search(words) or is_named_after
    is_event = EVENT_NAME.search(outcome) or is_coded_status
    if not (is_explicit or PLAIN_DURATION_NAME.search(words)) or not is_known.any():
        return False
    durations, codes = durations[is_known], codes[is_known]
    if durations.min() < 0 or _are_years(durations):
        return False
    is_named = is_event or is_named_after or re.search("follow|surv", words)
    order, classes = ranks(durations), np.unique(codes)
    if not is_named:  # only the positive one of two classes can then be the event
        classes = classes[1:] if len(classes) == 2 else classes[:0]
    for code in classes:
        mask = codes == code
        if min(mask.sum(), (~mask).sum()) >= MIN_ROWS_ON_A_SIDE:
            auc = 0.5 + (order[~mask].mean() - order[mask].mean()) / len(order)  # that this class is shorter
            std_error = np.sqrt((1 / mask.sum() + 1 / (~mask).sum()) / 12)
            if auc >= max(MIN_AUC_IF_NAMED if is_named else MIN_AUC, 0.5 + MIN_Z * std_error):
                return True
    return False


def _are_years(values: np.ndarray) -> bool:
    return bool(values.min() >= 1800 and values.max() <= 2200)
