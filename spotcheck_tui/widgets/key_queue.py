"""Keys that arrive in a burst, as over a slow link, are handed to Textual one at a time."""

import asyncio
from contextlib import suppress

from textual import events
from textual.app import App
from textual.command import CommandList, CommandPalette
from textual.keys import key_to_character
from textual.message_pump import MessagePump

from spotcheck_tui.widgets.workers import HOLDS_KEYS, HOLDS_KEYS_BUT_ESCAPE, HOLDS_KEYS_BUT_MOVES

# The keys that go ahead while a worker of each group is busy.
PASSING = {
    HOLDS_KEYS: (),
    HOLDS_KEYS_BUT_MOVES: ("up", "down", "j", "k", "pageup", "pagedown"),
    HOLDS_KEYS_BUT_ESCAPE: ("escape",),
}
POLL_SECONDS = 0.005
PATIENCE_SECONDS = 0.5  # with a queue that may have closed


class KeyQueue:
    """Textual passes a key through several queues, in which a later key could overtake it, or reach a screen
    that the earlier one is about to replace."""

    def __init__(self, app: App) -> None:
        self.app = app
        self.released: events.Event | None = None  # the one event that the app may now handle
        self.waiting: asyncio.Queue[events.Event] = asyncio.Queue()

    def put(self, event: events.Event) -> None:
        for each in _as_typed(event):
            self.waiting.put_nowait(each)

    async def release_in_turn(self) -> None:
        while True:
            event = await self.waiting.get()
            while not await self._is_settled() or self._is_held(event):
                await asyncio.sleep(POLL_SECONDS)
            self.released = event
            self.app.post_message(event)
            while not await self._is_settled():
                await asyncio.sleep(0)
            self.app.screen.refresh_bindings()
            self.waiting.task_done()

    async def _is_settled(self) -> bool:
        before = self.app.screen, self.app.focused
        return await self._drain() and before == (self.app.screen, self.app.focused)

    def _is_held(self, event: events.Event) -> bool:
        key, screen = getattr(event, "key", ""), self.app.screen
        groups = [group for group, passing in PASSING.items() if key not in passing]
        # The palette searches in a worker, and only typing can go ahead of its results.
        needs_results = isinstance(screen, CommandPalette) and len(key) > 1 and key != "space"
        busy = (worker for worker in self.app.workers if not worker.is_finished)
        return any(worker.group in groups or (needs_results and worker.node is screen) for worker in busy)

    async def _drain(self) -> bool:
        """Follow a message from the app to the focused widget and back. True if that path is then clear."""
        path: list[MessagePump] = [self.app, *(self.app.focused or self.app.screen).ancestors_with_self]
        if isinstance(self.app.screen, CommandPalette):  # its input hands Enter on to its list
            path += [*self.app.screen.query(CommandList), self.app.screen, self.app]
        for node in path:
            is_reached = asyncio.Event()
            if node.call_later(is_reached.set):
                with suppress(TimeoutError):
                    await asyncio.wait_for(is_reached.wait(), PATIENCE_SECONDS)
                if not is_reached.is_set():
                    return False
        return not any(node.message_queue_size for node in path)


def _as_typed(event: events.Event) -> list[events.Event]:
    """Esc and a letter that arrive together look like Alt, which no key here uses."""
    if not (isinstance(event, events.Key) and event.key.startswith("alt+")):
        return [event]
    name = event.key.removeprefix("alt+")
    character = key_to_character(name.removeprefix("shift+"))
    if not (character and character.isprintable()):
        return [event]
    name, character = (character.upper(),) * 2 if name.startswith("shift+") else (name, character)
    return [events.Key("escape", None), events.Key(name, character)]
