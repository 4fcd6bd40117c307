from pathlib import Path

import pytest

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
