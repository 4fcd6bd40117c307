"""Someone who drives the app by its keys, and reads what is on the screen."""

import asyncio
import shlex
from contextlib import asynccontextmanager

from textual import events
from textual.keys import _character_to_key

from spotcheck.options import Options
from spotcheck_tui.app import SpotcheckApp
from spotcheck_tui.cli.options import to_options
from spotcheck_tui.cli.run import run as run_command
from tests.support.commands import PATIENCE


class User:
    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app

    @property
    def lines(self):
        return [strip.text.rstrip() for strip in self.app.screen._compositor.render_strips()]

    @property
    def text(self):
        return "\n".join(self.lines)

    @property
    def prose(self):
        """The text with its wrapped lines joined again."""
        return " ".join(self.text.replace("│", " ").replace("▕", " ").split())

    @property
    def screen(self):
        return type(self.app.screen).__name__

    @property
    def draft(self):
        return next(screen.draft for screen in reversed(self.app.screen_stack) if hasattr(screen, "draft"))

    @property
    def options(self):
        return self.draft.options

    def line_with(self, part):
        found = [line for line in self.lines if part in line]
        assert found, f"{part!r} is not on the screen:\n{self.text}"
        return found[0]

    def send(self, *keys):
        """All at once, as a slow link delivers them."""
        for key in keys:
            character = {"space": " "}.get(key, key if len(key) == 1 else None)
            self.app.post_message(events.Key(_character_to_key(key) if len(key) == 1 else key, character))

    async def press(self, *keys):
        self.send(*keys)
        await self.settle()

    async def answer(self, text):
        await self.press("ctrl+u", *text, "enter")

    async def find(self, text):
        await self.press("/", *text, "enter")

    async def choose(self, command):
        """From the palette."""
        await self.press("ctrl+p", *command, "enter")

    async def until(self, words):
        async with asyncio.timeout(PATIENCE):
            while words not in self.prose:
                assert not self.app._exception
                await self.pilot.pause(0.05)

    async def settle(self):
        """Waits for the keys and the work that they start, but not for work that waits for the user."""
        quiet = 0
        async with asyncio.timeout(PATIENCE):
            while quiet < 2 and not (self.app._exit or self.app._exception):
                await self.pilot.pause(0.003)
                is_busy = self.app.keys.waiting._unfinished_tasks or any(
                    map(self._is_at_work, self.app.workers)
                )
                quiet = 0 if is_busy or not self.app.screen._compositor.size else quiet + 1

    def _is_at_work(self, worker):
        is_under_a_dialog = (
            worker.group == "default" and self.app.screen not in worker.node.ancestors_with_self
        )
        return not (worker.is_finished or worker.group == "keys" or is_under_a_dialog)


@asynccontextmanager
async def using(app, size=(80, 24)):
    async with app.run_test(size=size) as pilot:
        user = User(pilot)
        await user.settle()
        yield user


def opened(data=None, size=(80, 24), ascii_only=False, **choices):
    return using(SpotcheckApp(Options(data=data, **choices), ascii_only), size)


def watching(run, size=(80, 24), **settings):
    return using(SpotcheckApp(run=run, **settings), size)


def read_back(command_line):
    """The options that `spotcheck run` takes from this line."""
    program, command, *words = shlex.split(command_line)
    assert (program, command) == ("spotcheck", "run")
    values = run_command.make_context("run", words).params
    return to_options(values["data"], values)
