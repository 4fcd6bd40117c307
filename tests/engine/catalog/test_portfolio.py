import os
import subprocess

import numpy as np
import pytest

from benchmarks import portfolio as script
from spotcheck.catalog.names import parse_name
from spotcheck.catalog.portfolio import TableShape, numbered_models, portfolio_for
from spotcheck.data.schema import Schema
from spotcheck.planning.plan import Plan, Scheme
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


@pytest.mark.parametrize("rows", [500, 2_500, 12_500])
@pytest.mark.parametrize(("task", "learner"), [("binary", "classifier"), ("regression", "regressor")])
def test_best_takes_the_portfolio_in_its_order(task, learner, rows):
    names = [name for name in portfolio_for(TableShape(learner, rows, 20, 1)) if "catboost" not in name]
    assert [name for name in chosen(shaped(task, rows), preset="best") if "catboost" not in name] == names
    assert {parse_name(name).family.name for name in names} >= {"lgbm", "xgb", "mlpavg"}


def test_a_numbered_name_takes_further_parameters_and_another_view():
    parsed = parse_name("log(lgbm-p32:num_leaves=5)@ordinal")
    assert (parsed.params["num_leaves"], parsed.params["extra_trees"]) == (5, True)
    assert (parsed.wrappers, parsed.view) == (("log",), "ordinal")


def test_a_spectrum_and_many_classes_have_orders_of_their_own():
    shapes = [TableShape("classifier", 400, *rest) for rest in ((10, 1), (400, 1), (10, 12))]
    assert len({tuple(portfolio_for(shape)) for shape in shapes}) == 3
    assert portfolio_for(shapes[0]._replace(numbers=15, rows=500)) == portfolio_for(shapes[0])


def test_the_script_prefers_the_setting_that_adds_most_for_each_second(tmp_path, monkeypatch):
    settings = [script.Setting(name, name) for name in ("lr", "ridge", "rf", "cart")]
    for name, value in {"SETTINGS": settings, "LENGTH": 3, "FIRST": ["lr"], "VIEWS": np.zeros(4)}.items():
        monkeypatch.setattr(script, name, value)
    case = script.Case(tmp_path, "table", "regression", False)
    noise = np.random.default_rng(0).normal(size=(3, 5000))
    for setting, errors, seconds in zip(settings, noise[[0, 0, 1, 2]], (1, 1, 9, 2), strict=True):
        np.savez(
            script.cached(tmp_path, case, setting), errors=errors, fit=seconds, predict=0, elapsed=seconds
        )
    scheme = Scheme("single", 1, 1, "", test_over_train=0.25)
    plan = Plan("table", "regression", "", ("y",), Schema(()), "r2", scheme, 0, 6250, 5000)
    order = script.choose_order([script.Results(case, tmp_path, plan)], TableShape("regressor", 5000, 0, 1))
    assert [setting.regressor for setting in order] == ["lr", "cart", "rf"]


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
