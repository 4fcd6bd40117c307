import pytest

from tests.support.runs import finished_run
from tests.support.tables import saved


@pytest.fixture
def run_on(inline_runner, tmp_path):
    return lambda frame, **options: finished_run(saved(frame, tmp_path), **{"folds": 3} | options)
