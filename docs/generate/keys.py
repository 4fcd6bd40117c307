"""Writes docs/keys.md from the bindings and palette commands that the screens and widgets declare."""

import importlib
from pathlib import Path

from textual.dom import DOMNode

import spotcheck_tui
from spotcheck_tui.palette import THEME
from spotcheck_tui.widgets.commands import spelt
from spotcheck_tui.widgets.row_list import END_SEARCH, RowList

PAGE = Path(__file__).resolve().parents[1] / "keys.md"
INTRODUCTION = """\
# Keys

<!-- Written by `python docs/generate/keys.py`. Change a key where it is declared. -->

The footer shows the keys that matter most at the moment, and `?` lists all that a screen has. Rare actions
have no key. They are in the command palette, which Ctrl+P opens, and you find one by typing part of its
name. A key that cannot be used says why. The app leaves the mouse to the terminal, so you select and copy
text as you do anywhere else.

A letter has the same meaning on every screen:

| Key | Meaning | Key | Meaning |
|---|---|---|---|
| `a` | add | `r` | retry or resume |
| `c` | change this item | `s` | skip |
| `e` | export or save | `t` | tune |
| `f` | data checks | `u` | undo |
| `m` | metric | `v` | compare |
| `o` | sort | `x` | remove or stop |
| `p` | plots | `y` | target |
| `P` | predict | `z` | fold all |
"""
# Each section, with the classes whose keys it lists.
SECTIONS = {
    "Everywhere": ["SpotcheckApp", "AppScreen"],
    "Lists and pages": ["RowList", "Pager", "RowsView"],
    "Forms": ["SettingList"],
    "Dialogs": [
        "Dialog",
        "TextDialog",
        "ChooseDialog",
        "AskDialog",
        "ListDialog",
        "PickDialog",
        "PathDialog",
    ],
    "Data": ["DataScreen", "FileList", "RunList"],
    "Columns and Models": ["DraftScreen"],
    "Columns": ["ColumnsScreen"],
    "Plots of the table": ["TablePlotsScreen"],
    "Models": ["ModelsScreen", "FamilyTree"],
    "Results": ["ResultsScreen", "LeaderboardList"],
    "Details": ["DetailsScreen"],
    "Details: confusion matrix": ["MatrixView"],
    "Details: threshold": ["ThresholdView"],
    "Details: effects": ["EffectView"],
    "Details: reasons": ["ReasonsView"],
    "Details: other plots": ["CurveView", "GroupsView", "ForecastView", "ValidationView"],
    "Details: the rows behind a plot": ["ListedRowsScreen"],
}


def declarers() -> list[type]:
    folder = Path(spotcheck_tui.__file__).parent
    paths = [folder / "app.py", *folder.glob("screens/**/*.py"), *folder.glob("widgets/*.py")]
    names = (".".join(path.relative_to(folder.parent).with_suffix("").parts) for path in paths)
    return [
        item
        for module in map(importlib.import_module, names)
        for item in vars(module).values()
        if isinstance(item, type) and issubclass(item, DOMNode) and item.__module__ == module.__name__
        if vars(item).get("BINDINGS") or vars(item).get("PALETTE")
    ]


def page() -> str:
    by_name = {declarer.__name__: declarer for declarer in declarers()}
    sections = [_section(title, [by_name.pop(name) for name in names]) for title, names in SECTIONS.items()]
    if by_name:
        raise LookupError(f"SECTIONS has no place for {', '.join(by_name)}.")
    return INTRODUCTION + "".join(sections)


def _section(title: str, classes: list[type]) -> str:
    rows = [
        (" ".join(f"`{spelt(key)}`" for key in binding.key.split(",")), binding.tooltip)
        for each in classes
        for binding in vars(each).get("BINDINGS", ())
        if binding is not END_SEARCH or each is RowList
    ]
    commands = [command for each in classes for command in vars(each).get("PALETTE", ())]
    rows += [
        (f"Palette: {command.title}", command.help)
        for command in commands + [THEME] * (title == "Everywhere")
    ]
    lines = [f"| {key} | {meaning} |" for key, meaning in dict.fromkeys(rows)]
    return "\n".join(["", f"## {title}", "", "| Key | What it does |", "|---|---|", *lines, ""])


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
