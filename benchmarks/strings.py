"""The default on tables with strings, beside a scikit-learn script, skrub and AutoGluon.

    python -m benchmarks.strings TABLES ENVIRONMENTS [--tools A,B] [--tables A,B]

The folder TABLES holds NAME.csv.gz files whose target is `y`. Scores and times are taken as in
benchmarks.rivals, whose environment `autogluon` needs skrub too. The tool `embeddings` is the default with
the extra `text`, and `standard` is the default without it.
"""

import argparse
import json
import os
from pathlib import Path

import pandas as pd

from benchmarks.practice import read_shuffled
from benchmarks.rivals import measure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("environments", type=Path)
    parser.add_argument("--tools", default="standard,embeddings,script,skrub,autogluon")
    parser.add_argument("--tables")
    given = parser.parse_args()
    names = sorted(path.name.removesuffix(".csv.gz") for path in given.folder.glob("*.csv.gz"))
    for name in given.tables.split(",") if given.tables else names:
        frame = read_shuffled(given.folder, name)
        task = (
            "binary"
            if frame.y.nunique() == 2
            else "regression"
            if frame.y.dtype.kind in "if"
            else "multiclass"
        )
        if task != "regression":
            frame = frame.assign(y=pd.factorize(frame.y, sort=True)[0])
        for tool in given.tools.split(","):
            os.environ["SPOTCHECK_EMBEDDINGS"] = "" if tool == "embeddings" else "none"
            found = measure("standard" if tool == "embeddings" else tool, frame, task, given.environments)
            print(f"{name:<14} {tool:<10} {json.dumps(found)}", flush=True)


if __name__ == "__main__":
    main()
