"""The What if screen: one row, whose prediction and reasons follow the changes to its values."""

import asyncio
import shlex
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding
from textual.worker import WorkerError

from spotcheck.api.inspection import Numbers, PlotRequest
from spotcheck.api.monitor import Monitor
from spotcheck.api.refit import Refit
from spotcheck.api.run import Run
from spotcheck.api.what_if import Changes, NewRows, RunRows, SeenValues, WhatIf
from spotcheck.errors import SpotcheckError
from spotcheck_tui.forms.form import Choice
from spotcheck_tui.forms.labels import in_labels
from spotcheck_tui.forms.plots import plot_setting
from spotcheck_tui.pages.plots import what_if as pages
from spotcheck_tui.render.blocks import Cell, Column, Words
from spotcheck_tui.render.styles import BAD, MUTED
from spotcheck_tui.widgets.commands import Command
from spotcheck_tui.widgets.form import ask_for
from spotcheck_tui.widgets.frame import AppScreen, Footer, Header
from spotcheck_tui.widgets.page import Page
from spotcheck_tui.widgets.prompts import AskDialog, PickDialog
from spotcheck_tui.widgets.row_list import RowList
from spotcheck_tui.widgets.saving import CopyDialog
from spotcheck_tui.widgets.workers import HOLDS_KEYS, HOLDS_KEYS_BUT_ESCAPE, in_thread, start_runner, worker

SETTLE_SECONDS = 0.15  # a held key starts no search for flips
TYPE_AHEAD_SECONDS = 4
CURVE_SIZE = (38, 11)
MAX_CHOICES = 500
FEW_COLUMNS = 2  # which leave room for the curves even on a small screen
PROMPT = "Type the value, or nothing for a missing one."


def run_rows(run: Run, model: str) -> Callable[[], RunRows]:
    """Return a function that opens a model's rows when they are first needed, and then keeps its fits."""
    return cache(lambda: RunRows(Refit(run, model)))


class ValueList(RowList[str]):
    """The row's columns, by the size of their effects before any change, so that they keep their places."""

    def __init__(self) -> None:
        super().__init__(classes="panel")
        self._columns: Sequence[Column] = [Column()]
        self._cells: dict[str, list[Cell]] = {}

    def show(self, answer: Numbers, sweep: Numbers | None) -> None:
        self._columns, self._cells = pages.columns_for(answer), pages.reason_cells(answer, sweep)
        self.set_items(self._cells)

    def columns(self, width: int) -> Sequence[Column]:
        return self._columns

    def cells(self, item: str) -> Sequence[Cell]:
        return self._cells[item]


class WhatIfScreen(AppScreen):
    """Change a value, and see the prediction and its reasons move. An effect is what a value adds, compared
    with typical values, and ! marks a value that training never saw. The model finds patterns, not causes, so
    the same change in the world need not have the same result."""

    STAGE = "Details"
    BINDINGS = [
        Binding(
            "right,l", "across(1)", "change", key_display="←→", tooltip="Raise this value, or go to the next."
        ),
        Binding("left,h", "across(-1)", tooltip="Lower this value, or go to the one before."),
        Binding("enter,c", "change", "type", tooltip="Type or choose this value. A digit starts typing too."),
        Binding(
            "F", "flip", "flip", tooltip="Flip the decision by this column, or else by the smallest change."
        ),
        Binding("x,delete", "remove", "reset", tooltip="Remove the change to this value."),
        Binding("tab", "switch(1)", "next row", tooltip="Go to the next row."),
        Binding("shift+tab", "switch(-1)", tooltip="Go to the row before."),
        Binding("u", "undo", "undo", tooltip="Undo the last change."),
    ]
    PALETTE = (
        Command("reset", "Reset the row", "Remove every change."),
        Command("setting('row')", "Go to a row", "Open another row, by its number."),
        Command("setting('label')", "Choose the class or target", "Choose the class or target to explain."),
        Command("command", "Copy the command", "Copy the command that makes these changes to this row."),
    )

    def __init__(
        self, rows: Callable[[], RunRows], numbers: Sequence[int], at: int, label: str | None = None
    ) -> None:
        super().__init__()
        self.rows, self.numbers, self.at, self.label = rows, numbers, at, label
        self.row: WhatIf | None = None
        self.history: list[Changes] = [{}]
        self.answer: Numbers = {}
        self.sweep: Numbers | None = None
        self.words: dict[str, list[str]] = {}
        self.title, self.monitor = "What if", Monitor()
        self.headline, self.values = Page(id="headline", classes="answer"), ValueList()
        self.along, self.about = Page(id="along"), Page(id="about")
        self._turn, self._swept = asyncio.Lock(), self.changes

    def compose(self) -> ComposeResult:
        yield from (Header(), self.headline, self.values, self.about, self.along, Footer())

    @property
    def changes(self) -> Changes:
        return self.history[-1]

    def on_mount(self) -> None:
        self._open(int(self.numbers[self.at]))

    def on_resize(self) -> None:
        self.call_after_refresh(self.on_row_list_changed)

    def on_unmount(self) -> None:
        self.monitor.cancelled.set()

    def on_row_list_changed(self) -> None:
        if self.row and (name := self.values.current):
            reason = next(each for each in self.answer["reasons"] if each["column"] == name)
            self.about.show([pages.about_column(reason, self.words.get(name), self.row.why_fixed(name))])
            self._show_along(name)

    def on_key(self, event: events.Key) -> None:
        if (event.character or " ") in "-.0123456789" and not self.why_not("change"):
            self.action_change(event.character)

    def why_not(self, action: str) -> str | None:
        name = self.values.current
        if action in ("across", "change", "remove", "flip", "command") and not (self.row and name):
            return "No value is highlighted." if self.row else "The row is not ready yet."
        if (
            self.row
            and name
            and action in ("across", "change", "remove")
            and (why := self.row.why_fixed(name))
        ):
            return why
        if self.row and name and action == "across" and self.row.fit.seen[name].kind == "text":
            return "Press Enter to edit a text."
        if action == "flip" and self.answer["decision"] is None:
            return "A number has no decision to flip."
        if action == "flip" and not any(each["can_vary"] for each in self.answer["reasons"]):
            return "Text is not searched for a flip."
        if action == "command" and isinstance(self.rows(), NewRows):
            return "The command takes the run's own rows. For a new table, use predict --reasons."
        return "There is no change to undo." if action == "undo" and len(self.history) == 1 else None

    def action_across(self, direction: int) -> None:
        seen, value = self._highlighted
        self._set(seen.name, seen.step(value, direction))

    @worker()
    async def action_change(self, typed: str | None = None) -> None:
        seen, value = self._highlighted
        choices = [
            *(Choice(level, level) for level in seen.levels[:MAX_CHOICES]),
            Choice(None, pages.MISSING),
        ]
        dialog = (
            PickDialog(seen.name, choices, value, parse=seen.read)
            if seen.levels
            else AskDialog(seen.name, PROMPT, seen.text(value) or "", parse=seen.read)
        )
        if typed:
            dialog.field.value, dialog.field.select_on_focus = typed, False
        if answer := await self.app.push_screen_wait(dialog):
            self._set(seen.name, answer[0])

    @worker(HOLDS_KEYS)
    async def action_flip(self) -> None:
        assert self.row is not None
        sweep = (
            self.sweep
            if self.sweep and self._swept is self.changes
            else await in_thread(self.row.sweep, self.changes)
        )
        if not (flips := sweep["flips"]):
            self.notify("No change to one column flips the decision.", severity="warning")
            return
        flip = next((flip for flip in flips if flip["column"] == self.values.current), flips[0])
        self.values.go_to(flip["column"])
        self._set(flip["column"], self.row.fit.seen[flip["column"]].read(flip["value"]))

    def action_remove(self) -> None:
        assert self.row is not None
        self._set(name := self._highlighted[0].name, self.row.original[name])

    def action_undo(self) -> None:
        self.history.pop()
        self._follow()

    def action_reset(self) -> None:
        self.history.append({})
        self._follow()

    def action_switch(self, step: int) -> None:
        self.at = (self.at + step) % len(self.numbers)
        self._open(int(self.numbers[self.at]))

    @worker()
    async def action_setting(self, name: str) -> None:
        number = self.answer.get("row") or int(self.numbers[self.at])
        rows = await in_thread(self.rows)
        setting = plot_setting(rows.run, PlotRequest("reasons", label=self.label, row=number), name)
        if answer := await ask_for(
            self.app, setting, lambda name, at: name == "row" and at and rows.position(at)
        ):
            self.label = answer[0] if name == "label" else self.label
            self._open(answer[0] if name == "row" and answer[0] else number, keeps_changes=name == "label")

    def action_command(self) -> None:
        assert self.row is not None
        refit, seen = self.rows().refit, self.row.fit.seen
        words = [
            "--models",
            refit.board.name_to_type(refit.row),
            "--plot",
            "reasons",
            "--row",
            str(self.answer["row"]),
        ]
        words += [f"--class={self.label}"] * bool(self.label)
        words += [f"--set={name}={seen[name].text(value) or ''}" for name, value in self.changes.items()] or [
            "--flip"
        ]
        command = shlex.join(["spotcheck", "inspect", refit.run.reference, *words])
        self.app.push_screen(CopyDialog("The same as a command", command, "command.txt"))

    @property
    def _highlighted(self) -> tuple[SeenValues, object]:
        """The highlighted column and its present value."""
        assert self.row is not None and self.values.current is not None
        name = self.values.current
        return self.row.fit.seen[name], self.changes.get(name, self.row.original[name])

    def _set(self, name: str, value: object) -> None:
        assert self.row is not None
        changes = {n: v for n, v in (dict(self.changes) | {name: value}).items() if v != self.row.original[n]}
        if changes != self.changes:
            self.history.append(changes)
            self._follow()

    @worker(HOLDS_KEYS_BUT_ESCAPE)
    async def _open(self, number: int, keeps_changes: bool = False) -> None:
        """Keys that are typed ahead wait for the row, unless its fit is slow."""
        reading = self._read(number, keeps_changes)
        with suppress(TimeoutError, WorkerError):
            await asyncio.wait_for(asyncio.shield(reading.wait()), TYPE_AHEAD_SECONDS)

    @worker("open")
    async def _read(self, number: int, keeps_changes: bool) -> None:
        def tell(stage: str) -> None:
            loop.call_soon_threadsafe(
                self.headline.show, [Words(f"{stage}…"), Words("Esc goes back.", MUTED)]
            )

        def read() -> tuple[WhatIf, Numbers]:
            row = self.rows().open(number, self.label, monitor)
            return row, row.answer(changes)

        self.monitor.cancelled.set()
        self.row, changes, loop = None, self.changes if keeps_changes else {}, asyncio.get_running_loop()
        self.monitor = monitor = Monitor(tell)
        if not self.answer:
            tell("Opening the model")
        try:
            self.row, self.answer = await in_thread(read)
        except SpotcheckError as error:
            self.headline.show([Words(in_labels(error), BAD)])
            self.values.set_items([])
            return
        self.history, self.sweep, self.words = [changes], None, {}
        self.title = f"What if › {pages.row_title(self.answer)}"
        self.sub_title = " · ".join(
            filter(None, [pages.actual_words(self.answer), self.rows().refit.row.title])
        )
        self._show()
        self._sweep()
        if self.answer["fitted_on"] == "other folds":  # the next row may need another fold's fit
            await start_runner()

    @worker()
    async def _follow(self) -> None:
        """Answer the latest changes. Those that a held key passes through meanwhile are skipped."""
        wanted = self.changes
        async with self._turn:
            if (row := self.row) and wanted is self.changes:
                self.workers.cancel_group(self, "sweep")
                try:
                    answer = await in_thread(row.answer, wanted)
                except SpotcheckError:
                    self.history = [changes for changes in self.history if changes is not wanted] or [{}]
                    raise
                if row is self.row:
                    self.answer = answer
                    self._show()
                    self._sweep()

    @worker("sweep")
    async def _sweep(self) -> None:
        row, changes = self.row, self.changes
        await asyncio.sleep(SETTLE_SECONDS * bool(self.sweep))
        if row and changes is self.changes:
            sweep, words = await in_thread(lambda: (row.sweep(changes), row.words(changes, self.answer)))
            if row is self.row:
                self.sweep, self.words, self._swept = sweep, words, changes
                self._show()

    @worker("along")
    async def _show_along(self, name: str) -> None:
        await asyncio.sleep(SETTLE_SECONDS * bool(self.along.blocks))
        if self.along.display and self.sweep and self._swept is self.changes and self.row and self.row.cells:
            width, height = self.along.size
            at_once = max(width // CURVE_SIZE[0], 1) * max(height // CURVE_SIZE[1], 1)
            self.along.show(pages.along_columns(self.answer, self.sweep, name, at_once))

    def _show(self) -> None:
        is_current = self._swept is self.changes
        flip = pages.flip_sentence(self.answer, self.sweep if is_current else None, " F makes it.")
        self.headline.show([*pages.headline(self.answer), *flip])
        self.values.set_titles("Values", pages.base_words(self.answer))
        self.set_class(len(self.answer["reasons"]) <= FEW_COLUMNS, "-few")
        self.values.show(self.answer, self.sweep)
        if self.row and not self.row.cells and not any(each["effect"] for each in self.answer["reasons"]):
            self.values.set_items([])
            self.about.show(
                [Words("This model follows the series alone, so no column has an effect.", MUTED)]
            )
        self.refresh_bindings()
