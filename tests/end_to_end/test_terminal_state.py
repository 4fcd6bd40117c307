"""The app in a real pseudo-terminal, on a scripted run."""

import os
import signal
import sys
import termios

import pexpect
import pytest

from tests.support.paths import ROOT

WATCH = """
import sys
from spotcheck.options import Options
from spotcheck_tui.launch import run_app
from tests.support.leaderboards import ScriptedRun, live_board
sys.exit(run_app(Options(), False, ScriptedRun(live_board())))
"""
BACK_TO_THE_USUAL_SCREEN = "\x1b[?1049l"


@pytest.fixture
def app():
    environment = os.environ | {"TERM": "xterm-256color"}
    child = pexpect.spawn(
        sys.executable, ["-c", WATCH], cwd=ROOT, env=environment, encoding="utf-8", timeout=60
    )
    child.expect_exact("Best so far")
    yield child
    child.close(force=True)


@pytest.mark.slow
def test_a_signal_restores_the_terminal_and_leaves_the_run_going(app):
    app.kill(signal.SIGTERM)
    app.expect_exact(BACK_TO_THE_USUAL_SCREEN)
    app.expect_exact("spotcheck attach ships")
    modes = termios.tcgetattr(app.child_fd)[3]
    assert modes & termios.ECHO and modes & termios.ICANON
    app.expect(pexpect.EOF)
    assert app.wait() == 128 + signal.SIGTERM


@pytest.mark.slow
def test_a_dropped_connection_ends_the_app(app):
    app.ptyproc.fileobj.close()
    assert app.wait() == 128 + signal.SIGHUP
