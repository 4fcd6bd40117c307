"""Works out derived columns. Exports carry a copy, so it needs DuckDB, pandas and `apply_schema` alone."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

if TYPE_CHECKING or __name__.startswith("spotcheck."):  # an export has its own copy, above this one
    from spotcheck.data.standalone import apply_schema


def derive_columns(frame: pd.DataFrame, derived: list[dict], strict: bool = False) -> pd.DataFrame:
    """Add the derived columns, from sources typed as in training. A row that fails gets a gap."""
    import duckdb

    def typed(cells: pd.Series, source: dict) -> pd.Series:
        item = {"name": "x", "source": "x", "kind": "number"} | {
            k: source[k] for k in ("style", "na_is_level")
        }
        cells = cells.reset_index(drop=True)
        if source["type"] == "VARCHAR":
            words = apply_schema(cells.to_frame("x"), [item | {"kind": "text"}])["x"]
            if cells.dtype.kind in "fiu":  # codes that another reader took for numbers
                return words.str.zfill(source["digits"]).where(words != "", None)
            text = cells.astype(str).astype(object)
            if labels := source["labels"]:  # `Male ` is `male` here, as it is for a model
                both = pd.DataFrame({"x": [*labels, *text]})
                keys = apply_schema(both, [item | {"kind": "category"}])["x"].to_numpy()
                usual = pd.Series(keys[len(labels) :]).map(dict(zip(keys, labels, strict=False)))
                text = text.mask(usual.notna(), usual)
            return text.where(words != "", None)
        if source["type"] in ("BIGINT", "DOUBLE"):
            return apply_schema(cells.to_frame("x"), [item])["x"]
        if cells.dtype.kind == "M":
            return pd.to_datetime(cells, utc=True).dt.tz_localize(None).astype("datetime64[us]")
        days = apply_schema(cells.to_frame("x"), [item | {"part": "days"}])["x"]
        return pd.to_datetime((days * 86_400_000).round(), unit="ms")

    def evaluate(table: pd.DataFrame, item: dict, whole: str) -> np.ndarray:
        names = ['"' + source["name"].replace('"', '""') + '"' for source in item["sources"]]
        types = [source["type"].replace("BIGINT", whole) for source in item["sources"]]
        columns = ", ".join(f"c{at}::{types[at]} AS {name}" for at, name in enumerate(names))
        value = f"{'' if strict else 'TRY'}(\n{item['expression']}\n)"
        value = {
            "number": f"{value}::DOUBLE",
            "days": f"epoch({value}) / 86400",
            "date": f"{value}::TIMESTAMP",
            "text": f"nullif({value}::VARCHAR, '')",
        }[item["gives"]]
        closed = ("enable_external_access", "autoinstall_known_extensions", "autoload_known_extensions")
        with duckdb.connect(config={**dict.fromkeys(closed, False), "temp_directory": ""}) as database:
            database.execute(
                "SET enable_progress_bar = false; SET TimeZone = 'UTC'; SET Calendar = 'gregorian'"
            )
            database.register("cells", table)
            return (
                database.execute(f"SELECT {value} FROM (SELECT {columns} FROM cells)")
                .df()
                .iloc[:, 0]
                .to_numpy()
            )

    frame = frame.copy(deep=False)
    for item in derived:
        names = {str(name).strip(): name for name in frame.columns}
        if absent := [source["name"] for source in item["sources"] if source["name"].strip() not in names]:
            raise ValueError(f"The table lacks columns that the model needs: {', '.join(absent)}")
        cells = [typed(frame[names[source["name"].strip()]], source) for source in item["sources"]]
        table = pd.DataFrame({f"c{at}": column for at, column in enumerate(cells)})
        # A fraction where training had whole numbers is not rounded: its row is worked out in decimals.
        odd = np.zeros(len(table), bool)
        for column, source in zip(cells, item["sources"], strict=True):
            if source["type"] == "BIGINT":
                odd |= ((column % 1 > 0) | (column.abs() > 2**53)).to_numpy()
        kind = {"date": "datetime64[us]", "text": "object"}.get(item["gives"], "float64")
        values = np.full(len(table), None).astype(kind)
        values[~odd] = evaluate(table[~odd], item, "BIGINT")
        try:
            if odd.any():
                values[odd] = evaluate(table[odd], item, "DOUBLE")
        except duckdb.BinderException:  # it has a meaning for whole numbers only
            pass
        frame[item["name"]] = pd.Series(values, frame.index, dtype=kind)
    return frame
