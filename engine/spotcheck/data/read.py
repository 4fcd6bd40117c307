"""A path, standard input or a sample becomes a Dataset."""

import sys
import threading
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import pandas as pd

from spotcheck.data.dataset import Dataset
from spotcheck.data.samples import PREFIX, load_sample
from spotcheck.errors import SpotcheckError
from spotcheck.options import Options


def read_table(
    options: Options,
    progress: Callable[[str, float | None], None] | None = None,
    cancelled: threading.Event | None = None,
) -> Dataset:
    data = options.data or ""
    if data.startswith(PREFIX):
        return load_sample(data)
    try:
        frame = pd.read_csv(sys.stdin if data == "-" else data, float_precision="round_trip")
    except (OSError, ValueError) as error:
        raise SpotcheckError(f"Cannot read {data}: {error}") from error
    for name in frame.columns:
        numbers = frame[name].dtype.kind in "fi"
        frame[name] = frame[name].astype(float) if numbers else frame[name].astype("str").astype("category")
    return Dataset(Path(data).name, frame)


def preview_table(options: Options, rows: int = 50) -> Dataset:
    dataset = read_table(options)
    return replace(dataset, frame=dataset.frame.head(rows))
