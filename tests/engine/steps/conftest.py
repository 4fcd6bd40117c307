import pytest


@pytest.fixture(autouse=True)
def in_this_process(inline_runner):
    pass
