import functools
import gc
import os

import pytest
from hypothesis import HealthCheck, settings

# Before NumPy loads: tests run side by side, and fits have one thread each, as in a worker.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
os.environ["SPOTCHECK_EMBEDDINGS"] = "none"  # the tests of embeddings name a model

# The same examples every time. HYPOTHESIS_PROFILE=thorough tries many new ones.
COMMON = {"deadline": None, "database": None, "suppress_health_check": list(HealthCheck)}
settings.register_profile("seeded", derandomize=True, max_examples=60, **COMMON)
settings.register_profile("thorough", max_examples=2000, **COMMON)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "seeded"))


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    """One more than the cores, since many tests mostly wait for a runner or a terminal."""
    import joblib  # it loads NumPy

    return joblib.cpu_count() + 1


@pytest.fixture(autouse=True)
def runs_home(tmp_path, monkeypatch):
    monkeypatch.setenv("SPOTCHECK_HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    return tmp_path / "home"


@pytest.fixture(autouse=True)
def no_plugins_left(monkeypatch):
    """What one test's plugin adds must not reach the next."""
    from spotcheck.catalog import families, plugins, views
    from spotcheck.tasks.registry import TASKS

    monkeypatch.setattr(plugins, "_loaded", {})
    for task in TASKS.values():
        monkeypatch.setattr(task, "metrics", task.metrics)
        monkeypatch.setattr(task, "further_metrics", task.further_metrics)
    before = [(registry, dict(registry)) for registry in (families.FAMILIES, views.VIEWS)]
    yield
    for registry, entries in before:
        registry.clear()
        registry.update(entries)


@pytest.fixture
def inline_runner(monkeypatch):
    """Runs started in this test use no other process. Nothing can be killed or timed out."""
    from tests.support.inline import InlinePool, InlineRunner

    monkeypatch.setattr("spotcheck.runner.process.RunnerProcess", InlineRunner)
    monkeypatch.setattr("spotcheck.runner.process._waiting", [])
    monkeypatch.setattr("spotcheck.runner.serve.LocalPool", InlinePool)
    yield
    InlineRunner.end_all()


@pytest.fixture
def gate(tmp_path, monkeypatch):
    """The troublesome model `gated` waits until this file exists."""
    monkeypatch.setenv("GATE", str(tmp_path / "gate"))
    yield tmp_path / "gate"
    (tmp_path / "gate").touch()


@pytest.fixture
def titled():
    """people.csv in the working folder. The title in `name` tells most."""
    import numpy as np
    import pandas as pd

    random = np.random.default_rng(0)
    titles = random.choice(["Mr", "Mrs", "Dr"], 120)
    frame = pd.DataFrame(
        {
            "name": [f"Name{row}, {title}. X" for row, title in enumerate(titles)],
            "age": np.where(np.arange(120) % 15 == 0, np.nan, random.integers(5, 70, 120)),
            "kin": random.integers(0, 4, 120),
            "fare": random.gamma(2, 10, 120).round(2),
            "tag": [f"p{row % 30}-{row}" for row in range(120)],
            "lived": np.where((titles == "Mrs") ^ (random.random(120) < 0.05), "yes", "no"),
        }
    )
    frame.to_csv("people.csv", index=False)
    return frame


@pytest.fixture
def people_run(inline_runner):
    """A finished run on train.csv, with new.csv beside it."""
    from tests.support.runs import finished_run
    from tests.support.tables import people

    people().to_csv("train.csv", index=False)
    people(25, seed=1, first=500).drop(columns="fate").to_csv("new.csv", index=False)
    return finished_run("train.csv", target="fate", models="logistic", folds=2, name="mine")


def pytest_collection_finish():
    """Or each full collection of garbage would go through every library and test again."""
    gc.freeze()
    gc.set_threshold(50_000)


@pytest.fixture(autouse=True, scope="session")
def versions_looked_up_once():
    """Every run and export records them, and reading the metadata each time adds seconds to the tests."""
    from spotcheck.catalog import library
    from spotcheck.delivery import requirements

    with pytest.MonkeyPatch.context() as patch:
        for module in (library, requirements):
            patch.setattr(module, "version", functools.cache(module.version))
        yield
