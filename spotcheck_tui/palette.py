"""What Ctrl+P offers: every command of the screen, by its name."""

from functools import partial

from rich.text import Text
from textual.command import Hit, Hits, Provider

from spotcheck_tui.render.styles import HEADING, MUTED
from spotcheck_tui.render.text import capitalised, clip, fit
from spotcheck_tui.widgets.commands import Command, Offer, offers

TITLE_WIDTH, KEY_WIDTH, MAX_WIDTH = 26, 6, 104
THEME = Command("app.switch_theme", "Switch the theme", "Change between the dark and the light theme.")


class ScreenCommands(Provider):
    """The commands that have no key come first, since the palette is their only home."""

    async def discover(self) -> Hits:
        async for hit in self.search(""):
            yield hit

    async def search(self, query: str) -> Hits:
        found = [offer for offer in offers(self.screen) if offer.command.title]
        found = [offer for offer in found if offer.command.action != "command_palette"]
        typed = query.casefold()
        for offer in sorted([*found, Offer(self.screen, THEME)], key=lambda offer: bool(offer.keys)):
            title, help = offer.command.title.casefold(), offer.command.help.casefold()
            if all(word in f"{title} {help}" for word in typed.split()):
                run = partial(self.app.run_action, offer.command.action, offer.node)
                score = 0.1 + 0.5 * title.startswith(typed) + 0.3 * (typed in title)
                yield Hit(score, self._line(offer), run, text=offer.command.title)

    def _line(self, offer: Offer) -> Text:
        room = min(self.app.size.width - 4, MAX_WIDTH) - TITLE_WIDTH - KEY_WIDTH
        title = fit(capitalised(offer.command.title), TITLE_WIDTH), "" if offer.is_enabled else MUTED
        key = fit("".join(offer.keys[:1]), KEY_WIDTH), HEADING
        return Text.assemble(title, key, (clip(offer.command.help, room), MUTED))
