"""What a column's name says about it, and how names are written in findings."""

import shlex

from spotcheck.data.identifiers import name_words
from spotcheck.options import join_list

MAX_TYPED = 5


def vocabulary(text: str) -> frozenset[str]:
    return frozenset(text.split())


CLOCK_WORDS = vocabulary("year yr month week day time t period step")


def words(name: str) -> list[str]:
    return name_words(name).split()


def typed(option: str, *names: str) -> str:
    """An option that takes a list of columns, as it would be typed in a shell."""
    if len(names) > MAX_TYPED:
        return f"{option} with their names"
    return f"{option} {shlex.quote(join_list(names))}"


def typed_one(option: str, name: str) -> str:
    return f"{option} {shlex.quote(name)}"
