"""Finding the options that a message names, so that each front end can word them in its own way.

A message names an option by its flag, and stays plain text: it is saved in run files, sent between processes
and raised by exports, which have none of this code. Commands print it as it is.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from spotcheck.api.requests import PlotOptions, PredictRequest, StackRequest, TuneRequest
from spotcheck.options import OUTPUT, Options, Spec, flags_of, specs_of

# Where two classes declare the same flag, the later one wins.
DECLARED = {
    flags_of(name, spec)[0]: (name, spec)
    for kind in (PlotOptions, StackRequest, TuneRequest, PredictRequest, Options)
    for name, spec in specs_of(kind).items()
} | {"--overwrite": ("overwrite", Spec(OUTPUT, "Overwrite", "flag", "", ""))}
QUOTED = r"""(?:'(?:\\.|[^'\\])*'|"[^"]*"|`[^`]*`)+"""
TOKEN = re.compile(
    rf"""
    (?<!\w){QUOTED}                                          # after a letter, it would be an apostrophe
    | (?::[ ]|\()spotcheck[ ](?:{QUOTED}|.)*?(?:\),|\S\.\s|$)  # a command, to the end of its clause
    | [ ]\((?P<aside>--[a-z-]+)(?:[ ][A-Z]+)?\)
    | (?<![^\s(])(?P<flag>--[a-z-]+)(?!\.?[\w-])
    """,
    re.VERBOSE,
)


class Mention(NamedTuple):
    """A mention of an option in a message."""

    name: str
    spec: Spec
    written: str
    is_aside: bool  # in brackets after words that describe it, as in "another target (--target)"


def split_message(message: str) -> Iterator[tuple[Mention | None, str]]:
    """Yield each option that a message names with the text after it, starting with None and the text before.

    A flag that no option declares is text, and so is one inside quotes or a command.
    """
    mention, start = None, 0
    for match in TOKEN.finditer(message):
        if declared := DECLARED.get(match["aside"] or match["flag"]):
            yield mention, message[start : match.start()]
            mention, start = Mention(*declared, match[0], bool(match["aside"])), match.end()
    yield mention, message[start:]
