import os
import subprocess
from pathlib import Path

import pytest
from click.shell_completion import ShellComplete

from spotcheck_tui.cli.main import spotcheck
from tests.support.commands import COMMAND


@pytest.mark.parametrize(
    ("words", "typed", "offered"),
    [
        ([], "res", ["resume"]),
        (["run"], "--no-r", ["--no-race"]),
        (["run"], "sample:ir", ["sample:iris"]),
        (["run", "t.csv", "--preset"], "classic,bo", ["classic,boosting"]),
        (["show"], "la", ["last"]),
    ],
)
def test_tab_offers_commands_options_and_their_values(words, typed, offered):
    completer = ShellComplete(spotcheck, {}, "spotcheck", "_SPOTCHECK_COMPLETE")
    assert [item.value for item in completer.get_completions(words, typed)] == offered


def test_the_script_works_in_bash():
    script = """
    eval "$(spotcheck completion bash)"
    COMP_WORDS=(spotcheck att); COMP_CWORD=1
    _spotcheck_completion spotcheck; echo "${COMPREPLY[@]}"
    """
    environment = os.environ | {"PATH": f"{Path(COMMAND).parent}:{os.environ['PATH']}"}
    assert subprocess.check_output(["bash", "-c", script], env=environment, text=True) == "attach\n"
