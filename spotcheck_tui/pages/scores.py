"""Scores as a sentence gives them, with as many digits as their interval supports."""

import math

from spotcheck.api.leaderboard import Interval, Leaderboard
from spotcheck_tui.render.text import decimals_for, score

# The Particle Data Group's rule: an uncertainty keeps two digits if it starts with less than this, else one.
TWO_DIGITS_BELOW = 3.55
TWO_DIGITS_OF_PERCENT_BELOW = 1.5  # since whole percents are so much easier to read
MAX_DECIMALS = 9


def spelt(leaderboard: Leaderboard, value: float | None) -> str:
    """Return a score under the leaderboard's metric, with the digits of the summary's first interval."""
    as_percent = leaderboard.ranked_by.is_share_of_rows
    like = first_interval(leaderboard)
    if value is not None and like:
        return _rounded(value, _decimals(like, as_percent), as_percent)
    if value is not None and as_percent:
        return f"{value:.1%}"
    return score(value, decimals_for([leaderboard.winner.mean if leaderboard.winner else value]))


def first_interval(leaderboard: Leaderboard) -> Interval | None:
    """Return the interval with which the summary opens."""
    if leaderboard.winning_baseline:
        return leaderboard.expected_of_baseline
    if leaderboard.without_suspects and leaderboard.without_suspects.expected:
        return leaderboard.without_suspects.expected
    return None if leaderboard.is_exact else leaderboard.expected


def rounded_interval(
    expected: Interval, as_percent: bool, like: Interval | None = None
) -> tuple[str, str, str]:
    """Return the score and both ends, with the digits that this interval, or that of `like`, supports."""
    values, decimals = (expected.score, expected.low, expected.high), _decimals(like or expected, as_percent)
    middle, low, high = (_rounded(value, decimals, as_percent) for value in values)
    return middle, low.removesuffix("%"), high


def _decimals(expected: Interval, as_percent: bool) -> int:
    if (reach := (expected.high - expected.low) / 2) <= 0:
        return decimals_for([expected.score])
    limit = TWO_DIGITS_OF_PERCENT_BELOW if as_percent else TWO_DIGITS_BELOW
    decimals = min(-math.floor(math.log10(reach / limit)), MAX_DECIMALS)
    if (size := abs(expected.score)) > 1:  # however wide the interval, the score keeps two digits
        return max(decimals, 1 - math.floor(math.log10(size)))
    return max(decimals, 2) if size >= 0.01 else decimals


def _rounded(value: float, decimals: int, as_percent: bool) -> str:
    if as_percent:
        return f"{score(100 * value, max(decimals - 2, 0))}%"
    return score(round(value, decimals), max(decimals, 0))
