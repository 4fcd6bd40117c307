"""Keeping text from running as a formula in a spreadsheet."""

import re

# A sign alone, or before a plain number or word (`-1`, `+`, `-5%`, `+ve`), calls nothing.
HARMLESS = re.compile(r"[-+]+|=|[-+][\d.,]+([eE][-+]?\d+)?%?|[-+][^\W\d]+")


def defuse(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run."""
    bare = text.strip()
    return "'" + text if bare.startswith(("=", "+", "-", "@")) and not HARMLESS.fullmatch(bare) else text
