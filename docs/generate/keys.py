"""Writes docs/keys.md from the keys that the screens and widgets declare."""

import importlib
import pkgutil
from pathlib import Path

from spotcheck_tui import screens, widgets
from spotcheck_tui.widgets.keys import Key, Keyed

PAGE = Path(__file__).resolve().parents[1] / "keys.md"
INTRODUCTION = """\
# Keys

<!-- Written by `python docs/generate/keys.py`. Change a key where it is declared. -->

The footer shows the keys that matter most just now. `?` lists all that the screen has, and Ctrl+P finds
one by name. A key that cannot be used says why. The app leaves the mouse to the terminal, so text is
selected and copied as anywhere else.
"""
# Modules in the order that a user meets them, by how their names start. Any others follow.
ORDER = ("base", "row_list", "data", "columns", "models", "results", "board_table")


def declarers() -> list[type[Keyed]]:
    modules = [
        importlib.import_module(found.name)
        for package in (screens, widgets)
        for found in pkgutil.iter_modules(package.__path__, f"{package.__name__}.")
    ]
    classes = [
        item
        for module in modules
        for item in vars(module).values()
        if isinstance(item, type) and issubclass(item, Keyed) and item.__module__ == module.__name__
    ]
    return sorted((item for item in classes if vars(item).get("KEYS")), key=_place)


def page() -> str:
    sections: dict[str, list[Key]] = {}
    for declarer in declarers():
        sections.setdefault(declarer.KEYS_TITLE, []).extend(declarer.KEYS)
    return INTRODUCTION + "".join(_section(title, keys) for title, keys in sections.items())


def _place(declarer: type) -> int:
    module = declarer.__module__.rpartition(".")[2]
    return next((place for place, start in enumerate(ORDER) if module.startswith(start)), len(ORDER))


def _section(title: str, keys: list[Key]) -> str:
    rows = [(" ".join(f"`{name}`" for name in key.spellings), key.help) for key in keys]
    lines = [
        "| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |" for row in dict.fromkeys(rows)
    ]
    return "\n".join(["", f"## {title}", "", "| Key | What it does |", "|---|---|", *lines, ""])


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
