"""The readers for Stata, SPSS and SAS files, with their value labels and their codes for missing values."""

import re
import warnings
from collections.abc import Callable
from functools import partial
from itertools import count
from typing import Any

import numpy as np
import pandas as pd
import pyreadstat

from spotcheck.data.reading.frames import Batches, open_batches, rows_in_batch
from spotcheck.data.reading.source import SourceFile
from spotcheck.data.reading.table import OpenedTable, TrainingColumns
from spotcheck.errors import SpotcheckError
from spotcheck.options import Options
from spotcheck.runtime.parsing.labels import match_names
from spotcheck.runtime.parsing.numbers import number_text
from spotcheck.runtime.words import counted

Labels = dict[Any, str]  # by code

BATCH_CELLS = 20_000_000  # large, since the library passes over the earlier rows again for each batch
MIN_SHARE_LABELLED = 2 / 3  # of a column's values; a scale from 1 to 10 has labels at its ends alone
NONRESPONSE_LABEL = re.compile(
    r"\W*(refus(ed|al)|(don.?t|do not|not) know|no (answer|response)|inapplicable|missing( data| value)?$"
    r"|unknown|prefer not|not (applicable|answered|asked|ascertained|stated)|dk|n/?a|niu|iap)\b",
    re.I,
)
NONRESPONSE_CODE = re.compile(r"-\d+|[6-9]+|9+\d")  # the customary codes, such as -1, 88 and 99
READ_ERRORS = (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, ValueError, ArithmeticError)
MONTHS_IN_STATA_UNIT = {"%tm": 1, "%tq": 3, "%th": 6}  # the library converts the other kinds of date


def open_stata(source: SourceFile, options: Options, expected: TrainingColumns) -> OpenedTable:
    return _open(source, "Stata", partial(pyreadstat.read_dta, encoding=options.encoding), expected)


def open_spss(source: SourceFile, options: Options, expected: TrainingColumns) -> OpenedTable:
    if source.start(3) != b"$FL":
        return _open(source, "SPSS", pyreadstat.read_por, expected)
    return _open(source, "SPSS", partial(pyreadstat.read_sav, encoding=options.encoding), expected)


def open_sas(source: SourceFile, options: Options, expected: TrainingColumns) -> OpenedTable:
    if source.start(6) == b"HEADER":
        return _open(source, "SAS", partial(pyreadstat.read_xport, encoding=options.encoding), expected)
    # SAS keeps value labels in a catalog of their own.
    catalogs = (source.path.with_suffix(".sas7bcat"), source.path.with_name("formats.sas7bcat"))
    catalog = next((path for path in catalogs if path.is_file()), None)

    def read(stream: Any, **settings: Any) -> tuple[pd.DataFrame, Any]:
        frame, metadata = pyreadstat.read_sas7bdat(stream, encoding=options.encoding, **settings)
        if catalog:
            formats = pyreadstat.read_sas7bcat(catalog, encoding=options.encoding)[1].value_labels
            used = {name: key.rstrip("0123456789.") for name, key in metadata.variable_to_label.items()}
            metadata.variable_value_labels = {n: formats[key] for n, key in used.items() if key in formats}
        return frame, metadata

    return _open(source, "SAS", read, expected)


def _open(
    source: SourceFile, program: str, read: Callable[..., Any], expected: TrainingColumns
) -> OpenedTable:
    """Open a file with one of pyreadstat's readers, which turn the declared missing codes into NaN."""

    def read_rows(**settings: Any) -> tuple[pd.DataFrame, Any]:
        with source.bytes() as (stream, _), warnings.catch_warnings(action="ignore"):
            try:
                return read(stream, **settings)  # type: ignore[no-any-return]
            except READ_ERRORS as error:
                raise SpotcheckError(
                    f"{source.name} is not a whole {program} file ({error}). If it was cut short, copy it "
                    "again; if its text is in an unusual encoding, name that with --encoding."
                ) from error

    metadata = read_rows(metadataonly=True)[1]
    size, reading = rows_in_batch(source, len(metadata.column_names), BATCH_CELLS), [program]
    labelled: dict[str, Labels] = {}

    def batches() -> Batches:
        for start in count(0, size):
            frame = read_rows(row_offset=start, row_limit=size)[0]
            if not start:
                for name, labels in metadata.variable_value_labels.items():
                    if _uses_labels(frame[name], labels, expected):
                        labelled[name] = labels
            changed = {name: _with_labels(frame[name], labels) for name, labels in labelled.items()}
            changed |= {
                name: _months_since_1960(frame[name] * months)
                for name, display_format in metadata.original_variable_types.items()
                if (months := MONTHS_IN_STATA_UNIT.get(str(display_format).replace("-", "")[:3]))
            }
            yield pd.DataFrame({name: changed.get(name, frame[name]) for name in frame.columns}, copy=False)
            if len(frame) < size or start + size == metadata.number_rows:
                return

    table = open_batches(source, batches, metadata.number_rows or None, reading)
    for name, labels in metadata.variable_value_labels.items():
        position = metadata.column_names.index(name)
        if name in labelled:
            table.value_labels[position] = {_code_text(code): label for code, label in labels.items()}
        else:
            table.missing_codes[position] = tuple(map(float, _nonresponse_codes(labels)))
    if labelled:
        reading.append(f"value labels in {counted(len(labelled), 'column')}")
    return table


def _nonresponse_codes(labels: Labels) -> list[float]:
    """Return the codes that mark a survey question as unanswered, such as 99 for "Refused"."""
    codes = (code for code in labels if not isinstance(code, str) and NONRESPONSE_LABEL.match(labels[code]))
    return [code for code in codes if NONRESPONSE_CODE.fullmatch(number_text(code))]


def _uses_labels(codes: pd.Series, labels: Labels, expected: TrainingColumns) -> bool:
    """Return whether a column should be read as its value labels instead of its codes."""
    responses = set(codes.dropna().unique()).difference(_nonresponse_codes(labels))
    is_labelled = len(responses & labels.keys()) > MIN_SHARE_LABELLED * len(responses)
    if not expected.names:
        return is_labelled
    # New rows, however few, must be read as the training rows were.
    knows_codes = any(expected.is_label(_code_text(code)) for code in labels)
    is_labelled = any(map(expected.is_label, labels.values())) or (is_labelled and not knows_codes)
    return is_labelled and match_names([str(codes.name)], expected.names)[0] in expected.as_text


def _with_labels(codes: pd.Series, labels: Labels) -> pd.Series:
    words = {code: labels.get(code) or _code_text(code) for code in codes.dropna().unique()}
    return codes.map(words).astype("category")


def _code_text(code: Any) -> str:
    return code if isinstance(code, str) else number_text(code)


def _months_since_1960(months: pd.Series) -> np.ndarray:
    dates = np.datetime64("1960-01") + months.to_numpy(float).astype("timedelta64[M]")
    return dates.astype("datetime64[us]")
