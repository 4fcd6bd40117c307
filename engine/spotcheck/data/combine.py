"""A second file, read to match the first."""

from dataclasses import replace

import pandas as pd

from spotcheck.data.dataset import Dataset
from spotcheck.data.read import read_table
from spotcheck.data.schema import Schema
from spotcheck.options import Options


def append_rows(dataset: Dataset, other: Dataset) -> Dataset:
    frame = pd.concat([dataset.frame, other.frame[dataset.frame.columns]], ignore_index=True)
    words = [name for name in frame.columns if frame[name].dtype.kind == "O"]
    return replace(dataset, frame=frame.astype(dict.fromkeys(words, "category")))


def read_like(options: Options, schema: Schema) -> Dataset:
    return read_table(options)
