"""Taking something out of the app: by the terminal's clipboard, or in a new file."""

import os
import re

from textual.app import App
from textual.binding import Binding

from spotcheck.errors import SpotcheckError
from spotcheck_tui.forms.form import unused_file_name
from spotcheck_tui.render.blocks import Code, Words
from spotcheck_tui.render.styles import MUTED
from spotcheck_tui.widgets.dialogs import TextDialog

COPIED = "This is on your clipboard, if the terminal lets programs copy."


def save_text(name: str, text: str) -> str:
    """Write a new file in the working folder, and return its name. It is private, since it may show rows."""
    name = unused_file_name(name)
    try:
        with open(
            name, "x", encoding="utf-8", opener=lambda path, flags: os.open(path, flags, 0o600)
        ) as file:
            file.write(text)
    except OSError as error:
        raise SpotcheckError(f"Cannot write {name} in the working folder: {error.strerror}.") from error
    return name


def screen_as_svg(app: App) -> str:
    """Return a picture of the screen. It has no web font, so that it fetches nothing."""
    picture = re.sub(r"@font-face \{.*?\}", "", app.export_screenshot(), count=2, flags=re.S)
    return picture.replace("<svg ", '<svg xml:space="preserve" ', 1)


class CopyDialog(TextDialog):
    """A text that is copied as it is shown. A terminal never says whether that worked, and over SSH it often
    does not, so there the text is saved too."""

    BINDINGS = [Binding("e", "export", "save", tooltip="Save a copied text in a new file.")]

    def __init__(self, title: str, text: str, file: str) -> None:
        super().__init__(title, [Words(COPIED, MUTED), Words(""), Code(text.rstrip())])
        self.text, self.file, self.is_saved = text, file, False

    def on_mount(self) -> None:
        self.app.copy_to_clipboard(self.text)
        if os.environ.get("SSH_CONNECTION") or os.environ.get("SSH_TTY"):
            self.action_export()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        return not (action == "export" and self.is_saved)

    def action_export(self) -> None:
        try:
            said = f"It is also in the file {save_text(self.file, self.text.rstrip() + os.linesep)}."
            self.is_saved = True
        except SpotcheckError as error:
            said = str(error)
        self.pager.show([Words(f"{COPIED} {said}", MUTED), *self.pager.blocks[1:]])
        self.refresh_bindings()
