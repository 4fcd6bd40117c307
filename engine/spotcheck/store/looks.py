"""How often the holdout has been looked at. Each look makes it a little less of a fresh test."""

from spotcheck.store.runfile import RunFile


def count_look(file: RunFile, occasion: str) -> None:
    """The same occasion counts once."""
    looks = file.get("looks", [])
    if occasion not in looks:
        file.set("looks", [*looks, occasion])


def read_looks(file: RunFile) -> int:
    return len(file.get("looks", []))
