import runpy

from rich.text import Text
from textual import events

from spotcheck.errors import SpotcheckError
from spotcheck_tui.app import SpotcheckApp, parting_words
from spotcheck_tui.screens.base import BaseScreen
from spotcheck_tui.screens.results import ResultsScreen
from spotcheck_tui.widgets.keys import Key
from spotcheck_tui.widgets.row_list import RowList
from tests.support.driving import using
from tests.support.leaderboards import ScriptedRun, live_board
from tests.support.paths import ROOT

GENERATOR = runpy.run_path(str(ROOT / "docs" / "generate" / "keys.py"))


class Numbers(BaseScreen):
    KEYS = (
        Key("b", "refuse", "refuse", "Raise an error.", footer=5),
        Key("z", "sleep", "sleep", "Never possible.", footer=5),
    )

    def __init__(self):
        super().__init__()
        self.drawn = []
        self.rows = RowList(self.draw, markable=True)

    def draw(self, item, width):
        self.drawn.append(item)
        return Text(f"row {item}")

    def body(self):
        yield self.rows

    def on_mount(self):
        self.rows.set_items(range(5000))

    def why_not(self, action):
        return "It is too early." if action == "sleep" else None

    def action_refuse(self):
        raise SpotcheckError("No column '[b]x'.")


async def test_a_long_list_draws_only_what_is_in_sight_and_takes_a_burst_of_keys_in_order():
    screen = Numbers()
    async with using(SpotcheckApp(screen=screen)) as user:
        assert max(screen.drawn) < 24
        for character in "G /499":
            user.app.post_message(
                events.Key({" ": "space", "/": "slash"}.get(character, character), character)
            )
        await user.press("enter", "space", "escape")
        assert screen.rows.marked == [499, 4999]
        assert user.line_with("›").split()[:3] == ["›", "row", "1499"]


async def test_a_disabled_key_says_why_and_an_error_becomes_a_dialog():
    async with using(SpotcheckApp(screen=Numbers())) as user:
        assert "b refuse" in user.lines[-1] and "sleep" not in user.lines[-1]
        await user.press("z")
        assert user.lines[-1].strip() == "It is too early."
        await user.press("ctrl+p", *"ref", "enter")
        assert "No column '[b]x'." in user.text
        await user.press("alt+j", "?")  # Esc and j, as a slow link delivers them
        assert user.app.screen_stack[1].rows.current == 1
        assert "Not now: It is too early." in user.line_with("Never possible.")


async def test_quitting_asks_about_a_live_run_also_after_going_back():
    run, app = ScriptedRun(live_board()), SpotcheckApp(screen=Numbers())
    async with using(app) as user:
        await app.push_screen(ResultsScreen(run))
        await user.press("escape", "q")
        assert "Still running: ships" in user.text
        await user.press("escape")
        assert app.is_running
        await user.press("q", "enter")
    assert app.return_code == 0 and run.calls == []
    assert parting_words(app)[-1].strip() == "spotcheck attach ships"


async def test_quitting_can_stop_the_run():
    run = ScriptedRun(live_board())
    app = SpotcheckApp(run=run)
    async with using(app) as user:
        await user.press("ctrl+c", "s")
    assert run.calls == [("stop",)]
    assert parting_words(app)[-1].strip() == "spotcheck resume ships"


def test_the_page_of_keys_is_current():
    assert GENERATOR["PAGE"].read_text(encoding="utf-8") == GENERATOR["page"](), "run docs/generate/keys.py"


def test_every_key_has_an_action_and_gets_through_a_terminal():
    swallowed = {"ctrl+h", "ctrl+i", "ctrl+j", "ctrl+m", "ctrl+b"}
    for declarer in GENERATOR["declarers"]():
        for key in declarer.KEYS:
            assert hasattr(declarer, f"action_{key.action}"), (declarer, key)
            assert not any(name in swallowed or name.startswith("alt+") for name in key.keys.split())
