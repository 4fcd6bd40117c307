"""The form for how a table is read. Nothing here waits for pandas."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from spotcheck.api.sources import FORMATS, is_database
from spotcheck.errors import SeveralTables
from spotcheck.options import READING, Fact, Options, inapplicable, options_in
from spotcheck_tui.forms.form import Choice, Form, Setting

OF_DATABASES = inapplicable({Fact.DATABASE: False})


class ReadingForm(Form[Options]):
    action = "Read the table"
    about = "Change whatever was guessed wrongly. The preview follows each change."
    sheets: tuple[str, ...] = ()
    tables: tuple[str, ...] = ()

    def settings(self) -> list[Setting]:
        request = self.request
        otherwise = {"na": "the usual", "sample": "all rows", "query": "none", "timezone": "each time's own"}
        known = {"format": FORMATS, "sheet": self.sheets, "table": self.tables}
        from_database = bool(self.tables) or is_database(request)
        unused = inapplicable({Fact.DATABASE: from_database, Fact.FILE: not from_database})
        names = sorted(options_in(READING), key=lambda name: name not in OF_DATABASES)
        choices = {name: [Choice(value, value) for value in known.get(name, ())] for name in names}
        settings = (Setting.of(request, n, otherwise.get(n, "auto"), choices=choices[n]) for n in names)
        return [setting for setting in settings if setting.name not in unused or setting.is_set]

    @contextmanager
    def learning_tables(self) -> Iterator[None]:
        """Offer a database's tables as choices, once reading it has been refused for want of one."""
        try:
            yield
        except SeveralTables as error:
            self.tables = tuple(error.tables)
            raise

    def with_source(self, data: str | None) -> "ReadingForm":
        """Return the form for another table, which keeps only the related tables."""
        return ReadingForm(
            Options(data, join=self.request.join, allow_unmatched=self.request.allow_unmatched)
        )

    def change(self, name: str, value: Any) -> None:
        if name in OF_DATABASES and value:  # each takes the other's place
            self.request = self.request.without(*OF_DATABASES)
        super().change(name, value)
