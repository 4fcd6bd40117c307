import numpy as np
import pandas as pd
import pytest

from tests.support.user import opened


@pytest.fixture
def wide():
    frame = pd.DataFrame(np.arange(300 * 40).reshape(300, 40) % 97).add_prefix("column_")
    frame.insert(0, "customer_id", [f"C{n:04}" for n in range(300)])
    frame["note"] = [f"[b]note {n % 7} " + "that is long " * 9 + "and ends" for n in range(300)]
    frame["y"] = np.arange(300) % 2
    frame.to_csv("wide.csv", index=False)
    return frame


def current(user):
    return next(line for line in user.lines[2:] if line.startswith("›")).rstrip("▕").split()[1:]


async def test_the_identifier_stays_in_sight_as_the_cursor_goes_through_every_column(wide):
    async with opened("wide.csv") as user:
        await user.press("p", "G", *["right"] * 25)
        assert current(user)[:2] == ["300", "C0299"] and current(user)[-1] == str(wide.column_25[299])
        assert "column_0 " not in user.text
        await user.press(*["right"] * 15, "enter")
        assert "Row 300" in user.text
        await user.press("G")
        assert "and ends" in user.prose and "[b]note" in user.prose
        await user.press("escape", *["left"] * 40)
        assert current(user)[2] == str(wide.column_0[299])


async def test_sorting_searching_and_filtering_combine_and_escape_takes_them_back_in_turn(wide):
    async with opened("wide.csv") as user:
        await user.press("p", "o", "o")
        assert current(user)[2] == str(wide.column_0.max()) and "column_0↓" in user.text
        await user.press("|", *"y=1", "enter")
        assert current(user)[2] == str(wide.column_0[wide.y == 1].max()) and "150 of 300 rows" in user.text
        await user.find("c004")
        assert "5 of 300" in user.lines[-2]
        found = current(user)
        await user.press("escape")
        assert current(user) == found
        await user.press("escape")
        assert "of 300" not in user.text and user.screen == "TablePlotsScreen"
        await user.press("|", *"nope>1", "enter")
        assert "No column 'nope'" in user.prose
        await user.press("escape", "/", *"zzz", "enter", "enter", "o", "right", "i")
        assert "Nothing matches." in user.text
