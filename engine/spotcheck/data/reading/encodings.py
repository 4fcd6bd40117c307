"""Detecting the encoding of a text file."""

import codecs
import math
from collections.abc import Iterable
from itertools import islice

from charset_normalizer import from_bytes

from spotcheck.data.reading.source import BLOCK, SourceFile
from spotcheck.errors import SpotcheckError
from spotcheck.options import Options
from spotcheck.runtime.words import MAX_EXAMPLES

BYTES_DECODED_FIRST = 32 * BLOCK
GUESSED_ENCODING = "cp1252"  # given more Windows code pages, the library confuses them
ENCODINGS = ["utf_8", "utf_16", GUESSED_ENCODING]
OTHER_ENCODINGS = "name another, such as --encoding cp1250 for central Europe or cp1254 for Turkish."


def find_encoding(source: SourceFile, options: Options) -> str:
    """Return the codec that --encoding names, or else the one detected from the start of the file."""
    if options.encoding:
        try:
            "".encode(options.encoding)
            return codecs.lookup(options.encoding).name
        except (LookupError, ValueError):
            raise SpotcheckError(f"No encoding {options.encoding!r}. Try utf-8, utf-16 or cp1252.") from None
    sample = _whole_characters(source, BLOCK if source.head_only else BYTES_DECODED_FIRST)
    # The library's own ranking and threshold mistake many UTF-8 tables with € or ≥ for cp1252.
    matches = from_bytes(sample, cp_isolation=ENCODINGS, threshold=math.inf, preemptive_behaviour=False)
    best = min(matches, key=lambda match: ENCODINGS.index(match.encoding), default=None)
    if best is None or (best.encoding == GUESSED_ENCODING and best.chaos >= 1):
        raise SpotcheckError(
            f"{source.name} is not text in UTF-8, UTF-16 or Windows-1252. "
            "If it is a table, name its encoding, such as --encoding utf-16-le, cp1251 or gbk."
        )
    return codecs.lookup(best.encoding).name


def _whole_characters(source: SourceFile, size: int) -> bytes:
    """Return the start of the file, cut after two ASCII bytes, which end a character in UTF-8 and UTF-16."""
    start: bytes = source.start(size)
    if len(start) < size:
        return start
    return start[: next(end for end in range(size, -1, -2) if start[end - 2 : end].isascii())]


def accented_words(texts: Iterable[str]) -> list[str]:
    """Return a few non-ASCII words, which another code page would decode differently."""
    words = (word for text in texts if not text.isascii() for word in text.split() if not word.isascii())
    return list(dict.fromkeys(islice(words, 100)))[:MAX_EXAMPLES]
