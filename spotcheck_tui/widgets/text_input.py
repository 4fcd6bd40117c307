"""One line of typed text."""

from collections.abc import Callable

from textual.events import Key as KeyPress
from textual.widgets import Input

EDITS: dict[str, Callable[[Input], None]] = {
    "left": Input.action_cursor_left,
    "right": Input.action_cursor_right,
    "home": Input.action_home,
    "end": Input.action_end,
    "backspace": Input.action_delete_left,
    "delete": Input.action_delete_right,
    "ctrl+d": Input.action_delete_right,
    "ctrl+u": Input.action_delete_left_all,
    "ctrl+w": Input.action_delete_left_word,
}


class TextInput(Input):
    """Its cursor does not blink, which would keep a slow link busy."""

    DEFAULT_CSS = """
    TextInput, TextInput:focus { height: 1; border: none; padding: 0 1; background: $panel; }
    TextInput:nocolor { text-style: underline; }
    TextInput:nocolor > .input--cursor { text-style: reverse; }
    """

    def __init__(self, value: str = "", placeholder: str = "", id: str | None = None) -> None:
        super().__init__(value, placeholder, id=id, select_on_focus=False)
        self.cursor_blink = False

    def edit(self, press: KeyPress) -> bool:
        """At once, not through Textual's queues, in which the keys of one burst overtake each other."""
        if press.is_printable:
            self.insert_text_at_cursor(press.character or "")
        elif press.key in EDITS:
            EDITS[press.key](self)
        return press.is_printable or press.key in EDITS
