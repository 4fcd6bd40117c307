"""Parsing and formatting of parameter values: numbers, words, booleans, tuples and ranges."""

import math
import re
from typing import Any

from spotcheck.errors import SpotcheckError

MAX_VALUES = 1000
STEPS_BETWEEN_DECIMALS = 10
WORDS = {"none": None, "null": None, "true": True, "false": False}
NUMBER = r"[-+]?(?:\d+(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d+)?"
RANGE = re.compile(rf"({NUMBER})\s*\.\.\s*({NUMBER})(:log)?(?::(\d{{1,9}}))?")
COMMA_OUTSIDE_BRACKETS = re.compile(r",(?![^()\[\]]*[)\]])")


def parse_values(text: str) -> tuple[Any, ...]:
    """Parse distinct values from text like `3,5,None`, `(64,32),(100,)`, `1..20`, `0..1:5`, `1e-4..1:log`."""
    items = [item.strip() for item in COMMA_OUTSIDE_BRACKETS.split(text) if item.strip()]
    values: dict[str, Any] = {}
    for item in items:
        for value in _expand_range(item) if ".." in item else [parse_value(item)]:
            values.setdefault(repr(value), value)
        _check_count(len(values), text)
    return tuple(values.values())


def parse_value(text: str) -> Any:
    """Parse one value. A tuple is returned as a list, which survives a round trip through JSON."""
    if inside := re.fullmatch(r"\(([^()\[\]]*)\)|\[([^()\[\]]*)\]", text):
        items = (inside[1] or inside[2] or "").split(",")
        return [parse_value(item.strip()) for item in items if item.strip()]
    if re.fullmatch(rf"(?:{NUMBER}x)+(?:{NUMBER})?", text):
        return [parse_value(item) for item in text.split("x") if item]
    if re.fullmatch(r"[-+]?\d{1,18}", text):
        return int(text)
    if re.fullmatch(rf"{NUMBER}|\d+\.", text) and math.isfinite(float(text)):
        return float(text)
    word = text.strip("'\"")
    if not re.fullmatch(r"[A-Za-z][\w:.-]*", word):
        raise SpotcheckError(
            f"Cannot read the value {text!r}. Give a number, a word, True, None or a tuple like (64,32)."
        )
    return WORDS.get(word.lower(), word)


def format_value(value: Any) -> str:
    """Format a value for a model's name, without commas or brackets: (64, 32) becomes 64x32."""
    if isinstance(value, list | tuple):
        return "x".join(map(format_value, value)) + ("x" if len(value) == 1 else "")
    return str(value).replace("e+", "e") if isinstance(value, float) else str(value)


def format_values(values: tuple[Any, ...]) -> str:
    """Return the text that `parse_values` reads back as these values."""
    return ",".join(map(format_value, values))


def _expand_range(item: str) -> list[Any]:
    match = RANGE.fullmatch(item)
    if not match:
        raise SpotcheckError(f"Cannot read the range {item!r}. Write it like 1..20, 0..1:5 or 1e-4..1e3:log.")
    low, high, log = parse_value(match[1]), parse_value(match[2]), bool(match[3])
    if low >= high or (log and low <= 0):
        raise SpotcheckError(f"The range {item!r} must rise{', from above zero' if log else ''}.")
    is_integer = isinstance(low, int) and isinstance(high, int)
    start, stop = (math.log10(low), math.log10(high)) if log else (low, high)
    default_count = max(2, round(stop - start) + 1) if log or is_integer else STEPS_BETWEEN_DECIMALS
    count = int(match[4] or default_count)
    _check_count(count, item)
    if count < 2:
        raise SpotcheckError(f"The range {item!r} needs at least 2 steps.")
    points = [start + (stop - start) * step / (count - 1) for step in range(count)]
    values = [10**point for point in points] if log else points
    if is_integer and (log or high - low >= count - 1):
        return [round(value) for value in values]
    return [float(f"{value:.6g}") for value in values]


def _check_count(count: int, text: str) -> None:
    if count > MAX_VALUES:
        raise SpotcheckError(
            f"{text[:40]!r} gives {count:,} values, and the most is {MAX_VALUES:,}. "
            "Say how many steps to take, like 1..5000:20."
        )
