from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from spotcheck.data.read import preview_table, read_table
from spotcheck.errors import SpotcheckError
from spotcheck.options import Options


def folder(files):
    for name, text in files.items():
        (path := Path("sales", name)).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    return Options("sales")


def test_files_are_joined_in_their_natural_order_and_by_the_names_of_their_columns(cells):
    options = folder(
        {
            "day-10.csv": "Shop;units\nc;3,5\n",
            "day-2.csv": "units,shop\n1.5,a\n2.5,b\n",
            "day-3.csv": "units,shop\n",
            "day-4.csv": "",
            "README.txt": "About the sales.",
            "_SUCCESS": "",
            "old/day-1.csv": "units,shop\n9,z\n",
        }
    )
    dataset = read_table(options)
    assert cells(dataset.frame) == {"units": [1.5, 2.5, 3.5], "shop": ["a", "b", "c"]}
    assert (dataset.name, dataset.reading[:2]) == ("sales", ("4 files", "README.txt, old skipped"))
    assert [Path(path).name for path in dataset.paths] == ["day-2.csv", "day-10.csv"]
    assert len(preview_table(options).frame) == 2


def test_partitions_give_their_columns_back(cells):
    frame = pd.DataFrame(
        {"x": [1.5, 2.5, 3.5], "year": [2023, 2024, 2024], "city": ["a/b", "New York", None]}
    )
    frame.to_parquet("sales", partition_cols=["year", "city"])
    assert cells(read_table(Options("sales")).frame) == cells(frame)


@pytest.mark.parametrize("sample", [None, 10])
def test_the_file_that_differs_is_named(sample):
    rows = "".join(f"{n},{n % 2}\n" for n in range(9))
    folder({"a.csv": "x,y\n" + rows, "b.csv": "x,y\n" + rows, "c.csv": "x,label\n" + rows})
    with pytest.raises(SpotcheckError, match=r"beside a\.csv, c\.csv lacks 'y' and also has 'label'"):
        read_table(Options("sales", target=("y",), sample=sample))


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"notes.md": "x"}, "The folder sales holds no table"),
        ({"a.csv": "x,y\n"}, "The files in sales have no rows"),
        ({"a.csv": "x,y\n1,2\n", "a.tsv": "x\ty\n1\t2\n"}, "one table saved twice"),
        ({"a.csv": "x,y\n1,2\n", "_delta_log/0.json": "{}"}, "Delta Lake"),
        ({"a.csv": "x,y\n1,2\n", "b.csv": "x,y\n1,2\n3\n4,5\n"}, r"Line 3 of b\.csv has 1 field"),
    ],
)
def test_a_folder_that_is_no_table_says_why(files, message):
    with pytest.raises(SpotcheckError, match=message):
        read_table(folder(files))


def test_a_sample_comes_from_all_files_and_keeps_groups_whole():
    frame = pd.DataFrame({"row": np.arange(600), "patient": np.arange(600) % 100})
    folder({f"{part}.csv": rows.to_csv(index=False) for part, rows in frame.groupby(frame.row // 200)})
    dataset = read_table(Options("sales", sample=120, group="patient"))
    assert dataset.sampled_from == 600
    assert dataset.frame.patient.value_counts().tolist() == [6] * 20
    assert (dataset.frame.row % 100 == dataset.frame.patient).all()


def test_times_keep_their_clock_where_one_file_has_them_as_text():
    times = pd.DataFrame(
        {"when": pd.date_range("2024-01-01 09:00", periods=4, tz="America/St_Johns"), "x": 1}
    )
    folder({"b.csv": times[2:].to_csv(index=False)})
    times[:2].to_parquet("sales/a.parquet")
    dataset = read_table(Options("sales"))
    assert dataset.frame.when.tolist() == times.when.dt.tz_convert(None).tolist()
    assert dataset.utc_offsets["when"].tolist() == [-210] * 4
