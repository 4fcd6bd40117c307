"""Formatting counts and lists for messages."""

from collections.abc import Sequence

MAX_EXAMPLE_LENGTH = 30
MAX_EXAMPLES = 3


def examples(words: Sequence[str]) -> str:
    """Quote and list the first few words, truncating long ones."""
    cut = [word[:MAX_EXAMPLE_LENGTH] + "…" if len(word) > MAX_EXAMPLE_LENGTH else word for word in words]
    return listed([repr(word) for word in cut], MAX_EXAMPLES)


def listed(names: Sequence[str], most: int = 5) -> str:
    """Join the first `most` names with commas, and count the rest."""
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def counted(count: int, noun: str) -> str:
    """Format a count with its noun, such as "1 row" or "1,200 rows"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
