"""Where a table comes from, and how it is read. Nothing here waits for pandas."""

import os
from dataclasses import replace
from typing import TYPE_CHECKING

from spotcheck.api.forms import Choice, Form, Setting
from spotcheck.data.formats import FORMATS, TABLE_SUFFIXES
from spotcheck.data.samples import PREFIX as SAMPLE_PREFIX
from spotcheck.data.samples import SAMPLES
from spotcheck.options import LEARNING, READING, TEST_SOURCE, Options, options_in
from spotcheck.store.runfile import SUFFIX as RUN_SUFFIX

if TYPE_CHECKING:
    from spotcheck.api.draft import Draft

__all__ = [
    "RUN_SUFFIX",
    "SAMPLES",
    "SAMPLE_PREFIX",
    "TABLE_SUFFIXES",
    "ReadingForm",
    "TableChoices",
    "signature",
]

# These make sense for one table only, so they do not follow the user to another.
OF_ONE_TABLE = (
    *options_in(READING, LEARNING),
    *(
        "group",
        "time",
        "gap",
        "fold_column",
        "weight",
        "cv",
        "leave_out",
        *TEST_SOURCE,
        "metric",
        "out",
        "name",
    ),
    *("costs", "threshold", "models", "exclude", "param", "splits_of", "horizon", "series", "known"),
)


class ReadingForm(Form[Options]):
    action = "Read the table"
    about = "Change whatever was guessed wrongly. The preview follows each change."
    sheets: tuple[str, ...] = ()

    def settings(self) -> list[Setting]:
        otherwise, known = (
            {"na": "the usual", "sample": "all rows"},
            {"format": FORMATS, "sheet": self.sheets},
        )
        return [
            Setting.of(
                self.request,
                name,
                otherwise.get(name, "auto"),
                choices=[Choice(v, v) for v in known.get(name, ())],
            )
            for name in options_in(READING)
        ]


class TableChoices:
    """Each table keeps its own choices while the user moves between tables."""

    def __init__(self, given: Options) -> None:
        self.given = given
        self._draft: Draft | None = None
        self._read_as: object = None
        self._by_table: dict[str, Options] = {}

    def options_for(self, data: str) -> Options:
        """A new table starts with the choices that are not tied to a table."""
        if self._draft and _identity(self._draft.options.data) == _identity(data):
            return self._draft.options
        if _identity(data) in self._by_table:
            return self._by_table[_identity(data)]
        named = self.given.data or ""
        is_mistyped = not (os.path.isfile(named) or named.removeprefix(SAMPLE_PREFIX) in SAMPLES)
        if self._draft is None and (is_mistyped or _identity(named) == _identity(data)):
            return replace(self.given, data=data)
        earlier = self._draft.options if self._draft else self.given
        return replace(earlier.without(*OF_ONE_TABLE), data=data)

    def keep(self, options: Options) -> None:
        self._by_table[_identity(options.data)] = options
        if self._draft and _identity(self._draft.options.data) == _identity(options.data):
            self._draft.options = options

    def draft_for(self, options: Options) -> "Draft | None":
        """The latest draft, if its table need not be read again."""
        return self._draft if signature(options) == self._read_as else None

    def begin(self, draft: "Draft") -> None:
        if self._draft:
            self._by_table[_identity(self._draft.options.data)] = self._draft.options
        self._draft, self._read_as = draft, signature(draft.options)


def signature(options: Options) -> object:
    """It changes whenever the table must be read again."""
    data = options.data or ""
    changed = os.path.getmtime(data) if os.path.isfile(data) else None
    return _identity(data), changed, [getattr(options, name) for name in options_in(READING)]


def _identity(data: str | None) -> str:
    return data if data and data.startswith(SAMPLE_PREFIX) else os.path.abspath(data or "")
