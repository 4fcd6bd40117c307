"""Stata, SPSS and SAS files, with their value labels and their codes for missing values."""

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
from spotcheck.data.reading.table import Expected, OpenedTable
from spotcheck.errors import SpotcheckError
from spotcheck.options import Options
from spotcheck.runtime.labels import match_names
from spotcheck.runtime.numbers import number_text
from spotcheck.runtime.words import counted, examples

Labels = dict[Any, str]  # by code

BATCH_CELLS = 20_000_000  # large, since the library passes over the earlier rows again for each batch
MIN_SHARE_LABELLED = 2 / 3  # of a column's values; a scale from 1 to 10 has labels at its ends alone
NO_ANSWER = re.compile(
    r"refus|\b(don.?t|do not|not) know|no (answer|response)|inapplicable|missing|unknown|prefer not"
    r"|not (applicable|answered|asked|ascertained|stated)|\b(dk|n/?a|niu|iap)\b",
    re.I,
)
MONTHS_IN_STATA_UNIT = {"%tm": 1, "%tq": 3, "%th": 6}  # the library converts the other kinds of date


def open_stata(source: SourceFile, options: Options, expected: Expected) -> OpenedTable:
    return _open(source, "Stata", partial(pyreadstat.read_dta, encoding=options.encoding), expected)


def open_spss(source: SourceFile, options: Options, expected: Expected) -> OpenedTable:
    if source.start(3) != b"$FL":
        return _open(source, "SPSS", pyreadstat.read_por, expected)
    return _open(source, "SPSS", partial(pyreadstat.read_sav, encoding=options.encoding), expected)


def open_sas(source: SourceFile, options: Options, expected: Expected) -> OpenedTable:
    if source.start(6) == b"HEADER":
        return _open(source, "SAS", partial(pyreadstat.read_xport, encoding=options.encoding), expected)
    # SAS keeps value labels in a catalog of their own.
    catalogs = (source.path.with_suffix(".sas7bcat"), source.path.with_name("formats.sas7bcat"))
    catalog = next((path for path in catalogs if path.is_file()), None)

    def read(stream: Any, **settings: Any) -> tuple[pd.DataFrame, Any]:
        frame, about = pyreadstat.read_sas7bdat(stream, encoding=options.encoding, **settings)
        if catalog:
            formats = pyreadstat.read_sas7bcat(catalog, encoding=options.encoding)[1].value_labels
            used = {name: own.rstrip("0123456789.") for name, own in about.variable_to_label.items()}
            about.variable_value_labels = {name: formats[own] for name, own in used.items() if own in formats}
        return frame, about

    return _open(source, "SAS", read, expected)


def _open(source: SourceFile, program: str, read: Callable[..., Any], expected: Expected) -> OpenedTable:
    """The library turns the codes that a file declares as missing into missing values."""

    def read_rows(**settings: Any) -> tuple[pd.DataFrame, Any]:
        with source.bytes() as (stream, _), warnings.catch_warnings(action="ignore"):
            try:
                return read(stream, **settings)  # type: ignore[no-any-return]
            except (
                pyreadstat.ReadstatError,
                pyreadstat.PyreadstatError,
                ValueError,
                ArithmeticError,
            ) as error:
                raise SpotcheckError(
                    f"{source.name} is not a whole {program} file ({error}). If it was cut short, copy it "
                    "again; if its text is in an unusual encoding, name that with --encoding."
                ) from error

    about = read_rows(metadataonly=True)[1]
    size, reading = rows_in_batch(source, len(about.column_names), BATCH_CELLS), [program]
    labelled: dict[str, Labels] = {}
    unanswered: dict[str, Labels] = {}

    def batches() -> Batches:
        for start in count(0, size):
            frame = read_rows(row_offset=start, row_limit=size)[0]
            if not start:
                _sort_labels(frame, about.variable_value_labels, expected, labelled, unanswered)
            changed = {name: _with_labels(frame[name], labels) for name, labels in labelled.items()}
            changed |= {name: frame[name].mask(frame[name].isin(own)) for name, own in unanswered.items()}
            changed |= {
                name: _months_since_1960(frame[name] * months)
                for name, own in about.original_variable_types.items()
                if (months := MONTHS_IN_STATA_UNIT.get(str(own).replace("-", "")[:3]))
            }
            yield pd.DataFrame({name: changed.get(name, frame[name]) for name in frame.columns}, copy=False)
            if len(frame) < size or start + size == about.number_rows:
                return

    table = open_batches(source, batches, about.number_rows or None, reading)
    if labelled:
        reading.append(f"value labels in {counted(len(labelled), 'column')}")
    if words := list(dict.fromkeys(label for own in unanswered.values() for label in own.values())):
        reading.append(f"codes for {examples(words)} as missing")
    return table


def _sort_labels(
    frame: pd.DataFrame,
    declared: dict[str, Labels],
    expected: Expected,
    labelled: dict[str, Labels],
    unanswered: dict[str, Labels],
) -> None:
    """Find the columns that are `labelled`, and among numbers the codes for questions left `unanswered`."""
    for name, labels in declared.items():
        no_answers = {code: label for code, label in labels.items() if NO_ANSWER.search(label)}
        answers = pd.Series(frame[name].dropna().unique()).loc[lambda codes: ~codes.isin(list(no_answers))]  # noqa: B023
        uses_labels = answers.isin(list(labels)).mean() > MIN_SHARE_LABELLED
        if expected.names:  # a few new rows must be read as training's were
            knows_codes = any(expected.is_label(_code_text(code)) for code in labels)
            uses_labels = any(map(expected.is_label, labels.values())) or (uses_labels and not knows_codes)
            uses_labels &= match_names([name], expected.names)[0] in expected.as_text
        if uses_labels:
            labelled[name] = labels
        elif codes := {code: label for code, label in no_answers.items() if not isinstance(code, str)}:
            unanswered[name] = codes


def _with_labels(codes: pd.Series, labels: Labels) -> pd.Series:
    words = {code: labels.get(code) or _code_text(code) for code in codes.dropna().unique()}
    return codes.map(words).astype("category")


def _code_text(code: Any) -> str:
    return code if isinstance(code, str) else number_text(code)


def _months_since_1960(months: pd.Series) -> np.ndarray:
    return (np.datetime64("1960-01") + months.to_numpy(float).astype("timedelta64[M]")).astype(
        "datetime64[us]"
    )
