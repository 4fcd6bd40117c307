import numpy as np
import pandas as pd
import pytest

from tests.support.inspecting import run_of, table


@pytest.fixture(autouse=True)
def no_runner_ahead_of_need(monkeypatch):
    monkeypatch.setattr("spotcheck.api.launch.warm_up", lambda: None)


@pytest.fixture(autouse=True)
def no_wait_for_the_cursor_to_rest(monkeypatch):
    for module in ("columns.expression", "data.preview", "results.overview", "what_if"):
        monkeypatch.setattr(f"spotcheck_tui.screens.{module}.SETTLE_SECONDS", 0.02)


@pytest.fixture
def customers(tmp_path, monkeypatch):
    """customers.csv, alone in the working folder."""
    random = np.random.default_rng(0)
    spend = random.normal(50, 10, 120).round(1)
    frame = pd.DataFrame(
        {
            "id": range(1, 121),
            "age": np.where(np.arange(120) < 30, np.nan, random.integers(18, 70, 120)),
            "spend": spend,
            "zip": random.choice([101, 202, 303], 120),
            "shop, town": random.choice(list("abcdef"), 120),
            "churn": np.where(spend + random.normal(0, 10, 120) > 55, "yes", "no"),
        }
    )
    folder = tmp_path / "work"
    folder.mkdir()
    monkeypatch.chdir(folder)
    frame.to_csv("customers.csv", index=False)
    return frame


@pytest.fixture
def frame():
    return table()


@pytest.fixture
def run(tmp_path, frame, inline_runner):
    return run_of(tmp_path, frame)
