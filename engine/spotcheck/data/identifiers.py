"""Heuristics that tell identifiers from measurements, and free text from both."""

import re
from collections.abc import Iterable
from itertools import pairwise

import numpy as np
import pandas as pd

from spotcheck.runtime.parsing.cells import MAX_EXACT_INTEGER
from spotcheck.runtime.parsing.labels import UNSPACED

SUBJECTS = (
    "patient|subject|participant|person|customer|client|user|member|student|employee|account|household"
    "|respondent|player|device|session|visitor|speaker|driver|animal"
)
KEY_NAME = re.compile(
    r"^(id|idx|index|key|pk|row|rownames?|unnamed \d+|#|[cpst]id|obs|seq)$|^id |^index level"
    r"|\b(id|uid|uuid|guid|key|no|nr|number|serial|ref|identifier)$|^(row|record|case|sample) (num|index)$"
    rf"|({SUBJECTS}|row|record|order|case|item|sample|product|passenger|transaction|loan)id$"
)
ID_NAME = re.compile(rf"{KEY_NAME.pattern}|^({SUBJECTS})$")  # as text, those may be people's names
MEASUREMENT_NAME = re.compile(
    r"^[tx]$|\b(age|date|year|yr|day|week|month|quarter|hour|minute|second|time|period|step|epoch|dose|size|depth"
    r"|length|height|weight|distance|temp|temperature|level|experience|tenure|price|income|area|speed"
    r"|score|grade|mark|point|rating|percent|percentile|pct|amount|quantity|qty|total|cost|salary|wage|sale|revenue"
    r"|volume|mass|width|duration|pressure|frequency|wavelength|concentration)s?\b"
)
CODE_NAME = re.compile(
    r"\b(zip ?\d?|zipcode|postcode|postalcode|postal|plz|cep|pincode|fips|naics|icd ?\d*|sku|ean|upc|isbn)\b"
    r"|\b(code|cd|sic|id|version)$|^code |^release$"
)
# These words mark a quantity that is only related to a code: `income_by_zip`, `lines_of_code`.
QUANTITY_NAME = re.compile(
    r"\b(by|per|of|in|for|n|count|total|sum|mean|median|avg|average|max|min|rate|share|pct|score|population|pop"
    r"|sales|lines|loc|density|coverage|churn|complexity|age|size|length|weight|distance|price|cost|income"
    r"|date|year|quarter|month|week|day|hour|time|period|step)s?\b"
)
BIRTH_NAME = re.compile(r"\b(birth|born|dob|birthdate|birthday|dateofbirth)\b")
UNSPACED_LETTER = re.compile(f"[{UNSPACED}]")
MIN_UNSPACED_LETTERS = 5  # in a sentence of Chinese, Japanese or Thai; names have fewer
MIN_COUNTER_ROWS = 10  # a shorter run of 1, 2, 3 is as likely a measurement
NEARBY_STEPS = 5  # steps, within which a measurement is taken to be about equally likely
MAX_SHARE_OF_REPEATS, MAX_P_VALUE = 1 / 3, 1e-4  # relative to the repeats expected of a measurement
MIN_SHARE_OF_LETTERS = 0.1  # among the last digits of a counter, as in a hexadecimal one
MAX_WORDS_IN_A_NAME = 6
MAX_SAMPLED_LABELS = 2000


def name_words(name: str) -> str:
    """Split a name into lower-case words. `PassengerId` and `passenger_id` both give "passenger id"."""
    return " ".join(re.findall(r"[^\W_]+|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))).lower()


def is_code_name(name: str) -> bool:
    """Return whether a column's name suggests codes, such as postcodes, and not a quantity."""
    words = name_words(name)
    return bool(CODE_NAME.search(words)) and not QUANTITY_NAME.search(words)


def identifier_evidence(name: str, values: np.ndarray, distinct: int, first: bool, share: float) -> str:
    """Return the evidence that a numeric column is an identifier, or "" if there is none.

    `values` has no missing value, and `share` is the fraction of the file that was sampled.
    """
    if distinct < 0.9 * len(values) or not (np.isfinite(values) & (values == np.floor(values))).all():
        return ""
    words = name_words(name)
    if ID_NAME.search(words):
        return "is named like a key, and nearly every row has its own number"
    if len(values) < MIN_COUNTER_ROWS or MEASUREMENT_NAME.search(words):
        return ""
    if _counts_rows(values, share):
        return "counts the rows"
    if _avoids_repeats(values):
        return "gives each row a number of its own, which a measurement would not do by chance"
    if first and _ascends_as_text(values):
        return "comes first and is sorted like text, not like numbers"
    return ""


def _counts_rows(values: np.ndarray, share: float) -> bool:
    steps = np.diff(values)
    is_monotonic = max((steps > 0).mean(), (steps < 0).mean()) >= 0.99
    return bool(is_monotonic and len(values) >= 0.8 * share * (np.ptp(values) + 1))


def _avoids_repeats(values: np.ndarray) -> bool:
    """Return whether these whole numbers repeat far less than their closeness to each other implies.

    Two measurements are equal about as often as they are any one small step apart. Two values of a counter
    never are, in whatever order the rows come and however many have been removed.
    """
    from scipy.special import bdtr

    values = np.sort(values)
    if np.ptp(values) >= MAX_EXACT_INTEGER:
        return False
    step = np.gcd.reduce(np.diff(values).astype(np.int64))  # it may count in tens
    equal, near = (
        int((np.searchsorted(values, values + distance, "right") - np.arange(1, len(values) + 1)).sum())
        for distance in (0, NEARBY_STEPS * step)
    )
    chance = 1 / (2 * NEARBY_STEPS + 1)
    return bool(equal <= MAX_SHARE_OF_REPEATS * chance * near and bdtr(equal, near, chance) < MAX_P_VALUE)


def _ascends_as_text(values: np.ndarray) -> bool:
    values = values[:MAX_SAMPLED_LABELS]
    words = np.array([f"{value:.0f}" for value in values])
    as_text, as_numbers = (words[1:] > words[:-1]).mean(), (np.diff(values) > 0).mean()
    return bool(as_text >= 0.95 and as_numbers < as_text)


def is_text_key(name: str, cells: pd.Series) -> bool:
    """Return whether a column of text is named like a key, or holds codes that were given in sequence.

    The parts of such a key can show the order of the rows, so they are never read.
    """
    if KEY_NAME.search(name_words(name)):
        return True
    values = cells.dropna().iloc[:MAX_SAMPLED_LABELS].astype(str).unique()
    if len(values) < 2 or not are_codes(values):
        return False
    is_rising = np.array([(len(a), a) < (len(b), b) for a, b in pairwise(values)])
    counting = serial_characters(cells)
    counts_in_letters = sum(map(str.isalpha, counting)) > MIN_SHARE_OF_LETTERS * len(counting)
    return bool(max(is_rising.mean(), 1 - is_rising.mean()) >= 0.95 or counts_in_letters)


def are_codes(values: Iterable[str]) -> bool:
    """Return whether most of these values have no spaces, unlike names."""
    return bool(np.mean([" " in value for value in values]) <= 0.5)


def serial_characters(cells: pd.Series) -> str:
    """Return the characters in which sorted values differ from the next, if most differ in only one.

    Those of a counter do, in whatever order the rows come.
    """
    values = sorted(map(str, cells.dropna().unique()), key=lambda value: (len(value), value))
    pairs = list(pairwise(values))[:: len(values) // MAX_SAMPLED_LABELS + 1]
    changes = ([y for x, y in zip(a, b, strict=True) if x != y] for a, b in pairs if len(a) == len(b))
    single = "".join(change[0] for change in changes if len(change) == 1)
    return single if len(single) > len(pairs) / 2 else ""


def is_prose(labels: list[str]) -> bool:
    """Return whether the labels are sentences, as opposed to codes, people's names or addresses."""
    labels = labels[:: len(labels) // MAX_SAMPLED_LABELS + 1]
    words = [word for label in labels for word in label.split()]
    if len(words) > MAX_WORDS_IN_A_NAME * len(labels):
        return True
    if len(UNSPACED_LETTER.findall("".join(labels))) >= MIN_UNSPACED_LETTERS * len(labels):
        return True
    uncapitalized = sum(word[0].isalpha() and word == word.lower() for word in words)
    return len(words) >= 2.5 * len(labels) and uncapitalized > 0.5 * len(words)


def needs_character_ngrams(labels: list[str]) -> bool:
    """Return whether much of the text is in a script without capitals.

    Such scripts mostly lack spaces, or join several words' worth of meaning into one.
    """
    letters = [letter for letter in "".join(labels[:: len(labels) // 200 + 1]) if letter.isalpha()]
    return sum(letter.lower() == letter.upper() for letter in letters) > 0.3 * len(letters)
