"""Asking where a file should go, and a screen for the rows behind a plot."""

import os
import re
from collections.abc import Callable
from typing import TYPE_CHECKING

from textual.app import ComposeResult

from spotcheck.data.schema import Schema
from spotcheck.data.write import WRITERS, check_new, write_table
from spotcheck.errors import SpotcheckError
from spotcheck_tui.render.table_pictures import Subject
from spotcheck_tui.render.text import count, decimals_for
from spotcheck_tui.screens.base import BaseScreen
from spotcheck_tui.screens.columns_plots import RowsView
from spotcheck_tui.widgets.dialogs import AskDialog, ConfirmDialog
from spotcheck_tui.widgets.keys import Key

if TYPE_CHECKING:
    import pandas as pd

    from spotcheck.api.run import Run


def file_name(*parts: str) -> str:
    return re.sub(r"[^\w.]+", "-", "-".join(parts)).strip("-.")[:80]


def ask_and_write(
    screen: BaseScreen,
    run: "Run",
    title: str,
    name: str,
    suffixes: tuple[str, ...],
    write: Callable[[str, bool], object],
) -> None:
    """`write` takes the path and whether to overwrite, and runs in a thread."""

    def parse(typed: str) -> str:
        if not typed.strip().lower().endswith(suffixes):
            raise SpotcheckError(f"End the name in {', '.join(suffixes)}.")
        run.check_not_its_table(typed.strip())
        return str(check_new(typed.strip(), overwrite=True))

    def save(path: str, overwrite: bool) -> None:
        screen.say(f"Writing {path}…")
        screen.background(lambda: write(path, overwrite), lambda _: screen.say(f"Wrote {path}."))

    def take(path: str | None) -> None:
        if path and os.path.lexists(path):
            question = ConfirmDialog("Replace the file?", f"{path} exists.", "Replace it", "Keep it")
            screen.app.push_screen(question, lambda is_sure: save(path, True) if is_sure else None)
        elif path:
            save(path, False)

    prompt = f"The file's name, ending in {', '.join(suffixes)}:"
    screen.app.push_screen(AskDialog(title, prompt, name + suffixes[0], parse), take)


def ask_and_save_table(
    screen: BaseScreen, run: "Run", title: str, name: str, make: Callable[[], "pd.DataFrame"]
) -> None:
    ask_and_write(
        screen, run, title, name, tuple(WRITERS), lambda path, over: write_table(make(), path, over)
    )


class ListedRowsScreen(BaseScreen):
    DEFAULT_CSS = "ListedRowsScreen RowsView { height: 1fr; padding: 0 1; }"
    KEYS_TITLE = "Rows behind a plot"
    ABOUT = (
        "Your own rows, beside what a fit that had not seen them predicted. `row` counts the table's rows"
        " from 1, without its header."
    )
    KEYS = (Key("s", "save", "save", "Save these rows to a file.", footer=9),)

    def __init__(self, run: "Run", models: str, title: str, frame: "pd.DataFrame") -> None:
        super().__init__()
        self.run, self.models, self.heading, self.frame = run, models, title, frame
        self.rows = RowsView(Subject(_rounded(frame), Schema(())))

    def body(self) -> ComposeResult:
        yield self.rows

    def on_mount(self) -> None:
        self.set_header(self.models, f"{count(len(self.frame), 'row')} {self.heading}")
        self.set_focus(self.rows)

    def action_save(self) -> None:
        ask_and_save_table(
            self, self.run, "Save the rows", file_name(self.models, "rows"), lambda: self.frame
        )


def _rounded(frame: "pd.DataFrame") -> "pd.DataFrame":
    """Only what a model worked out: the user's own numbers stay as they are."""
    shown = frame.copy(deep=False)
    for name in frame.attrs["ours"]:
        if frame[name].dtype.kind == "f":
            shown[name] = frame[name].round(decimals_for([frame[name].abs().max()]))
    return shown
