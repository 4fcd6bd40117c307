"""Dialogs that take a value, typed or picked. A refused value stays, with the reason, to be corrected."""

from collections.abc import Callable, Sequence
from typing import Any

from textual.app import ComposeResult
from textual.binding import Binding
from textual.widgets import Input

from spotcheck.errors import SpotcheckError
from spotcheck_tui.forms.form import Choice
from spotcheck_tui.forms.labels import in_labels
from spotcheck_tui.render.styles import BAD, MUTED
from spotcheck_tui.widgets.dialogs import ChoiceList, Dialog, paragraphs
from spotcheck_tui.widgets.frame import saying_if_slow
from spotcheck_tui.widgets.page import Page
from spotcheck_tui.widgets.workers import HOLDS_KEYS, in_thread, worker

# It is called in a thread, and refuses a value by raising. The dialog is dismissed with a tuple of the value.
Accept = Callable[[Any], object]

AS_TYPED = object()  # the value of the choice that stands for what was typed


def accept_any(value: Any) -> None:
    pass


class TextInput(Input):
    """Typing replaces its first text, and an arrow keeps that."""

    takes_spaces = True

    def __init__(self, value: str = "", placeholder: str = "") -> None:
        super().__init__(value, placeholder)
        self.cursor_blink = False  # it would keep a slow link busy

    def check_consume_key(self, key: str, character: str | None) -> bool:
        return (self.takes_spaces or key != "space") and super().check_consume_key(key, character)


class AskDialog(Dialog[tuple[Any]]):
    BINDINGS = [Binding("enter", "accept", "accept", priority=True, tooltip="Accept the value.")]

    def __init__(
        self,
        title: str,
        prompt: str = "",
        text: str = "",
        accept: Accept = accept_any,
        parse: Callable[[str], Any] = str.strip,
    ) -> None:
        super().__init__(title)
        self.prompt, self.accept, self.parse = prompt, accept, parse
        self.field, self.feedback = TextInput(text), Page(id="feedback")

    def body(self) -> ComposeResult:
        if self.prompt:
            yield Page(*paragraphs(self.prompt, MUTED), classes="-spaced")
        yield self.field
        yield self.feedback

    def answer(self) -> Any:
        return self.parse(self.field.value)

    @worker(HOLDS_KEYS)
    async def action_accept(self) -> None:
        await self.submit()

    async def submit(self) -> None:
        self.workers.cancel_group(self, "feedback")
        try:
            with saying_if_slow(self, "Checking…"):
                value = await in_thread(self.answer)
                await in_thread(self.accept, value)
        except SpotcheckError as error:
            self.feedback.show(paragraphs(in_labels(error), BAD))
        else:
            self.finish((value,))


class ListDialog(AskDialog):
    """The keys that a line of text has no use for move in a list under it."""

    BINDINGS = [
        Binding("down", "move(1)", tooltip="Highlight the next choice."),
        Binding("up", "move(-1)", tooltip="Highlight the choice before."),
        Binding("pagedown", "move(0, 1)", tooltip="Move down a page."),
        Binding("pageup", "move(0, -1)", tooltip="Move up a page."),
    ]

    def __init__(self, title: str, prompt: str = "", text: str = "", **more: Any) -> None:
        super().__init__(title, prompt, text, **more)
        self.choices, self.field.select_on_focus = ChoiceList(), False  # a path or a join is continued
        self.choices.can_focus = self.has_moved = False

    def body(self) -> ComposeResult:
        yield from super().body()
        yield self.choices

    def action_move(self, lines: int, pages: int = 0) -> None:
        self.has_moved = True
        self.choices.action_move(lines, pages)


class PickDialog(ListDialog):
    """Typing narrows the list. With `parse`, any other value may be typed, and with `several` many picked."""

    BINDINGS = [Binding("space", "select", "select several", priority=True, tooltip="Select one of several.")]

    def __init__(
        self,
        title: str,
        choices: Sequence[Choice],
        current: Any = None,
        prompt: str = "",
        accept: Accept = accept_any,
        parse: Callable[[str], Any] | None = None,
        several: bool = False,
    ) -> None:
        super().__init__(title, prompt, accept=accept, parse=parse or str)
        self.offered, self.current, self.is_open, self.several = (
            list(choices),
            current,
            parse is not None,
            several,
        )
        self.field.placeholder = "Type to search" + ", or type a value" * self.is_open
        self.field.takes_spaces = not several
        self.set_class(any(len(c.group + c.label + c.detail) > 66 for c in choices), "-broad")

    def on_mount(self) -> None:
        chosen = [
            c for c in self.offered if (c.value in self.current if self.several else c.value == self.current)
        ]
        self.choices.set_items(self.offered)
        self.choices.selection = (
            set(map(self.choices.identify, chosen)) if self.several and len(chosen) > 1 else set()
        )
        self.choices.move_to(self.offered.index(chosen[0]) if chosen else 0)

    def on_input_changed(self, event: Input.Changed) -> None:
        typed = event.value.strip()
        is_offered = any(choice.label.casefold().startswith(typed.casefold()) for choice in self.offered)
        as_typed = [Choice(AS_TYPED, typed, "as typed")] if self.is_open and not is_offered else []
        if typed != self.choices.search:
            self.choices.set_items([*as_typed, *self.offered])
            self.choices.set_search(typed)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        return self.several if action == "select" else True

    def action_select(self) -> None:
        if self.choices.current and self.choices.current.value is not AS_TYPED:
            self.choices.action_select()
            self.field.value = ""

    def answer(self) -> Any:
        current, selected = self.choices.current, [choice.value for choice in self.choices.selected]
        if current is None:
            raise SpotcheckError("No choice matches what you typed.")
        if current.value is AS_TYPED:
            typed = self.parse(current.label)
            return (*selected, *typed) if self.several else typed
        if self.several:
            if self.choices.search or not selected:
                selected.append(current.value)
            return tuple(dict.fromkeys(selected))
        return current.value
