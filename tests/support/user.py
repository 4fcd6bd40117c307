"""Someone at the setup screens."""

import shlex
from contextlib import asynccontextmanager

from textual import events
from textual.keys import _character_to_key

from spotcheck.options import SPECS, Options
from spotcheck_tui.app import SpotcheckApp
from spotcheck_tui.cli.run import run
from spotcheck_tui.cli.shared import to_options
from tests.support.driving import User


class Typist(User):
    """Sends several keys at once, as a slow link does, which is also quicker than the pilot's own way."""

    async def press(self, *keys):
        for key in keys:
            character = {"space": " "}.get(key, key if len(key) == 1 else None)
            self.app.post_message(events.Key(_character_to_key(key) if len(key) == 1 else key, character))
        await self.settle()

    async def answer(self, text):
        await self.press("ctrl+u")
        await self.press(*text)
        await self.press("enter")

    async def find(self, text):
        await self.press("/", *text, "enter")

    async def settle(self):
        quiet = 0
        while quiet < 2:
            await self.pilot.pause(0.005)
            quiet = quiet + 1 if all(worker.is_finished for worker in self.app.workers) else 0

    @property
    def screen(self):
        return type(self.app.screen).__name__

    @property
    def options(self):
        return self.app.screen.options


@asynccontextmanager
async def opened(data=None, size=(80, 24), ascii_only=False, **choices):
    async with SpotcheckApp(Options(data=data, **choices), ascii_only).run_test(size=size) as pilot:
        user = Typist(pilot)
        await user.settle()
        yield user


def read_back(command_line):
    """The options that `spotcheck run` takes from this line."""
    program, command, *words = shlex.split(command_line)
    assert (program, command) == ("spotcheck", "run")
    values = run.make_context("run", words).params
    return to_options(values["data"], {name: values[name] for name in SPECS})
