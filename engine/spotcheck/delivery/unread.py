"""Exported models carry a copy of this beside `apply_schema`, since they have no reader to tell the user."""

import warnings
from typing import TYPE_CHECKING

import pandas as pd

if TYPE_CHECKING:
    from spotcheck.data.standalone import apply_schema


def prepare(frame: pd.DataFrame, inputs: list[dict]) -> pd.DataFrame:
    """`apply_schema`, with a warning for cells that should be numbers or dates and are neither."""
    prepared = apply_schema(frame, inputs)
    for item in inputs:
        if item["kind"] == "number" and item.get("part", "days") == "days":
            gaps = prepared[item["name"]].isna().to_numpy()
            if gaps.any():
                words = apply_schema(frame[gaps], [item | {"kind": "category"}]).iloc[:, 0].dropna()
                if len(words):
                    lost = f"{item['source']!r} has cells that could not be read, such as {words.iloc[0]!r}"
                    warnings.warn(f"{lost}: {len(words)} in all. They count as missing.", stacklevel=2)
    return prepared
