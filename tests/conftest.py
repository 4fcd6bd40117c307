import gc
import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

# Before NumPy loads: tests run side by side, and fits have one thread each, as in a worker.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

# The same examples every time. HYPOTHESIS_PROFILE=thorough tries many new ones.
COMMON = {"deadline": None, "database": None, "suppress_health_check": list(HealthCheck)}
settings.register_profile("seeded", derandomize=True, max_examples=60, **COMMON)
settings.register_profile("thorough", max_examples=2000, **COMMON)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "seeded"))

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def shared_data():
    """Other people's tables, which stay outside the project."""
    if not SHARED_DATA.is_dir():
        pytest.skip("the real tables are not beside the project")
    return SHARED_DATA


@pytest.fixture(autouse=True)
def runs_home(tmp_path, monkeypatch):
    monkeypatch.setenv("SPOTCHECK_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture(autouse=True)
def no_plugins_left(monkeypatch):
    """What one test's plugin adds must not reach the next."""
    from spotcheck.catalog import families, plugins, views
    from spotcheck.tasks.registry import TASKS

    monkeypatch.setattr(plugins, "_loaded", {})
    for task in TASKS.values():
        monkeypatch.setattr(task, "metrics", task.metrics)
    before = [(registry, dict(registry)) for registry in (families.FAMILIES, views.VIEWS)]
    yield
    for registry, entries in before:
        registry.clear()
        registry.update(entries)


@pytest.fixture
def inline_runner(monkeypatch):
    """Runs started in this test use no other process. Nothing can be killed or timed out."""
    from tests.inline import InlinePool, InlineRunner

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


def pytest_collection_finish():
    """Or each full collection of garbage would go through every library and test again."""
    gc.freeze()
    gc.set_threshold(50_000)
