"""How one file is read, over a preview that follows each change."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from rich.text import Text
from textual.app import ComposeResult

from spotcheck.data.formats import FORMATS
from spotcheck.options import DEFAULTS, READING, SPECS, Options
from spotcheck_tui.render.styles import MUTED
from spotcheck_tui.screens.base import BaseScreen
from spotcheck_tui.screens.data_preview import Preview
from spotcheck_tui.screens.draft import READING_OPTIONS
from spotcheck_tui.widgets.dialogs import Choice
from spotcheck_tui.widgets.keys import Key
from spotcheck_tui.widgets.row_list import RowList
from spotcheck_tui.widgets.settings import ask_value, setting_line

WITHOUT_ONE = {"na": "the usual", "sample": "all rows"}
VALUE_END = 24


class ReadingScreen(BaseScreen):
    DEFAULT_CSS = "ReadingScreen RowList { height: auto; max-height: 60%; }"
    ABOUT = "Overrule what spotcheck guessed about this file. The preview follows each change."
    KEYS_TITLE = "Reading options"
    KEYS = (
        Key("enter space", "change", "change", "Change this option.", footer=9),
        Key("x delete backspace", "reset", "auto", "Leave this option to spotcheck.", footer=5),
        Key("l", "load", "load the table", "Read the whole table with these options.", footer=8),
    )

    def __init__(
        self, name: str, options: Options, keep: Callable[[Options], object], load: Callable[[], object]
    ) -> None:
        super().__init__()
        self.file_name, self.options, self.keep, self.load = name, options, keep, load
        self.rows: RowList[str] = RowList(self._draw_setting, search_text=None)
        self.preview = Preview()

    def body(self) -> ComposeResult:
        self.rows.add_class("panel").border_title = READING
        yield self.rows
        yield self.preview

    def on_mount(self) -> None:
        self.set_header(self.file_name, "Reading options")
        self.rows.set_items(READING_OPTIONS)
        self.preview.show_table("Preview", self.options)

    def action_change(self) -> None:
        name = READING_OPTIONS[self.rows.cursor]
        sheets = self.preview.dataset.sheets if self.preview.dataset else ()
        choices = [Choice(value, value) for value in {"format": FORMATS, "sheet": sheets}.get(name, ())]
        ask_value(self.shell, name, self.options, lambda value: self._set(name, value), choices)

    def action_reset(self) -> None:
        name = READING_OPTIONS[self.rows.cursor]
        self._set(name, getattr(DEFAULTS, name))

    def action_load(self) -> None:
        self.app.pop_screen()
        self.load()

    def _set(self, name: str, value: Any) -> None:
        self.options = replace(self.options, **{name: value})
        self.keep(self.options)
        self.rows.redraw()
        self.preview.show_table("Preview", self.options)

    def _draw_setting(self, name: str, width: int) -> Text:
        line = setting_line(name, self.options, WITHOUT_ONE.get(name, "auto"))
        return line.append(" " * max(VALUE_END - line.cell_len, 1) + SPECS[name].help, MUTED)
