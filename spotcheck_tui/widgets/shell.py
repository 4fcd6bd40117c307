"""What every screen can count on: the theme, key handling, errors as dialogs, and a careful quit."""

import asyncio
import inspect
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from typing import TYPE_CHECKING, Any, TypeVar

from rich.color import ColorSystem
from textual import events
from textual.app import App
from textual.filter import LineFilter, NoColor
from textual.keys import key_to_character
from textual.widget import AwaitMount
from textual.worker import WorkerFailed

from spotcheck.errors import SpotcheckError
from spotcheck_tui.render.text import listed
from spotcheck_tui.widgets.dialogs import Choice, ChooseDialog, ErrorDialog
from spotcheck_tui.widgets.keys import Key, Keyed, active_keys, owners
from spotcheck_tui.widgets.text_input import TextInput
from spotcheck_tui.widgets.theme import COLOURED, COLOURLESS, NAMED_COLOURS, SHARED_CSS, AsciiFilter

if TYPE_CHECKING:
    from spotcheck.api.run import Run
    from spotcheck.ranking.leaderboard import Leaderboard

Result = TypeVar("Result")


async def in_thread(function: Callable[[], Result]) -> Result:
    """Unlike a worker's thread, this one never holds up the app's exit."""
    future: Future[Result] = Future()

    def call() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(function())
            except Exception as error:
                future.set_exception(error)

    threading.Thread(target=call, daemon=True).start()
    return await asyncio.wrap_future(future)


def _as_typed(press: events.Key) -> list[events.Key]:
    """Esc and a letter that arrive together look like Alt, which no key here uses."""
    name = press.key.removeprefix("alt+")
    character = key_to_character(name.removeprefix("shift+")) if name != press.key else None
    if not (character and character.isprintable()):
        return [press]
    character = character.upper() if name.startswith("shift+") else character
    return [events.Key("escape", None), events.Key(name, character)]


class Shell(App[None], inherit_bindings=False):
    CSS = SHARED_CSS
    TITLE = "spotcheck"
    ENABLE_COMMAND_PALETTE = False  # ours is fed by the declared keys
    ALLOW_SELECT = False

    def __init__(self, ascii_only: bool = False) -> None:
        super().__init__()
        self.ascii_only = ascii_only
        self.watched: list[Run] = []  # every run that has been on the screen
        self.stopped: list[Run] = []  # those stopped on the way out
        self._ascii_filter, self._no_colour = AsciiFilter(), NoColor()
        self._arriving: AwaitMount | None = None
        self._asking_to_quit: ChooseDialog | None = None
        self.animation_level = "none"
        if self.console.color_system == "truecolor":  # the theme needs only 256, whose codes are shorter
            self.console._color_system = ColorSystem.EIGHT_BIT
        self.ansi_theme_dark = NAMED_COLOURS
        theme = COLOURLESS if self.no_color else COLOURED
        self.register_theme(theme)
        self.theme = theme.name

    def get_theme_variable_defaults(self) -> dict[str, str]:
        return COLOURED.variables

    def get_line_filters(self) -> Sequence[LineFilter]:
        # Under NO_COLOR Textual would still send shades of grey.
        colours = [self._no_colour] if self.theme == COLOURLESS.name else super().get_line_filters()
        return [*colours, self._ascii_filter] if self.ascii_only else colours

    def push_screen(self, *args: Any, **kwargs: Any) -> Any:
        pushed = super().push_screen(*args, **kwargs)
        if isinstance(pushed, AwaitMount):
            self._arriving = pushed
        return pushed

    async def on_event(self, event: events.Event) -> None:
        # Keys are taken here, strictly in turn: a slow link delivers several at once.
        if not isinstance(event, events.Key) or event.is_forwarded:
            await super().on_event(event)
            return
        for press in _as_typed(event):
            if not await self._take(press):
                await super().on_event(press)

    async def perform(self, owner: Keyed, key: Key) -> None:
        if reason := owner.why_not(key.action):
            self.notify(reason, severity="warning")
            return
        try:
            outcome = getattr(owner, f"action_{key.action}")()
            if inspect.iscoroutine(outcome):
                await outcome
        except SpotcheckError as error:
            self.show_error(error)

    def notify(self, message: str, **options: Any) -> None:  # type: ignore[override]
        """A line in the footer, in place of a toast over the content."""
        for screen in reversed(self.screen_stack):
            if hasattr(screen, "say"):
                screen.say(message, warning=options.get("severity", "information") != "information")
                return

    def show_error(self, error: Exception | str) -> None:
        self.push_screen(ErrorDialog(error))

    def watched_boards(self) -> dict["Run", "Leaderboard"]:
        boards = {}
        for run in {str(run.path): run for run in self.watched}.values():
            with suppress(SpotcheckError):  # deleted since
                boards[run] = run.board()
        return boards

    async def action_quit(self) -> None:
        if self._asking_to_quit in self.screen_stack:  # a second Ctrl+C
            self.exit()
            return
        boards = await in_thread(self.watched_boards)
        live = [run for run, board in boards.items() if board.state == "running"]
        if not live:
            self.exit()
            return
        choices = [
            Choice("leave", "Leave it running", "come back with spotcheck attach", "l"),
            Choice("stop", "Stop it", "finished fits are kept for spotcheck resume", "s"),
        ]
        question = f"Still running: {listed(boards[run].name for run in live)}."
        self._asking_to_quit = ChooseDialog("Quit", question, choices)
        self.push_screen(self._asking_to_quit, lambda answer: self._leave(answer, live))

    async def _leave(self, answer: str | None, live: list["Run"]) -> None:
        try:
            for run in live if answer == "stop" else ():
                await in_thread(run.stop)
                self.stopped.append(run)
        except SpotcheckError as error:
            self.show_error(error)
        else:
            if answer:
                self.exit()

    async def _take(self, press: events.Key) -> bool:
        if self._arriving is not None:
            arriving, self._arriving = self._arriving, None
            await arriving
        screen = self.screen
        if press.key == "ctrl+c":
            await self.action_quit()
            return True
        taken = any(owner.take_typing(press) for owner in owners(screen))
        if isinstance(screen.focused, TextInput) and not taken:
            if screen.focused.edit(press):
                return True
            if press.key == "enter":
                return False  # the field submits itself
        match = (
            None if taken else next((pair for pair in active_keys(screen) if pair[1].matches(press)), None)
        )
        if match:
            await self.perform(*match)
        if hasattr(screen, "redraw_frame"):
            screen.redraw_frame()
        return taken or match is not None

    def _handle_exception(self, error: Exception) -> None:
        cause = error.error if isinstance(error, WorkerFailed) else error
        if isinstance(cause, SpotcheckError):
            self.call_later(self.show_error, cause)
        else:
            super()._handle_exception(error)
