import os
import subprocess

import numpy as np
import pytest

from benchmarks import portfolio as script
from spotcheck.catalog.names import parse_name
from spotcheck.catalog.portfolio import SIZES, numbered_models, portfolio_for
from tests.support.commands import COMMAND
from tests.support.problems import chosen, shaped
from tests.support.tables import made_up


def test_every_numbered_name_means_what_the_script_scored(monkeypatch):
    monkeypatch.setattr(script, "SETTINGS", [s for s in script.SETTINGS if "catboost" not in s.classifier])
    scored = {
        short: meaning
        for kind in ("classifier", "regressor")
        for short, _, meaning in script.short_names(kind).values()
    }
    assert {item for item in numbered_models().items() if "catboost" not in item[0]} <= set(scored.items())


@pytest.mark.parametrize("rows", [rows + 500 for rows in SIZES.values()])
@pytest.mark.parametrize(("task", "learner"), [("binary", "classifier"), ("regression", "regressor")])
def test_best_takes_the_portfolio_in_its_order(task, learner, rows):
    names = [name for name in portfolio_for(learner, rows) if "catboost" not in name]
    assert [name for name in chosen(shaped(task, rows), preset="best") if "catboost" not in name] == names
    assert {parse_name(name).family.name for name in names} >= {"lgbm", "xgb", "mlpavg"}


def test_a_numbered_name_takes_further_parameters_and_another_view():
    parsed = parse_name("log(lgbm-p32:num_leaves=5)@ordinal")
    assert (parsed.params["num_leaves"], parsed.params["extra_trees"]) == (5, True)
    assert (parsed.wrappers, parsed.view) == (("log",), "ordinal")


def test_best_tries_partial_least_squares_on_a_spectrum():
    assert "pls-20" in chosen(shaped("regression", rows=150, columns=700), preset="best")
    assert "pls-20" not in chosen(shaped("regression", rows=150, columns=7), preset="best")


def test_the_script_prefers_the_setting_that_adds_most_for_each_second(tmp_path, monkeypatch):
    settings = [script.Setting(name, name) for name in ("first", "twin", "slow", "fast")]
    monkeypatch.setattr(script, "SETTINGS", settings)
    monkeypatch.setattr(script, "LENGTHS", {"small": 3})
    case, noise = (
        script.Case(tmp_path, "table", "regression", False),
        np.random.default_rng(0).normal(size=(3, 5000)),
    )
    for setting, errors, seconds in zip(settings, noise[[0, 0, 1, 2]], (1, 1, 9, 2), strict=True):
        np.savez(script.cached(tmp_path, case, setting), errors=errors, seconds=seconds)
    order = script.choose_order([script.Results(case, tmp_path, 5000)], "regressor", "small")
    assert [setting.regressor for setting in order] == ["first", "fast", "slow"]


@pytest.mark.slow
def test_a_run_says_once_that_lightgbm_cannot_load_and_goes_on(tmp_path):
    (package := tmp_path / "broken" / "lightgbm").mkdir(parents=True)
    (package / "__init__.py").write_text("raise OSError('libgomp.so.1: cannot open shared object file')")

    def run(*more):
        words = [
            COMMAND,
            "run",
            made_up(tmp_path)[0],
            "--target",
            "y",
            "--folds",
            "2",
            "--repeats",
            "1",
            *more,
        ]
        return subprocess.run(
            words, capture_output=True, text=True, env=os.environ | {"PYTHONPATH": str(package.parent)}
        )

    ended = run("--exclude", "rf,et,gbm,mlp,svmr,xgb,hgb")
    assert ended.returncode == 0
    assert (ended.stdout + ended.stderr).count("libgomp.so.1") == 1
    assert "failed" not in ended.stdout
    named = run("--models", "lgbm")
    assert named.returncode == 2 and "libgomp1 on Debian" in " ".join(named.stderr.split())
