"""Works out derived columns, with DuckDB."""

from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd

from spotcheck.runtime.cells import MAX_EXACT_INTEGER, Cells, Style, Styled, parse, spread
from spotcheck.runtime.labels import match_labels

CLOSED_SETTINGS = ("enable_external_access", "autoinstall_known_extensions", "autoload_known_extensions")
Evaluate = Callable[[pd.DataFrame, dict, str, bool], np.ndarray]


def with_derived(
    columns: Mapping[str, Styled],
    derived: list[dict],
    trained: Mapping[str, dict],
    evaluate: Evaluate | None = None,
) -> dict[str, Styled]:
    columns = dict(columns)
    for item in derived:
        values = derive_column(columns, item, evaluate=evaluate)
        style = Style(**trained.get(item["name"], {}).get("style", {}))
        columns[item["name"]] = Styled(
            Cells.of(pd.Series(values, dtype=values.dtype)), style._replace(na_is_label=True)
        )
    return columns


def derive_column(
    columns: Mapping[str, Styled], item: dict, strict: bool = False, evaluate: Evaluate | None = None
) -> np.ndarray:
    """From sources that are typed as in training. Unless `strict`, a row that fails gets a missing value."""
    import duckdb

    evaluate = evaluate or evaluate_here
    sources = [_typed_source(columns[source["name"]], source) for source in item["sources"]]
    table = pd.DataFrame({f"c{at}": pd.Series(cells, dtype=cells.dtype) for at, cells in enumerate(sources)})
    # A fraction where training had whole numbers is not rounded: its row is worked out in decimals.
    odd = np.zeros(len(table), bool)
    for cells, source in zip(sources, item["sources"], strict=True):
        if source["type"] == "BIGINT":
            odd |= (np.nan_to_num(cells) % 1 > 0) | (np.abs(cells) > MAX_EXACT_INTEGER)
    kind = {"date": "datetime64[us]", "text": "object"}.get(item["gives"], "float64")
    values = np.full(len(table), None).astype(kind)
    values[~odd] = evaluate(table[~odd], item, "BIGINT", strict)
    try:
        if odd.any():
            values[odd] = evaluate(table[odd], item, "DOUBLE", strict)
    except duckdb.BinderException:  # it has a meaning for whole numbers only
        pass
    return values


def _typed_source(column: Styled, source: dict) -> np.ndarray:
    if source["type"] in ("DATE", "TIMESTAMP"):
        return np.asarray(parse(*column, "date"))
    if source["type"] != "VARCHAR":
        numbers = parse(*column, "number")
        return np.where(np.isfinite(numbers), numbers, np.nan)
    text = parse(*column, "text")
    words = text.categories.tolist()
    labels = match_labels(words, source["labels"])  # `MALE` is `male` here, as it is for a model
    if column.cells.ready_count:  # codes that another reader took for numbers
        words = [word.zfill(source["digits"]) for word in words]
    return spread(
        [label or word for label, word in zip(labels, words, strict=True)], text.codes, None, object
    )


def evaluate_here(table: pd.DataFrame, item: dict, whole: str, strict: bool) -> np.ndarray:
    import duckdb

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
    with duckdb.connect(
        config={**dict.fromkeys(CLOSED_SETTINGS, False), "temp_directory": "", "threads": 1}
    ) as database:
        database.execute("SET enable_progress_bar = false; SET TimeZone = 'UTC'; SET Calendar = 'gregorian'")
        database.register("cells", table)
        return (
            database.execute(f"SELECT {value} FROM (SELECT {columns} FROM cells)").df().iloc[:, 0].to_numpy()
        )
