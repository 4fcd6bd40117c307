import pytest

from spotcheck.api.runs import open_run
from spotcheck_tui.app import SpotcheckApp
from tests.support.runs import finished_run
from tests.support.user import Typist, opened


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    monkeypatch.setattr("spotcheck_tui.screens.columns.warm_up", lambda: None)
    monkeypatch.setattr("spotcheck_tui.screens.columns_expression.SETTLE_SECONDS", 0.02)


async def test_a_column_is_previewed_mended_after_a_refusal_and_removed(titled):
    async with opened("people.csv", target=("lived",)) as user:
        await user.press("d", *"x=lived")
        await user.press("enter")
        assert "derived from the target" in user.text
        assert user.app.screen.field.value == "x=lived"
        await user.press("ctrl+u")
        await user.press(*"x=kin+1")
        assert "4 distinct · 1 to 4" in user.text
        await user.press("enter")
        assert "feature = kin+1" in user.text
        await user.find("kin")
        await user.press("t")
        assert "derived from the target 'kin'" in user.text
        await user.press("escape")
        await user.press("escape", "G", "e")
        await user.answer("")
        assert (user.options.derive, user.options.target) == ((), ("lived",))


async def test_like_opens_with_every_choice_and_the_new_run_is_compared(titled, inline_runner):
    run = finished_run("people.csv", target="lived", models="lda", folds=3, drop="fare", name="a")
    async with SpotcheckApp(run=run).run_test(size=(80, 24)) as pilot:
        user = Typist(pilot)
        await user.settle()
        await user.press("L")
        assert "left out by --drop" in user.text
        await user.press("w", *"kin>0")
        assert f"Keeps {(titled.kin > 0).sum()} of 120 rows" in user.text
        await user.press("enter")
        await user.press("enter")
        await user.press("a", *"lad")
        await user.press("enter")
        assert (user.app.screen.field.value, "No model 'lad'" in user.text) == ("lad", True)
        await user.press("escape", "r")
        new = user.app.screen.run
        new.wait()
        assert (new.options.where, new.options.folds, new.path != open_run("a").path) == ("kin>0", 3, True)
        await user.press("=")
        await user.press("enter")
        assert "paired on 3 folds" in user.text
