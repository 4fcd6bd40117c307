"""Whether a table fits in memory, judged from its head."""

from contextlib import suppress
from pathlib import Path

import psutil

from spotcheck.data.reading.table import Table, Wanted
from spotcheck.errors import SpotcheckError

# A container's limit, which psutil does not see.
GROUP_LIMITS = (Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"))
COPIES = 4  # a run holds the table, its prepared form, and a fold or two
STRING_BYTES = 100  # beside its letters


def free_memory() -> int:
    free = [psutil.virtual_memory().available]
    for limit in GROUP_LIMITS:
        with suppress(OSError, ValueError):
            free.append(int(limit.read_text()))
    return min(free)


def in_words(size: float) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:,.0f} MB"


def check_room(table: Table, wanted: Wanted, name: str, sample: int | None) -> None:
    row_bytes = 8.0 * len(wanted)
    for position in (position for position, mark in wanted.items() if mark is None):
        words = {row[position] for row in table.head}
        if len(words) > len(table.head) / 2:  # labels that repeat are kept once
            row_bytes += sum(len(word) + STRING_BYTES for word in words) / len(table.head) / 2
    rows, free = min(table.rows, sample or table.rows), free_memory()
    if rows * row_bytes * COPIES > free:
        fitting = max(10, int(float(f"{free / row_bytes / COPIES / 2:.1g}")))
        raise SpotcheckError(
            f"{name} is too large: about {int(float(f'{rows:.2g}')):,} rows need "
            f"{in_words(rows * row_bytes * COPIES)} of memory, and {in_words(free)} is free. "
            f"Use part of it with --sample ROWS, such as --sample {fitting}."
        )
