"""Ways to run a command or an exported script."""

import io
import json
import runpy
import subprocess
import sys
import time
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from unittest import mock

import psutil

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


def succeeds(*words):
    result = command(*words)
    assert result.returncode == 0, result.stderr
    return result


def refusal(*words):
    result = command(*words)
    assert result.returncode == 2, result.stdout
    return result.stderr


def run_script(path, *words):
    with mock.patch.object(sys, "argv", [str(path), *map(str, words)]):
        runpy.run_path(str(path), run_name="__main__")
