import pytest

from tests.support.inspecting import run_of, table


@pytest.fixture(autouse=True)
def _inline(inline_runner):
    pass


@pytest.fixture
def frame():
    return table()


@pytest.fixture
def run(tmp_path, frame):
    return run_of(tmp_path, frame)
