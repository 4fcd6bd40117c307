"""Dialogs. Each is pushed with a callback, which is given None after Esc."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, TypeVar

from rich.cells import cell_len
from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.containers import Vertical
from textual.screen import ModalScreen

from spotcheck.errors import SpotcheckError
from spotcheck_tui.render.styles import BAD, HEADING, MUTED
from spotcheck_tui.render.text import fit, plain, plain_lines
from spotcheck_tui.widgets.key_help import hints
from spotcheck_tui.widgets.keys import Key, Keyed
from spotcheck_tui.widgets.lines import Lines
from spotcheck_tui.widgets.pager import Content, Pager
from spotcheck_tui.widgets.row_list import RowList
from spotcheck_tui.widgets.text_input import TextInput

Answer = TypeVar("Answer")
WIDEST_LABEL = 32


@dataclass(frozen=True, eq=False)
class Choice:
    value: Any
    label: str
    detail: str = ""
    key: str = ""  # in a ChooseDialog, the character that takes it at once


class Dialog(Keyed, ModalScreen[Answer | None]):
    """A titled box. A subclass gives `body` and `HINTS`."""

    DEFAULT_CSS = """
    Dialog { align: center middle; background: $background 60%; }
    Dialog:ansi { background: transparent; }
    Dialog > #box {
        width: 76; max-width: 100%; height: auto; max-height: 100%; padding: 0 1;
        background: $surface; border: round $primary;
        border-title-style: bold; border-subtitle-color: $foreground;
    }
    Dialog.wide > #box { width: 112; }
    Dialog .spaced { margin-bottom: 1; }
    Dialog RowList, Dialog Pager { height: auto; max-height: 100%; }
    """
    KEYS_TITLE = "Dialogs"
    KEYS: ClassVar[tuple[Key, ...]] = (
        Key("escape", "cancel", "cancel", "Close the dialog and change nothing."),
    )
    HINTS: Sequence[tuple[str, str]] = (("esc", "close"),)

    def __init__(self, title: str) -> None:
        super().__init__()
        self.heading = plain(title)
        self._is_answered = False

    def dismiss(self, result: Answer | None = None) -> Any:
        """Once only: a second quick Enter would close the screen underneath."""
        if self._is_answered:
            return None
        self._is_answered = True
        return super().dismiss(result)

    def body(self) -> ComposeResult:
        raise NotImplementedError

    def compose(self) -> ComposeResult:
        box = Vertical(*self.body(), id="box")
        box.border_title = Text(self.heading)  # type: ignore[assignment]
        box.border_subtitle = hints(self.HINTS)  # type: ignore[assignment]
        yield box

    def on_mount(self) -> None:
        self.set_focus(next(iter(self.query("RowList, Pager, TextInput")), None))

    def action_cancel(self) -> None:
        self.dismiss(None)


class TextDialog(Dialog[None]):
    """Long text. A str is taken for users' text; a function is given the width."""

    KEYS = (Key("enter q", "cancel", "close", "Close a page of text."),)
    HINTS: Sequence[tuple[str, str]] = (("↑↓", "scroll"), ("esc", "close"))

    def __init__(self, title: str, content: Content, at_end: bool = False) -> None:
        super().__init__(title)
        self.add_class("wide")
        self.pager = Pager(Text(plain_lines(content)) if isinstance(content, str) else content, at_end)

    def body(self) -> ComposeResult:
        yield self.pager


class ErrorDialog(TextDialog):
    DEFAULT_CSS = "ErrorDialog > #box { border: round $error; } ErrorDialog Pager { margin: 1 0; }"
    HINTS = (("esc", "close"),)

    def __init__(self, error: Exception | str, title: str = "That did not work") -> None:
        super().__init__(title, str(error))
        self.remove_class("wide")


class PickDialog(Dialog[Any]):
    """One value from a list, which typing narrows."""

    DEFAULT_CSS = "PickDialog RowList { max-height: 80vh; }"
    KEYS = (Key("enter", "accept", "choose", "Take the highlighted choice. Typing narrows a long list."),)
    HINTS = (("type", "to search"), ("enter", "choose"), ("esc", "cancel"))

    def __init__(self, title: str, choices: Sequence[Choice], current: Any = None) -> None:
        super().__init__(title)
        self.choices, self.start = list(choices), current
        self.label_width = min(max((cell_len(plain(c.label)) for c in choices), default=0), WIDEST_LABEL)
        self.rows = _NarrowingList(self._draw_choice, search_text=lambda c: f"{c.label} {c.detail}")
        self.rows.typing = True
        self.set_class(any(len(c.detail) + self.label_width > 66 for c in choices), "wide")

    def body(self) -> ComposeResult:
        yield self.rows

    def on_mount(self) -> None:
        self.rows.set_items(self.choices)
        self.rows.move_to(next((i for i, c in enumerate(self.choices) if c.value == self.start), 0))

    def action_accept(self) -> None:
        if self.rows.current is not None:
            self.dismiss(self.rows.current.value)

    def _draw_choice(self, choice: Choice, width: int) -> Text:
        label = fit(plain(choice.label), self.label_width) if choice.detail else plain(choice.label)
        return Text.assemble(label, "  ", (plain(choice.detail), MUTED))


class ChooseDialog(Dialog[Any]):
    """A question with a few answers. Enter takes the first, so put the safe one there."""

    KEYS = (Key("enter", "accept", "choose", "Take the highlighted answer, or press its letter."),)
    HINTS = (("enter", "choose"), ("esc", "cancel"))

    def __init__(self, title: str, question: str, choices: Sequence[Choice]) -> None:
        super().__init__(title)
        self.question, self.choices = question, list(choices)
        self.label_width = max(cell_len(plain(choice.label)) for choice in choices)
        self.rows: RowList[Choice] = RowList(self._draw_choice, search_text=None)

    def body(self) -> ComposeResult:
        yield Lines(lambda width, height: Text(plain_lines(self.question)), classes="spaced")
        yield self.rows

    def on_mount(self) -> None:
        self.rows.set_items(self.choices)

    def take_typing(self, press: events.Key) -> bool:
        chosen = [choice for choice in self.choices if choice.key and choice.key == press.character]
        if chosen:
            self.dismiss(chosen[0].value)
        return bool(chosen)

    def action_accept(self) -> None:
        self.dismiss(self.choices[self.rows.cursor].value)

    def _draw_choice(self, choice: Choice, width: int) -> Text:
        label = fit(plain(choice.label), self.label_width)
        return Text.assemble((choice.key or " ", HEADING), "  ", label, "  ", (plain(choice.detail), MUTED))


class ConfirmDialog(ChooseDialog):
    """True for yes."""

    def __init__(self, title: str, question: str, yes: str = "Yes", no: str = "No") -> None:
        super().__init__(title, question, [Choice(False, no, key="n"), Choice(True, yes, key="y")])


class AskDialog(Dialog[Any]):
    """A line of text. `parse` turns it into the answer; the message of a SpotcheckError that it raises
    is shown, and the text stays to be mended."""

    HINTS = (("enter", "accept"), ("esc", "cancel"))

    def __init__(
        self,
        title: str,
        prompt: str = "",
        value: str = "",
        parse: Callable[[str], Any] = str,
        placeholder: str = "",
    ) -> None:
        super().__init__(title)
        self.prompt, self.parse = prompt, parse
        self.field = TextInput(value, placeholder)
        self.complaint = Lines()

    def body(self) -> ComposeResult:
        yield Lines(lambda width, height: Text(plain_lines(self.prompt)), classes="spaced")
        yield self.field
        yield self.complaint

    def on_mount(self) -> None:
        self.complaint.show(" ")

    def on_input_submitted(self) -> None:
        try:
            answer = self.parse(self.field.value)
        except SpotcheckError as error:
            self.complaint.show(Text(plain_lines(str(error)), BAD))
        else:
            self.dismiss(answer)


class _NarrowingList(RowList[Choice]):
    """Always searching, so Enter and Esc are the dialog's."""

    def has_key(self, action: str) -> bool:
        return action != "clear_search" and super().has_key(action)

    def take_typing(self, press: events.Key) -> bool:
        return press.key not in ("enter", "escape") and super().take_typing(press)
