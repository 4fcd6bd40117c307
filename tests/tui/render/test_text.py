import pytest
from rich.cells import cell_len

from spotcheck_tui.render import text
from spotcheck_tui.render.terminal.ascii import to_ascii, wants_ascii


def test_control_characters_are_spelt_out():
    assert text.plain("a\x1b[2J\n\u202eb é") == "a\\x1b[2J\\n\\u202eb é"
    assert text.plain_lines("a\tb\r\nc\x07") == "a   b\nc\\x07"


@pytest.mark.parametrize(
    ("scores", "spread", "shown"),
    [
        ([0.83838, 0.83837], 0.028, ["0.838", "0.838"]),
        ([0.2808, 0.2798], 0.0079, ["0.281", "0.280"]),
        ([0.99712, 0.99641], 0.0004, ["0.9971", "0.9964"]),
        ([0.01102, 0.01298], None, ["0.0110", "0.0130"]),
        ([54.321, 61.0], 3.2, ["54.3", "61.0"]),
        ([48211.7, 51000.2], 4000, ["48,212", "51,000"]),
        ([0.5, None, -0.00001], 0, ["0.500", "n/a", "0.000"]),
    ],
)
def test_scores_have_no_more_digits_than_their_spread_supports(scores, spread, shown):
    assert [text.score(score, text.decimals_for(scores, spread)) for score in scores] == shown


def test_a_share_is_never_rounded_to_none_or_all():
    assert [*map(text.percent, (0, 0.001, 0.5, 0.999, 1))] == ["0%", "<1%", "50%", ">99%", "100%"]


def test_times_sizes_and_ages_use_a_fitting_unit():
    durations = [text.duration(seconds) for seconds in (0.0001, 0.042, 0.21, 3.14, 75, 600, 9000)]
    assert durations == ["<1 ms", "42 ms", "0.21 s", "3.1 s", "75 s", "10 min", "2.5 h"]
    assert [text.size(size) for size in (12, 1500, 999_900, 45e9)] == ["12 B", "1.5 kB", "1.0 MB", "45 GB"]
    ages = [text.age(0, now) for now in (5, 300, 7200, 90000)]
    assert ages == ["just now", "5 min ago", "2 h ago", "1 day ago"]


@pytest.mark.parametrize("line", ["┌─┤█│ 1 ± 2 › …", "größe 数据 e\u0301", "👩‍🔬 ❤️ ⣀⡠ ½"])
def test_ascii_keeps_every_cell_in_place(line):
    assert to_ascii(line).isascii()
    assert len(to_ascii(line)) == cell_len(line)


def test_ascii_keeps_the_line_break_after_a_sign():
    assert to_ascii("2.6×\nR²") == "2.6x\nR2"


@pytest.mark.parametrize("name", ["C", "POSIX"])
def test_a_plain_locale_asks_for_ascii(monkeypatch, name):
    monkeypatch.setenv("LC_ALL", name)
    assert wants_ascii(False)
