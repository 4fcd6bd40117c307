"""The first screen: choose a file, a sample or an earlier run. It must not wait for pandas."""

import os
import threading
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from rich.text import Text
from textual import events
from textual.app import ComposeResult

from spotcheck.data.samples import PREFIX, SAMPLES
from spotcheck.errors import SpotcheckError
from spotcheck.options import LEARNING, SPECS, Options
from spotcheck_tui.render.runs import run_details
from spotcheck_tui.render.styles import MUTED
from spotcheck_tui.render.text import plain
from spotcheck_tui.screens.base import BaseScreen
from spotcheck_tui.screens.data_files import FileList, short_path
from spotcheck_tui.screens.data_preview import IMPORTING, Preview, import_reader
from spotcheck_tui.screens.data_reading import ReadingScreen
from spotcheck_tui.screens.data_runs import RunList
from spotcheck_tui.screens.draft import READING_OPTIONS, Draft, without
from spotcheck_tui.widgets.keys import Key
from spotcheck_tui.widgets.lines import Lines
from spotcheck_tui.widgets.path_dialog import RUN_SUFFIX, PathDialog
from spotcheck_tui.widgets.row_list import RowList
from spotcheck_tui.widgets.tab_strip import tab_strip

if TYPE_CHECKING:
    from spotcheck.data.dataset import Dataset

PROGRESS_SECONDS = 0.25
# These make sense for one table only, so they do not follow the user to another.
OF_ONE_TABLE = (
    *READING_OPTIONS,
    *(name for name, spec in SPECS.items() if spec.group == LEARNING),
    *("group", "time", "gap", "fold_column", "cv", "leave_out", "test", "metric", "out", "name"),
    *("models", "exclude", "param", "splits_of"),
)


@dataclass(eq=False)
class Load:
    name: str
    cancelled: threading.Event = field(default_factory=threading.Event)
    progress: tuple[str, float | None] = ("starting", None)

    def report(self, stage: str, share: float | None) -> None:
        self.progress = stage, share


class DataScreen(BaseScreen):
    DEFAULT_CSS = """
    DataScreen #tabs { height: 1; padding: 0 1; }
    DataScreen RowList { height: 1fr; }
    """
    ABOUT = "Choose a table to compare models on, or open an earlier run. Samples need no file."
    KEYS_TITLE = "Data"
    KEYS = (
        Key("enter", "open", "open", "Open the highlighted table, folder or run.", footer=10),
        Key("escape", "cancel", "cancel", "Call off a load.", footer=10),
        Key("tab", "next_tab", "next list", "Switch between files, samples and runs.", footer=9),
        Key("shift+tab", "previous_tab", "list before", "Switch the other way."),
        Key("p ~", "path", "type a path", "Type a path, with completion.", footer=4),
        Key("o", "reading", "read options", "Set how the file is read: sheet, separator, header.", footer=6),
    )

    def __init__(self, options: Options) -> None:
        super().__init__()
        self.given = options
        self.draft: Draft | None = None
        self.load: Load | None = None
        self.files = FileList()
        self.samples: RowList[str] = RowList(_draw_sample, search_text=lambda name: f"{name} {SAMPLES[name]}")
        self.runs = RunList(lambda: self.tabs.redraw())
        self.lists: tuple[RowList, ...] = (self.files, self.samples, self.runs)
        self.tab = 0
        self.tabs = Lines(self._draw_tabs, id="tabs")
        self.preview = Preview("Press o to set how the file is read.")
        self._by_table: dict[str, Options] = {}
        self._read_as: object = None  # the file and reading options behind the draft's table
        self._refused: str | None = None  # its message stays until the next key
        self._previewed: object = None

    def body(self) -> ComposeResult:
        yield self.tabs
        for rows in self.lists:
            yield rows.add_class("panel")
        yield self.preview

    def on_mount(self) -> None:
        self.set_header("Data", right="Which model suits your table?")
        self._ticker = self.set_interval(PROGRESS_SECONDS, self._show_progress, pause=True)
        self.samples.set_items(SAMPLES)
        self._switch(0)
        if self.given.data:
            self.go_to(self.given.data)
        else:
            self.files.browse(self.files.folder, then=self._offer_samples)
            if self.given.splits_of:
                self._load(self.given, self.given.splits_of)

    def on_screen_resume(self) -> None:
        self.runs.reload()
        self._look()

    def on_row_list_changed(self) -> None:
        self.files.border_title = Text(plain(self.files.place))  # type: ignore[assignment]
        self.tabs.redraw()
        self.redraw_frame()
        self._look()

    def take_typing(self, press: events.Key) -> bool:
        if self._refused is not None and press.character not in ("o", "?"):
            self._refused = None
            self.call_later(self._look)
        return super().take_typing(press)

    @property
    def highlighted(self) -> str | None:
        """The highlighted table, as DATA is typed."""
        if self.lists[self.tab] is self.samples:
            return self.samples.current and PREFIX + self.samples.current
        entry = self.files.current if self.lists[self.tab] is self.files else None
        return short_path(entry.path) if entry and not (entry.is_folder or entry.is_run) else None

    def options_for(self, data: str) -> Options:
        """A table keeps its choices. A new one starts with those that are not tied to a table."""
        if self.draft is not None and _identity(self.draft.options.data or "") == _identity(data):
            return self.draft.options
        if _identity(data) in self._by_table:
            return self._by_table[_identity(data)]
        named = self.given.data or ""
        mistyped = not (os.path.isfile(named) or named.removeprefix(PREFIX) in SAMPLES)
        if self.draft is None and (mistyped or _identity(named) == _identity(data)):
            return replace(self.given, data=data)
        earlier = self.draft.options if self.draft else self.given
        return replace(without(earlier, *OF_ONE_TABLE), data=data)

    def go_to(self, data: str) -> None:
        """Browses a folder. Anything else is highlighted and opened."""
        path = os.path.abspath(data)
        data = short_path(path) if data.startswith("-") else data  # standard input is the keyboard here
        if data.startswith(PREFIX):
            self._switch(self.lists.index(self.samples))
            self.samples.go_to(data.removeprefix(PREFIX))
        else:
            self._switch(self.lists.index(self.files))
            folder = path if os.path.isdir(path) else os.path.dirname(path)
            self.files.browse(folder if os.path.isdir(folder) else self.files.folder, path)
        if data.endswith(RUN_SUFFIX):
            self.runs.open(path)
        elif not os.path.isdir(path):
            self._open_table(data)

    def has_key(self, action: str) -> bool:
        return self.load is not None if action == "cancel" else super().has_key(action)

    def why_not(self, action: str) -> str | None:
        if self.load is not None and action in ("open", "reading", "path"):
            return f"Still reading {self.load.name}. Esc cancels."
        if action == "reading" and not (self._refused or self.highlighted):
            return "Highlight a table first."
        return None

    def action_open(self) -> None:
        entry = self.files.current
        if self.highlighted:
            self._open_table(self.highlighted)
        elif self.lists[self.tab] is self.runs and self.runs.current is not None:
            self.runs.open(str(self.runs.current.path))
        elif self.lists[self.tab] is self.files and entry is not None:
            self.runs.open(entry.path) if entry.is_run else self.files.action_descend()

    def action_cancel(self) -> None:
        if self.load is not None:
            self.load.cancelled.set()
        self.workers.cancel_group(self, "load")
        self._end_load()
        self._look()
        self.say("Cancelled.")

    def action_next_tab(self) -> None:
        self._switch((self.tab + 1) % len(self.lists))

    def action_previous_tab(self) -> None:
        self._switch((self.tab - 1) % len(self.lists))

    def action_path(self) -> None:
        start = "" if self.files.folder == os.getcwd() else os.path.join(short_path(self.files.folder), "")
        self.app.push_screen(
            PathDialog("Open a table", start), lambda path: self.go_to(path) if path else None
        )

    def action_reading(self) -> None:
        data, self._refused = self._refused or self.highlighted or "", None
        screen = ReadingScreen(
            _short(data), self.options_for(data), self._keep, lambda: self._open_table(data)
        )
        self.app.push_screen(screen)

    def _keep(self, options: Options) -> None:
        self._by_table[_identity(options.data or "")] = options
        if self.draft is not None and _identity(self.draft.options.data or "") == _identity(
            options.data or ""
        ):
            self.draft.options = options

    def _open_table(self, data: str) -> None:
        self._load(self.options_for(data), data)

    def _load(self, options: Options, data: str) -> None:
        read_as = _signature(options)
        if self.draft is not None and read_as == self._read_as:
            self._go_on(self.draft)
            return
        load = self.load = Load(_short(data))

        def loaded(dataset: "Dataset") -> None:
            self._end_load()
            if self.draft is not None:
                self._keep(self.draft.options)
            self.draft, self._read_as = Draft(options, dataset), read_as
            self._go_on(self.draft)

        def refused(error: SpotcheckError) -> None:
            self._end_load()
            self._refused = data
            self.preview.refuse(f"Cannot read {load.name}", error)

        self._show_progress()
        self._ticker.resume()
        self.background(lambda: _read(options, load), loaded, refused, "load")

    def _go_on(self, draft: Draft) -> None:
        from spotcheck_tui.screens.columns import ColumnsScreen

        self.app.push_screen(ColumnsScreen(draft))

    def _end_load(self) -> None:
        self.load = self._previewed = None
        self._ticker.pause()

    def _show_progress(self) -> None:
        if self.load is not None:
            self.preview.show_progress(f"Reading {self.load.name}", *self.load.progress)

    def _offer_samples(self) -> None:
        if not self.files.tables and self.lists[self.tab] is self.files:
            self._switch(self.lists.index(self.samples))

    def _switch(self, tab: int) -> None:
        self.tab = tab
        for rows in self.lists:
            rows.display = rows is self.lists[tab]
        self.set_focus(self.lists[tab])
        self.tabs.redraw()
        self.call_later(self._look)

    def _look(self) -> None:
        if self.load is not None or self._refused is not None or not self.is_current:
            return
        data, current = self.highlighted, self.lists[self.tab].current
        subject = (current, data and _signature(self.options_for(data)))
        if subject == self._previewed:
            return
        self._previewed = subject
        if data:
            self.preview.show_table(_short(data), self.options_for(data))
        elif current is None:
            self.preview.tell("", "")
        elif self.lists[self.tab] is self.runs:
            self.preview.tell(current.name, run_details(current))
        else:
            hint = "A saved run. Enter opens it." if current.is_run else "A folder. Enter opens it."
            self.preview.tell(current.label, Text(hint, MUTED))

    def _draw_tabs(self, width: int, height: int) -> list[Text]:
        live = sum(run.state == "running" for run in self.runs.items)
        runs = f"Runs {len(self.runs.items):,}" + (f", {live} running" if live else "")
        return [tab_strip([f"Files {self.files.tables:,}", f"Samples {len(SAMPLES)}", runs], self.tab)]


def _read(options: Options, load: Load) -> "Dataset":
    import_reader(options)
    with IMPORTING:  # here, so that the next screen opens with no pause
        import spotcheck_tui.screens.columns  # noqa: F401
        from spotcheck.api.like import load_table
    return load_table(options, load.report, load.cancelled)


def _identity(data: str) -> str:
    return data if data.startswith(PREFIX) else os.path.abspath(data)


def _signature(options: Options) -> object:
    """Changes when the table must be read again."""
    data = options.data or ""
    changed = os.path.getmtime(data) if os.path.isfile(data) else None
    return _identity(data), changed, [getattr(options, name) for name in READING_OPTIONS]


def _short(data: str) -> str:
    return os.path.basename(data) or data


def _draw_sample(name: str, width: int) -> Text:
    return Text.assemble(f"{name:<{max(map(len, SAMPLES)) + 2}}", (SAMPLES[name], MUTED))
