"""The lists of files, of a database's tables and of samples."""

import os
from collections.abc import Sequence
from pathlib import Path

from rich.text import Text
from textual.binding import Binding
from textual.message import Message

from spotcheck.api.sources import SAMPLE_PREFIX, SAMPLES, Place
from spotcheck.errors import SpotcheckError
from spotcheck_tui.render.blocks import Cell, Column, Span
from spotcheck_tui.render.styles import ACCENT, MUTED
from spotcheck_tui.render.text import age, plain, size
from spotcheck_tui.widgets.commands import Command
from spotcheck_tui.widgets.paths import Entry, list_folder
from spotcheck_tui.widgets.row_list import RowList
from spotcheck_tui.widgets.workers import HOLDS_KEYS, in_thread, worker

PARENT = ".."


def short_path(path: str) -> str:
    """As it would be typed: from the working folder, if it lies within."""
    if not Path(path).is_relative_to(Path.cwd()):
        return path
    short = str(Path(path).relative_to(Path.cwd()))
    return f"./{short}" if short.startswith(("-", "~", SAMPLE_PREFIX)) else short


class SampleList(RowList[str]):
    BORDER_TITLE = "Tables to try"

    def __init__(self) -> None:
        super().__init__(classes="panel")
        self.items = self.matching = list(SAMPLES)

    def columns(self, width: int) -> Sequence[Column]:
        return [Column(), Column(clip_to=1)]

    def cells(self, item: str) -> Sequence[Cell]:
        return [item, Span(SAMPLES[item].description, MUTED)]


class TableList(RowList[Place]):
    """The tables of the database that was opened last, and the queries that the user wrote for it."""

    BINDINGS = [Binding("left,h,backspace", "leave_folder", "files", tooltip="Go back to the files.")]

    class Left(Message):
        """The user wants the files again."""

    def __init__(self) -> None:
        super().__init__(classes="panel")

    def columns(self, width: int) -> Sequence[Column]:
        return [Column(clip_to=10)]

    def cells(self, item: Place) -> Sequence[Cell]:
        return [item.table or Span(" ".join(str(item.query).split()), ACCENT)]

    def search_text(self, item: Place) -> str:
        return item.table or item.query or ""

    def show(self, data: str, places: Sequence[Place]) -> None:
        self.search, self.border_title = "", Text(plain(data))  # type: ignore[assignment]
        self.set_items(places)

    def action_leave_folder(self) -> None:
        self.post_message(self.Left())


class FileList(RowList[Entry]):
    BINDINGS = [
        Binding("left,h,backspace", "leave_folder", "up", tooltip="Go up to the folder above."),
        Binding("right,l", "enter_folder", tooltip="Go into this folder."),
    ]
    PALETTE = (
        Command(
            "every_file",
            "Show all files",
            "Show or hide hidden files, and those that do not look like tables.",
        ),
    )

    class FoundNoTable(Message):
        """The working folder holds none."""

    def __init__(self) -> None:
        super().__init__(classes="panel")
        self.folder, self.shows_every_file = os.getcwd(), False

    @property
    def tables(self) -> int:
        return sum(not entry.is_folder for entry in self.items)

    def columns(self, width: int) -> Sequence[Column]:
        return [Column(clip_to=10, min_width=30), Column(right=True), Column(right=True, need="usual")]

    def cells(self, item: Entry) -> Sequence[Cell]:
        if item.is_folder:
            return [Span(item.label, ACCENT)]
        return [item.name, Span(size(item.bytes), MUTED), Span(age(item.modified), MUTED)]

    def identify(self, item: Entry) -> str:
        return item.path

    def search_text(self, item: Entry) -> str:
        return item.name

    @worker(HOLDS_KEYS)
    async def browse(self, folder: str, highlighted: str = "") -> None:
        is_first, above, home = not self.items, os.path.dirname(folder), os.path.expanduser("~")
        try:
            entries = await in_thread(list_folder, folder)
        except SpotcheckError as error:
            self.notify(str(error), severity="warning")
            if not is_first:
                return
            entries = []
        shown = [
            entry for entry in entries if self.shows_every_file or entry.is_usual or entry.path == highlighted
        ]
        place = "~" / Path(folder).relative_to(home) if Path(folder).is_relative_to(home) else folder
        self.folder, self.search, self.border_title = folder, "", Text(plain(place))  # type: ignore[assignment]
        self.set_items(shown + [Entry(PARENT, above, is_folder=True)] * (above != folder))
        if not self.go_to(highlighted):
            self.move_to(0)
        if is_first and not self.tables:
            self.post_message(self.FoundNoTable())

    def action_leave_folder(self) -> None:
        self.browse(os.path.dirname(self.folder), self.folder)

    def action_enter_folder(self) -> None:
        if self.current is not None and self.current.is_folder:
            self.browse(self.current.path, self.folder if self.current.name == PARENT else "")

    def action_every_file(self) -> None:
        self.shows_every_file = not self.shows_every_file
        self.browse(self.folder, self.current.path if self.current and self.current.is_usual else "")
