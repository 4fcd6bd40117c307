from spotcheck.api.runs import open_run
from tests.support.runs import finished_run
from tests.support.user import opened, watching


async def test_a_column_is_previewed_corrected_after_a_refusal_and_removed(titled):
    async with opened("people.csv", target=("lived",)) as user:
        await user.press("a", *"x=lived", "enter")
        assert "derived from the target" in user.prose
        assert user.app.screen.field.value == "x=lived"
        await user.press("ctrl+u", *"x=kin+1")
        assert "4 distinct · 1 to 4" in user.text
        await user.press("enter")
        assert "feature = kin+1" in user.text
        await user.find("kin")
        await user.press("y")
        assert "derived from the target 'kin'" in user.prose
        await user.press("escape", "escape", "G", "c", "enter")
        await user.answer("")
        assert (user.options.derive, user.options.target) == ((), ("lived",))


async def test_run_again_opens_with_every_choice_and_the_new_run_is_compared(titled, inline_runner):
    run = finished_run("people.csv", target="lived", models="lda", folds=3, drop="fare", name="a")
    async with watching(run) as user:
        await user.choose("run again")
        assert "excluded by you" in user.line_with("fare")
        await user.choose("filter")
        await user.press(*"kin>0")
        assert f"It keeps {(titled.kin > 0).sum()} of 120 rows" in user.text
        await user.press("enter", "enter", "a", *"lad-1", "enter")
        assert (user.app.screen.field.value, "No model 'lad" in user.text) == ("lad-1", True)
        await user.press("escape", "enter")
        new = user.app.screen.run
        new.wait()
        assert (new.options.where, new.options.folds, new.path != open_run("a").path) == ("kin>0", 3, True)
        await user.choose("diff")
        await user.press("enter")
        assert "paired on 3 folds" in user.text
