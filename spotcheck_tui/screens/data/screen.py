"""The first screen. It must not wait for pandas."""

import os
import threading
from typing import Any

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding

from spotcheck.api.sources import RUN_SUFFIX, SAMPLE_PREFIX, TableChoices
from spotcheck.errors import SpotcheckError
from spotcheck.options import Options
from spotcheck_tui.pages.runs import run_page
from spotcheck_tui.render.blocks import Words
from spotcheck_tui.render.styles import MUTED
from spotcheck_tui.render.text import capitalised
from spotcheck_tui.screens.data.lists import FileList, SampleList, short_path
from spotcheck_tui.screens.data.preview import Preview, preload_reader
from spotcheck_tui.screens.data.reading import ReadingScreen
from spotcheck_tui.screens.data.runs import RunList
from spotcheck_tui.screens.navigation import OpenColumns
from spotcheck_tui.widgets.frame import AppScreen, Footer, Header
from spotcheck_tui.widgets.page import Page
from spotcheck_tui.widgets.paths import PathDialog
from spotcheck_tui.widgets.row_list import RowList
from spotcheck_tui.widgets.tabs import tab_line
from spotcheck_tui.widgets.workers import in_thread, preload, worker

PROGRESS_SECONDS = 0.25


class DataScreen(AppScreen):
    """Choose a table to compare models on, or open an earlier run. The samples need no file."""

    CSS_PATH = "screen.tcss"
    TITLE = "spotcheck › Which table?"
    BINDINGS = [
        Binding("enter", "open", "open", tooltip="Open the highlighted table, folder or run."),
        Binding("tab", "switch(1)", "next list", tooltip="Switch between files, samples and runs."),
        Binding("shift+tab", "switch(-1)", tooltip="Switch the other way."),
        Binding("c", "change", "options", tooltip="Change how the file is read, such as its separator."),
        Binding("tilde", "path", "path", tooltip="Type a path, with completion."),
    ]

    def __init__(self, options: Options) -> None:
        super().__init__()
        self.choices = TableChoices(options)
        self.files, self.samples, self.runs = FileList(), SampleList(), RunList(classes="panel")
        self.lists: tuple[Any, ...] = (self.files, self.samples, self.runs)
        self.shown: RowList[Any] = self.files
        self.tabs, self.preview = Page(), Preview()
        self._loading: threading.Event | None = None  # set to cancel the load
        self._refused: str | None = None  # the table whose refusal is shown, until the cursor moves

    def compose(self) -> ComposeResult:
        yield from (Header(), self.tabs, *self.lists, self.preview, Footer())

    def on_mount(self) -> None:
        given = self.choices.given
        self._switch(self.files)
        if given.data:
            self.go_to(given.data)
        else:
            self.files.browse(os.getcwd())
            if given.splits_of:
                self._load(given, given.splits_of)

    def on_screen_resume(self) -> None:
        self.runs.reload()
        self._refresh_preview()

    def on_file_list_found_no_table(self) -> None:
        if self.shown is self.files and not self.choices.given.data:
            self._switch(self.samples)

    def on_row_list_changed(self, message: RowList.Changed) -> None:
        self._refresh_preview()

    def on_key(self, event: events.Key) -> None:
        if self._refused and event.character not in ("c", "?"):
            self._refused = None
            self.call_later(self._refresh_preview)

    @property
    def highlighted(self) -> str | None:
        """The highlighted table, as DATA is typed."""
        current = self.shown.current
        if self.shown is self.samples:
            return current and SAMPLE_PREFIX + current
        is_table = self.shown is self.files and current and not (current.is_folder or current.is_run)
        return short_path(current.path) if is_table and current else None

    def go_to(self, data: str) -> None:
        """A folder is browsed. Anything else is highlighted and opened."""
        path = os.path.abspath(data)
        data = short_path(path) if data.startswith("-") else data  # standard input is the keyboard here
        if data.startswith(SAMPLE_PREFIX):
            self._switch(self.samples)
            self.samples.go_to(data.removeprefix(SAMPLE_PREFIX))
            self.files.browse(self.files.folder)
        else:
            self._switch(self.files)
            folder = path if os.path.isdir(path) else os.path.dirname(path)
            self.files.browse(folder if os.path.isdir(folder) else self.files.folder, path)
        if data.endswith(RUN_SUFFIX):
            self.runs.open(path)
        elif not os.path.isdir(path):
            self._load(self.choices.options_for(data), data)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        return self._loading is not None if action == "back" else super().check_action(action, parameters)

    def why_not(self, action: str) -> str | None:
        if self._loading and action in ("open", "change", "path"):
            return "A table is still being read. Esc cancels that."
        return (
            "Highlight a table first."
            if action == "change" and not (self._refused or self.highlighted)
            else None
        )

    def action_open(self) -> None:
        current = self.shown.current
        if data := self.highlighted:
            self._load(self.choices.options_for(data), data)
        elif current and (self.shown is self.runs or current.is_run):
            self.runs.open(str(current.path))
        elif current:
            self.files.action_enter_folder()

    def action_back(self) -> None:
        if self._loading:
            self._loading.set()
        self.workers.cancel_group(self, "load")
        self._loading = None
        self._refresh_preview()
        self.notify("Reading was cancelled.")

    def action_switch(self, step: int) -> None:
        self._switch(self.lists[(self.lists.index(self.shown) + step) % len(self.lists)])

    @worker()
    async def action_path(self) -> None:
        start = "" if self.files.folder == os.getcwd() else os.path.join(short_path(self.files.folder), "")
        if answer := await self.app.push_screen_wait(PathDialog("Open a table", start)):
            self.go_to(answer[0])

    @worker()
    async def action_change(self) -> None:
        data, self._refused = self._refused or self.highlighted or "", None
        reading = ReadingScreen(self.choices, data)
        await self.app.push_screen_wait(reading)
        if reading.is_submitted:
            self._load(self.choices.options_for(data), data)

    @worker("load")
    async def _load(self, options: Options, data: str) -> None:
        name = os.path.basename(data) or data
        progress: list[Any] = ["Starting", None]
        if (draft := self.choices.draft_for(options)) is None:
            self._loading = cancelled = threading.Event()
            self.preview.show_progress(name, *progress)
            ticker = self.set_interval(PROGRESS_SECONDS, lambda: self.preview.show_progress(name, *progress))
            try:
                await preload_reader(options)
                await preload("spotcheck_tui.screens.columns.screen")
                from spotcheck.api.draft import Draft

                def report(stage: str, share: float | None) -> None:
                    progress[:] = capitalised(stage), share

                draft = await in_thread(Draft.load, options, report, cancelled)
            except SpotcheckError as error:
                self._refused = data
                self.preview.refuse(f"Cannot read {name}", error)
                return
            finally:
                ticker.stop()
                self._loading = None
            self.choices.begin(draft)
        self.post_message(OpenColumns(draft))

    def _switch(self, shown: RowList[Any]) -> None:
        self.shown = shown
        for rows in self.lists:
            rows.display = rows is shown
        self.set_focus(shown)
        self._refresh_preview()

    def _refresh_preview(self) -> None:
        live = sum(run.state == "running" for run in self.runs.items)
        runs = f"Runs {len(self.runs.items):,}" + f", {live} running" * bool(live)
        titles = [f"Files {self.files.tables:,}", f"Samples {len(self.samples.items)}", runs]
        self.tabs.show([tab_line(titles, titles[self.lists.index(self.shown)])])
        data, current = self.highlighted, self.shown.current
        if self._loading or self._refused or not self.is_current:
            return
        if data:
            self.preview.show_table(os.path.basename(data), self.choices.options_for(data))
        elif current is None:
            self.preview.tell("", [])
        elif self.shown is self.runs:
            self.preview.tell(current.name, run_page(current))
        else:
            self.preview.tell(
                current.label, [Words(f"Enter opens this {'run' if current.is_run else 'folder'}.", MUTED)]
            )
