import threading
from pathlib import Path

import pandas as pd

from tests.support.commands import succeeds
from tests.support.inline import InlinePool
from tests.support.tables import rows_of
from tests.support.user import watching


async def test_predicting_writes_what_the_command_on_the_screen_writes(people_run):
    async with watching(people_run) as user:
        await user.press("P", *"new", "enter")
        assert "new.csv, 25 rows" in user.text and "Columns to copy id" in user.prose
        await user.press("j", "j", "j", "j", "enter", "g", "enter")
        assert "Wrote 25 rows of id, fate, p(died), p(lived)" in user.text
        words = user.app.screen.pager.blocks[-1].text.replace("predictions.csv", "command.csv").split()
    succeeds(*words[1:])
    assert rows_of("predictions.csv") == rows_of("command.csv")


async def test_a_table_that_does_not_fit_is_explained_and_can_be_changed(people_run):
    pd.read_csv("new.csv").drop(columns="age").to_csv("short.csv", index=False)
    async with watching(people_run) as user:
        await user.press("P", *"sh", "enter")
        assert "short.csv lacks a column" in user.text
        await user.press("j", "enter", "ctrl+u", *"new", "enter")
        assert "25 rows" in user.text and "lacks" not in user.text


async def test_e_exports_and_asks_before_it_replaces_a_file(people_run):
    Path("model.py").write_text("mine")
    async with watching(people_run) as user:
        await user.press("e", "G", "enter", "2", "enter")
        assert "from 0 to 1" in user.text
        await user.press("backspace", *".3", "enter", "k", "enter", *".py", "enter", "g", "enter")
        assert "model.py exists already" in user.text
        await user.press("enter")
        assert Path("model.py").read_text() == "mine"
        await user.press("enter", "j", "enter")
        assert "Wrote model.py" in user.text
    assert "'threshold': {'value': 0.3," in Path("model.py").read_text()


async def test_escape_calls_off_a_fit_and_writes_nothing(people_run, monkeypatch):
    began = threading.Event()

    def never_done(self, seconds):
        began.set()
        threading.Event().wait(seconds)
        return []

    monkeypatch.setattr(InlinePool, "collect", never_done)
    async with watching(people_run) as user:
        await user.press("e")
        user.send("enter")
        while not began.is_set():
            await user.pilot.pause(0.02)
        await user.press("escape")
    assert people_run.wait().state == "finished" and not Path("model.skops").exists()
