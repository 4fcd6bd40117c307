"""Whether `NA` is a label in a column of text."""

import re

from spotcheck.data.identifiers import name_words
from spotcheck.runtime.styles import RawTable

REGION = re.compile(
    "EMEA|APAC|APJ?|LATAM|LAC|MENA|ANZ|AMER|EU|ROW"
    "|Europe|Asia( Pacific)?|Africa|Oceania|(South|Latin) America|Middle East",
    re.I,
)
REGION_NAME = re.compile(r"\b(region|continent|territory|market)\b")
ANSWER = re.compile("YES|NO|TRUE|FALSE|MALE|FEMALE|LOW|HIGH|GOOD|BAD|PASS|FAIL|POS|NEG|ON|OFF|UP|DOWN|OK")


def is_na_a_label(table: RawTable, name: str) -> bool:
    """It is among its like: two-letter codes, regions, or other abbreviations."""
    if "NA" not in table.columns[name].words or "NA" in table.markers or not (words := table.words(name)):
        return False
    are_abbreviations = all(re.fullmatch("[A-Z]{2,5}", word) for word in words)
    if are_abbreviations and len(words) > 1 and max(map(len, words)) == 2:
        return True
    if 2 * sum(bool(REGION.fullmatch(word)) for word in words) >= len(words):
        return True
    if not are_abbreviations or any(map(ANSWER.fullmatch, words)):
        return False
    # R writes NA for every missing value, among numbers too.
    marks_numbers = any(
        "NA" in cells.written and table.may_be_numbers(other) for other, cells in table.columns.items()
    )
    return not marks_numbers or bool(REGION_NAME.search(name_words(name)))
