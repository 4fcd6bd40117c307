"""The frame of every screen: a header, a footer, and the keys that work everywhere."""

from collections.abc import Iterator
from contextlib import contextmanager

from rich.text import Text
from textual.binding import Binding
from textual.screen import Screen
from textual.timer import Timer
from textual.widget import Widget

from spotcheck_tui.render.blocks import Block, Cell, Column, Heading, Span, Table, Words
from spotcheck_tui.render.styles import ACCENT, HEADING, MUTED, STRONG, WARNING
from spotcheck_tui.render.terminal.tables import styled, wrapped
from spotcheck_tui.render.text import capitalised, plain, spread
from spotcheck_tui.widgets.commands import Command, hints, offers
from spotcheck_tui.widgets.dialogs import TextDialog
from spotcheck_tui.widgets.lines import Lines

NOTICE_SECONDS = 5
SLOW_SECONDS = 0.4
ALWAYS_SHOWN = ("command_palette", "help", "app.quit")
STAGES = {"Data": "blue", "Columns": "magenta", "Models": "yellow", "Results": "green", "Details": "cyan"}
IN_PALETTE = "In the palette (Ctrl+P)"
WIDE = 120
HELP_COLUMNS = (Column(), Column(clip_to=20, wraps=True))


class AppScreen(Screen[None], inherit_bindings=False):
    """It shows its `title` and `sub_title`. The class's docstring opens its help."""

    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (WIDE, "-wide")]
    VERTICAL_BREAKPOINTS = [(0, "-short"), (32, "-tall")]
    BINDINGS = [
        Binding("escape", "back", "back", tooltip="Go back. No choice is lost and nothing stops."),
        Binding("question_mark,f1", "help", "help", tooltip="Show this screen's keys and commands."),
        Binding("q,ctrl+c", "app.quit", "quit", tooltip="Quit. A live run can be stopped or left running."),
    ]
    PALETTE: tuple[Command, ...] = ()
    STAGE = ""  # which of the STAGES the screen belongs to

    def why_not(self, action: str) -> str | None:
        """Why an action cannot be taken now. Its key then says so, and leaves the footer."""
        return None

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        if action == "back":
            return self in self.app.screen_stack[2:]  # the first is Textual's own blank screen
        return None if self.why_not(action) else True

    def action_back(self) -> None:
        self.app.pop_screen()

    def action_help(self) -> None:
        sections: dict[str, list[list[Cell]]] = {"Keys": [], IN_PALETTE: [], "Moving": []}
        for offer in sorted(offers(self), key=lambda offer: offer.command.action in ALWAYS_SHOWN):
            name = Span(" ".join(offer.keys), HEADING) if offer.keys else Span(offer.command.title, STRONG)
            section = "Moving" if not offer.command.title else "Keys" if offer.keys else IN_PALETTE
            sections[section].append([name, Span(offer.command.help, "" if offer.is_enabled else MUTED)])
        page: list[Block] = [Words(" ".join((self.__doc__ or "").split()))]
        for title, rows in sections.items():
            page += [Heading(title), Table(HELP_COLUMNS, rows)] if rows else []
        self.app.push_screen(TextDialog("Help", page))


class Header(Lines):
    def on_mount(self) -> None:
        for name in ("title", "sub_title"):
            self.watch(self.screen, name, self.redraw)

    def lines(self, width: int, height: int) -> list[Text]:
        left, right = (plain(text or "") for text in (self.screen.title, self.screen.sub_title))
        start = Text.assemble(self._stages(width), "  ", (left, STRONG))
        while start.cell_len + len(right) + 2 > width and " · " in right:  # the last facts matter least
            right = right.rpartition(" · ")[0]
        return [spread(start, Text(right), width)]

    def _stages(self, width: int) -> Text:
        """Every stage with this one marked, or where room is short this one and its number."""
        stage = getattr(self.screen, "STAGE", "")
        style = f"bold reverse {STAGES[stage]}"
        if width < WIDE:
            return Text(f" {list(STAGES).index(stage) + 1}/{len(STAGES)} {stage} ", style)
        names = [Text(f" {name} ", style if name == stage else MUTED) for name in STAGES]
        return Text.assemble(("›", MUTED)).join(names)


class Footer(Lines):
    """As many usable keys as fit, or else a notice until the next key."""

    _notice: Text | None = None
    _timer: Timer | None = None

    def on_mount(self) -> None:
        self.screen.bindings_updated_signal.subscribe(self, lambda screen: self.redraw())

    def say(self, message: str = "", is_warning: bool = False, seconds: float = NOTICE_SECONDS) -> None:
        if self._timer is not None:
            self._timer.stop()
        before, self._notice = (
            self._notice,
            Text(plain(capitalised(message)), WARNING if is_warning else ACCENT) or None,
        )
        self._timer = self.set_timer(seconds, self.say) if message else None
        if before or message:
            self.redraw()

    def lines(self, width: int, height: int) -> list[Text]:
        if self._notice:
            return wrapped(self._notice, width)
        usable = [offer for offer in offers(self.screen) if offer.hint and offer.is_enabled]
        last = [offer for action in ALWAYS_SHOWN for offer in usable if offer.command.action == action]
        others = sorted(
            (o for o in usable if o not in last), key=lambda offer: offer.command.action == "back"
        )
        while (line := styled(hints([*others, *last]))).cell_len > width and others:
            others.pop()
        return [line]


@contextmanager
def saying_if_slow(node: Widget, message: str) -> Iterator[None]:
    timer = node.set_timer(SLOW_SECONDS, lambda: node.app.notify(message, timeout=3600))
    try:
        yield
    finally:
        timer.stop()
        node.app.notify("")
