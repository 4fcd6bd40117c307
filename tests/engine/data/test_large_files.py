"""The quick reader, progress, the size limit and --sample."""

import gzip
import threading

import numpy as np
import pandas as pd
import pytest

from spotcheck.data.kinds import describe_columns
from spotcheck.data.read import preview_table, read_table
from spotcheck.data.reading import delimited, table
from spotcheck.errors import Cancelled, SpotcheckError
from spotcheck.options import Options

ROWS = 3000


@pytest.fixture(scope="module")
def visits():
    random = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "n": np.arange(ROWS),
            "ward": random.integers(0, 300, ROWS),
            "day": pd.date_range("2015-01-01", periods=ROWS, unit="us"),
            "x": random.normal(size=ROWS),
            "y": random.permutation(["a"] * 2400 + ["b"] * 597 + ["rare"] * 3),
        }
    )


@pytest.fixture
def quick(monkeypatch):
    def turn_on():
        monkeypatch.setattr(delimited, "QUICK_FROM_BYTES", 0)
        monkeypatch.setattr(delimited, "QUICK_FROM_COLUMN_BYTES", 0)

    return turn_on


@pytest.mark.parametrize(
    ("ending", "regular"),
    [
        ("", True),
        ('007,1_0,?,"1,234.5","a\nb"\n', True),
        ("9007199254740993,2.5,,1e300, a \n\n5, 6,NA,inf,None\n", True),
        ("Total,1,,2,\n", True),
        (",,,,\nSource: us,,,,\n", False),
        ("n,ward,day,x,y\n1,2,,3,a\n", False),
    ],
)
def test_the_quick_reader_agrees_with_the_careful_one(
    ending, regular, visits, read, cells, quick, monkeypatch
):
    text = visits.to_csv(index=False) + ending
    careful = read(text)
    quick()
    if regular:
        monkeypatch.setattr(delimited, "scan_rows", lambda rows: None)
    assert cells(read(text).frame) == cells(careful.frame)


def test_the_quick_reader_takes_decimal_commas_and_gzip(visits, read, cells, quick):
    quick()
    packed = gzip.compress(visits.to_csv(index=False, sep=";", decimal=",").encode())
    assert cells(read(packed, "t.csv.gz").frame) == cells(visits)


@pytest.mark.parametrize("ending", ["1,2,,3,a,more\n", "1,2", '1,2,,3,"a\n1,2,,3,a\n'])
def test_the_quick_reader_hides_no_broken_line(ending, visits, read, quick):
    quick()
    with pytest.raises(SpotcheckError, match="Line 3,002 "):
        read(visits.to_csv(index=False) + ending)


def test_a_preview_reads_only_the_head(visits, save, cells):
    path = save(visits.to_csv(index=False) + "a,broken line")
    assert cells(preview_table(Options(path), rows=7).frame) == cells(visits.head(7))


def test_progress_rises_and_a_load_can_be_called_off(visits, save, monkeypatch):
    monkeypatch.setattr(table, "BATCH_CELLS", 2000)
    options, shares, stop = Options(save(visits.to_csv(index=False))), [], threading.Event()
    read_table(options, lambda _, share: shares.append(share))
    known = [share for share in shares if share is not None]
    assert known == sorted(known) and len(known) > 5 and 0.9 < known[-1] <= 1
    with pytest.raises(Cancelled):
        read_table(options, lambda _, share: share and stop.set(), stop)


def test_a_table_too_large_is_refused_with_a_sample_that_fits(visits, read, monkeypatch):
    monkeypatch.setattr(table, "free_memory", lambda: 400_000)
    with pytest.raises(SpotcheckError, match=r"too large.*--sample \d+") as refusal:
        read(visits.to_csv(index=False))
    rows = int(str(refusal.value).split()[-1].rstrip("."))
    assert len(read(visits.to_csv(index=False), sample=rows).frame) == rows


def test_a_sample_keeps_class_shares_and_the_order_of_time(visits, read, cells):
    text = visits.to_csv(index=False)
    dataset = read(text, sample=200, target=("y",))
    counts = dataset.frame["y"].value_counts()
    assert counts.sum() == 200 and counts["rare"] == 2 and abs(counts["b"] - 40) <= 1
    assert cells(dataset.frame) == cells(visits[visits["n"].isin(dataset.frame["n"])])
    assert describe_columns(dataset, {})[0].kind == "identifier"
    assert cells(read(text, sample=200, target=("y",)).frame) == cells(dataset.frame)
    assert cells(read(text, sample=200, target=("y",), seed=1).frame) != cells(dataset.frame)


@pytest.mark.parametrize(("name", "group"), [("ward", "ward"), ("patient_id", None)])
def test_a_sample_keeps_groups_whole(name, group, visits, read):
    frame = read(visits.rename(columns={"ward": name}).to_csv(index=False), sample=500, group=group).frame
    assert 470 < len(frame) <= 500
    assert len(frame) == visits["ward"].isin(frame[name]).sum()


def test_a_sample_larger_than_the_file_is_the_file(visits, read):
    dataset = read(visits.to_csv(index=False), sample=ROWS)
    assert (len(dataset.frame), dataset.sampled_from) == (ROWS, 0)


def test_a_bundled_table_can_be_sampled():
    assert read_table(Options("sample:iris", sample=30)).frame["species"].value_counts().tolist() == [10] * 3


def test_a_sample_takes_no_groups_however_none_is_spelt(visits, read):
    assert len(read(visits.to_csv(index=False), sample=100, group="None").frame) == 100
