"""Dialogs that show text or ask a question. Each is dismissed with None after Esc."""

from collections.abc import Sequence
from typing import Any, TypeVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Vertical
from textual.geometry import Size
from textual.screen import ModalScreen

from spotcheck_tui.forms.form import Choice
from spotcheck_tui.forms.labels import in_labels
from spotcheck_tui.render.blocks import Block, Cell, Column, Span, Words
from spotcheck_tui.render.styles import MUTED
from spotcheck_tui.render.terminal.tables import styled
from spotcheck_tui.render.text import plain
from spotcheck_tui.widgets.commands import hints, offers
from spotcheck_tui.widgets.page import Page, Pager
from spotcheck_tui.widgets.row_list import RowList

Answer = TypeVar("Answer")

MIN_DETAIL = 32
LINES_AROUND = 8  # that a dialog needs besides its list


class Dialog(ModalScreen[Answer | None], inherit_bindings=False):
    """A titled box with its keys on the lower edge. A subclass gives `body`."""

    BINDINGS = [Binding("escape", "dismiss", "close", tooltip="Close the dialog and change nothing.")]

    def __init__(self, title: str, classes: str | None = None) -> None:
        super().__init__(classes=classes)
        self.title = title
        self._answer: Answer | None = None

    def body(self) -> ComposeResult:
        raise NotImplementedError

    def compose(self) -> ComposeResult:
        yield Vertical(*self.body(), id="box")

    def on_mount(self) -> None:
        self.query_one("#box").border_title = Text(plain(self.title))  # type: ignore[assignment]
        self.bindings_updated_signal.subscribe(self, lambda screen: self._show_keys())
        self._show_keys()

    def finish(self, answer: Answer) -> None:
        """For the end of slow work, when another dialog may lie on top. `dismiss` would close that one."""
        self._answer = answer
        self._dismiss_if_finished()

    def on_screen_suspend(self) -> None:
        self.add_class("-covered")

    def on_screen_resume(self) -> None:
        self.remove_class("-covered")
        self._dismiss_if_finished()

    def _dismiss_if_finished(self) -> None:
        if self._answer is not None and self.is_active:
            answer, self._answer = self._answer, None
            self.dismiss(answer)

    def _show_keys(self) -> None:
        shown = sorted((o for o in offers(self) if o.hint), key=lambda offer: offer.keys[0] == "esc")
        box, keys = self.query_one("#box"), styled(hints(shown))
        if keys.plain != Text.from_markup(box.border_subtitle or "").plain:
            box.border_subtitle = keys  # type: ignore[assignment]


class TextDialog(Dialog[None]):
    BINDINGS = [Binding("enter,q", "dismiss", show=False, tooltip="Close a page of text.")]

    def __init__(self, title: str, blocks: Sequence[Block], classes: str = "-broad") -> None:
        super().__init__(title, classes)
        self.pager = Pager(*blocks)

    def body(self) -> ComposeResult:
        yield self.pager


class ErrorDialog(TextDialog):
    def __init__(self, error: Exception) -> None:
        super().__init__("That did not work", paragraphs(in_labels(error)), "")


class ChoiceList(RowList[Choice]):
    CAN_SEARCH = False

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return min(
            super().get_content_height(container, viewport, width), self.app.size.height - LINES_AROUND
        )

    def columns(self, width: int) -> Sequence[Column]:
        widest = 48 if any(item.detail for item in self.items) else width
        return [Column(), Column(clip_to=24, max_width=widest), Column(need="usual", clip_to=MIN_DETAIL)]

    def cells(self, item: Choice) -> Sequence[Cell]:
        is_first = item.group and item is next(
            (other for other in self.matching if other.group == item.group), item
        )
        return [Span(item.group if is_first else "", MUTED), item.label, Span(item.detail, MUTED)]

    def identify(self, item: Choice) -> tuple[str, str]:
        return item.group, item.label

    def search_text(self, item: Choice) -> str:
        return f"{item.label} {item.value if isinstance(item.value, str) else ''} {item.group} {item.detail}"


class ChooseDialog(Dialog[Any]):
    """A question with a few answers. The cursor starts on the first, so put the safe one there."""

    BINDINGS = [Binding("enter", "choose", "choose", tooltip="Take the highlighted answer.")]

    def __init__(self, title: str, question: str, choices: Sequence[Choice]) -> None:
        super().__init__(title)
        self.question, self.choices, self.answers = question, choices, ChoiceList()

    def body(self) -> ComposeResult:
        yield Page(Words(self.question), classes="-spaced")
        yield self.answers

    def on_mount(self) -> None:
        self.answers.set_items(self.choices)

    def action_choose(self) -> None:
        self.dismiss(self.choices[self.answers.cursor].value)


class ConfirmDialog(ChooseDialog):
    def __init__(self, title: str, question: str, yes: str, no: str) -> None:
        super().__init__(title, question, [Choice(False, no), Choice(True, yes)])


def paragraphs(text: str, style: str = "") -> list[Block]:
    return [Words(line, style) for line in text.splitlines()]
