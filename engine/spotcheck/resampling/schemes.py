"""The schemes of --cv: which options contradict each one, and how many splits it makes."""

import math
from dataclasses import dataclass, fields

import numpy as np

from spotcheck.errors import SpotcheckError, unknown_name
from spotcheck.options import BEST, BUDGET_OF_BEST, DEFAULT_PRESET, DEFAULTS, GIVEN, SPECS, Options, flag

NONE = "none"  # as the value of --group or --time
FOLDS_FROM_ROWS = ((200_000, 3), (20_000, 5), (0, 10))
FEWER_FOLDS_FROM_ROWS = ((40_000, 3), (4_000, 5), (0, 10))
FOLDS_FROM_CELLS_PER_SECOND = ((4_000, 3), (60, 5), (0, 10))  # table cells per second of budget
MIN_ROWS_FOR_THREE_FOLDS = 1_000
MAX_SPLITS = 5_000
MAX_STORED_POSITIONS = 200_000_000  # splits times rows, at four bytes each


@dataclass(frozen=True)
class SchemeInfo:
    """The name and description of one scheme of --cv."""

    name: str
    description: str


def options_used_by(scheme: str) -> list[str]:
    """Return the names of the options that apply to a scheme of --cv."""
    return [name for name, spec in SPECS.items() if scheme in spec.schemes]


SCHEMES: dict[str, SchemeInfo] = {
    scheme.name: scheme
    for scheme in (
        SchemeInfo("stratified", "Folds that each hold the classes in the table's proportions."),
        SchemeInfo("kfold", "Plain folds of equal size."),
        SchemeInfo("shuffle", "Several random splits, each drawn afresh."),
        SchemeInfo("single", "One split into training and test rows."),
        SchemeInfo("loo", "Each row is tested by a model of all the others."),
        SchemeInfo("leave-p-out", "Every set of p rows is tested once."),
        SchemeInfo("group", "Folds that keep each group whole, stratified where they can be."),
        SchemeInfo("leave-p-groups-out", "Every set of p groups is tested once."),
        SchemeInfo("time", "Each fold trains on the past and tests what came next."),
        SchemeInfo("column", "A column of the table names each row's fold."),
    )
}

# Giving one of these to a scheme that ignores it is refused. --no-shuffle and --no-stratify are not
# here: a scheme that never shuffles or stratifies already does as they say.
_SETTINGS = ("folds", "repeats", "test_size", "leave_out", "group", "time", "gap", "fold_column")
SCHEME_SETTINGS = tuple(name for name, spec in SPECS.items() if spec.schemes)


@dataclass(frozen=True)
class SplitChoices:
    """The user's choices that decide the splits. Apart from `scheme`, each is the option of its name."""

    scheme: str | None  # named or implied by the options
    cv: str | None
    folds: int | None
    repeats: int | None
    test_size: float | None
    leave_out: int | None
    no_shuffle: bool
    no_stratify: bool
    group: str | None
    time: str | None
    gap: int | None
    fold_column: str | None
    holdout: float | None
    shuffle_holdout: bool
    horizon: int | None
    seed: int
    presets: tuple[str, ...]
    budget: float | None

    @classmethod
    def of(cls, options: Options) -> "SplitChoices":
        return cls(requested_scheme(options), *(getattr(options, field.name) for field in fields(cls)[1:]))


def named_column(value: str | None) -> str | None:
    """Return the column that --group or --time names, or None if it is unset or "none"."""
    return None if value is None or is_none(value) else value


def is_none(value: str | None) -> bool:
    """Return whether the value of --group or --time is the word "none"."""
    return value is not None and value.strip().casefold() == NONE


def requested_scheme(options: Options) -> str | None:
    """Return the scheme that the options name or imply, or None if the table is to decide it."""
    if options.cv is not None:
        name = options.cv.strip().casefold()
        if name not in (*SCHEMES, GIVEN):
            raise unknown_name("scheme", options.cv, SCHEMES, "--cv")
        return name
    if options.fold_column is not None:
        return "column"
    if options.test_size is not None:
        return "shuffle" if options.folds or (options.repeats or 1) > 1 else "single"
    return None


def refuse_contradictions(options: Options) -> None:
    """Raise an error for split options that contradict each other, whatever the table holds."""
    kind = requested_scheme(options)
    if options.holdout is not None and options.has_test:
        raise SpotcheckError("--holdout and --test each give a test set. Use one of them.")
    if options.shuffle_holdout and options.holdout is None:
        raise SpotcheckError("--shuffle-holdout needs --holdout, the share of rows to draw.")
    if options.no_shuffle and (options.repeats or 1) > 1:
        raise SpotcheckError("With --no-shuffle every repeat has the same folds. Leave out one of the two.")
    if options.no_shuffle and kind == "shuffle":
        raise SpotcheckError("--cv shuffle draws random splits, which --no-shuffle forbids. Try --cv kfold.")
    if options.no_stratify and kind == "stratified" and options.holdout is None:
        raise SpotcheckError("--cv stratified and --no-stratify contradict each other. Leave out one.")
    if kind == "column" and options.fold_column is None:
        raise SpotcheckError("--cv column needs --fold-column, the column that names each row's fold.")
    if kind == "time" and is_none(options.time):
        raise SpotcheckError("--cv time and --time none contradict each other. Leave out one.")
    if kind in ("group", "leave-p-groups-out") and is_none(options.group):
        raise SpotcheckError(f"--cv {kind} and --group none contradict each other. Leave out one.")
    if kind is not None:
        refuse_unused(kind, SplitChoices.of(options), "a splitter" if kind == GIVEN else f"--cv {kind}")


def refuse_unused(kind: str, choices: SplitChoices, called: str) -> None:
    """Raise an error for an option that the scheme would ignore. `called` names the scheme in the message."""
    for setting in _SETTINGS:
        if _is_given(choices, setting) and setting not in options_used_by(kind):
            schemes = " or ".join(name for name in SPECS[setting].schemes if name in SCHEMES)
            raise SpotcheckError(
                f"{flag(setting)} has no meaning for {called}. Leave it out, or use --cv {schemes}."
            )


def _is_given(choices: SplitChoices, setting: str) -> bool:
    value = getattr(choices, setting)
    if setting in ("group", "time"):
        return named_column(value) is not None
    return value != getattr(DEFAULTS, setting) and (setting, value) not in (("repeats", 1), ("gap", 0))


def default_folds(choices: SplitChoices, rows: int, columns: int) -> int:
    """Return the default number of folds for a table of this size.

    The presets `standard` and `best` use fewer, and spend the time on stronger models. `columns` counts once
    for each score that a model must learn.
    """
    use_fewer = choices.presets and set(choices.presets) <= {DEFAULT_PRESET, BEST}
    thresholds = FEWER_FOLDS_FROM_ROWS if use_fewer else FOLDS_FROM_ROWS
    folds = next(n for minimum, n in thresholds if rows >= minimum)
    if not (use_fewer or BEST in choices.presets):
        return folds
    cells_per_second = rows * columns / ((BEST in choices.presets and choices.budget) or BUDGET_OF_BEST)
    affordable = next(n for minimum, n in FOLDS_FROM_CELLS_PER_SECOND if cells_per_second >= minimum)
    return min(folds, max(affordable, 5 if rows < MIN_ROWS_FOR_THREE_FOLDS else 3))


def distinct(codes: np.ndarray) -> int:
    """Count the distinct codes, ignoring the negative ones that mark missing values."""
    return int(np.count_nonzero(np.bincount(codes[codes >= 0])))


def count_leave_out_splits(kind: str, left_out: int, total: int, noun: str) -> int:
    """Return the number of leave-p-out splits, or raise an error if it is impossible or astronomical."""
    if left_out >= total:
        raise SpotcheckError(
            f"--cv {kind} cannot leave out {left_out:,} of {total:,} {noun} and still train. "
            "Give a smaller --leave-out, or choose another --cv."
        )
    log_count = math.lgamma(total + 1) - math.lgamma(left_out + 1) - math.lgamma(total - left_out + 1)
    digits = log_count / math.log(10)
    if digits > 18:  # too long to print, and slow even to compute
        raise _too_many(kind, f"about 10^{digits:.0f}", MAX_SPLITS)
    return math.comb(total, left_out)


def check_split_count(kind: str, splits: int, rows: int) -> None:
    """Raise an error if there are too many splits to fit or to store."""
    limit = min(MAX_SPLITS, max(10, MAX_STORED_POSITIONS // rows))
    if splits > limit:
        raise _too_many(kind, f"{splits:,}", limit)


def _too_many(kind: str, count: str, limit: int) -> SpotcheckError:
    return SpotcheckError(
        f"--cv {kind} would make {count} splits here, and every model is fitted on each; "
        f"the most for this table is {limit:,}. Ask for fewer, such as --cv kfold --folds 10."
    )
