"""The app: it opens the screens, hands them the keys, and ends with care for live runs."""

from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from rich.color import ColorSystem
from textual import events
from textual.app import App
from textual.binding import Binding
from textual.command import CommandPalette
from textual.dom import DOMNode
from textual.filter import LineFilter, NoColor
from textual.widgets import Input

from spotcheck.errors import SpotcheckError
from spotcheck.options import DEFAULTS, Options
from spotcheck_tui.forms.form import Choice
from spotcheck_tui.palette import ScreenCommands
from spotcheck_tui.render.text import listed
from spotcheck_tui.screens.navigation import OpenColumns, OpenDetails, OpenModels, OpenResults
from spotcheck_tui.widgets.commands import why_not
from spotcheck_tui.widgets.dialogs import ChooseDialog, ErrorDialog
from spotcheck_tui.widgets.frame import NOTICE_SECONDS, AppScreen, Footer
from spotcheck_tui.widgets.key_queue import KeyQueue
from spotcheck_tui.widgets.saving import save_text, screen_as_svg
from spotcheck_tui.widgets.theme import COLOURLESS, THEMES, AsciiFilter, named_colours
from spotcheck_tui.widgets.workers import HOLDS_KEYS, Refused, in_thread, preload, worker

if TYPE_CHECKING:
    from spotcheck.api.draft import Draft
    from spotcheck.api.leaderboard import Leaderboard
    from spotcheck.api.run import Run

QUITTING = (
    Choice("leave", "Leave it running", "`spotcheck attach` comes back to it"),
    Choice("stop", "Stop it", "`spotcheck resume` goes on from the finished fits"),
)


class SpotcheckApp(App[None], inherit_bindings=False):
    """It opens on a run's results, or else on the choice of a table. Screens are imported late, since the
    first one must not wait for pandas."""

    TITLE = "spotcheck"
    CSS_PATH = "app.tcss"
    COMMANDS = {ScreenCommands}
    ALLOW_SELECT = False
    BINDINGS = [
        Binding("ctrl+p", "command_palette", "more", priority=True, tooltip="Find any command by its name."),
        Binding(
            "ctrl+s",
            "save_screen",
            "save the screen",
            False,
            priority=True,
            tooltip="Save a picture of the screen, as SVG.",
        ),
    ]

    def __init__(
        self,
        options: Options = DEFAULTS,
        ascii_only: bool = False,
        run: "Run | None" = None,
        metric: str | None = None,
        theme: str = "dark",
    ) -> None:
        super().__init__()
        self.options, self.first_run, self.metric = options, run, metric
        self.keys = KeyQueue(self)
        self.watched: list[Run] = []  # every run that has been on the screen
        self.draft: Draft | None = None  # the latest
        self.stopped: list[Run] = []  # those stopped on the way out
        self._ascii: list[LineFilter] = [AsciiFilter()] * ascii_only
        self._colourless = NoColor()
        self._quitting: ChooseDialog | None = None
        self.animation_level = "none"
        if self.console.color_system == "truecolor":  # the themes need only 256, whose codes are shorter
            self.console._color_system = ColorSystem.EIGHT_BIT
        self.ansi_theme_dark, self.ansi_theme_light = named_colours("dark"), named_colours("light")
        for each in THEMES:
            self.register_theme(each)
        self.theme = COLOURLESS.name if self.no_color else theme

    def get_theme_variable_defaults(self) -> dict[str, str]:
        return THEMES[0].variables

    def get_line_filters(self) -> Sequence[LineFilter]:
        # Under NO_COLOR Textual would still send shades of grey.
        return [
            *([self._colourless] if self.theme == COLOURLESS.name else super().get_line_filters()),
            *self._ascii,
        ]

    def on_mount(self) -> None:
        self.run_worker(self.keys.release_in_turn, group="keys")  # type: ignore[arg-type]
        if self.first_run is None:
            from spotcheck_tui.screens.data.screen import DataScreen

            self.push_screen(DataScreen(self.options))
        else:
            self._push_results(self.first_run, self.metric, self.options.top)

    @worker(HOLDS_KEYS)
    async def on_open_columns(self, message: OpenColumns) -> None:
        await preload("spotcheck_tui.screens.columns.screen")
        from spotcheck_tui.screens.columns.screen import ColumnsScreen

        self.draft = message.draft
        await self.push_screen(ColumnsScreen(message.draft))

    @worker(HOLDS_KEYS)
    async def on_open_models(self, message: OpenModels) -> None:
        await preload("spotcheck_tui.screens.models.screen")
        from spotcheck_tui.screens.models.screen import ModelsScreen

        await self.push_screen(ModelsScreen(message.draft))

    @worker(HOLDS_KEYS)
    async def on_open_results(self, message: OpenResults) -> None:
        await preload("spotcheck_tui.screens.results.screen")
        self._push_results(message.run)

    @worker(HOLDS_KEYS)
    async def on_open_details(self, message: OpenDetails) -> None:
        await preload("spotcheck_tui.screens.details.screen")
        from spotcheck_tui.screens.details.screen import DetailsScreen

        await self.push_screen(DetailsScreen(message))

    def on_refused(self, message: Refused) -> None:
        self.push_screen(ErrorDialog(message.error))

    def on_command_palette_opened(self) -> None:
        for field in self.screen.query(Input):  # a blinking cursor would keep a slow link busy
            field.cursor_blink = False

    async def on_event(self, event: events.Event) -> None:
        is_typed = isinstance(event, events.Paste | events.Key)
        if not is_typed or event.is_forwarded:
            await super().on_event(event)
        elif event is self.keys.released:
            self.notify("")
            await super().on_event(event)
        elif isinstance(event, events.Key) and event.key == "ctrl+c":  # it waits for nothing
            await self.action_quit()
        else:
            self.keys.put(event)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        is_in_dialog = self.screen.is_modal and not isinstance(self.screen, CommandPalette)
        return not (action == "command_palette" and is_in_dialog)

    async def run_action(
        self, action: Any, default_namespace: DOMNode | None = None, namespaces: Any = None
    ) -> bool:
        """A disabled action says why, and one that is refused shows the reason."""
        node = default_namespace or self
        if node.check_action(action, ()) is None:
            self.notify(why_not(node, action) or "", severity="warning")
            return True
        try:
            return await super().run_action(action, default_namespace, namespaces)
        except SpotcheckError as error:
            self.post_message(Refused(error))
            return True

    def notify(self, message: str, **options: Any) -> None:  # type: ignore[override]
        """A line in the footer, in place of a toast over the content."""
        is_warning = options.get("severity", "information") != "information"
        for footer in (footer for screen in self.screen_stack for footer in screen.query_children(Footer)):
            shown = message if footer.screen.is_current else ""
            footer.say(shown, is_warning, options.get("timeout") or NOTICE_SECONDS)

    def action_save_screen(self) -> None:
        stage = next(screen.STAGE for screen in reversed(self.screen_stack) if isinstance(screen, AppScreen))
        name = save_text(f"spotcheck-{stage.lower()}.svg", screen_as_svg(self))
        self.notify(f"Saved the screen as {name}.")

    def action_switch_theme(self) -> None:
        if self.no_color:
            raise SpotcheckError("NO_COLOR is set, so the app uses the terminal's own colours.")
        self.theme = "light" if self.theme == "dark" else "dark"
        self.notify(f"To start in this theme, set SPOTCHECK_THEME={self.theme}.")

    async def action_quit(self) -> None:
        if self._quitting in self.screen_stack:  # a second Ctrl+C
            self.exit()
        else:
            self._look_for_live_runs()

    def watched_leaderboards(self) -> dict["Run", "Leaderboard"]:
        """Without those that are only completing an overview, which ends by itself in seconds."""
        found = {}
        for run in {str(run.path): run for run in self.watched}.values():
            with suppress(SpotcheckError):  # it has been deleted since
                if not run.does_only_unasked_work():
                    found[run] = run.leaderboard()
        return found

    @worker(HOLDS_KEYS)
    async def _look_for_live_runs(self) -> None:
        found = await in_thread(self.watched_leaderboards)
        if live := {run: each.name for run, each in found.items() if each.state == "running"}:
            self._ask_to_quit(live)
        else:
            self.exit()

    @worker()
    async def _ask_to_quit(self, live: dict["Run", str]) -> None:
        self._quitting = ChooseDialog("Quit", f"Still running: {listed(live.values())}.", QUITTING)
        answer = await self.push_screen_wait(self._quitting)
        for run in live if answer == "stop" else ():
            await in_thread(run.stop)
            self.stopped.append(run)
        if answer:
            self.exit()

    def _push_results(self, run: "Run", metric: str | None = None, top: int | None = None) -> None:
        from spotcheck_tui.screens.results.screen import ResultsScreen

        self.watched.append(run)
        self.push_screen(ResultsScreen(run, metric, top))
