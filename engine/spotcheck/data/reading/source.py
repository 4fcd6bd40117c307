"""The file behind DATA: finding it, unpacking it, and decoding it."""

import bz2
import codecs
import gzip
import io
import lzma
import os
import sys
import tempfile
import threading
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from charset_normalizer import from_bytes

from spotcheck.data.formats import FORMATS, format_by_name
from spotcheck.errors import Cancelled, SpotcheckError, unknown_name
from spotcheck.options import Options

Progress = Callable[[str, float | None], None]

BLOCK = 1 << 20
MOST_BLOCKS_SEARCHED = 512
NARROW = ["utf_8", "cp1252"]  # given more Windows code pages, the library confuses them
WIDE = ["utf_16", "utf_16_le", "utf_16_be"]
UNPACKERS: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZh91AY": bz2.open, b"\xfd7zXZ": lzma.open}
SIGNATURES = {b"PAR1": "parquet", b"PK\x03\x04": "excel", b"\xd0\xcf\x11\xe0": "excel"}
NO_TABLES = {
    (b"\x89PNG", b"\xff\xd8\xff", b"GIF87a", b"GIF89a", b"II*\x00", b"MM\x00*"): "a picture",
    (b"%PDF-",): "a PDF document",
    (b"SQLite format 3",): "an SQLite database",
    (b"<!DOCTYPE", b"<!doctype", b"<html", b"<?xml"): "a web page or XML",
    (b"version https://git-lfs",): "a Git LFS pointer",
}
_piped: dict[object, IO[bytes]] = {}  # a pipe can be read once, but is previewed and then loaded


@dataclass(frozen=True)
class Watch:
    """Whoever is waiting for the table."""

    progress: Progress | None = None
    cancelled: threading.Event | None = None

    def check(self) -> None:
        if self.cancelled is not None and self.cancelled.is_set():
            raise Cancelled

    def tell(self, doing: str, share: float | None = None) -> None:
        self.check()
        if self.progress:
            self.progress(doing, share)


@dataclass(frozen=True)
class Source:
    name: str
    path: Path
    watch: Watch
    head_only: bool = False

    @contextmanager
    def bytes(self) -> Iterator[tuple[IO[Any], Callable[[], float]]]:
        """The unpacked bytes, and a function that gives the share read so far."""
        try:
            with self.path.open("rb") as raw:
                size, start = os.fstat(raw.fileno()).st_size, raw.peek(8)
                unpack = next((opener for mark, opener in UNPACKERS.items() if start.startswith(mark)), None)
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
        with self.bytes() as (stream, _):
            return stream.read(size)

    def unpacked_size(self) -> int:
        """Exact for a plain file, and an estimate for a packed one."""
        with self.bytes() as (stream, share_read):
            return round(len(stream.read(4 * BLOCK)) / max(share_read(), 1e-12))


def find_source(data: str, watch: Watch, head_only: bool) -> Source:
    if data == "-":
        if sys.stdin is None or (sys.stdin not in _piped and sys.stdin.isatty()):
            raise SpotcheckError("'-' reads a table from standard input, but nothing is piped in.")
        return Source("stdin", _spooled(sys.stdin, lambda: sys.stdin.buffer, watch), watch, head_only)
    path = Path(os.path.expanduser(data))
    if os.path.isdir(path):
        raise SpotcheckError(f"{data} is a folder. Name a table in it.")
    if not os.path.exists(path):
        raise _absent(data, path)
    # A name that is not valid text could be neither shown nor stored.
    name = os.fsencode(path.name).decode(errors="replace")
    if path.is_fifo():
        with path.open("rb") as pipe:
            return Source(name, _spooled(path.stat().st_ino, lambda: pipe, watch), watch, head_only)
    if not path.is_file():
        raise SpotcheckError(f"{data} is not an ordinary file. Name a table, or pipe one in and give '-'.")
    return Source(name, path, watch, head_only)


def _absent(data: str, path: Path) -> SpotcheckError:
    if "://" in data:
        return SpotcheckError(f"No file {data!r}. Download it first, or pipe it in and give '-'.")
    with suppress(OSError, ValueError):
        tables = sorted(name for name in os.listdir(path.parent) if format_by_name(name))
        return unknown_name("file", path.name, tables, str(path.parent.absolute()))
    return SpotcheckError(f"No file {data!r}: cannot open the folder {path.parent}.")


def _spooled(key: object, pipe: Callable[[], IO[bytes]], watch: Watch) -> Path:
    try:
        if key not in _piped:
            _piped[key] = tempfile.NamedTemporaryFile(prefix="spotcheck-")  # noqa: SIM115
        while not pipe().closed and not pipe().isatty() and (block := pipe().read(BLOCK)):
            _piped[key].write(block)
            watch.tell("Receiving the table")
        _piped[key].flush()
    except OSError as error:
        raise SpotcheckError(f"Cannot keep a copy of the piped table: {error.strerror}.") from error
    return Path(_piped[key].name)


def find_format(source: Source, options: Options) -> str:
    """By the option, then the content, then the name."""
    start = source.start()
    if not start.removeprefix(codecs.BOM_UTF8).strip() and len(start) < 4096:
        raise SpotcheckError(f"{source.name} is empty.")
    if options.format:
        chosen = format_by_name(f"file.{options.format}") or options.format.lower()
        if chosen not in FORMATS:
            raise unknown_name("format", options.format, FORMATS)
        return chosen
    for marks, what in NO_TABLES.items():
        if start.lstrip().startswith(marks):
            raise SpotcheckError(f"{source.name} is {what}, not a table.")
    for mark, name in SIGNATURES.items():
        if start.startswith(mark) and not start[4:5].isalnum():
            return name
    words = start.removeprefix(codecs.BOM_UTF8).lstrip().lower()
    if words.startswith(b"@relation") or (words.startswith(b"%") and b"\n@relation" in words):
        return "arff"
    if b"".join(words[:100].split()).startswith((b'{"', b'[{"')):
        return "jsonl"
    named = format_by_name(source.name)
    # Many programs give plain text the suffix .xls.
    return named if named in ("arff", "jsonl", "parquet") else "csv"


def find_encoding(source: Source, options: Options) -> str:
    if options.encoding:
        try:
            "".encode(options.encoding)
            return codecs.lookup(options.encoding).name
        except (LookupError, ValueError):
            raise SpotcheckError(f"No encoding {options.encoding!r}. Try utf-8, utf-16 or cp1252.") from None
    sample = _telling_bytes(source)
    matches = from_bytes(sample, cp_isolation=WIDE if _is_wide(sample) else NARROW, threshold=10)
    # The library ranks by how natural the text looks, but bytes are not valid UTF-8 by chance.
    best = min(matches, key=lambda match: match.encoding != "utf_8", default=None)
    if best is None:
        raise SpotcheckError(
            f"{source.name} is not text in UTF-8, UTF-16 or Windows-1252. "
            "If it is a table, name its encoding with --encoding."
        )
    return codecs.lookup(best.encoding).name


def _is_wide(block: bytes) -> bool:
    marked = block.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return marked or (0 in block and block.count(0) > len(block) / 4)


def _telling_bytes(source: Source) -> bytes:
    """Whole lines from the first part of the file that is more than ASCII."""
    with source.bytes() as (stream, _):
        for _ in range(1 if source.head_only else MOST_BLOCKS_SEARCHED):
            source.watch.check()
            block = stream.read(BLOCK) + stream.readline(BLOCK)
            if _is_wide(block):
                return bytes(block + stream.read(len(block) % 2))
            if not block.isascii() or not block:
                return b"\n".join(line for line in block.splitlines() if not line.isascii())
    return b""
