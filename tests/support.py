"""Ways to run spotcheck that many tests share."""

import io
import json
import subprocess
import sys
import time
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

import psutil

from spotcheck.api.public import start

COMMAND = str(Path(sys.executable).with_name("spotcheck"))
TROUBLE = str(Path(__file__).with_name("troublesome_models.py"))
PATIENCE = 120  # seconds; only a hang ever gets near it


def spotcheck(*arguments, **settings):
    """The installed command, run to its end."""
    words = [COMMAND, *map(str, arguments)]
    return subprocess.run(words, capture_output=True, text=True, timeout=PATIENCE, **settings)


def spotcheck_json(*arguments):
    result = spotcheck(*arguments, "--json")
    assert result.returncode in (0, 1), result.stderr
    return json.loads(result.stdout)


def command(*arguments):
    """A command in this process, with its exit code and output. Use it with `inline_runner`."""
    from spotcheck_tui.cli.main import call

    output, errors = io.StringIO(), io.StringIO()
    with redirect_stdout(output), redirect_stderr(errors):
        code = call([str(word) for word in arguments])
    return subprocess.CompletedProcess(arguments, code, output.getvalue(), errors.getvalue())


def command_json(*arguments):
    result = command(*arguments, "--json")
    assert result.returncode in (0, 1), result.stderr
    return json.loads(result.stdout)


def in_background(*arguments):
    words = [COMMAND, *map(str, arguments)]
    return subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def finished_run(data, **options):
    """With the `inline_runner` fixture it takes a fraction of a second; without, real processes."""
    run = start(data, **options)
    board = run.wait()
    assert board.state == "finished", run.log()
    return run


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.03)
    return found


def is_gone(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def by_name(board):
    return {row.name: row for row in board.rows}


def outcome(board):
    """All of a board that the seed decides."""
    rows = [(row.name, row.status, row.reason, row.rank, row.scores, row.tied) for row in board.rows]
    return rows, board.expected
