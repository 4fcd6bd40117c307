"""The syntax of --join: `FILE table NAME on MINE=THEIRS before MINE=THEIRS`, where only FILE is needed."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from spotcheck.errors import SpotcheckError
from spotcheck.urls import is_url, without_secrets

NONE = "none"
UNNAMED = "related"  # the name of a DataFrame that is given without one
CLAUSE = re.compile(r'"(?:[^"]|"")*"|\s(table|on|before)(?:\s|$)', re.I)
NAME = r'\s*("(?:[^"]|"")*"|[^",=]+?)\s*'
PAIR = re.compile(rf"{NAME}(?:={NAME})?(?:,|$)")
FULL_FORM = "FILE on MINE=THEIRS before MINE=THEIRS"

Pair = tuple[str, str]  # a column of the main table, and one of the related table


class JoinText(str):
    """One value of --join, as it is shown and saved.

    `held` is what the text leaves out: a DataFrame, or a URL with its password. `is_saved` marks a join whose
    columns come from an earlier run, and whose file must not be opened.
    """

    held: Any = None
    is_saved = False

    @classmethod
    def of(cls, text: str, frame: Any = None, is_saved: bool = False) -> "JoinText":
        if isinstance(text, cls) and not is_saved:
            return text
        held, text = frame, text.strip()
        if is_url(text):
            end = next((match.start() for match in CLAUSE.finditer(text) if match[1]), len(text))
            held = without_secrets(text[:end])
            text = held + text[end:]
        joined = cls(text)
        joined.held, joined.is_saved = held, is_saved
        return joined

    @property
    def holds_frame(self) -> bool:
        return hasattr(self.held, "iloc")

    def edited(self, text: str) -> "JoinText":
        """Return another text, which keeps what this one holds as long as it names the same source."""
        if text.strip() == self:
            return self
        other = JoinText.of(text)
        if self.held is not None and other.startswith(f"{parse_join(self).source} "):
            other.held = self.held
        return other

    def __reduce__(self) -> tuple[Any, ...]:
        return str, (str(self),)


class JoinClauses(NamedTuple):
    """The parts of one --join. A part that is empty is left to be guessed."""

    source: str
    table: str = ""
    keys: tuple[Pair, ...] = ()
    before: tuple[str, ...] = ()  # a pair, or the single word that stands for one, a date or "none"

    def __str__(self) -> str:
        source = self.source if is_url(self.source) else _quoted(self.source, "")
        keys = ",".join(map(_pair_text, self.keys))
        clauses = {"table": _quoted(self.table, ""), "on": keys, "before": _pair_text(self.before)}
        return " ".join([source, *(f"{word} {text}" for word, text in clauses.items() if text)])


def parse_join(text: str) -> JoinClauses:
    """Split one --join into its clauses. Double quotes protect a name with a keyword, `=` or a comma."""
    keywords = [match for match in CLAUSE.finditer(text) if match[1]]
    ends = [*(match.start() for match in keywords), len(text)]
    # A file may well be called "sales on line.csv".
    first = max(
        (at for at, end in enumerate(ends) if os.path.exists(os.path.expanduser(text[:end]))), default=0
    )
    clauses = {
        match[1].lower(): text[match.end() : end]
        for match, end in zip(keywords[first:], ends[first + 1 :], strict=True)
    }
    keys, before = _pairs(clauses.get("on", "")), _pairs(clauses.get("before", ""))
    is_whole = len(clauses) == len(keywords) - first and all(
        map(str.strip, [text[: ends[first]], *clauses.values()])
    )
    if not is_whole or keys is None or before is None or len(before) > 1:
        raise SpotcheckError(f"--join needs FILE, or in full '{FULL_FORM}', not {text!r}.")
    return JoinClauses(
        _unquoted(text[: ends[first]]),
        _unquoted(clauses.get("table", "")),
        tuple((pair[0], pair[-1]) for pair in keys),
        before[0] if before else (),
    )


def joins_from_python(value: Any) -> tuple[JoinText, ...]:
    """Convert Python's `join=`: a path or a DataFrame, a list of those, or a dict of DataFrames."""
    if isinstance(value, Mapping):
        if not all(hasattr(frame, "iloc") for frame in value.values()):
            raise SpotcheckError("The values of a dict for --join must be DataFrames. Give paths as a list.")
        return tuple(JoinText.of(str(text), frame) for text, frame in value.items())
    is_several = isinstance(value, Iterable) and not (isinstance(value, str) or hasattr(value, "iloc"))
    return tuple(
        JoinText.of(f"{UNNAMED}{at + 1 if at else ''}", item)
        if hasattr(item, "iloc")
        else JoinText.of(str(item))
        for at, item in enumerate(value if is_several else [value])
    )


def _pairs(text: str) -> list[tuple[str, ...]] | None:
    """Parse a list such as `store,day=date`, or return None if it is malformed."""
    matches = list(PAIR.finditer(text))
    if "".join(match[0] for match in matches) != text:
        return None
    return [tuple(_unquoted(name) for name in match.groups() if name) for match in matches]


def _pair_text(names: Sequence[str]) -> str:
    return "=".join(_quoted(name, ",=") for name in dict.fromkeys(names))


def _quoted(name: str, signs: str) -> str:
    is_plain = not (any(sign in name for sign in '"' + signs) or CLAUSE.search(name))
    return name if is_plain else '"' + name.replace('"', '""') + '"'


def _unquoted(text: str) -> str:
    text = text.strip()
    return text[1:-1].replace('""', '"') if len(text) > 1 and text[0] == text[-1] == '"' else text
