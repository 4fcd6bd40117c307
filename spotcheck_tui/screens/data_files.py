"""One folder's tables and folders."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import cast

from spotcheck.errors import SpotcheckError
from spotcheck_tui.screens.base import BaseScreen
from spotcheck_tui.widgets.keys import Key
from spotcheck_tui.widgets.path_dialog import Entry, draw_entry, list_folder
from spotcheck_tui.widgets.row_list import RowList

PARENT = ".."


def short_path(path: str) -> str:
    """As it would be typed: from the working folder if it lies within."""
    whole = Path(path)
    if not whole.is_relative_to(Path.cwd()):
        return path
    short = str(whole.relative_to(Path.cwd()))
    return f"./{short}" if short.startswith(("-", "~", "sample:")) else short


class FileList(RowList[Entry]):
    KEYS_TITLE = "Files"
    KEYS = (
        Key("left h backspace", "parent", "up", "Go up to the folder above.", footer=3),
        Key("right l", "descend", "into", "Go into this folder."),
        Key(".", "every_file", "all files", "Show or hide hidden files and those that look like no table."),
    )

    def __init__(self) -> None:
        super().__init__(draw_entry, lambda entry: entry.path, lambda entry: entry.name, empty="")
        self.folder = os.getcwd()
        self.every_file = False

    @property
    def place(self) -> str:
        folder, home = Path(self.folder), os.path.expanduser("~")
        return str("~" / folder.relative_to(home) if folder.is_relative_to(home) else folder)

    @property
    def tables(self) -> int:
        return sum(not entry.is_folder for entry in self.items)

    def browse(self, folder: str, select: str = "", then: Callable[[], object] = lambda: None) -> None:
        screen = cast(BaseScreen, self.screen)

        def show(entries: list[Entry]) -> None:
            shown = [entry for entry in entries if self.every_file or entry.is_usual or entry.path == select]
            above = os.path.dirname(folder)
            self.folder, self.search = folder, ""
            self.set_items(shown + [Entry(PARENT, above, is_folder=True)] * (above != folder))
            if not self.go_to(select):
                self.move_to(0)
            then()

        def refused(error: SpotcheckError) -> None:
            screen.say(str(error), warning=True)
            if not self.items:
                show([])

        screen.background(lambda: list_folder(folder), show, refused, "folder")

    def action_parent(self) -> None:
        self.browse(os.path.dirname(self.folder), self.folder)

    def action_descend(self) -> None:
        if self.current is not None and self.current.is_folder:
            self.browse(self.current.path, self.folder if self.current.name == PARENT else "")

    def action_every_file(self) -> None:
        self.every_file = not self.every_file
        self.browse(self.folder, self.current.path if self.current and self.current.is_usual else "")
