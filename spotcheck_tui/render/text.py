"""Users' text and numbers, as they are shown."""

import math
import re
import statistics
import time
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from rich.cells import cell_len, set_cell_size
from rich.text import Text

MISSING = "n/a"
DEFAULT_DECIMALS = 3
MAX_EXTRA_DECIMALS = 1
ROUNDING_NOISE = 1e-9
# Control characters, line separators, marks that reorder a line, and bytes that were never decoded.
UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def plain(user_text: object) -> str:
    """One line with control characters spelt out. Put it in a `Text`, never in markup."""
    return UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], str(user_text))


def plain_lines(user_text: str) -> str:
    """`plain` for a message or a log, whose line breaks are meant."""
    return "\n".join(plain(line.expandtabs(4)) for line in user_text.replace("\r\n", "\n").split("\n"))


def clip(text: str, width: int) -> str:
    """At most `width` cells, ending in an ellipsis if it was cut."""
    if cell_len(text) <= width:
        return text
    return set_cell_size(text, width - 1) + "…" if width > 0 else ""


def fit(text: str, width: int, right: bool = False) -> str:
    """Exactly `width` cells."""
    text = clip(text, width)
    padding = " " * (width - cell_len(text))
    return padding + text if right else text + padding


def spread(left: Text, right: Text, width: int) -> Text:
    """One line with a part at each end. The left gives way, down to a third of the line."""
    left, right = left.copy(), right.copy()
    if right:
        left.truncate(max(width - right.cell_len - 2, width // 3, 1), overflow="ellipsis")
        right.truncate(max(width - left.cell_len - 2, 1), overflow="ellipsis")
    line = Text.assemble(left, " " * (width - left.cell_len - right.cell_len), right, no_wrap=True)
    line.truncate(max(width, 1), overflow="ellipsis")
    return line


def count(amount: int, noun: str, plural: str = "") -> str:
    return f"{amount:,} {noun if amount == 1 else plural or noun + 's'}"


def listed(names: Iterable[str], most: int = 4) -> str:
    shown = [plain(name) for name in names]
    return ", ".join(shown[:most]) + (f" and {len(shown) - most:,} more" if len(shown) > most else "")


def number(value: float | None) -> str:
    """Any quantity, to about four significant digits."""
    if value is None or not math.isfinite(value):
        return MISSING
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e12 else f"{value + 0.0:.4g}"


def score(value: float | None, decimals: int | None = None) -> str:
    if value is None or not math.isfinite(value):
        return MISSING
    if decimals is None:
        decimals = decimals_for([value])
    if abs(value) >= 1e10 or decimals > 7:
        return f"{value:.3e}"
    return f"{value:z,.{decimals}f}"


def signed_score(value: float, decimals: int) -> str:
    """Format a change or an effect, with a plus sign if it rounds to more than zero."""
    return "+" * (round(value, decimals) > 0) + score(value, decimals)


def decimals_for(values: Iterable[float | None], spread: float | None = None) -> int:
    """Decimals that suit the size of the first score, or as many as the `spread` of such scores supports."""
    known = [value for value in values if value is not None and math.isfinite(value)]
    # An exact fit's error is rounding noise, which says nothing of the others' size.
    noise = ROUNDING_NOISE * statistics.median_low(map(abs, known)) if known else 0
    first = next((abs(value) for value in known if abs(value) > noise), None)
    if first is None:
        return DEFAULT_DECIMALS
    magnitude = math.floor(math.log10(first))
    usual = max(0, 3 - magnitude) if magnitude > 0 else 2 - magnitude + (first == 1)
    if not spread or not math.isfinite(spread) or spread <= ROUNDING_NOISE * first:
        return usual
    first_digit = -math.floor(math.log10(spread))  # the place of the spread's own first digit
    return max(min(first_digit + 1, max(usual, first_digit), usual + MAX_EXTRA_DECIMALS), 0)


def scores_alike(values: Sequence[float | None]) -> list[str]:
    """With the decimals that suit the largest."""
    decimals = decimals_for([max((abs(value) for value in values if value is not None), default=None)])
    return [score(value, decimals) for value in values]


def with_spread(mean: float | None, std: float | None, decimals: int | None = None) -> str:
    decimals = decimals_for([mean], std) if decimals is None else decimals
    return score(mean, decimals) + ("" if std is None else f" ± {score(std, decimals)}")


def percent(share: float | None) -> str:
    """It is never rounded to none or all, unless it is so."""
    if share is None:
        return MISSING
    return "<1%" if 0 < share <= 0.005 else ">99%" if 0.995 <= share < 1 else f"{share:.0%}"


def capitalised(words: str) -> str:
    return words[:1].upper() + words[1:]


def duration(seconds: float | None) -> str:
    """A measured time."""
    if seconds is None:
        return MISSING
    if seconds < 0.0995:
        return "<1 ms" if seconds < 0.0005 else f"{seconds * 1000:.0f} ms"
    if seconds < 9.95:
        return f"{seconds:.2f} s" if seconds < 0.995 else f"{seconds:.1f} s"
    return rough_duration(seconds)


def rough_duration(seconds: float) -> str:
    """An estimate, or a clock that should not flicker."""
    if seconds < 99.5:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5970 else f"{seconds / 3600:,.1f} h"


def size(byte_count: float) -> str:
    for unit in ("B", "kB", "MB", "GB", "TB"):
        if byte_count < 999.5 or unit == "TB":
            break
        byte_count /= 1000
    return f"{byte_count:.1f} {unit}" if byte_count < 9.95 and unit != "B" else f"{byte_count:,.0f} {unit}"


def age(unix_time: float, now: float | None = None) -> str:
    seconds = (time.time() if now is None else now) - unix_time
    if seconds < 60:
        return "just now"
    if seconds < 86400:
        return f"{seconds // 60:.0f} min ago" if seconds < 3600 else f"{seconds // 3600:.0f} h ago"
    return count(int(seconds // 86400), "day") + " ago"


def hyperparameters(params: Mapping[str, Any]) -> str:
    return ", ".join(plain(f"{name}={parameter_value(value)}") for name, value in params.items())


def parameter_value(value: Any) -> str:
    if isinstance(value, list | tuple):
        return f"({','.join(map(parameter_value, value))})"
    return f"{value:.4g}" if isinstance(value, float) else str(value)
