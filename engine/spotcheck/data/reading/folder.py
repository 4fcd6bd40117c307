"""The reader for a folder of files with the same columns, which form one table."""

import os
import re
from collections import ChainMap, defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

import numpy as np

from spotcheck.data.formats import format_by_name
from spotcheck.data.reading.assemble import TableReader
from spotcheck.data.reading.gather import ColumnBuilder
from spotcheck.data.reading.opening import open_file
from spotcheck.data.reading.source import ReadMonitor, SourceFile, printable_name
from spotcheck.data.reading.table import FileTable, TrainingColumns
from spotcheck.errors import NoRows, SpotcheckError
from spotcheck.options import Options
from spotcheck.runtime.parsing.cells import Cells
from spotcheck.runtime.parsing.changes import Change
from spotcheck.runtime.parsing.labels import match_names
from spotcheck.runtime.words import counted, listed

IGNORED_PREFIXES = (".", "_", "~$")  # hidden files, Spark's markers and Excel's locks
DOCUMENTATION_NAME = re.compile(r"(readme|licen[cs]e|manifest|metadata)\b", re.I)
NO_PARTITION_VALUE = "__HIVE_DEFAULT_PARTITION__"


class FolderReader:
    """The `Reader` of a folder's files, in order. A subfolder such as `year=2024` adds that column."""

    def __init__(
        self, options: Options, expected: TrainingColumns, monitor: ReadMonitor, head_only: bool
    ) -> None:
        self.options, self.expected, self.monitor, self.head_only = options, expected, monitor, head_only
        self.folder = Path(os.path.expanduser(str(options.data)))
        self.name = printable_name(self.folder.resolve().name or str(self.folder))
        self.sizes, self.skipped = _table_files(self.folder, self.name)
        self.counts: dict[Path, int] = {}  # each file's rows, once they have been counted
        path, first = next(self._readers("Opening"), (None, None))
        if path is None or first is None:
            raise NoRows(f"The files in {self.name} have no rows.")
        self.first_name, self.row_bytes = first.name, first.row_bytes
        self.names = list(dict.fromkeys([*first.names, *self._partition(path, 0)]))
        self.rows = round(first.rows * sum(self.sizes.values()) / self.sizes[path])

    def read_keys(self, names: Sequence[str]) -> dict[str, Cells]:
        columns = {name: ColumnBuilder() for name in names}
        for path, reader in self._readers("Choosing rows"):
            reader.names = match_names(reader.names, self.names)
            found = reader.read_keys([name for name in names if name in reader.names])
            found = self._partition(path, reader.rows) | found
            if found.keys() < columns.keys():
                self._check_same_columns(reader.name, [*reader.names, *found], self.names)
            for name, column in columns.items():
                column.add(found[name])
            self.counts[path] = reader.rows
        self.rows = sum(self.counts.values())
        return {name: column.finish() for name, column in columns.items()}

    def read(self, kept: np.ndarray | None) -> FileTable:
        columns: dict[str, ColumnBuilder] = {}
        tables: list[FileTable] = []
        changes: list[Change] = []
        stop = rows_read = 0
        for path, reader in self._readers(f"Reading {self.name}"):
            start, stop = stop, stop + self.counts.get(path, 0)
            table = reader.read(None if kept is None else kept[(start <= kept) & (kept < stop)] - start)
            names = match_names(list(table.columns), list(columns))
            found = dict(zip(names, table.columns.values(), strict=True))
            for name, cells in self._partition(path, table.rows).items():
                found.setdefault(name, cells)
            columns = columns or {name: ColumnBuilder() for name in found}
            self._check_same_columns(reader.name, found, columns)
            for name, column in columns.items():
                column.add(found[name])
            changes += (_in_folder(change, reader.name, rows_read) for change in table.changes)
            rows_read += table.rows
            tables.append(replace(table, columns={}))
            if self.head_only:
                break
        skipped = [f"{listed(self.skipped, 2)} skipped"] if self.skipped else []
        phrases = dict.fromkeys(phrase for table in tables for phrase in table.reading)
        return replace(
            tables[0],
            name=self.name,
            columns={name: column.finish() for name, column in columns.items()},
            reading=(counted(len(self.sizes), "file"), *skipped, *phrases),
            changes=tuple(changes),
            declared_text={name for table in tables for name in table.declared_text},
            value_labels=dict(ChainMap(*(table.value_labels for table in tables))),
            missing_codes=dict(ChainMap(*(table.missing_codes for table in tables))),
            paths=tuple(path for table in tables for path in table.paths),
        )

    def _readers(self, stage: str) -> Iterator[tuple[Path, TableReader]]:
        """Yield a reader for each file that has rows.

        Files are opened one at a time, since all their heads together could fill the memory.
        """
        quiet, total, done = ReadMonitor(cancelled=self.monitor.cancelled), sum(self.sizes.values()), 0
        for path, size in self.sizes.items():
            self.monitor.tell(stage, done / max(total, 1))
            done += size
            name = printable_name(str(path.relative_to(self.folder)))
            source = SourceFile(name, quiet, self.head_only, path, folder_bytes=total)
            with suppress(NoRows):
                yield path, open_file(source, self.options, self.expected)

    def _partition(self, path: Path, rows: int) -> dict[str, Cells]:
        """Return the constant columns that a file's subfolders, such as `year=2024`, stand for."""
        pairs = (printable_name(part).partition("=") for part in path.relative_to(self.folder).parts[:-1])
        return {
            unquote(key): Cells(np.zeros(rows, np.int32), [unquote(value.replace(NO_PARTITION_VALUE, ""))])
            for key, _, value in pairs
        }

    def _check_same_columns(self, file: str, names: Collection[str], expected: Collection[str]) -> None:
        differences = [
            f"{verb} {listed([repr(name) for name in some if name not in others], 4)}"
            for verb, some, others in (("lacks", expected, names), ("also has", names, expected))
            if not set(some) <= set(others)
        ]
        if differences:
            raise SpotcheckError(
                f"The files in {self.name} do not have the same columns: beside {self.first_name}, {file} "
                f"{' and '.join(differences)}. Move the file that does not belong, or name a single file."
            )


def _in_folder(change: Change, file: str, rows_before: int) -> Change:
    """Restate a change to one file in terms of the whole folder's table."""
    if change.column:
        return change._replace(rows=tuple(row + rows_before for row in change.rows))
    return change._replace(written=f"{file}: {change.written}")


def _table_files(folder: Path, name: str) -> tuple[dict[Path, int], list[str]]:
    """Return the size of each file to read, in order, and the names of the entries that are skipped."""
    if (folder / "_delta_log").exists():
        raise SpotcheckError(
            f"{name} is a Delta Lake table, whose files also hold deleted rows. Export it as Parquet."
        )
    try:
        entries = sorted(_entries(folder), key=_natural_order)
        files = [path for path in entries if path.is_file() and not DOCUMENTATION_NAME.match(path.name)]
        # Hive and Athena give their files no suffix.
        tables = [path for path in files if format_by_name(path.name)] or [p for p in files if not p.suffix]
        sizes = {path: path.stat().st_size for path in tables}
    except OSError as error:
        raise SpotcheckError(f"Cannot read {error.filename or name}: {error.strerror}.") from error
    if not tables:
        raise SpotcheckError(
            f"The folder {name} holds no table. Name a file, or the folder that the files are in."
        )
    _check_no_copies(tables, name)
    return sizes, [printable_name(str(path.relative_to(folder))) for path in entries if path not in sizes]


def _entries(folder: Path) -> Iterator[Path]:
    for path in folder.iterdir():
        if "=" in path.name and path.is_dir():
            yield from _entries(path)
        elif not path.name.startswith(IGNORED_PREFIXES):
            yield path


def _natural_order(path: Path) -> list[tuple[str, int]]:
    """Return a sort key that puts `part-2` before `part-10`, so that rows keep their order."""
    return [(text, int(number or -1)) for text, number in re.findall(r"([^0-9]*)([0-9]*)", str(path))]


def _check_no_copies(tables: list[Path], name: str) -> None:
    by_stem = defaultdict(list)
    for path in tables:
        by_stem[re.sub(r"\.[a-z]\w*(\.gz|\.bz2|\.xz)?$", "", str(path))].append(path.name)
    if files := next((names for names in by_stem.values() if len(names) > 1), None):
        raise SpotcheckError(
            f"{files[0]} and {files[1]} in {name} seem to be one table saved twice, so its rows would count "
            "twice. Move or rename one of them."
        )
