"""Listing a folder, and a dialog that completes a path."""

import os
from pathlib import Path
from typing import NamedTuple

from textual.binding import Binding

from spotcheck.api.sources import RUN_SUFFIX, TABLE_SUFFIXES
from spotcheck.errors import SpotcheckError
from spotcheck_tui.forms.form import Choice
from spotcheck_tui.render.text import size
from spotcheck_tui.widgets.prompts import Accept, ListDialog, accept_any
from spotcheck_tui.widgets.workers import HOLDS_KEYS, in_thread, worker


class Entry(NamedTuple):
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
        is_known = self.is_folder or self.name.lower().endswith((*TABLE_SUFFIXES, RUN_SUFFIX))
        return is_known and not self.name.startswith((".", "__pycache__"))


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


def completions(typed: str) -> list[Entry]:
    folder, start = os.path.split(typed)
    try:
        entries = list_folder(os.path.expanduser(folder) or ".")
    except SpotcheckError:
        return []
    found = [entry for entry in entries if entry.name.startswith(start)]
    found = found or [entry for entry in entries if entry.name.casefold().startswith(start.casefold())]
    return [entry for entry in found if entry.is_usual or entry.name == start] or found


class PathDialog(ListDialog):
    BINDINGS = [Binding("tab", "complete", "complete", tooltip="Complete the path as far as it is certain.")]

    def __init__(self, title: str, start: str = "", accept: Accept = accept_any) -> None:
        super().__init__(title, text=start, accept=accept)
        self.field.placeholder = "Type a path, or a database's URL"

    def on_mount(self) -> None:
        self._list()

    def on_input_changed(self) -> None:
        self._list()

    def action_complete(self) -> None:
        if (current := self.choices.current) is not None:
            common = os.path.commonprefix([choice.label for choice in self.choices.items])  # noqa: RUF071
            is_certain = len(common) > len(os.path.basename(self.field.value)) and not self.has_moved
            self.field.value = self._with(common if is_certain else current.label)
            self.field.action_end()

    def answer(self) -> str:
        typed, current = self.field.value, self.choices.current
        if current is not None and (self.has_moved or not os.path.exists(os.path.expanduser(typed))):
            typed = self._with(current.label)
        if not typed:
            raise SpotcheckError("Type the path of a file.")
        return os.path.expanduser(typed)

    def _with(self, name: str) -> str:
        return os.path.join(os.path.dirname(self.field.value), name)

    @worker(HOLDS_KEYS)
    async def _list(self) -> None:
        entries = await in_thread(completions, self.field.value)
        self.choices.set_items(Choice(e.path, e.label, "" if e.is_folder else size(e.bytes)) for e in entries)
        self.choices.move_to(0)
        self.has_moved = False
