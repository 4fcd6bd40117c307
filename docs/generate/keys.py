"""The reference of the keys, from the bindings and commands that the screens and widgets declare."""

import importlib
from pathlib import Path

from textual.dom import DOMNode

import spotcheck_tui
from spotcheck_tui.palette import THEME
from spotcheck_tui.widgets.commands import spelt
from spotcheck_tui.widgets.row_list import END_SEARCH, RowList

# Each section, with the classes whose keys it lists.
SECTIONS = {
    "Everywhere": ["SpotcheckApp", "AppScreen"],
    "Lists and pages": ["RowList", "Pager"],
    "Tables of rows": ["RowViewer", "RowsScreen"],
    "Forms": ["SettingList"],
    "Dialogs": [
        "Dialog",
        "TextDialog",
        "ChooseDialog",
        "AskDialog",
        "ListDialog",
        "PickDialog",
        "PathDialog",
        "FormDialog",
        "CopyDialog",
    ],
    "Data": ["DataScreen", "FileList", "TableList", "RunList"],
    "Columns and Models": ["DraftScreen"],
    "Columns": ["ColumnsScreen"],
    "Plots of the table": ["TablePlotsScreen"],
    "Models": ["ModelsScreen", "FamilyTree"],
    "Results": ["ResultsScreen", "LeaderboardList", "NextStepDialog"],
    "Tuning": ["TuningScreen"],
    "Details": ["DetailsScreen"],
    "Details: confusion matrix": ["MatrixView"],
    "Details: threshold": ["ThresholdView"],
    "Details: effects": ["EffectView"],
    "Details: reasons": ["ReasonsView"],
    "Details: other plots": ["CurveView", "GroupsView", "ForecastView", "ValidationView"],
    "What if": ["WhatIfScreen"],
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


def keys() -> str:
    by_name = {declarer.__name__: declarer for declarer in declarers()}
    sections = [_section(title, [by_name.pop(name) for name in names]) for title, names in SECTIONS.items()]
    if by_name:
        raise LookupError(f"SECTIONS has no place for {', '.join(by_name)}.")
    return "".join(sections)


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
