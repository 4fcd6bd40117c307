"""The commands that fit no model start without the libraries that do."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.commands import succeeds

PROGRAM = """
import sys
from spotcheck_tui.cli.main import call

codes = [call(line.split()) for line in ("show last", "inspect last --plot confusion", "describe t.csv")]
print(codes, "sklearn" in sys.modules)
"""


@pytest.mark.usefixtures("inline_runner")
def test_looking_at_a_run_or_a_table_does_not_wait_for_scikit_learn():
    Path("t.csv").write_text("a,b\n1,x\n2,y\n")
    succeeds("run", "sample:iris", "--models", "lda", "--folds", 3)
    assert subprocess.check_output([sys.executable, "-c", PROGRAM], text=True).endswith("[0, 0, 0] False\n")
