import shlex

import click
import pytest

from spotcheck_tui.cli.main import COMMANDS, spotcheck
from tests.support.commands import command


@pytest.mark.parametrize("name", COMMANDS)
def test_help_shows_examples_that_the_command_accepts(name):
    declared = spotcheck.get_command(click.Context(spotcheck), name)
    shown = command(name, "--help").stdout
    assert declared.examples
    for example in declared.examples:
        assert f"  spotcheck {example}\n" in shown
        words = shlex.split(example)
        assert words[0] == name or name == "open"
        declared.make_context(name, words[name != "open" :])


def test_the_common_options_come_first_and_every_option_is_listed_once():
    shown = command("run", "--help").stdout
    headings = [line for line in shown.splitlines() if line.endswith(":") and not line.startswith(" ")]
    assert headings[:2] == ["Examples:", "Common options:"] and headings[-1] == "Output:"
    assert shown.index("  --target") < shown.index(headings[2])
    declared = spotcheck.get_command(click.Context(spotcheck), "run")
    flags = [each.opts[0] for each in declared.params if isinstance(each, click.Option)]
    listed = [line.split()[0] for line in shown.splitlines() if line.startswith("  --")]
    assert sorted(listed) == sorted(flags)


@pytest.mark.parametrize(
    "words", ["resume --models", "stop --models", "tune --param", "inspect --param", "inspect --out"]
)
def test_a_flag_of_another_command_is_refused(words):
    name, flag = words.split()
    declared = spotcheck.get_command(click.Context(spotcheck), name)
    with pytest.raises(click.NoSuchOption):
        declared.make_context(name, ["last", flag, "x"])
