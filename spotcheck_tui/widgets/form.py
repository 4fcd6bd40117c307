"""The one form: a list of settings under the action that they shape."""

import asyncio
import time
from collections.abc import Callable, Sequence
from itertools import groupby
from typing import Any

from textual.app import App, ComposeResult
from textual.binding import Binding
from textual.message import Message

from spotcheck.api.monitor import Monitor
from spotcheck.errors import SpotcheckError
from spotcheck_tui.forms.form import Action, Form, Setting
from spotcheck_tui.forms.labels import in_labels
from spotcheck_tui.render.blocks import Block, Cell, Column, Span, Words
from spotcheck_tui.render.styles import ACCENT, BAD, BEST, CHANGED, HEADING, MUTED
from spotcheck_tui.widgets.dialogs import ConfirmDialog, Dialog, paragraphs
from spotcheck_tui.widgets.frame import saying_if_slow
from spotcheck_tui.widgets.page import Page
from spotcheck_tui.widgets.paths import PathDialog
from spotcheck_tui.widgets.prompts import AskDialog, PickDialog
from spotcheck_tui.widgets.row_list import END_SEARCH, RowList
from spotcheck_tui.widgets.workers import HOLDS_KEYS_BUT_MOVES, in_thread, worker

PROGRESS_SECONDS = 0.5


async def ask_for(app: App, setting: Setting, change: Callable[[str, Any], object]) -> tuple[Any] | None:
    """Call it from a worker. `change` takes the setting's name and the new value, in a thread."""

    def accept(value: Any) -> None:
        if not isinstance(value, Setting):
            change(setting.name, value)

    label, prompt = setting.spec.label, f"{setting.spec.help} {setting.more_help}".strip()
    dialog: AskDialog
    if setting.is_yes_or_no:
        dialog = PickDialog(label, setting.answers, setting.value, prompt, accept)
    elif setting.choices:
        parse = setting.parse if setting.is_open else None
        dialog = PickDialog(
            label, setting.offered, setting.in_force, prompt, accept, parse, setting.is_several
        )
    elif setting.spec.metavar == "FILE" and setting.name != "out":
        dialog = PathDialog(label, setting.typed, accept)
    else:
        dialog = AskDialog(label, prompt, setting.typed, accept, setting.parse)
    answer = await app.push_screen_wait(dialog)
    return await ask_for(app, answer[0], change) if answer and isinstance(answer[0], Setting) else answer


async def ask_to_save(app: App, form: Action[Any, str]) -> None:
    """Show a form that writes a file, and say what it wrote. Call it from a worker."""
    if written := await app.push_screen_wait(FormDialog(form)):
        app.notify(written[0])


class SettingList(RowList[Setting | str | None]):
    """The first row, None, is the form's action. A string is a heading, which the cursor passes over."""

    BINDINGS = [
        END_SEARCH,
        Binding("enter", "submit", "confirm", tooltip="On the first row, submit the form."),
        Binding("enter,c,space", "change", "change", tooltip="Change this setting."),
        Binding("x,delete", "remove", "reset", tooltip="Remove your choice, so that the default holds."),
    ]

    class Edited(Message):
        pass

    class Submitted(Message):
        pass

    def __init__(self, form: Form, classes: str | None = None) -> None:
        super().__init__(classes=classes)
        self.form = form

    def reload(self) -> None:
        groups = groupby(self.form.settings(), lambda setting: setting.heading)
        self.set_items([None, *(item for heading, own in groups for item in (heading, *own) if item)])

    @property
    def setting(self) -> Setting | None:
        return self.current if isinstance(self.current, Setting) else None

    @property
    def about(self) -> list[Block]:
        if (setting := self.setting) is None:
            return paragraphs(self.form.about, MUTED)
        return [Words([setting.spec.help, Span(f" ({setting.flag})", MUTED)])]

    def columns(self, width: int) -> Sequence[Column]:
        return [Column(), Column(clip_to=1)]

    def cells(self, item: Setting | str | None) -> Sequence[Cell]:
        if item is None:
            return [Span(f"[ {self.form.action} ]", BEST)]
        if isinstance(item, str):
            return [Span(item, HEADING)]
        return [item.spec.label, Span(item.typed or item.otherwise, CHANGED if item.is_set else MUTED)]

    def identify(self, item: Setting | str | None) -> str:
        return item.name if isinstance(item, Setting) else item or ""

    def search_text(self, item: Setting | str | None) -> str:
        return f"{item.spec.label} {item.flag} {item.spec.help}" if isinstance(item, Setting) else ""

    def action_move(self, lines: int, pages: int = 0) -> None:
        super().action_move(lines, pages)
        if isinstance(self.current, str):
            super().action_move(1 if lines + pages > 0 else -1)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        if action in ("submit", "change", "remove"):
            return (
                not self.is_typing and bool(self.matching) and (action == "submit") == (self.current is None)
            )
        return super().check_action(action, parameters)

    def action_submit(self) -> None:
        self.post_message(self.Submitted())

    def action_change(self) -> None:
        if setting := self.setting:
            self.ask(setting)

    def action_remove(self) -> None:
        if setting := self.setting:
            self._set(setting.name, setting.default)

    @worker()
    async def ask(self, setting: Setting) -> None:
        if setting.is_yes_or_no:
            self._set(setting.name, setting.toggled)
        elif await ask_for(self.app, setting, self.form.change):
            self._edited()

    @worker(HOLDS_KEYS_BUT_MOVES)
    async def _set(self, name: str, value: Any) -> None:
        with saying_if_slow(self, "Checking…"):
            await in_thread(self.form.change, name, value)
        self._edited()

    def _edited(self) -> None:
        self.reload()
        self.post_message(self.Edited())


class FormDialog(Dialog[Any]):
    """It does its form's work, and is dismissed with a tuple of the result. Esc calls the work off."""

    BINDINGS = [
        Binding("escape", "cancel", "cancel", tooltip="Call off the work that a form has begun."),
        *Dialog.BINDINGS,
    ]

    def __init__(self, form: Action) -> None:
        super().__init__(form.title)
        self.form, self.settings, self.status = form, SettingList(form), Page(id="status")
        self.monitor = Monitor(lambda doing: setattr(self, "_doing", doing))
        self._doing, self._problem, self._began = "", "", 0.0
        self._turn = asyncio.Lock()

    def body(self) -> ComposeResult:
        yield self.settings
        yield self.status

    def on_mount(self) -> None:
        self._ticker = self.set_interval(PROGRESS_SECONDS, self._show_status, pause=True)
        self.settings.reload()
        self._prepare()

    def on_unmount(self) -> None:
        self.monitor.cancelled.set()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        return self.settings.disabled if action == "cancel" else True

    def action_cancel(self) -> None:
        self.dismiss()
        self.app.call_later(
            self.app.notify, f'"{self.form.title}" was cancelled before it had finished.', severity="warning"
        )

    def on_row_list_changed(self) -> None:
        self._show_status()

    def on_setting_list_edited(self) -> None:
        self._prepare()

    @worker()
    async def on_setting_list_submitted(self) -> None:
        if self.settings.disabled:
            return
        replaced = self.form.replaces
        question = ConfirmDialog("Replace the file?", f"{replaced} exists already.", "Replace it", "Keep it")
        if replaced and not await self.app.push_screen_wait(question):
            return
        self.settings.disabled = True
        self.refresh_bindings()
        if result := await self._work(self.form.submit, self.monitor, bool(replaced)):
            self.finish(result)
        else:
            self.settings.disabled = False
            self.set_focus(self.settings)

    @worker()
    async def _prepare(self) -> None:
        await self._work(self.form.prepare, self.monitor)
        self.settings.reload()

    async def _work(self, function: Callable[..., Any], *arguments: Any) -> tuple[Any] | None:
        async with self._turn:
            self._problem, self._began = "", time.monotonic()
            self._ticker.resume()
            try:
                return (await in_thread(function, *arguments),)
            except SpotcheckError as error:
                self._problem = in_labels(error)
                return None
            finally:
                self._ticker.pause()
                self._doing = ""
                if self.is_attached:
                    self._show_status()

    def _show_status(self) -> None:
        progress = self._doing and f"{self._doing}… {time.monotonic() - self._began:.0f} s"
        self.status.show(
            paragraphs(progress, ACCENT) or paragraphs(self._problem, BAD) or self.settings.about
        )
