"""The frame of every screen: a header line, a body, and a footer of keys."""

from collections.abc import Callable
from typing import ClassVar, TypeVar, cast

from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.message import Message
from textual.screen import Screen
from textual.timer import Timer
from textual.widgets import Input
from textual.worker import Worker

from spotcheck.errors import Cancelled, SpotcheckError
from spotcheck_tui.render.styles import ACCENT, HEADING, MUTED, STRONG, WARNING
from spotcheck_tui.render.text import plain, spread
from spotcheck_tui.widgets.dialogs import Choice, PickDialog, TextDialog
from spotcheck_tui.widgets.key_help import footer_line, help_page, hints
from spotcheck_tui.widgets.keys import Key, Keyed, active_keys
from spotcheck_tui.widgets.lines import Lines
from spotcheck_tui.widgets.row_list import RowList
from spotcheck_tui.widgets.shell import Shell, in_thread

Result = TypeVar("Result")
NOTICE_SECONDS = 5


class BaseScreen(Keyed, Screen[None]):
    """A subclass gives `body`, `KEYS`, `KEYS_TITLE` and `ABOUT`, and calls `set_header`."""

    DEFAULT_CSS = """
    BaseScreen { overflow: hidden hidden; }
    BaseScreen > #header { dock: top; height: 1; padding: 0 1; background: $panel; }
    BaseScreen > #footer { dock: bottom; height: auto; max-height: 3; padding: 0 1; background: $panel; }
    """
    ABOUT: ClassVar[str] = ""  # opens the screen's help
    KEYS_TITLE = "Every screen"
    KEYS: ClassVar[tuple[Key, ...]] = (
        Key("escape", "back", "back", "Go back. No choice is lost and nothing stops.", footer=2),
        Key("? f1", "help", "help", "Show this screen's keys.", footer=99),
        Key("ctrl+p", "palette", "commands", "Find a command by name.", footer=1),
        Key("q ctrl+c", "quit", "quit", "Quit. A live run can be stopped or left running.", footer=98),
    )

    def __init__(self) -> None:
        super().__init__()
        self._crumbs: tuple[str, ...] = ()
        self._summary = ""
        self._notice: Text | None = None
        self._notice_timer: Timer | None = None
        self._header = Lines(self._draw_header, id="header")
        self._footer = Lines(self._draw_footer, id="footer")

    @property
    def shell(self) -> Shell:
        return cast(Shell, self.app)

    def body(self) -> ComposeResult:
        raise NotImplementedError

    def compose(self) -> ComposeResult:
        yield self._header
        yield from self.body()
        yield self._footer

    def set_header(self, *crumbs: str, right: str = "") -> None:
        """Shows `train.csv › Survived` on the left. Users' text is safe here."""
        self._crumbs, self._summary = crumbs, right
        self.redraw_frame()

    def say(self, message: str, warning: bool = False) -> None:
        """Puts a message in the footer until the next key, or for a few seconds."""
        self._clear_notice()
        self._notice = Text(plain(message), WARNING if warning else ACCENT)
        self._notice_timer = self.set_timer(NOTICE_SECONDS, self._clear_notice)
        self.redraw_frame()

    def redraw_frame(self) -> None:
        """Done after every key. Call it when something else changes which keys can be used."""
        if self._footer.is_attached:
            self._header.redraw()
            self._footer.redraw()

    def background(
        self,
        function: Callable[[], Result],
        then: Callable[[Result], object] | None = None,
        failed: Callable[[SpotcheckError], object] | None = None,
        group: str | None = None,
    ) -> Worker[None]:
        """Calls `function` in a thread, and `then` with its result back on the screen's own. A
        SpotcheckError goes to `failed`, or to a dialog. Only a group's latest call is answered."""

        async def work() -> None:
            try:
                result = await in_thread(function)
                if then is not None:
                    then(result)
            except SpotcheckError as error:
                (failed or self.shell.show_error)(error)
            except Cancelled:
                pass
            self.redraw_frame()

        return self.run_worker(work, group=group or "default", exclusive=group is not None)  # type: ignore[arg-type]

    def take_typing(self, press: events.Key) -> bool:
        self._clear_notice()
        return False

    def has_key(self, action: str) -> bool:
        # The stack's first screen is Textual's own blank one.
        return action != "back" or self in self.app.screen_stack[2:]

    def on_descendant_focus(self) -> None:
        self.redraw_frame()

    def on_screen_resume(self) -> None:
        self.redraw_frame()

    def action_back(self) -> None:
        self.app.pop_screen()

    def action_help(self) -> None:
        self.app.push_screen(TextDialog("Help", help_page(self, self.ABOUT)))

    def action_palette(self) -> None:
        pairs = sorted(active_keys(self), key=lambda pair: pair[0] is not self)
        choices = [
            Choice((owner, key), key.label, f"{key.spellings[0]:<6} {key.help}")
            for owner, key in pairs
            if key.action != "palette"
        ]

        async def perform(chosen: tuple[Keyed, Key] | None) -> None:
            if chosen:
                await self.shell.perform(*chosen)
                self.redraw_frame()

        self.app.push_screen(PickDialog("Commands", choices), perform)

    async def action_quit(self) -> None:
        await self.shell.action_quit()

    async def _dispatch_message(self, message: Message) -> None:
        # Textual would close a screen whose handler raises.
        try:
            await super()._dispatch_message(message)
        except SpotcheckError as error:
            self.shell.show_error(error)

    def _clear_notice(self) -> None:
        if self._notice_timer is not None:
            self._notice_timer.stop()
        if self._notice is not None:
            self._notice = self._notice_timer = None
            self.redraw_frame()

    def _draw_header(self, width: int, height: int) -> list[Text]:
        crumbs = [Text(plain(crumb), STRONG) for crumb in self._crumbs]
        left, right = Text(" › ", MUTED).join(crumbs), Text(plain(self._summary))
        left.style = ""
        named = Text.assemble(("spotcheck", HEADING), "  ", left)
        return [spread(named if named.cell_len + right.cell_len + 2 <= width else left, right, width)]

    def _draw_footer(self, width: int, height: int) -> Text | list[Text]:
        if self._notice is not None:
            return self._notice
        if isinstance(self.focused, RowList) and self.focused.typing:
            return [hints([("type", "to search"), ("↑↓", "move"), ("enter", "keep"), ("esc", "clear")])]
        return [footer_line(self, width, typing=isinstance(self.focused, Input))]
