"""The first screen. It must not wait for pandas."""

import os
import threading
from collections.abc import Sequence
from typing import Any

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding

from spotcheck.api.sources import RUN_SUFFIX, SAMPLE_PREFIX, Place, TableChoices
from spotcheck.errors import SeveralTables, SpotcheckError
from spotcheck.options import Options
from spotcheck.urls import is_url, without_secrets
from spotcheck_tui.pages.runs import run_page
from spotcheck_tui.render.blocks import Words
from spotcheck_tui.render.styles import MUTED
from spotcheck_tui.render.text import capitalised
from spotcheck_tui.screens.data.lists import PARENT, FileList, SampleList, TableList, short_path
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

    STAGE = "Data"
    CSS_PATH = "screen.tcss"
    TITLE = "spotcheck › Which table?"
    BINDINGS = [
        Binding("enter", "open", "open", tooltip="Open the highlighted table, folder or run."),
        Binding("tab", "switch(1)", "next list", tooltip="Switch between files, samples and runs."),
        Binding("shift+tab", "switch(-1)", tooltip="Switch the other way."),
        Binding(
            "c", "change", "options", tooltip="Change how the table is read, such as its separator or query."
        ),
        Binding(
            "d",
            "read_folder",
            tooltip="Read the files of the highlighted folder, or of this one, as one table.",
        ),
        Binding("tilde", "path", "path", tooltip="Type a path, with completion, or a database's URL."),
    ]

    def __init__(self, options: Options) -> None:
        super().__init__()
        self.choices = TableChoices(options)
        self.files, self.samples, self.runs = FileList(), SampleList(), RunList(classes="panel")
        self.tables = TableList()
        self.shown: RowList[Any] = self.files
        self.tabs, self.preview = Page(), Preview()
        self._loading: threading.Event | None = None  # set to cancel the load
        self._refused: Place | None = None  # the table whose refusal is shown, until the cursor moves

    def compose(self) -> ComposeResult:
        yield from (Header(), self.tabs, self.files, self.tables, self.samples, self.runs)
        yield from (self.preview, Footer())

    @property
    def lists(self) -> list[RowList[Any]]:
        return [self.files, *[self.tables] * bool(self.tables.items), self.samples, self.runs]

    def on_mount(self) -> None:
        given = self.choices.given
        self._switch(self.files)
        if given.data:
            self.go_to(Place.of(given))
            if os.path.isdir(given.data):  # unless it is one table, it is only browsed
                self._load(given, is_a_guess=not given.target)
        else:
            self.files.browse(os.getcwd())
            if given.splits_of:
                self._load(given)

    def on_screen_resume(self) -> None:
        self.runs.reload()
        if known := self.tables.items:  # a query may have been written meanwhile
            self.tables.set_items(
                [*(place for place in known if place.table), *self.choices.queries(known[0].data)]
            )
        self._refresh_preview()

    def on_file_list_found_no_table(self) -> None:
        if self.shown is self.files and not self.choices.given.data:
            self._switch(self.samples)

    def on_table_list_left(self) -> None:
        self._switch(self.files)

    def on_row_list_changed(self, message: RowList.Changed) -> None:
        self._refresh_preview()

    def on_key(self, event: events.Key) -> None:
        if self._refused and event.character not in ("c", "?"):
            self._refused = None
            self.call_later(self._refresh_preview)

    @property
    def highlighted(self) -> Place | None:
        """The highlighted table."""
        current = self.shown.current
        if current is None or self.shown is self.tables:
            return current
        if self.shown is self.samples:
            return Place(SAMPLE_PREFIX + current)
        is_table = self.shown is self.files and not (current.is_folder or current.is_run)
        return Place(short_path(current.path)) if is_table else None

    @property
    def folder(self) -> Place | None:
        """The highlighted folder, which may be read as one table."""
        current = self.files.current if self.shown is self.files else None
        is_folder = current and current.is_folder and current.name != PARENT
        return Place(short_path(current.path)) if current and is_folder else None

    def go_to(self, place: Place) -> None:
        """A folder is browsed. Anything else is highlighted and opened."""
        data, path = place.data, os.path.abspath(place.data)
        data = short_path(path) if data.startswith("-") else data  # standard input is the keyboard here
        self._switch(self.samples if data.startswith(SAMPLE_PREFIX) else self.files)
        if data.startswith(SAMPLE_PREFIX) or is_url(data):
            self.samples.go_to(data.removeprefix(SAMPLE_PREFIX))
            self.files.browse(self.files.folder)
        else:
            folder = path if os.path.isdir(path) else os.path.dirname(path)
            self.files.browse(folder if os.path.isdir(folder) else self.files.folder, path)
        if data.endswith(RUN_SUFFIX):
            self.runs.open(path)
        elif not os.path.isdir(path):
            self._load(self.choices.options_for(place._replace(data=data)))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        if action == "read_folder" and self.shown is not self.files:
            return False
        return self._loading is not None if action == "back" else super().check_action(action, parameters)

    def why_not(self, action: str) -> str | None:
        if self._loading and action in ("open", "change", "path", "read_folder"):
            return "A table is still being read. Esc cancels that."
        if action == "change" and not (self._refused or self.highlighted or self.folder):
            return "Highlight a table first."
        return None

    def action_open(self) -> None:
        current = self.shown.current
        if place := self.highlighted:
            self._load(self.choices.options_for(place))
        elif current and (self.shown is self.runs or current.is_run):
            self.runs.open(str(current.path))
        elif current:
            self.files.action_enter_folder()

    def action_read_folder(self) -> None:
        self._load(self.choices.options_for(self.folder or Place(short_path(self.files.folder))))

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
            self.go_to(Place(without_secrets(answer[0])))

    @worker()
    async def action_change(self) -> None:
        place, self._refused = self._refused or self.highlighted or self.folder or Place(""), None
        tables = tuple(each.table for each in self.tables.items if each.table and each.data == place.data)
        reading = ReadingScreen(self.choices, place, tables)
        await self.app.push_screen_wait(reading)
        if reading.is_submitted:
            self._load(reading.form.request)

    @worker("load")
    async def _load(self, options: Options, is_a_guess: bool = False) -> None:
        name = Place.of(options).title or os.path.basename(options.splits_of or "")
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
            except SeveralTables as error:
                self._loading = None
                self._show_tables(options.data or "", error.tables)
                return
            except SpotcheckError as error:
                if is_a_guess:
                    self.call_later(self._refresh_preview)
                else:
                    self._refused = Place.of(options)
                    self.preview.refuse(f"Cannot read {name}", error)
                return
            finally:
                ticker.stop()
                self._loading = None
            self.choices.begin(draft)
        self.post_message(OpenColumns(draft))

    def _show_tables(self, data: str, names: Sequence[str]) -> None:
        self.tables.show(data, [*(Place(data, name) for name in names), *self.choices.queries(data)])
        self._switch(self.tables)

    def _switch(self, shown: RowList[Any]) -> None:
        self.shown = shown
        for rows in (self.files, self.tables, self.samples, self.runs):
            rows.display = rows is shown
        self.set_focus(shown)
        self._refresh_preview()

    def _refresh_preview(self) -> None:
        live = sum(run.state == "running" for run in self.runs.items)
        runs = f"Runs {len(self.runs.items):,}" + f", {live} running" * bool(live)
        tables = [f"Tables {len(self.tables.items):,}"] * bool(self.tables.items)
        titles = [f"Files {self.files.tables:,}", *tables, f"Samples {len(self.samples.items)}", runs]
        self.tabs.show([tab_line(titles, titles[self.lists.index(self.shown)])])
        self.refresh_bindings()
        place, current = self.highlighted, self.shown.current
        if self._loading or self._refused or not self.is_current:
            return
        if place:
            self.preview.show_table(place.title, self.choices.options_for(place))
        elif current is None:
            self.preview.tell("", [])
        elif self.shown is self.runs:
            self.preview.tell(current.name, run_page(current))
        else:
            hint = "Enter opens this run." if current.is_run else "Enter opens this folder."
            if self.folder:
                hint += " Press d to read its files as one table."
            self.preview.tell(current.label, [Words(hint, MUTED)])
