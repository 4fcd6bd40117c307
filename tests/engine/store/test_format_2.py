"""A run and a model that version 0.2.0 saved from `rare_fraud(300)`, and what it predicted from them."""

import gzip
from pathlib import Path

import pandas as pd
import pytest

from spotcheck.store.opening import edit_file
from tests.support.commands import command_json
from tests.support.saved import same_library
from tests.support.tables import rare_fraud

pytestmark = pytest.mark.usefixtures("inline_runner")
SAVED = Path(__file__).with_name("saved") / "format-2-class-weights"


@pytest.mark.parametrize("source", ["fraud.spotcheck", pytest.param("fraud.skops", marks=same_library)])
def test_a_weighted_model_of_format_2_predicts_as_it_did_and_says_what_its_probabilities_are(source):
    Path(source).write_bytes(gzip.decompress((SAVED / f"{source}.gz").read_bytes()))
    rare_fraud(20, 1).to_csv("new.csv", index=False)
    done = command_json("predict", source, "new.csv", "--probabilities", "--out", "out.csv")
    pd.testing.assert_frame_equal(pd.read_csv("out.csv"), pd.read_csv(SAVED / "predicted.csv"), rtol=1e-6)
    assert any("overstate the rare classes" in warning for warning in done["warnings"])


def test_a_run_like_one_of_format_2_keeps_what_a_threshold_of_one_half_meant():
    path = Path("fraud.spotcheck")
    path.write_bytes(gzip.decompress((SAVED / f"{path}.gz").read_bytes()))
    with edit_file(path) as file:
        file.set("options", file.get("options") | {"threshold": "0.5"})
    assert command_json("run", "--like", path)["threshold"] is None
