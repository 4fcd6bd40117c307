"""How many splits to cut: from the table's shape, never from measured time."""

import math

import numpy as np

from spotcheck.errors import SpotcheckError
from spotcheck.options import Options

FOLDS_FROM_ROWS = ((200_000, 3), (20_000, 5), (0, 10))
SMALL_TABLE, REPEATS_WHEN_SMALL = 300, 3
MAX_SPLITS = 5_000
MAX_STORED_POSITIONS = 200_000_000  # splits times rows, at four bytes each


def usual_folds(rows: int) -> int:
    return next(folds for least, folds in FOLDS_FROM_ROWS if rows >= least)


def usual_repeats(options: Options, rows: int) -> int:
    presets = [name.strip().casefold() for name in options.preset]
    is_standard = "standard" in presets or not (presets or options.models)
    return REPEATS_WHEN_SMALL if is_standard and rows < SMALL_TABLE and not options.no_shuffle else 1


def distinct(codes: np.ndarray) -> int:
    return int(np.count_nonzero(np.bincount(codes[codes >= 0])))


def ways_to_leave_out(kind: str, left_out: int, among: int, noun: str) -> int:
    if left_out >= among:
        raise SpotcheckError(
            f"--cv {kind} cannot leave out {left_out:,} of {among:,} {noun} and still train. "
            "Give a smaller --leave-out, or choose another --cv."
        )
    digits = (
        math.lgamma(among + 1) - math.lgamma(left_out + 1) - math.lgamma(among - left_out + 1)
    ) / math.log(10)
    if digits > 18:  # too long to print, and slow even to work out
        raise _too_many(kind, f"about 10^{digits:.0f}", MAX_SPLITS)
    return math.comb(among, left_out)


def check_split_count(kind: str, splits: int, rows: int) -> None:
    most = min(MAX_SPLITS, max(10, MAX_STORED_POSITIONS // rows))
    if splits > most:
        raise _too_many(kind, f"{splits:,}", most)


def _too_many(kind: str, count: str, most: int) -> SpotcheckError:
    return SpotcheckError(
        f"--cv {kind} would make {count} splits here, and every model is fitted on each; "
        f"the most for this table is {most:,}. Ask for fewer, such as --cv kfold --folds 10."
    )
