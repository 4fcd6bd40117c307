import asyncio
import sqlite3
import threading
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest

from spotcheck.api import deliver
from spotcheck.api.monitor import Monitor
from spotcheck.errors import SpotcheckError
from spotcheck_tui.forms.files import PredictForm
from spotcheck_tui.widgets.workers import Refused
from tests.support.commands import succeeds
from tests.support.inline import InlinePool
from tests.support.runs import finished_run
from tests.support.tables import people, rows_of
from tests.support.user import watching


async def test_predicting_writes_what_the_command_on_the_screen_writes(people_run):
    async with watching(people_run) as user:
        await user.press("P", *"new", "enter")
        assert "new.csv, 25 rows" in user.text and "Columns to copy id" in user.prose
        await user.press("j", "j", "j", "j", "enter", "g", "enter")
        assert "id, fate, p(died), p(lived)" in user.prose
        await user.press("f")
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
    assert "THRESHOLD = 0.3" in Path("model.py").read_text()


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
        assert "esc cancel" in user.text
        await user.press("escape")
        assert "was cancelled before it had finished" in user.prose
    assert people_run.wait().state == "finished" and not Path("model.skops").exists()


@pytest.fixture
def held(monkeypatch):
    """Holds up the first call of a function of `deliver` until `release` is set."""
    entered, release = threading.Event(), threading.Event()

    def hold(name):
        original = getattr(deliver, name)

        def slow(*arguments):
            if not entered.is_set():
                entered.set()
                release.wait(30)
            return original(*arguments)

        monkeypatch.setattr(deliver, name, slow)
        return entered, release

    yield hold
    release.set()


def test_a_table_chosen_while_another_is_being_read_is_the_one_predicted(people_run, held):
    pd.read_csv("new.csv").head(7).to_csv("few.csv", index=False)
    entered, release = held("read_new_table")
    form = PredictForm(people_run, people_run.leaderboard().winner, "new.csv")
    reading = threading.Thread(target=form.prepare, args=[Monitor()])
    reading.start()
    entered.wait(30)
    form.change("data", "few.csv")
    release.set()
    reading.join()
    form.submit(Monitor())
    assert len(pd.read_csv("predictions.csv")) == 7


async def test_an_export_that_ends_under_another_dialog_leaves_that_one_open(people_run, held):
    entered, release = held("export")
    async with watching(people_run) as user:
        await user.press("e")
        user.send("enter")
        await asyncio.to_thread(entered.wait, 30)
        form = user.app.screen
        user.app.post_message(Refused(SpotcheckError("Something else went wrong.")))
        while user.app.screen is form:
            await asyncio.sleep(0.01)
        release.set()
        await user.until("Something else went wrong")
        while any(worker.name == "on_setting_list_submitted" for worker in form.workers):
            await asyncio.sleep(0.01)
        assert Path("model.skops").exists() and "Something else went wrong" in user.text
        await user.press("escape")
        await user.until("Wrote model.skops")


async def test_whether_the_table_has_a_header_is_answered_with_yes_or_no(people_run):
    async with watching(people_run) as user:
        await user.press("P", *"new", "enter", "j", "j", "enter", *"header", "enter", *"yes", "enter")
        assert "Read as --header" in user.prose and "25 rows" in user.text


async def test_an_interval_and_reasons_are_chosen_in_the_form_and_later_rows_are_evaluated(inline_runner):
    people(200).to_csv("train.csv", index=False)
    people(200, seed=1).eval("age = age + 40").to_csv("later.csv", index=False)
    run = finished_run("train.csv", target="fare", models="lr", folds=2)
    async with watching(run) as user:
        await user.press(
            "P", *"later", "enter", *"jjjj", "enter", *"0.95", "enter", "j", "enter", "1", "enter"
        )
        await user.press("g", "enter")
        await user.press("f")
        assert "About 95% of the true values" in user.prose and "--interval 0.95 --reasons 1" in user.prose
        await user.press("escape", "escape")
        await user.choose("evaluate")
        await user.press(*"later", "enter", "enter")
        assert "1 of 4 columns has drifted" in user.text and "its median went from" in user.line_with(" age ")
        assert "spotcheck evaluate" in user.text
    assert rows_of("predictions.csv")[0] == [
        "id",
        "fare",
        "low(fare)",
        "high(fare)",
        "reason(1)",
        "value(1)",
        "effect(1)",
    ]


async def test_the_table_to_predict_is_chosen_from_a_databases_list(people_run):
    with closing(sqlite3.connect("shop.db")) as database:
        pd.read_csv("new.csv").to_sql("all", database, index=False)
        pd.read_csv("new.csv").head(7).to_sql("few", database, index=False)
    async with watching(people_run) as user:
        await user.press("P", *"shop", "enter", "j", "j", "enter", *"few", "enter", "g", "enter")
    assert len(pd.read_csv("predictions.csv")) == 7
