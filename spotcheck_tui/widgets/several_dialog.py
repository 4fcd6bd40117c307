"""One value from a list, or several."""

from collections.abc import Sequence

from rich.cells import cell_len
from rich.text import Text
from textual.app import ComposeResult

from spotcheck.options import join_list, split_list
from spotcheck_tui.render.styles import MUTED
from spotcheck_tui.render.text import fit, plain
from spotcheck_tui.widgets.dialogs import WIDEST_LABEL, AskDialog, Choice, Dialog
from spotcheck_tui.widgets.keys import Key
from spotcheck_tui.widgets.row_list import RowList


class SeveralDialog(Dialog[tuple[str, ...]]):
    """`spelling` explains what may be typed, for values that no list could hold."""

    DEFAULT_CSS = "SeveralDialog RowList { max-height: 80vh; }"
    KEYS_TITLE = "Choosing several"
    KEYS = (
        Key(
            "enter", "accept", "choose", "Take the highlighted choice, or the marked ones once you mark any."
        ),
        Key("e", "type", "type", "Type the list."),
    )
    HINTS = (
        ("enter", "choose"),
        ("space", "mark several"),
        ("/", "search"),
        ("e", "type"),
        ("esc", "cancel"),
    )

    def __init__(self, title: str, choices: Sequence[Choice], current: Sequence[str], spelling: str) -> None:
        super().__init__(title)
        self.add_class("wide")
        known = {choice.value for choice in choices}
        self.choices = [*(Choice(value, value) for value in current if value not in known), *choices]
        self.before, self.spelling = tuple(current), spelling
        self.label_width = min(max(cell_len(plain(choice.label)) for choice in self.choices), WIDEST_LABEL)
        self.rows: RowList[Choice] = RowList(
            self._draw_choice, lambda choice: choice.value, lambda c: f"{c.label} {c.detail}", markable=True
        )

    def body(self) -> ComposeResult:
        yield self.rows

    def on_mount(self) -> None:
        self.rows.marks = set(self.before)
        self.rows.set_items(self.choices)
        self.rows.go_to(next(iter(self.before), None))

    def action_accept(self) -> None:
        self.dismiss(self._answer())

    def action_type(self) -> None:
        def typed(values: tuple[str, ...] | None) -> None:
            if values is not None:
                self.dismiss(values)

        self.app.push_screen(
            AskDialog(self.heading, self.spelling, join_list(self._answer()), split_list), typed
        )

    def _answer(self) -> tuple[str, ...]:
        if self.rows.marks and self.rows.marks != set(self.before):
            return tuple(choice.value for choice in self.rows.marked)
        here = self.rows.current
        return self.before if here is None or here.value in self.rows.marks else (here.value,)

    def _draw_choice(self, choice: Choice, width: int) -> Text:
        return Text.assemble(fit(plain(choice.label), self.label_width), "  ", (plain(choice.detail), MUTED))
