"""Typing all columns together, since one column can settle how another writes numbers or dates."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np

from spotcheck.data.reading import dates
from spotcheck.data.reading.convert import Reader, Typed
from spotcheck.data.reading.numbers import GAP_WORD
from spotcheck.data.reading.table import Table
from spotcheck.data.schema import Column
from spotcheck.errors import SpotcheckError
from spotcheck.options import Options


@dataclass(frozen=True)
class Expected:
    """The training table, when the file must be read to match it."""

    names: tuple[str, ...] = ()
    columns: dict[str, Column] = field(default_factory=dict)  # those in use
    na_levels: Collection[str] = ()


class Typist:
    def __init__(
        self,
        readers: list[Reader],
        options: Options,
        expected: Expected,
        file: str,
        table: Table | None = None,
        strict: bool = True,
    ) -> None:
        self.options, self.expected, self.file, self.strict = options, expected, file, strict
        self.typed, self.separator = (table.typed, table.separator) if table else (True, "")
        self.declared = {readers[position].name for position in table.declared_text} if table else set()
        self.numeric = {reader.name for reader in readers if self._is_numbers(reader)}
        votes = Counter(mark for reader in readers if reader.name in self.numeric for mark in reader.marks)
        self.mark = options.decimal or max(votes, key=votes.__getitem__, default=None)
        self.readings = {reader.name: self._date_readings(reader) for reader in readers}
        # Whether the day or the month comes first in the columns that leave no doubt.
        settled = [found[0].style for found in self.readings.values() if len(found) == 1]
        self.orders = {
            style[:2] for style in settled if style.startswith(dates.DAY_FIRST + dates.MONTH_FIRST)
        }

    def convert(self, reader: Reader) -> Typed:
        column = self.expected.columns.get(reader.name)
        if column:
            return self._as_in_training(reader, column)
        if self.readings[reader.name] and (typed := self._dates(reader, None)):
            return typed
        if reader.name not in self.numeric:
            return reader.as_text()
        typed = self._numbers(reader, None)
        spelling = "" if self.expected.names else dates.number_spelling(reader.name, typed.values)
        return (
            Typed(dates.dates_of_numbers(typed.values, spelling), spelling, typed.unread)
            if spelling
            else typed
        )

    def _is_numbers(self, reader: Reader) -> bool:
        if column := self.expected.columns.get(reader.name):
            return column.stored == "number"
        return reader.name not in self.declared and reader.is_numbers

    def _date_readings(self, reader: Reader) -> list[Typed]:
        column = self.expected.columns.get(reader.name)
        if reader.plain or not reader.words or reader.name in self.declared:
            return []
        if self.expected.names and (column is None or column.stored != "date"):
            return []  # such a column is only copied to the output
        chosen, guessed = self.options.date_format, dates.likely_spellings(reader.words)
        if chosen and (reader.name not in self.numeric or dates.is_as_long_as(chosen, reader.words)):
            if found := reader.date_readings([chosen]):
                return found
            rivals = [spelling for spelling in guessed if sorted(spelling) == sorted(chosen.split(" %")[0])]
            if rivals and self._matters(reader.name):
                word = next(iter(reader.as_dates(chosen).unread))
                raise SpotcheckError(
                    f"{word!r} in column {reader.name!r} of {self.file} does not fit --date-format {chosen}. "
                    f"Try --date-format {rivals[-1]}."
                )
        return reader.date_readings(guessed)

    def _matters(self, name: str) -> bool:
        """Whether a doubt about this column is worth stopping for."""
        options = self.options
        if self.expected.names:
            return name in self.expected.columns
        left_out = name in options.drop or (bool(options.features) and name not in options.features)
        left_out |= any(f"{name}={kind}" in options.kind for kind in ("category", "text", "identifier"))
        is_source = any(name.lower() in text.lower() for text in (*options.derive, options.where or ""))
        return self.strict and (is_source or not left_out or name in (*options.target, options.time))

    def _numbers(self, reader: Reader, trained: Column | None) -> Typed:
        marks = {self.options.decimal} if self.options.decimal else set(reader.marks)
        word = reader.doubtful_word()
        if self.typed and (not word or "." in word):
            marks.add(".")
        usual = self.mark or (trained.style[:1] if trained else "")
        if not marks and not usual and word and self._is_open(word, trained) and self._matters(reader.name):
            raise SpotcheckError(
                f"{word!r} in column {reader.name!r} of {self.file} could be a decimal or a number in "
                "the thousands. Name the decimal mark: --decimal '.' or --decimal ','."
            )
        return reader.as_numbers(marks or {usual or "."}, (trained.style[1:] or None) if trained else None)

    def _is_open(self, word: str, trained: Column | None) -> bool:
        """Between commas, 1.234 is a decimal and "1,234" is not. Semicolons hint at the other custom."""
        return self.separator != "," if "," in word else self.separator == ";" and not trained

    def _dates(self, reader: Reader, trained: Column | None) -> Typed | None:
        """None where the order of day and month is open and the column is not needed as dates."""
        found = self.readings[reader.name]
        for settles in (
            lambda reading: True,
            lambda reading: reading.style[:2] in self.orders,
            lambda reading: trained is not None and reading.style[:2] == trained.style[:2],
            lambda reading: dates.is_monthly(reading.values),
        ):
            if len(fitting := [reading for reading in found if settles(reading)]) == 1:
                return fitting[0]
        if not self.strict or (len(reader.words) == 1 and not trained):
            return found[0]
        if not self._matters(reader.name):
            return None
        row = int(np.argmax((found[0].values != found[1].values) & ~np.isnat(found[0].values)))
        first, second = (str(reading.values[row])[:10] for reading in found[:2])
        raise SpotcheckError(
            f"{reader.cells.word(row)!r} in column {reader.name!r} of {self.file} could be {first} or "
            f"{second}, and no other settles it. Add --date-format '{found[0].style}' or '{found[1].style}'."
        )

    def _as_in_training(self, reader: Reader, column: Column) -> Typed:
        if column.stored == "text":
            return reader.as_text(reader.name in self.expected.na_levels)
        if column.stored == "number":
            typed = self._numbers(reader, column)
        elif self.readings[reader.name]:
            typed = self._dates(reader, column) or reader.as_dates(dates.ISO)
        elif column.style in dates.COUNTS:
            counts = reader.as_numbers(reader.marks or {"."})
            typed = Typed(dates.dates_of_numbers(counts.values, column.style), column.style, counts.unread)
        else:
            undivided = column.style.replace("%", "").isalpha()  # such as %d%m%Y
            compact = not undivided and all(re.fullmatch(r"\d{8}", word) for word in reader.words)
            typed = reader.as_dates(dates.COMPACT if compact else column.style or dates.ISO)
        strays = {word: count for word, count in typed.unread.items() if not GAP_WORD.fullmatch(word)}
        if sum(strays.values()) > max(1, (reader.plain + sum(reader.counts)) / 2):
            raise SpotcheckError(
                f"Column {reader.name!r} held {column.stored}s in training, but in {self.file} it holds "
                f"{next(iter(strays))!r}. Check that the columns have the right names."
            )
        return typed
