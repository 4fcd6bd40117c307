"""The examples of the README and the manual, as a reader would follow them in an empty folder."""

import json
import os
import re
import shlex
import signal
import socket
import subprocess
import sys
from pathlib import Path

import click
import pandas as pd
import pytest

import spotcheck
from spotcheck.catalog import build
from spotcheck.catalog.portfolio import portfolio_for
from spotcheck.data import read
from spotcheck_tui.cli import main
from tests.support.commands import COMMAND, PATIENCE, command, run_script
from tests.support.paths import ROOT
from tests.support.user import opened, read_back

CLUSTER, MLFLOW = (ROOT / "docs" / "guides" / name for name in ("cluster.md", "mlflow.md"))
PAGES = [
    page
    for page in (ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md")))
    if page not in (CLUSTER, MLFLOW)
]
SMALL = {
    "spotcheck.resampling.schemes.FOLDS_FROM_ROWS": ((0, 2),),
    "spotcheck.resampling.schemes.FEWER_FOLDS_FROM_ROWS": ((0, 2),),
    "spotcheck.catalog.standard.MAX_OPTIONAL": 1,
    "spotcheck.api.improve.DEFAULT_TRIALS": 2,
    "spotcheck.api.improve.TRIALS_UNDER_A_BUDGET": 2,
    "spotcheck.catalog.presets.portfolio_for": lambda shape: portfolio_for(shape)[:3],
    "spotcheck.steps.best.TRIALS_FOR_A_FAMILY": 1,
}
KEYS = {"Enter": "enter", "Esc": "escape", "Ctrl+P": "ctrl+p"}
TIME_OR_SPREAD = re.compile(r"<?[\d.]+ m?s\b|± +[\d.,]+")
NUMBER = re.compile(r"-?\d[\d,]*\.?\d*")


def blocks(page):
    return re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


def pages_with(pattern):
    found = [page for page in PAGES if re.search(pattern, page.read_text(encoding="utf-8"), re.M)]
    return pytest.mark.parametrize("page", found, ids=lambda page: page.name)


@pytest.fixture
def small_runs(monkeypatch, inline_runner):
    """Fewer rows, folds, trials and trees."""
    for name, value in SMALL.items():
        monkeypatch.setattr(name, value)
    make, read_sample = build.make, read.read_sample

    def with_few_trees(*arguments, **params):
        estimator = make(*arguments, **params)
        return estimator.set_params(n_estimators=4) if hasattr(estimator, "n_estimators") else estimator

    monkeypatch.setattr(build, "make", with_few_trees)
    monkeypatch.setattr(read, "read_sample", lambda name: read_sample(name).take(slice(-400, None)))
    yield
    sys.modules.pop("my_models", None)


def follow(page):
    """Gives each block of output that the page shows, with all that its examples have printed until then."""
    printed, names, shown = "", {}, []
    for language, code in blocks(page):
        assert language in ("sh", "python", "text", "console", "yaml") or page.name == "architecture.md"
        if language == "text":
            shown.append((code, printed))
        elif file := language == "python" and re.match(r"# (\w+\.py)\n", code):
            Path(file[1]).write_text(code)
        elif language == "python":
            exec(code, names)
        elif language == "sh":
            printed += "".join(map(output_of, code.replace("\\\n", " ").splitlines()))
    return shown


def output_of(line):
    program, *words = shlex.split(line, comments=True)
    if program == "python":
        return run_script(*words) or ""
    result = command(*words)
    assert (program, result.returncode) == ("spotcheck", 0), f"{line}\n{result.stderr}"
    return result.stdout


@pages_with("^```(sh|python)")
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_the_examples_run(page, small_runs):
    assert len(follow(page)) == page.read_text(encoding="utf-8").count("```text")


@pytest.mark.slow
@pages_with("^```text")
def test_the_output_that_is_shown_is_what_the_examples_print(page, inline_runner):
    for shown, printed in follow(page):
        printed = " ".join(TIME_OR_SPREAD.sub("_", printed).split())
        for line in (" ".join(line.split()) for line in TIME_OR_SPREAD.sub("_", shown).splitlines()):
            pattern = f"({NUMBER.pattern})".join(map(re.escape, NUMBER.split(line)))
            # Another processor or version of a library moves the last digits.
            expected = pytest.approx(as_floats(NUMBER.findall(line)), rel=0.03, abs=0.01)
            assert any(as_floats(found.groups()) == expected for found in re.finditer(pattern, printed)), line


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in main.COMMANDS if name not in ("open", "attach", "run")])
def test_the_examples_of_a_commands_help_run_after_the_first_one_of_run(name, small_runs):
    for example in (examples_of("run")[0], *examples_of(name)):
        output_of(f"spotcheck {example}")


@pytest.mark.slow
def test_the_examples_of_the_main_help_and_of_run_need_no_file(small_runs):
    for example in dict.fromkeys([*main.EXAMPLES[1:], *examples_of("run")]):
        output_of(f"spotcheck {example}")


def examples_of(name):
    return main.spotcheck.get_command(click.Context(main.spotcheck), name).examples


def as_floats(texts):
    return [float(text.replace(",", "")) for text in texts]


@pages_with(r"^\| Press \|")
async def test_the_keys_lead_to_what_a_tutorial_says(page, small_runs):
    text = page.read_text(encoding="utf-8")
    options = read_back(re.search(r"Start the app with `spotcheck (.*?)`", text).expand(r"spotcheck run \1"))
    async with opened(options.data, preset=options.preset, drop=options.drop) as user:
        for keys, words in re.findall(r'^\| (.+?) \| .*"(.+?)".* \|$', text, re.M):
            await user.press(*(key for part in keys.split(", ") for key in _keys(part)))
            await user.until(words)


def _keys(part):
    return [KEYS[part]] if part in KEYS else list(part.strip("`"))


@pytest.mark.cluster
def test_the_cluster_on_one_machine_makes_a_run():
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    [script] = [code.replace("8786", port) for language, code in blocks(CLUSTER) if language == "sh"]
    environment = os.environ | {"PATH": f"{Path(COMMAND).parent}{os.pathsep}{os.environ['PATH']}"}
    with open("out.txt", "w") as out:
        shell = subprocess.Popen(["sh", "-c", script], env=environment, stdout=out, start_new_session=True)
    try:
        assert shell.wait(PATIENCE) == 0
    finally:
        os.killpg(shell.pid, signal.SIGKILL)
    assert "Best:" in Path("out.txt").read_text()


@pytest.mark.mlflow
def test_a_model_that_is_logged_to_mlflow_is_served_with_its_own_predictions(monkeypatch):
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    log, serve, ask = (code.replace("5001", port) for _, code in blocks(MLFLOW))
    subprocess.run([sys.executable, "-c", log], check=True)
    server = subprocess.Popen(["sh", "-c", serve], start_new_session=True)
    try:
        patient = ask.replace("curl", "curl --noproxy '*' --retry 60 --retry-delay 1 --retry-connrefused")
        answer = subprocess.run(["sh", "-c", patient], capture_output=True, check=True).stdout
    finally:
        os.killpg(server.pid, signal.SIGKILL)
    rows = pd.DataFrame(json.loads(shlex.split(ask)[-1])["dataframe_records"])
    assert json.loads(answer)["predictions"] == list(spotcheck.open_run().model().predict(rows)) == ["yes"]
