import ast
import re
import subprocess
import sys

from docs.generate.schemes import DOCS, pages
from tests.support.paths import ROOT

ENGINE = ROOT / "engine"


def test_the_docs_tables_are_current():
    for path, expected in pages().items():
        assert path.read_text(encoding="utf-8") == expected, "run python docs/generate/schemes.py"


def test_every_code_that_the_engine_raises_is_in_the_manual_and_no_other():
    raised = {
        node.args[0].value
        for path in ENGINE.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "Finding" and node.args
    }
    manual = (DOCS / "checks.md").read_text(encoding="utf-8").split("## Codes")[1].split("\n## ")[0]
    assert raised == set(re.findall(r"^\| `([a-z-]+)` \|", manual, re.MULTILINE))


def test_listing_schemes_loads_no_pandas_and_auditing_a_table_no_scikit_learn():
    script = """
import sys
import spotcheck.resampling.schemes
print("pandas" in sys.modules)
import numpy as np, pandas as pd
from spotcheck.data.dataset import Dataset
from spotcheck.options import Options
from spotcheck.planning.audit import audit_table
frame = pd.DataFrame(np.random.default_rng(0).random((50, 3)), columns=list("aby"))
print(audit_table(Dataset("table", frame), Options(target=("y",))).task, "sklearn" in sys.modules)
"""
    printed = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    ).stdout
    assert printed.split() == ["False", "regression", "False"]
