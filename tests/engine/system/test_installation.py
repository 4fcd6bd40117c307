import shlex
import sys
from importlib.metadata import packages_distributions

import pytest
import xgboost

from spotcheck.catalog.library import library_versions
from spotcheck.system import installation
from spotcheck.system.installation import pip_command, xgboost_conflict
from tests.support.commands import spotcheck


@pytest.mark.parametrize(
    ("has_pip", "words"),
    [
        (True, [sys.executable, "-m", "pip", "install"]),
        (False, ["uv", "pip", "install", "--python", sys.executable]),
    ],
)
def test_advice_installs_into_this_environment_with_or_without_pip(has_pip, words, monkeypatch):
    monkeypatch.setattr(installation, "find_spec", lambda name: has_pip)
    assert shlex.split(pip_command("install", "a>=1")) == [*words, "a>=1"]


@pytest.mark.skipif(packages_distributions()["xgboost"] != ["xgboost-cpu"], reason="it needs our build alone")
def test_two_builds_of_xgboost_are_noticed_with_the_way_to_repair_them(tmp_path, monkeypatch):
    assert xgboost_conflict() is None
    (tmp_path / "xgboost-2.1.4.dist-info").mkdir()
    (tmp_path / "xgboost-2.1.4.dist-info" / "METADATA").write_text("Name: xgboost\nVersion: 2.1.4\n")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.syspath_prepend(tmp_path)

    said = spotcheck("runs").stderr.splitlines()
    assert said[-2].endswith(" xgboost xgboost-cpu") and said[-1].endswith(" xgboost==2.1.4")
    assert library_versions()["xgboost"] == xgboost.__version__
