import asyncio

from textual.command import CommandList

from spotcheck.errors import SpotcheckError
from spotcheck_tui.app import SpotcheckApp
from spotcheck_tui.launch import parting_words
from tests.support.leaderboards import ScriptedRun, board_of, live_board
from tests.support.user import opened, using, watching


async def test_a_burst_of_keys_is_taken_in_order_across_screens_and_dialogs(customers):
    async with opened("customers.csv") as user:
        columns = [*"/spend", "enter", "y", "escape", "g", "j", "x", "enter"]
        await user.press(*columns, "m", *"mae", "enter", "ctrl+p", *"preset", "enter", *"quick", "enter")
        assert user.screen == "ModelsScreen"
        assert (
            " ".join(user.options.arguments()[1:]) == "--target spend --drop age --preset quick --metric mae"
        )


async def test_escape_and_a_letter_that_arrive_together_are_two_keys():
    async with watching(ScriptedRun(board_of())) as user:
        await user.press("?", "alt+j")
        assert user.app.screen.table.row.name == "xgb-3"


async def test_a_disabled_key_leaves_the_footer_and_says_why():
    async with watching(ScriptedRun(board_of())) as user:
        assert "t tune" in user.lines[-1] and "stop" not in user.lines[-1]
        await user.press("x")
        assert user.lines[-1].strip() == "The run is finished."
        await user.press("j")
        assert "t tune" in user.lines[-1]


async def test_a_refusal_becomes_a_dialog_with_the_users_text_as_text():
    def refuse(*arguments):
        raise SpotcheckError("No column '[b]x'.")

    run = ScriptedRun(board_of())
    run.complete = refuse
    async with watching(run) as user:
        await user.choose("finish elim")
        assert user.screen == "ErrorDialog" and "No column '[b]x'." in user.text


async def test_the_palette_and_the_help_offer_the_commands_that_have_no_key():
    async with watching(ScriptedRun(board_of()), (120, 60)) as user:
        for key in ("ctrl+p", "?"):
            await user.press(key)
            assert all(title in user.text for title in ("Stack models", "Run again", "Write a report"))
            await user.press("escape")


async def test_the_theme_switches_between_dark_and_light():
    def background():
        return user.app.screen.get_style_at(0, 3).bgcolor.get_truecolor().hex

    async with watching(ScriptedRun(board_of()), theme="light") as user:
        assert background() == "#ffffff"
        await user.choose("theme")
        assert background() == "#1c1c1c"


async def test_quitting_asks_about_a_live_run_and_can_leave_it_running():
    run = ScriptedRun(live_board())
    async with using(app := SpotcheckApp(run=run)) as user:
        await user.press("q")
        assert "Still running: ships" in user.text
        await user.press("escape")
        assert user.screen == "ResultsScreen"
        await user.press("q", "enter")
    assert app.return_code == 0 and run.calls == []
    assert parting_words(app)[-1].strip() == "spotcheck attach ships"


async def test_quitting_can_stop_the_run():
    run = ScriptedRun(live_board())
    async with using(app := SpotcheckApp(run=run)) as user:
        await user.press("ctrl+c")
        await user.press("j", "enter")
    assert run.calls == [("stop",)]
    assert parting_words(app)[-1].strip() == "spotcheck resume ships"


async def test_a_key_waits_for_the_palettes_command_however_busy_its_list_is(monkeypatch):
    select = CommandList.action_select

    def select_late(commands):
        commands.call_later(asyncio.sleep, 0.2)
        select(commands)

    monkeypatch.setattr(CommandList, "action_select", select_late)
    async with watching(ScriptedRun(board_of())) as user:
        await user.press("ctrl+p", *"switch the theme", "enter", "j")
        assert (user.app.theme, user.app.screen.table.row.name) == ("light", "xgb-3")
