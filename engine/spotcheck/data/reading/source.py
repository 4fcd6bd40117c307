"""Finding the file that DATA names, decompressing it, and detecting its format."""

import bz2
import codecs
import gzip
import io
import lzma
import os
import re
import sys
import threading
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from spotcheck.data.formats import FORMATS, format_by_name
from spotcheck.errors import Cancelled, NoRows, SpotcheckError, unknown_name
from spotcheck.options import Options
from spotcheck.system.temporary import scratch_folder, until_exit

Progress = Callable[[str, float | None], None]

BLOCK = 1 << 20
DECOMPRESSORS: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZh91AY": bz2.open, b"\xfd7zXZ": lzma.open}
SIGNATURES = {
    rb"PAR1(?![A-Za-z0-9])": "parquet",
    rb"PK\x03\x04|\xd0\xcf\x11\xe0": "excel",
    rb"ARROW1\x00|\xff{4}": "feather",
    rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01": "stata",
    rb"\$FL[23]|(?s:.{40})ASCII SPSS PORT FILE": "spss",
    rb"\x00{12}\xc2\xea\x81|HEADER RECORD\*{7}": "sas",
    rb"SQLite format 3\x00": "sqlite",
    rb"(?s:.{8})DUCK(?s:.{4})\x00{4}": "duckdb",
}
# A label and then index:value pairs, unless they are all times such as 14:30.
LIBSVM = (
    rb"(#.*\n)*[-+\d.,e]+([ \t]+qid:\d+)?((?=[ \t]+[01]:)|(?!([ \t]+\d\d?:[0-5]\d)+\s*\n))"
    rb"([ \t]+\d+:[-+\d.eE]+)+[ \t]*(\r?\n|#|\d*:?$)"
)
EXPORT = "Export the table as CSV or Parquet"
# Files that cannot be read, by their first bytes: a description, and advice.
OTHER_FILES = {
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\x00|MM\x00\*": ("a picture, not a table", ""),
    rb"%PDF-": ("a PDF document, not a table", ""),
    rb"\s*<(?i:!doctype|html|\?xml)": ("a web page or XML, not a table", ""),
    rb"version https://git-lfs": ("a Git LFS pointer, not a table", "Fetch the file with `git lfs pull`"),
    rb"RD[XA][23]\n|X\n\x00\x00\x00": ("an R data file", f"{EXPORT}, as with write.csv"),
    rb"MATLAB \d\.\d MAT-file": ("a MATLAB file", f"{EXPORT}, as with writetable"),
    rb"FEA1[^\t-~]": (
        "in the Feather format from before 2020",
        "Save it again with to_feather or write_feather",
    ),
    rb"\x89HDF": ("an HDF5 file", EXPORT),
    rb"\x93NUMPY": ("a NumPy array", f"{EXPORT}, as with numpy.savetxt"),
    rb"\x80[\x02-\x05]": ("a Python pickle, which spotcheck never loads", EXPORT),
    LIBSVM: ("a libsvm file", f"{EXPORT}; sklearn.datasets.load_svmlight_file reads it"),
}
_piped: dict[object, Path] = {}  # a pipe can be read once, but is previewed and then loaded


@dataclass(frozen=True)
class ReadMonitor:
    """The progress callback and the cancellation flag of a read."""

    progress: Progress | None = None
    cancelled: threading.Event | None = None

    def check(self) -> None:
        """Raise `Cancelled` if the read has been cancelled."""
        if self.cancelled is not None and self.cancelled.is_set():
            raise Cancelled

    def tell(self, stage: str, share: float | None = None) -> None:
        """Check for cancellation, and report the current stage and the share of it that is done."""
        self.check()
        if self.progress:
            self.progress(stage, share)


@dataclass(frozen=True)
class Source:
    """The origin of a table, with the monitor of its reading."""

    name: str
    monitor: ReadMonitor
    head_only: bool

    @property
    def paths(self) -> tuple[str, ...]:
        """The user's files that hold the table."""
        return ()


@dataclass(frozen=True)
class SourceFile(Source):
    """A source that is a file on disk, which may be compressed."""

    path: Path
    is_piped: bool = False  # then `path` is a copy that ends with this process
    folder_bytes: int = 0  # the total size of the files that are read as one table with it

    @property
    def paths(self) -> tuple[str, ...]:
        return () if self.is_piped else (str(self.path.resolve()),)

    @contextmanager
    def bytes(self) -> Iterator[tuple[IO[Any], Callable[[], float]]]:
        """Open the file, and yield its decompressed stream and a function for the share read so far."""
        try:
            with self.path.open("rb") as raw:
                size, start = os.fstat(raw.fileno()).st_size, raw.peek(8)
                openers = (opener for mark, opener in DECOMPRESSORS.items() if start.startswith(mark))
                unpack = next(openers, None)
                yield unpack(raw) if unpack else raw, lambda: raw.tell() / max(size, 1)
        except (EOFError, zlib.error, lzma.LZMAError, gzip.BadGzipFile) as error:
            raise SpotcheckError(f"{self.name} is cut short or damaged: {error}. Copy it again.") from error
        except OSError as error:
            raise SpotcheckError(f"Cannot read {self.name}: {error.strerror or error}.") from error

    @contextmanager
    def text(self, encoding: str) -> Iterator[IO[str]]:
        with self.bytes() as (stream, _):
            try:
                yield io.TextIOWrapper(stream, "utf-8-sig" if encoding == "utf-8" else encoding)
            except UnicodeError as error:
                raise SpotcheckError(
                    f"{self.name} is not {encoding} text throughout. Name its encoding with --encoding."
                ) from error

    def start(self, size: int = 4096) -> Any:
        """Return the first `size` decompressed bytes, or all of them for -1."""
        with self.bytes() as (stream, _):
            return stream.read(size)

    def unpacked_size(self) -> int:
        """Return the decompressed size in bytes, which is an estimate for a compressed file."""
        with self.bytes() as (stream, share_read):
            return round(len(stream.read(4 * BLOCK)) / max(share_read(), 1e-12))


def find_source(data: str, monitor: ReadMonitor, head_only: bool) -> SourceFile:
    """Return the file that `data` names. Standard input or a named pipe is copied to a temporary file."""
    if data == "-":
        if sys.stdin is None or (sys.stdin not in _piped and sys.stdin.isatty()):
            raise SpotcheckError("'-' reads a table from standard input, but nothing is piped in.")
        copy = _spool(sys.stdin, lambda: sys.stdin.buffer, monitor)
        return SourceFile("stdin", monitor, head_only, copy, is_piped=True)
    path = Path(os.path.expanduser(data))
    if not os.path.exists(path):
        raise _missing_file_error(data, path)
    name = printable_name(path.name)
    if path.is_fifo():
        with path.open("rb") as pipe:
            copy = _spool(path.stat().st_ino, lambda: pipe, monitor)
            return SourceFile(name, monitor, head_only, copy, is_piped=True)
    if not path.is_file():
        raise SpotcheckError(f"{data} is not an ordinary file. Name a table, or pipe one in and give '-'.")
    return SourceFile(name, monitor, head_only, path)


def printable_name(name: str) -> str:
    """Replace the undecodable bytes of a file's name, which could be neither shown nor stored."""
    return os.fsencode(name).decode(errors="replace")


def _missing_file_error(data: str, path: Path) -> SpotcheckError:
    if re.search(r":.*@|(password|pwd)\s*=", data, re.I):  # it may hold a password, so do not echo it
        return SpotcheckError(
            "That is no file. For a database, write a URL such as postgresql://user@host/shop."
        )
    with suppress(OSError, ValueError):
        tables = sorted(name for name in os.listdir(path.parent) if format_by_name(name))
        return unknown_name("file", path.name, tables, str(path.parent.absolute()))
    return SpotcheckError(f"No file {data!r}: cannot open the folder {path.parent}.")


def _spool(key: object, pipe: Callable[[], IO[bytes]], monitor: ReadMonitor) -> Path:
    """Copy what is left in a pipe to the temporary file for `key`, and return its path."""
    try:
        if key not in _piped:
            _piped[key] = until_exit(scratch_folder()) / "piped"
            _piped[key].touch(0o600)
        with _piped[key].open("ab") as copy:
            while not pipe().closed and not pipe().isatty() and (block := pipe().read(BLOCK)):
                copy.write(block)
                monitor.tell("Receiving the table")
    except OSError as error:
        raise SpotcheckError(f"Cannot keep a copy of the piped table: {error.strerror}.") from error
    return _piped[key]


def find_format(source: SourceFile, options: Options) -> str:
    """Return a file's format, from --format, or else its content, or else its name."""
    start = source.start()
    if not start.removeprefix(codecs.BOM_UTF8).strip() and len(start) < 4096:
        raise NoRows(f"{source.name} is empty.")
    if options.format:
        chosen = format_by_name(f"file.{options.format}") or options.format.lower()
        if chosen not in FORMATS:
            raise unknown_name("format", options.format, FORMATS)
        return chosen
    for pattern, (what, advice) in OTHER_FILES.items():
        if re.match(pattern, start):
            raise SpotcheckError(f"{source.name} is {what}." + (f" {advice}." if advice else ""))
    for mark, name in SIGNATURES.items():
        if re.match(mark, start):
            return name
    words = start.removeprefix(codecs.BOM_UTF8).lstrip().lower()
    if words.startswith(b"@relation") or (words.startswith(b"%") and b"\n@relation" in words):
        return "arff"
    if b"".join(words[:100].split()).startswith((b'{"', b'[{"')):
        return "jsonl"
    named = format_by_name(source.name)
    # Many programs give plain text the suffix .xls.
    return named if named in ("arff", "jsonl", "parquet", "feather") else "csv"
