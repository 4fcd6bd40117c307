"""The order of a target's classes, from --order or from a guess."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from spotcheck.data.identifiers import is_code_name
from spotcheck.errors import SpotcheckError
from spotcheck.planning.names import vocabulary, words
from spotcheck.runtime.parsing.labels import fold, match_labels
from spotcheck.runtime.words import examples

NO_ORDER = "none"
# Each scale goes from low to high, with `/` between the words for one step.
SCALES = (
    "none/no, minimal/very low/lowest, low, medium/mid/middle/moderate/average/normal, high, "
    "very high/highest, urgent/extreme, critical",
    "terrible/awful/very bad/very poor, bad/poor, below average, fair/average/ok/okay/neutral, "
    "above average, good, very good, great, excellent/best, outstanding",
    "strongly disagree, disagree, somewhat disagree/slightly disagree, "
    "neutral/neither/neither agree nor disagree/undecided, somewhat agree/slightly agree, "
    "agree, strongly agree",
    "very dissatisfied/very unsatisfied, dissatisfied/unsatisfied, somewhat dissatisfied, "
    "neutral/neither satisfied nor dissatisfied, somewhat satisfied, satisfied, very satisfied",
    "very unlikely, unlikely, somewhat unlikely, neutral, somewhat likely, likely, very likely",
    "very negative, negative/neg, neutral/neu/mixed, positive/pos, very positive",
    "never, rarely/seldom, occasionally, sometimes, often/frequently, usually/very often, always",
    "none/absent/normal/healthy, minimal/trivial, mild/minor/slight, moderate, major/serious, severe, "
    "very severe/critical, fatal",
    "xs/tiny/extra small, s/small, m/medium, l/large, xl/extra large/huge, xxl",
    "beginner/novice, intermediate, advanced, expert",
    "bronze, silver, gold, platinum, diamond",
)
STARS = re.compile(r"(\d+(?:\.\d+)?)[ -]?stars?")
RATING_WORDS = vocabulary("rating ratings stars star score grade quality rank severity stage satisfaction")
CLASS_WORDS = vocabulary(
    "class label type category cluster digit species group kind segment topic region cultivar"
)
MAX_ROWS, MAX_COLUMNS = 5_000, 200
MIN_STEPS_OF_A_SCALE = 5
MIN_SEPARATION = 3.0  # of the classes' means, as a multiple of what chance would give
MAX_RATIO_OF_NEIGHBOURS = 0.6  # of the squared distance between neighbouring classes to that of the others


def given_order(name: str, labels: Sequence[str], typed: Sequence[str]) -> list[int]:
    """Return the positions of the labels in the order of --order, which may also name absent ones."""
    matched = [label for label in match_labels(list(typed), labels) if label is not None]
    if left_out := [label for label in labels if label not in matched]:
        raise SpotcheckError(f"--order must list every class of {name!r}, and lacks {examples(left_out)}.")
    if repeated := [label for label in labels if matched.count(label) > 1]:
        raise SpotcheckError(f"--order lists {examples(repeated)} more than once.")
    return [labels.index(label) for label in matched]


def order_on_a_scale(labels: Sequence[str]) -> list[int] | None:
    """Return the positions of the labels from low to high, if they are steps of one common scale."""
    keys = [" ".join(words(fold(label))) for label in labels]
    if all(stars := [STARS.fullmatch(fold(label)) for label in labels]):
        return np.argsort([float(match[1]) for match in stars if match]).tolist()
    for scale in SCALES:
        steps = {word: n for n, step in enumerate(scale.split(", ")) for word in step.split("/")}
        if set(keys) <= steps.keys() and len({steps[key] for key in keys}) == len(keys):
            return sorted(range(len(keys)), key=lambda at: steps[keys[at]])
    return None


def are_ordered_numbers(name: str, codes: np.ndarray, lowest: float, others: pd.DataFrame) -> bool:
    """Return whether numbered classes are ratings, and not codes such as digits or species.

    Their name decides first, and then whether neighbouring classes are alike in the other columns. If those
    show nothing, five or more classes that do not count from 0, as encoded labels do, are taken for a scale.
    """
    if RATING_WORDS.intersection(words(name)):
        return True
    n_classes = codes.max() + 1
    if (lowest == 0 and n_classes == 3) or is_code_name(name) or CLASS_WORDS.intersection(words(name)):
        return False
    rows = np.flatnonzero(codes >= 0)
    rows = rows[:: len(rows) // MAX_ROWS + 1]
    numbers = others.select_dtypes("number").iloc[rows, :MAX_COLUMNS].rank()
    by_class = (
        ((numbers - numbers.mean()) / numbers.std()).dropna(axis=1, how="all").fillna(0).groupby(codes[rows])
    )
    means, sizes = by_class.mean().to_numpy(), by_class.size().to_numpy()
    looks_like_scale = bool(lowest != 0 and n_classes >= MIN_STEPS_OF_A_SCALE)
    if len(sizes) < 3 or not means.size:
        return looks_like_scale
    first, second = np.triu_indices(len(sizes), 1)
    distances = np.square(means[first] - means[second]).mean(axis=1)
    by_chance = 1 / sizes[first] + 1 / sizes[second]
    if np.average(distances / by_chance, weights=1 / by_chance) < MIN_SEPARATION:
        return looks_like_scale
    near, far = (
        np.average((distances - by_chance)[pairs], weights=1 / by_chance[pairs])
        for pairs in (second - first == 1, second - first > 1)
    )
    return bool(near < MAX_RATIO_OF_NEIGHBOURS * far)
