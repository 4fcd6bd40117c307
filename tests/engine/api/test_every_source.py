import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import spotcheck
from spotcheck.data.read import from_frame, read_table
from spotcheck.options import Options
from tests.support.sources import SOURCES, mixed_table, to_sqlite

RUN = {"target": "y", "models": "logistic,cart", "folds": 3, "time": "none"}


def scores(run):
    return run.board.drop(columns=[name for name in run.board if "seconds" in name]).sort_index()


@settings(max_examples=6)
@given(st.integers(0, 10**6), st.sampled_from([None, 40]))
def test_one_table_is_read_alike_from_every_source(tmp_path_factory, seed, sample):
    frame, folder = mixed_table(seed), tmp_path_factory.mktemp("sources")
    choices = {"target": ("y",), "sample": sample, "seed": seed}
    expected = from_frame(frame, Options(**choices)).frame
    for name, save in SOURCES.items():
        found = read_table(Options(**save(frame, str(folder / name)), **choices)).frame
        pd.testing.assert_frame_equal(found, expected, check_categorical=False, rtol=1e-13, obj=name)


@settings(max_examples=2)
@given(st.integers(1, 10**6))
def test_one_table_gives_one_leaderboard_from_every_source(inline_runner, tmp_path_factory, seed):
    frame, folder = mixed_table(seed), tmp_path_factory.mktemp("sources")
    expected = scores(spotcheck.compare(frame, **RUN))
    for name, save in SOURCES.items():
        found = scores(spotcheck.compare(**save(frame, str(folder / name)), **RUN))
        pd.testing.assert_frame_equal(found, expected, obj=name)


@pytest.mark.filterwarnings("ignore::spotcheck.SpotcheckWarning")
def test_every_source_can_be_a_test_set_and_be_predicted_and_evaluated(inline_runner):
    train, new = mixed_table(1), mixed_table(2, 45)
    run = spotcheck.compare(train, **RUN)
    new.to_csv("reference.csv", index=False)
    tested = spotcheck.compare(train, test="reference.csv", **RUN).holdout
    predicted, evaluated = run.predict(new, probabilities=True), run.evaluate(new).as_json["metrics"]
    for name, save in SOURCES.items():
        reading = save(new, name)
        pd.testing.assert_frame_equal(run.predict(**reading, probabilities=True), predicted, obj=name)
        assert run.evaluate(**reading).as_json["metrics"] == evaluated
        as_test = {"test" if key == "data" else f"test_{key}": value for key, value in reading.items()}
        assert spotcheck.compare(train, **as_test, **RUN).holdout.score == tested.score


def test_the_test_set_may_be_another_table_of_the_same_database(inline_runner):
    database = to_sqlite("shop.db", train=mixed_table(1), later=mixed_table(2, 45))
    run = spotcheck.compare(database, table="train", test_table="later", **RUN)
    assert run.holdout.rows == 45
    with pytest.raises(spotcheck.SpotcheckError, match="Choose one with test_table=, or give a test_query="):
        spotcheck.compare(database, table="train", test=database, **RUN)


def test_a_query_is_never_taken_from_a_run_file(inline_runner):
    database = to_sqlite("shop.db", train=mixed_table(1), later=mixed_table(2, 45))
    spotcheck.compare(database, query="SELECT * FROM train LIMIT 60", name="first", **RUN)
    assert len(spotcheck.compare(like="first", models="lda").out_of_fold()) == 60
    with pytest.raises(spotcheck.SpotcheckError, match="Choose one with table="):
        spotcheck.compare(database, like="first")
