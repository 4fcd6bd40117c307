"""Helpers that split column names into words, and quote them in suggested options."""

import shlex

from spotcheck.data.identifiers import name_words
from spotcheck.options import join_list

MAX_NAMES_LISTED = 5


def vocabulary(text: str) -> frozenset[str]:
    return frozenset(text.split())


CLOCK_WORDS = vocabulary("year yr month week day time t period step")


def words(name: str) -> list[str]:
    return name_words(name).split()


def typed(option: str, *names: str) -> str:
    """Format an option that takes a list of columns, as it would be typed in a shell."""
    if len(names) > MAX_NAMES_LISTED:
        return f"{option} with their names"
    return f"{option} {shlex.quote(join_list(names))}"


def format_option(option: str, name: str) -> str:
    """Format an option that takes one value, as it would be typed in a shell."""
    return f"{option} {shlex.quote(name)}"
