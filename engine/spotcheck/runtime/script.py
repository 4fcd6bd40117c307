"""The support code with which an exported script reads its tables and writes its predictions."""

import argparse
import csv
import hashlib
import json
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from spotcheck.runtime.features.derive import Derive
from spotcheck.runtime.formulas import escape_formula, escaping_notes
from spotcheck.runtime.inputs import Input
from spotcheck.runtime.model import TableModel
from spotcheck.runtime.parsing.labels import match_names
from spotcheck.runtime.parsing.new_table import ColumnSchema
from spotcheck.runtime.parsing.styles import RawTable
from spotcheck.runtime.related.new_rows import with_date, with_related
from spotcheck.runtime.schema import NamedColumn, TableSchema, read_column
from spotcheck.runtime.targets import ScoreKind, Threshold

NUMBER_PARTS = ("numbers", "splines")  # the numeric parts of a ColumnTransformer
Fit = Callable[..., Any]


@dataclass(frozen=True)
class Script:
    """The settings of an exported script, and the methods that it calls."""

    schema: TableSchema
    separator: str = ","
    encoding: str = "utf-8-sig"
    names: tuple[str, ...] = ()  # the column names, if the training file has no header
    reading: dict[str, Any] = field(default_factory=dict)  # the options with which that file was read
    time: NamedColumn | None = None  # the column by which its rows are sorted
    sha256: str = ""  # the hash of that file

    needs_data = True

    def read(
        self, path: str | Path, skip_rows: int = 0, encoding: str | None = None, **settings: Any
    ) -> RawTable:
        """Read a CSV or JSON Lines file, with every cell as it is written."""
        path = Path(path)
        if path.suffix == ".jsonl":
            as_text = settings.pop("as_text", None)
            lines = path.read_bytes().splitlines()
            records = [json.loads(line, parse_float=as_text, parse_int=as_text) for line in lines]
            return RawTable.of(pd.DataFrame(records, dtype=object), path.name, separator="", **settings)
        with path.open(encoding=encoding or self.encoding, newline="") as file:
            text_lines = file.readlines()[skip_rows:]
        first = next((line for line in text_lines if line.strip()), "")
        separator = max([self.separator, *"\t;|,"], key=lambda choice: self._separator_score(first, choice))
        if separator == " ":
            text_lines = [line.replace("\t", " ").strip() for line in text_lines]
        rows = list(csv.reader(text_lines, delimiter=separator, skipinitialspace=True, strict=True))
        width = len(next(filter(None, rows), ()))
        while rows and not rows[-1]:
            rows.pop()
        rows = [row or [""] for row in rows if row or width == 1]
        if len(rows) < (1 if self.names else 2) or any(len(row) != width for row in rows):
            raise ValueError(
                f"{path} is not a plain table with rows of equal length. Use `spotcheck predict`."
            )
        names, targets = list(self.names or rows.pop(0)), {t.name for t in self.schema.output.targets}
        if width == len(names) - len(targets):  # with no header, and without the targets
            names = [name for name in names if name not in targets]
        names = [*names, *map(str, range(len(names), width))][:width]
        return RawTable.of(pd.DataFrame(rows, columns=names), path.name, separator=separator, **settings)

    def _separator_score(self, first_line: str, separator: str) -> tuple[int, bool]:
        cells = next(csv.reader([first_line.strip()], delimiter=separator, skipinitialspace=True), [])
        if self.names:
            return -abs(len(cells) - len(self.names)), separator == self.separator
        known = self.schema.derive.columns
        return len(known.keys() & match_names(cells, list(known))), len(cells) > 1

    def read_related(self, path: str | Path, encoding: str | None = None) -> RawTable:
        """Read a related table, which always has a header."""
        columns = {name: column for join in self.schema.joins for name, column in join.columns.items()}
        try:
            return Script(TableSchema(Derive(columns), ()), encoding=self.encoding).read(path, 0, encoding)
        except UnicodeError:
            raise ValueError(
                f"{path} is no plain CSV file in this encoding. Use `spotcheck predict`."
            ) from None

    def training_table(self, path: str | Path) -> RawTable:
        """Read a training file. Under time order, its rows come oldest first, and need a time."""
        if Path(path).name.endswith(".rows.jsonl"):
            return self.read(path, is_converted=True)
        table = self.read(path, **self.reading)
        if self.time is None:
            return table
        times = pd.Series(read_column(table, *self.time)).dropna()
        return table.take(np.asarray(times.sort_values(kind="stable").index))

    def read_training(self, path: str | Path | None, default: Path) -> RawTable:
        """Read the training file. One that has changed since the export is used only when it is named."""
        if path is None and not default.exists():
            raise ValueError(f"The training file is not at {default}. Name it with --train.")
        with Path(path or default).open("rb") as file:
            has_changed = hashlib.file_digest(file, "sha256").hexdigest() != self.sha256
        if has_changed:
            message = f"{path or default} differs from the file on which this model was scored"
            if path is None:
                raise ValueError(f"{message}: it has changed. To fit on it anyway, name it with --train.")
            _warn([f"{message}."])
        return self.training_table(path or default)

    def for_tables(self, pipeline: Any, threshold: float | None = None) -> TableModel:
        """Wrap a pipeline in a `TableModel` that reads the columns which the pipeline names.

        A user who edits the script then has to change the columns in one place only.
        """
        schema, named = self.schema, dict[str, Any]()
        for step in pipeline.get_params().values():
            for part, _, names in getattr(step, "transformers", ()):
                if isinstance(names, str):
                    named[names] = "text"
                elif not callable(names):
                    kind = "number" if part in NUMBER_PARTS else "category"
                    named |= {name: kind for name in names if isinstance(name, str)}
        known, wanted = {item.name: item for item in schema.inputs}, list(named)
        for name in wanted:  # it grows by the columns that fill the others' missing values
            wanted += [other for other, *_ in getattr(known.get(name), "terms", ()) if other not in wanted]
        added = [Input(name, kind, name) for name, kind in named.items() if name not in known]
        inputs = (*(item for item in schema.inputs if item.name in wanted or item.is_exposure), *added)
        read = {item.source for item in inputs} | {s.name for d in schema.derive.derived for s in d.sources}
        columns = {item.name: ColumnSchema("number" if item.kind == "number" else "text") for item in added}
        columns |= {name: column for name, column in schema.derive.columns.items() if name in read}
        score_kind: ScoreKind = "probabilities" if hasattr(pipeline, "predict_proba") else "decisions"
        score_kind = schema.output.threshold.on if schema.output.threshold else score_kind
        rule = None if threshold is None else Threshold(threshold, score_kind)
        output = replace(schema.output, threshold=rule)
        derive = replace(schema.derive, columns=columns)
        return TableModel(pipeline, replace(schema, derive=derive, inputs=inputs, output=output))

    def main(self, fit: Fit) -> None:
        """Run the script's command line: fit the model, predict a table and write a CSV file."""
        parser = argparse.ArgumentParser(description="Fit the model, and predict the rows of a table.")
        parser.add_argument("data", nargs=None if self.needs_data else "?")
        parser.add_argument("out")
        parser.add_argument("--id", action="append", default=[], help="copy this column to the output")
        parser.add_argument("--probabilities", action="store_true")
        parser.add_argument("--train", help="the training file (default: the one that the script names)")
        parser.add_argument("--encoding", help="of DATA; the training file's by default")
        parser.add_argument("--decimal", choices=[".", ","], help="the decimal mark of DATA")
        parser.add_argument("--date-format", help="how DATA writes dates")
        parser.add_argument("--timezone", help="the local clock of DATA's times, such as Europe/Berlin")
        if self.schema.joins:
            parser.add_argument(
                "--join", action="append", default=[], help="the current rows of a related table"
            )
            parser.add_argument("--before", help="their cutoff, if training had one for all rows")
            parser.add_argument("--allow-unmatched", action="store_true")
        args = parser.parse_args()
        if Path(args.out).exists():
            parser.error(f"{args.out} exists already")
        try:
            reading = {"decimal": args.decimal, "date_format": args.date_format, "timezone": args.timezone}
            table = args.data and self.read(args.data, 0, args.encoding, **reading)
            result = self._predictions(fit, table, args)
            _warn(escaping_notes(result))
            result = result.map(lambda cell: escape_formula(cell) if isinstance(cell, str) else cell)
            text = result.rename(columns=escape_formula).to_csv(index=False)
            Path(args.out).write_text(text, encoding="utf-8")
        except (OSError, ValueError, LookupError, csv.Error) as error:
            parser.error(str(error))

    def _predictions(self, fit: Fit, table: RawTable, args: argparse.Namespace) -> pd.DataFrame:
        if absent := [name for name in args.id if name not in table.columns]:
            raise ValueError(f"{args.data} has no column {absent[0]!r}.")
        joined, notes = table, list[str]()
        if joins := self.schema.joins:
            related = {Path(path).stem: self.read_related(path, args.encoding) for path in args.join}
            joined, notes = with_related(with_date(joins, args.before), table, related, args.allow_unmatched)
            model = fit(args.train, related)
        else:
            model = fit(args.train)
        _warn(notes)
        if args.probabilities and not hasattr(model.pipeline_, "predict_proba"):
            raise ValueError("This model gives no probabilities.")
        inputs, notes = model.schema.read(joined)
        _warn(notes)
        if args.id and Path(args.data).suffix == ".jsonl":
            table = self.read(args.data, as_text=str)
        ids = pd.DataFrame({name: table.columns[name].as_written() for name in args.id})
        return pd.concat([ids, model.predictions(inputs, args.probabilities, as_written=True)], axis=1)


def _warn(notes: Iterable[str]) -> None:
    for note in notes:
        print(f"Warning: {note}", file=sys.stderr)
