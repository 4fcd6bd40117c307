"""One line of typed text."""

from textual.widgets import Input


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
