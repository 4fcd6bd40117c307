import subprocess
import sys
import threading
from pathlib import Path

import pandas as pd

from spotcheck.api.runs import list_runs
from spotcheck.errors import Cancelled
from tests.support.sources import to_sqlite
from tests.support.user import opened


def test_the_first_screen_loads_no_heavy_library():
    modules = ", ".join(
        f"spotcheck_tui.{name}" for name in ("cli.main", "cli.open", "launch", "screens.data.screen")
    )
    code = f"import sys, {modules}; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"pandas", "numpy", "sklearn", "duckdb"} & set(loaded.split())


async def test_folders_are_browsed_and_the_highlighted_table_is_previewed(customers):
    Path("more").mkdir()
    Path("more/[red]x.csv").write_text("height,[/b]\n180,a\n170,b\n")
    Path("notes.md").write_text("no table")
    async with opened() as user:
        assert "spend" in user.text
        assert "notes.md" not in user.text
        await user.press("j", "enter")
        assert "[red]x.csv" in user.text
        assert "[/b]" in user.line_with("height")
        await user.press("left")
        assert "› more/" in user.text
        await user.choose("all files")
        assert "notes.md" in user.text


async def test_a_path_is_completed_and_opened(customers):
    Path("deep").mkdir()
    Path("customers.csv").rename("deep/customers.csv")
    async with opened() as user:
        assert "[Samples" in user.text
        await user.press("~", "d", "x", "backspace", "tab", "c", "tab")
        assert "deep/customers.csv" in user.text
        await user.press("enter")
        assert (user.screen, user.options.data) == ("ColumnsScreen", "deep/customers.csv")


async def test_a_refusal_is_shown_and_reading_options_correct_it(customers):
    async with opened("customers.csv", encoding="klingon") as user:
        assert user.screen == "DataScreen"
        assert "klingon" in user.text
        await user.press("c", *"jjjjjjjj", "x")
        assert "spend" in user.text
        await user.press("G", "enter")
        await user.answer("3")
        assert "Sample size must be at least 10" in user.text
        await user.answer("60")
        await user.press("g", "enter")
        assert user.screen == "ColumnsScreen"
        assert "60 rows" in user.lines[0]


async def test_a_long_load_shows_progress_and_is_cancelled(customers, monkeypatch):
    ended = threading.Event()

    def endless(options, progress, cancelled):
        progress("reading", 0.4)
        cancelled.wait(30)
        ended.set()
        raise Cancelled

    monkeypatch.setattr("spotcheck.api.like.read_table", endless)
    async with opened() as user:
        user.send("enter")
        await user.until("40%")
        assert "Reading customers.csv" in user.text
        await user.press("escape")
        assert ended.wait(5)
        assert (user.screen, "40%" in user.text) == ("DataScreen", False)


async def test_each_table_keeps_its_own_choices(customers):
    Path("other.csv").write_text("a,b\n" + "".join(f"{row * 7 % 11},{row % 2}\n" for row in range(40)))
    async with opened("customers.csv", target=("spend",), seed=5) as user:
        await user.press("escape")
        await user.press("j", "enter")
        assert (user.options.target, user.options.seed) == (("b",), 5)
        await user.press("escape")
        await user.press("k", "enter")
        assert user.options.target == ("spend",)


async def test_two_keys_start_a_run_which_is_then_listed_renamed_and_deleted(customers, inline_runner):
    async with opened("customers.csv", models=("bayes",), folds=2, workers=1) as user:
        await user.press("enter", "enter")
        assert user.screen == "ResultsScreen"
        while list_runs()[0].state == "running":
            await user.pilot.pause(0.1)
        await user.press("escape", "escape", "escape")
        await user.press("shift+tab")
        assert {"churn", "Baseline", "finished"} <= set(user.line_with("│›").split())
        await user.press("c")
        await user.answer("first")
        assert [run.name for run in list_runs()] == ["first"]
        await user.press("enter")
        assert user.screen == "ResultsScreen"
        await user.press("escape")
        await user.press("x", "enter")
        assert len(list_runs()) == 1
        await user.press("x", "j", "enter")
        assert list_runs() == [] and "There are no runs yet" in user.text


async def test_a_mistyped_file_name_loses_none_of_the_options_typed_with_it(customers):
    async with opened("custmers.csv", target=("spend",)) as user:
        assert "Cannot read custmers.csv" in user.text
        await user.press("enter")
        assert user.options.arguments() == ["customers.csv", "--target", "spend"]


async def test_a_databases_tables_are_listed_previewed_and_queried(customers):
    frame = pd.read_csv("customers.csv")
    to_sqlite("a.db", customers=frame, towns=pd.DataFrame({"town": ["Ayr", "Ely"], "people": [46, 20]}))
    async with opened() as user:
        assert "customers, towns" in user.text
        await user.press("enter")
        assert "[Tables 2]" in user.text and "spend" in user.text
        await user.press("j")
        assert "Ely" in user.text
        await user.press("k", "enter")
        assert (user.screen, user.options.data, user.options.table) == ("ColumnsScreen", "a.db", "customers")
        await user.press("escape", "c", "j", "j", "enter")
        await user.answer("SELECT * FROM customers LIMIT 40")
        await user.press("g", "enter")
        assert "40 rows" in user.lines[0] and user.options.table is None
        await user.press("escape")
        assert "LIMIT 40" in user.text
        await user.press("left")
        assert "[Files" in user.text


async def test_a_folder_is_read_as_one_table_by_its_key_or_by_its_name(customers):
    Path("parts").mkdir()
    frame = pd.read_csv("customers.csv")
    frame[:30].to_csv("parts/1.csv", index=False)
    frame[30:70].to_csv("parts/2.csv", index=False)
    async with opened() as user:
        await user.press("j")
        assert "Press d to read its files as one table" in user.text
        await user.press("c")
        assert "How should it be read?" in user.text
        await user.press("escape", "d")
        assert (user.screen, user.options.data) == ("ColumnsScreen", "parts")
    async with opened("parts") as user:
        assert "70 rows" in user.lines[0]
    Path("parts/3.csv").write_text("other,columns\n1,2\n")
    async with opened("parts") as user:
        assert user.screen == "DataScreen" and "Cannot read" not in user.text and "spend" in user.text
        await user.press("d")
        assert "3.csv lacks" in user.text
