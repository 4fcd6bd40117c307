"""Writing files atomically, and writing tables in several formats."""

import csv
import json
import math
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from spotcheck.data.values import factorize_as_text, stored_as
from spotcheck.errors import SpotcheckError
from spotcheck.runtime.formulas import escape_formula, escaping_notes
from spotcheck.runtime.parsing.cells import spread
from spotcheck.system.temporary import temporary_sibling

ROWS_AT_ONCE = 50_000


def check_writable(path: str | Path, overwrite: bool = False) -> Path:
    """Return the expanded path, or refuse it if a new file cannot go there. Call this before long work."""
    path = Path(os.path.expanduser(path))
    if os.path.isdir(path):
        raise SpotcheckError(f"{path} is a folder. Name a file in it.")
    if os.path.lexists(path) and not overwrite:
        raise _exists_error(path)
    if os.path.exists(path) and not os.path.isfile(path):
        raise SpotcheckError(f"{path} is not an ordinary file. Choose another name.")
    if not os.path.isdir(path.parent):
        raise SpotcheckError(f"Cannot write {path}: there is no folder {path.parent}.")
    return path


@contextmanager
def new_file(path: str | Path, overwrite: bool = False, private: bool = False) -> Iterator[Path]:
    """Yield a temporary file with the same suffix, which is moved to `path` if the block succeeds."""
    path = check_writable(path, overwrite)
    try:
        # A private file stays private when it is replaced.
        mode = path.stat().st_mode & 0o777 | 0o600 if path.exists() else 0o666
        with temporary_sibling(path, 0o600 if private else mode) as draft:
            yield draft
            with draft.open("rb") as written:
                os.fsync(written.fileno())
            _publish(draft, path, overwrite)
    except OSError as error:
        raise SpotcheckError(f"Cannot write {path}: {error.strerror or error}.") from error


def _publish(draft: Path, path: Path, overwrite: bool) -> None:
    if not overwrite:
        try:
            # Unlike a rename, a link fails if the name was taken meanwhile.
            return os.link(draft, path)
        except OSError:  # or the file system has no links
            if os.path.lexists(path):
                raise _exists_error(path) from None
    return os.replace(draft, path)


def _exists_error(path: Path) -> SpotcheckError:
    return SpotcheckError(f"{path} already exists. Choose another name, or remove it first.")


def write_table(
    frame: pd.DataFrame, path: str | Path, overwrite: bool = False, private: bool = True
) -> list[str]:
    """Write CSV, TSV, Parquet or JSON Lines, by the path's suffix, and return a note on any changed cells.

    A `private` file is readable by its owner alone, as a copy of the user's rows should be.
    """
    writer = WRITERS.get(Path(path).suffix.lower())
    if writer is None:
        raise SpotcheckError(f"Cannot tell how to write {path}. End its name in {', '.join(WRITERS)}.")
    with new_file(path, overwrite, private) as draft:
        writer(frame, draft)
    notes = escaping_notes(frame) if Path(path).suffix.lower() in (".csv", ".tsv") else []
    return [f"{note} Parquet and JSON Lines keep every cell as it is." for note in notes]


def _rows(frame: pd.DataFrame, cells: Callable[[pd.Series], list[Any]]) -> Iterator[tuple[Any, ...]]:
    for start in range(0, len(frame), ROWS_AT_ONCE):
        part = frame.iloc[start : start + ROWS_AT_ONCE]
        yield from zip(*(cells(series) for _, series in part.items()), strict=True)


def _csv_cells(series: pd.Series) -> list[Any]:
    codes, words = factorize_as_text(series)
    words = list(map(escape_formula, words)) if stored_as(series) == "text" else words
    return spread(words, codes, "", object).tolist()


def _json_cells(series: pd.Series) -> list[Any]:
    codes, words = factorize_as_text(series)
    values: list[Any] = words
    if stored_as(series) == "number":
        values = [json.loads(word) if math.isfinite(float(word)) else None for word in words]
    return spread(values, codes, None, object).tolist()


def _write_delimited(frame: pd.DataFrame, path: Path, separator: str) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(_UnixLines(file), delimiter=separator)
        writer.writerow(escape_formula(str(name)) for name in frame.columns)
        writer.writerows(_rows(frame, _csv_cells))


class _UnixLines:
    """A file wrapper that turns the CRLF at the end of each line into LF.

    The csv module quotes a carriage return only when its own lines end in one.
    """

    def __init__(self, file: Any) -> None:
        self.file = file

    def write(self, line: str) -> None:
        self.file.write(line[:-2] + "\n")


def _write_json_lines(frame: pd.DataFrame, path: Path) -> None:
    names = [str(name) for name in frame.columns]
    with path.open("w", encoding="utf-8") as file:
        for row in _rows(frame, _json_cells):
            file.write(json.dumps(dict(zip(names, row, strict=True)), ensure_ascii=False) + "\n")


def _write_parquet(frame: pd.DataFrame, path: Path) -> None:
    as_text = {name: "str" for name, dtype in frame.dtypes.items() if dtype.kind == "O"}
    frame.astype(as_text).to_parquet(path.absolute(), index=False)


WRITERS: dict[str, Callable[[pd.DataFrame, Path], None]] = {
    ".csv": partial(_write_delimited, separator=","),
    ".tsv": partial(_write_delimited, separator="\t"),
    ".parquet": _write_parquet,
    ".jsonl": _write_json_lines,
}
