"""The installed command in a real pseudo-terminal."""

import os
from contextlib import contextmanager, suppress

import pexpect
import pyte

from spotcheck.api.runs import list_runs
from tests.support.commands import COMMAND, TROUBLE, wait_until
from tests.support.runs import finished_run


class Terminal:
    def __init__(self, arguments, term="xterm-256color"):
        self.screen = pyte.Screen(80, 24)
        self.stream, self.sent = pyte.ByteStream(self.screen), b""
        environment = os.environ | {"TERM": term, "LC_ALL": "C.UTF-8"}
        self.child = pexpect.spawn(COMMAND, list(arguments), dimensions=(24, 80), env=environment)

    def shows(self, text):
        with suppress(pexpect.TIMEOUT):
            output = self.child.read_nonblocking(1 << 20, timeout=0.05)
            self.sent += output
            self.stream.feed(output)
        return any(text in line for line in self.screen.display)

    def press(self, keys, then):
        self.child.send(keys)
        wait_until(lambda: self.shows(then))


@contextmanager
def terminal(*arguments):
    opened = Terminal(arguments)
    try:
        yield opened
    finally:
        opened.child.close(force=True)


def test_two_keys_reach_a_live_leaderboard_that_outlives_its_terminal(gate):
    with terminal("sample:iris", "--plugin", TROUBLE, "--models", "lda,gated", "--folds", "3") as first:
        first.press("", then="enter models")
        first.press("\r", then="spotcheck run sample:iris")
        first.press("\r", then="0.9")
        first.child.ptyproc.fileobj.close()  # the connection drops
        wait_until(lambda: not first.child.isalive())
    assert [run.state for run in list_runs()] == ["running"]

    with terminal("attach", "last", "--ascii") as second:
        second.press("", then="fits")
        gate.touch()
        second.press("", then="Best: Linear discriminant")
        assert second.shows("accuracy by fold")
        second.press("mzzz\x15mcx\x7fc\r", then="MCC by fold")  # one burst, as a slow link delivers it
        second.child.send("q")
        second.child.expect(pexpect.EOF)
        assert second.child.wait() == 0
        assert second.sent.isascii()


def test_a_dumb_terminal_gets_plain_output_or_the_command_to_use(inline_runner):
    finished_run("sample:iris", models="lda", folds=2)
    for words, code, text in (
        (["sample:iris"], 2, b"TERM is dumb"),
        (["attach", "last"], 0, b"Best: Linear discriminant"),
    ):
        child = Terminal(words, "dumb").child
        output = child.read()
        assert (child.wait(), text in output, b"\x1b" in output) == (code, True, False)
