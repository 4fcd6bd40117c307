"""The first stage of preparation. Exported scripts carry a copy, so it needs numpy and pandas alone."""

import numpy as np
import pandas as pd


def apply_schema(frame: pd.DataFrame, inputs: list[dict]) -> pd.DataFrame:
    """Turn a table's columns into the numbers, categories and text that the model was trained on."""
    import re
    import unicodedata

    markers = {"", "?", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "<NA>", "\\N"}
    counts = {"spreadsheet days": (25569, 86_400_000), "Unix seconds": (0, 1000), "Unix milliseconds": (0, 1)}

    def each(cells: pd.Series, item: dict, convert, missing) -> np.ndarray:  # type: ignore[no-untyped-def]
        codes, distinct = pd.factorize(cells)
        if cells.dtype.kind == "M":
            distinct = pd.Index([str(day).removesuffix(" 00:00:00") for day in distinct])
        words = [repr(v + 0.0).removesuffix(".0") if type(v) is float else str(v) for v in distinct.tolist()]
        words = [" ".join(unicodedata.normalize("NFKC", word).split()) for word in words]
        gaps = markers - {"NA"} if item.get("na_is_level") else markers
        values = [missing if word in gaps else convert(word, item) for word in words]
        return np.array([*values, missing], dtype=object)[codes]

    def number(word: str, item: dict) -> float:
        style = item.get("style") or "."
        word = re.sub(r"[\s'’$€£¥₹)]", "", word.removesuffix(style[1:])).replace("%", "e-2")
        word = re.sub(r"^[−(]", "-", word)
        thousands = "." if style[0] == "," else ","
        if re.fullmatch(rf"[-+]?[1-9]\d?\d?([{thousands}]\d\d\d?)*[{thousands}]\d{{3}}(\D.*)?", word):
            word = word.replace(thousands, "")
        try:
            return float(word.replace(",", "."))
        except ValueError:
            return np.nan

    def category(word: str, item: dict) -> str:
        whole = re.fullmatch(r"(\d+)(\.0)?", word)
        if whole:
            return whole[1].zfill(item.get("digits", 0))
        word = word.replace("’", "'").casefold()
        return word[:-1] if word.endswith(".") and word[-2:-1].isalpha() else word

    def date_part(cells: pd.Series, item: dict) -> pd.Series:
        if cells.dtype.kind != "M" and item.get("style") in counts:
            at_1970, milliseconds = counts[item["style"]]
            since = (pd.to_numeric(cells, errors="coerce") - at_1970) * milliseconds
            cells = pd.to_datetime(since.round(), unit="ms", errors="coerce")
        elif cells.dtype.kind != "M":
            words = pd.Series(each(cells, item, lambda word, _: word, None))
            written = pd.to_datetime(words, format=item.get("style") or "ISO8601", errors="coerce", utc=True)
            cells = written.fillna(pd.to_datetime(words, format="ISO8601", errors="coerce", utc=True))
        dates = pd.to_datetime(cells, utc=True).dt.tz_localize(None)
        if item["part"] == "days":
            return (dates - pd.Timestamp("1970-01-01")) / pd.Timedelta(days=1)
        return getattr(dates.dt, item["part"].replace("weekday", "day_of_week"))

    def column(cells: pd.Series, item: dict) -> pd.Series | np.ndarray:
        if item["kind"] == "category":
            return pd.Series(each(cells, item, category, np.nan), frame.index, dtype=object)
        if item["kind"] == "text":
            return pd.Series(each(cells, item, lambda word, _: word, ""), frame.index, dtype=object)
        if item.get("part") or cells.dtype.kind == "M":
            cells = date_part(cells, item | {"part": item.get("part") or "days"})
        elif cells.dtype.kind not in "fiub":
            cells = pd.Series(each(cells, item, number, np.nan))
        values = cells.to_numpy(dtype="float64", na_value=np.nan)
        too_large = np.abs(values) > 3.4e38  # trees work in float32
        return np.where(too_large, np.nan, values) if too_large.any() else values

    names = {str(name).strip(): name for name in frame.columns}
    absent = sorted({item["source"] for item in inputs if item["source"].strip() not in names})
    if absent:
        raise ValueError(f"The table lacks columns that the model needs: {', '.join(absent)}")
    columns = {item["name"]: column(frame[names[item["source"].strip()]], item) for item in inputs}
    return pd.DataFrame(columns, index=frame.index)
