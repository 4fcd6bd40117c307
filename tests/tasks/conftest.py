import pytest

from tests.support import finished_run
from tests.tasks.tables import saved


@pytest.fixture
def run_on(inline_runner, tmp_path):
    return lambda frame, **options: finished_run(saved(frame, tmp_path), **{"folds": 3} | options)
