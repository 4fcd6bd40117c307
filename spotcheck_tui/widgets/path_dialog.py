"""A path, typed with completion."""

import os
from dataclasses import dataclass
from pathlib import Path

from rich.text import Text
from textual.app import ComposeResult

from spotcheck.data.formats import TABLE_SUFFIXES
from spotcheck.errors import SpotcheckError
from spotcheck_tui.render.styles import ACCENT, MUTED
from spotcheck_tui.render.text import age, fit, plain, size
from spotcheck_tui.widgets.dialogs import Dialog
from spotcheck_tui.widgets.keys import Key
from spotcheck_tui.widgets.row_list import RowList
from spotcheck_tui.widgets.shell import in_thread
from spotcheck_tui.widgets.text_input import TextInput

RUN_SUFFIX = ".spotcheck"
WIDEST_ROW = 90


@dataclass(frozen=True)
class Entry:
    name: str
    path: str
    is_folder: bool = False
    bytes: int = 0
    modified: float = 0

    @property
    def label(self) -> str:
        return self.name + "/" * self.is_folder

    @property
    def is_run(self) -> bool:
        return self.name.endswith(RUN_SUFFIX) and not self.is_folder

    @property
    def is_usual(self) -> bool:
        known = self.is_folder or self.name.lower().endswith((*TABLE_SUFFIXES, RUN_SUFFIX))
        return known and not self.name.startswith((".", "__pycache__"))


def list_folder(folder: str) -> list[Entry]:
    """Files, then folders. Pipes and devices are left out, since a preview would use them up."""
    try:
        paths = list(Path(folder).iterdir())
    except (OSError, ValueError) as error:
        raise SpotcheckError(f"Cannot open {folder}: {getattr(error, 'strerror', error)}.") from error
    entries = []
    for path in paths:
        try:
            if path.is_dir() or path.is_file():
                facts = path.stat()
                entries.append(Entry(path.name, str(path), path.is_dir(), facts.st_size, facts.st_mtime))
        except OSError:
            continue
    return sorted(entries, key=lambda entry: (entry.is_folder, entry.name.casefold()))


def draw_entry(entry: Entry, width: int) -> Text:
    if entry.is_folder:
        return Text(plain(entry.label), ACCENT)
    facts = f"{size(entry.bytes):>8}  {age(entry.modified):>14} "
    return Text.assemble(fit(plain(entry.name), min(width, WIDEST_ROW) - len(facts)), (facts, MUTED))


def completions(typed: str) -> list[Entry]:
    folder, start = os.path.split(typed)
    try:
        entries = list_folder(os.path.expanduser(folder) or ".")
    except SpotcheckError:
        return []
    found = [entry for entry in entries if entry.name.startswith(start)]
    found = found or [entry for entry in entries if entry.name.casefold().startswith(start.casefold())]
    return [entry for entry in found if entry.is_usual or entry.name == start] or found


class PathDialog(Dialog[str]):
    DEFAULT_CSS = "PathDialog RowList { height: 10; margin-top: 1; }"
    KEYS_TITLE = "Typing a path"
    KEYS = (
        Key(
            "tab",
            "complete",
            "complete",
            "Complete the path as far as it is certain, then take the highlighted name.",
        ),
        Key("down", "down", "down", "Highlight the next name."),
        Key("up", "up", "up", "Highlight the name before."),
    )
    HINTS = (("tab", "complete"), ("↑↓", "move"), ("enter", "open"), ("esc", "cancel"))

    def __init__(self, title: str, start: str = "") -> None:
        super().__init__(title)
        self.field = TextInput(start, "a file or a folder")
        self.names: RowList[Entry] = RowList(draw_entry, search_text=None, empty="No such file.")
        self.names.can_focus = False
        self._listed: str | None = None
        self._moved = False

    def body(self) -> ComposeResult:
        yield self.field
        yield self.names

    def on_mount(self) -> None:
        self.on_input_changed()

    def on_input_changed(self) -> None:
        self.run_worker(self._list, exclusive=True)  # type: ignore[arg-type]

    async def on_input_submitted(self) -> None:
        await self._list()
        typed = self.field.value
        exists = os.path.exists(os.path.expanduser(typed))
        if self.names.current is not None and (self._moved or not exists):
            typed = self._with(self.names.current.label)
        self.dismiss(os.path.expanduser(typed) or None)

    async def action_complete(self) -> None:
        await self._list()
        if self.names.current is None:
            return
        common = os.path.commonprefix([entry.label for entry in self.names.items])  # noqa: RUF071
        certain = len(common) > len(os.path.basename(self.field.value)) and not self._moved
        self.field.value = self._with(common if certain else self.names.current.label)
        self.field.cursor_position = len(self.field.value)

    def action_down(self) -> None:
        self._moved = True
        self.names.action_down()

    def action_up(self) -> None:
        self._moved = True
        self.names.action_up()

    def _with(self, name: str) -> str:
        return os.path.join(os.path.dirname(self.field.value), name)

    async def _list(self) -> None:
        typed = self.field.value
        if typed != self._listed:
            entries = await in_thread(lambda: completions(typed))
            self._listed, self._moved = typed, False
            self.names.set_items(entries)
            self.names.move_to(0)
