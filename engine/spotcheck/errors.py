"""The errors whose messages are written for the user."""

import shlex
from collections.abc import Iterable
from difflib import get_close_matches

MAX_NAMES_LISTED = 12


class SpotcheckError(Exception):
    """An error in the input or an option. The message says what happened, where, and what to do."""


class NoRows(SpotcheckError):
    """The error for an empty table. It is tolerated in one file of a folder."""


class SeveralTables(SpotcheckError):
    """The error for a database with several tables, of which none was chosen."""

    def __init__(self, message: str, tables: Iterable[str] = ()) -> None:
        super().__init__(message)
        self.tables = tuple(tables)


class AmbiguousJoin(SpotcheckError):
    """The error for a related table that can be linked in several ways. `readings` are values of --join."""

    def __init__(self, cause: str, readings: Iterable[str] = ()) -> None:
        self.cause, self.readings = cause, tuple(readings)
        ask = "Give one of these:" if len(self.readings) > 1 else "Give it in full:"
        super().__init__("\n  ".join([f"{cause} {ask}", *map(self.as_flag, self.readings)]))

    @staticmethod
    def as_flag(reading: str) -> str:
        return f"--join {shlex.quote(reading)}"


class Cancelled(Exception):
    """The exception that ends a long operation when the user cancels it."""


def nearest_name(name: str, known: Iterable[str]) -> str | None:
    """Return the known name that is most similar to `name`, or None if none is close."""
    by_spelling = {option.casefold(): option for option in known}
    close = get_close_matches(name.strip().casefold(), by_spelling, n=1, cutoff=0.5)
    return by_spelling[close[0]] if close else None


def unknown_name(noun: str, name: str, known: Iterable[str], where: str = "") -> SpotcheckError:
    """Return the error for a misspelt column, model, metric or the like, suggesting the nearest name."""
    names, message = list(known), f"No {noun} {name!r}{f' in {where}' if where else ''}."
    if nearest := nearest_name(name, names):
        return SpotcheckError(f"{message} Did you mean {nearest!r}?")
    listed = ", ".join(map(repr, names[:MAX_NAMES_LISTED]))
    more = f" and {len(names) - MAX_NAMES_LISTED:,} more" if len(names) > MAX_NAMES_LISTED else ""
    return SpotcheckError(f"{message} Choose from {listed}{more}." if names else message)
