from pathlib import Path
from xml.etree import ElementTree

import pytest

from tests.support.commands import succeeds
from tests.support.user import opened, read_back, watching


@pytest.fixture(autouse=True)
def at_the_machine(monkeypatch):
    for name in ("SSH_CONNECTION", "SSH_TTY"):
        monkeypatch.delenv(name, raising=False)


async def test_the_leaderboard_is_copied_as_the_command_prints_it_and_saved_only_if_asked(run):
    expected, winner = succeeds("show", "last", "--markdown").stdout, run.leaderboard().winner
    assert f"| 1 | {winner.full_title} | {winner.mean:.3f} ± {winner.std:.3f} |" in expected
    async with watching(run) as user:
        await user.choose("copy the leaderboard")
        assert user.app.clipboard == expected and not Path("leaderboard.md").exists()
        await user.press("e")
    assert Path("leaderboard.md").read_text() == expected


async def test_over_ssh_a_copy_goes_to_a_new_file_too(run, monkeypatch):
    monkeypatch.setenv("SSH_TTY", "/dev/pts/1")
    Path("command.txt").write_text("mine")
    async with watching(run) as user:
        await user.choose("copy the command")
        assert "also in the file command-2.txt" in user.prose
    assert read_back(Path("command-2.txt").read_text()).models == run.options.models
    assert Path("command.txt").read_text() == "mine"


async def test_any_screen_or_dialog_is_saved_as_a_private_picture_that_fetches_nothing(customers):
    customers.rename(columns={"spend": "<script>&"}).to_csv("customers.csv", index=False)
    async with opened("customers.csv") as user:
        await user.press("ctrl+s")
        assert "Saved the screen as spotcheck-columns.svg" in user.text
        await user.press("?", "ctrl+s")
    picture = Path("spotcheck-columns.svg")
    assert "<script>&" in "".join(ElementTree.parse(picture).getroot().itertext())
    assert 'url("http' not in picture.read_text() and picture.stat().st_mode & 0o077 == 0
    assert "Help" in Path("spotcheck-columns-2.svg").read_text()
