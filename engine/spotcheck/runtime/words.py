"""Counts and lists in messages."""

from collections.abc import Sequence

MAX_EXAMPLE_LENGTH = 30
MAX_EXAMPLES = 3


def examples(words: Sequence[str]) -> str:
    cut = [word[:MAX_EXAMPLE_LENGTH] + "…" * (len(word) > MAX_EXAMPLE_LENGTH) for word in words]
    return listed([repr(word) for word in cut], MAX_EXAMPLES)


def listed(names: Sequence[str], most: int = 5) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
