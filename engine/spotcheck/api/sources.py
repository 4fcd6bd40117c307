"""Table sources, and the options chosen for each. Importing this module does not load pandas."""

import os
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from spotcheck.data.formats import FORMATS, TABLE_SUFFIXES, is_database
from spotcheck.data.samples import PREFIX as SAMPLE_PREFIX
from spotcheck.data.samples import SAMPLES
from spotcheck.options import LEARNING, READING, TEST_SOURCE, Options, options_in
from spotcheck.store.runfile import SUFFIX as RUN_SUFFIX
from spotcheck.urls import is_url, without_secrets

if TYPE_CHECKING:
    from spotcheck.api.draft import Draft

__all__ = [
    "FORMATS",
    "RUN_SUFFIX",
    "SAMPLES",
    "SAMPLE_PREFIX",
    "TABLE_SUFFIXES",
    "Place",
    "TableChoices",
    "is_database",
    "signature",
]

# These make sense for one table only, so they do not follow the user to another.
TABLE_SPECIFIC = (
    *options_in(READING, LEARNING),
    *TEST_SOURCE,
    *("group", "time", "gap", "fold_column", "weight", "cv", "leave_out", "metric", "out", "name"),
    *("costs", "threshold", "models", "exclude", "param", "splits_of", "horizon", "series", "known"),
)


class Place(NamedTuple):
    """The location of one table: DATA as it is typed and, in a database, its table or query."""

    data: str
    table: str | None = None
    query: str | None = None

    @classmethod
    def of(cls, options: Options) -> "Place":
        return cls(options.data or "", options.table, options.query)

    @property
    def title(self) -> str:
        file = os.path.basename(self.data.partition("?")[0].rstrip("/") if is_url(self.data) else self.data)
        return self.table or file or self.data

    @property
    def identity(self) -> "Place":
        """The place in a canonical form, which is the same however its path is typed."""
        is_path = not (self.data.startswith(SAMPLE_PREFIX) or is_url(self.data))
        return self._replace(data=os.path.abspath(self.data) if is_path else without_secrets(self.data))


class TableChoices:
    """The options chosen for each table, remembered while the user moves between tables."""

    def __init__(self, given: Options) -> None:
        self.given = given
        self._draft: Draft | None = None
        self._signature: object = None
        self._by_table: dict[Place, Options] = {}

    def options_for(self, place: Place) -> Options:
        """Return a table's choices. A new one starts with those that are not tied to a table."""
        if self._draft and _identity(self._draft.options) == place.identity:
            return self._draft.options
        if place.identity in self._by_table:
            return replace(self._by_table[place.identity], **place._asdict())
        named = self.given.data or ""
        is_mistyped = not (os.path.isfile(named) or named.removeprefix(SAMPLE_PREFIX) in SAMPLES)
        if self._draft is None and (is_mistyped or _identity(self.given).data == place.identity.data):
            return replace(self.given, **place._asdict())
        earlier = self._draft.options if self._draft else self.given
        return replace(earlier.without(*TABLE_SPECIFIC), **place._asdict())

    def queries(self, data: str) -> list[Place]:
        """Return the queries that the user has written for this database."""
        known = [*self._by_table, *([_identity(self._draft.options)] if self._draft else [])]
        matches = (place for place in known if place.query and place.data == Place(data).identity.data)
        return [place._replace(data=data) for place in dict.fromkeys(matches)]

    def keep(self, options: Options) -> None:
        """Remember these options for their table."""
        self._by_table[_identity(options)] = options
        if self._draft and _identity(self._draft.options) == _identity(options):
            self._draft.options = options

    def draft_for(self, options: Options) -> "Draft | None":
        """Return the latest draft, if its table need not be read again."""
        return self._draft if signature(options) == self._signature else None

    def begin(self, draft: "Draft") -> None:
        """Make a draft the current one, and remember the options of the previous draft."""
        if self._draft:
            self._by_table[_identity(self._draft.options)] = self._draft.options
        self._draft, self._signature = draft, signature(draft.options)


def signature(options: Options) -> object:
    """Return a value that changes whenever the table must be read again."""
    data = options.data or ""
    modified = os.path.getmtime(data) if os.path.exists(data) else None
    password = getattr(data, "password", None)
    return _identity(options), modified, password, [getattr(options, name) for name in options_in(READING)]


def _identity(options: Options) -> Place:
    return Place.of(options).identity
