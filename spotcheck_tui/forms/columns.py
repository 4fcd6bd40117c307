"""The changes that the Columns screen offers for columns and for the task."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from spotcheck.api import column_edits as edits
from spotcheck.api.catalog import CHOICES
from spotcheck.api.table import Column
from spotcheck_tui.forms.form import Choice

TYPES = {
    "number": "A quantity",
    "category": "One of a limited set of labels",
    "text": "Sentences, names or codes, which are split into words",
    "date": "A date, which gives its year, month and weekday",
    "identifier": "An ID, which does not help to predict new rows",
    "constant": "It is the same in every row",
}
ROLES_OF_ONE = {
    "group": "Keep rows with the same value in one fold",
    "time": "Train on the past, and test on what came next",
    "fold": "It names each row's fold",
    "weight": "It says how much each row counts",
    "exposure": "The target is a count or an amount in proportion to it",
}
DIRECTIONS = {"up": "The prediction may only rise with it", "down": "The prediction may only fall with it"}


def changes_for(columns: Sequence[Column], labels: Sequence[str]) -> list[Choice]:
    """Return what can be done to these columns, each as an Edit. `labels` are the classes of the target."""
    names = [column.name for column in columns]
    types = [
        Choice(partial(edits.with_kind, names=names, kind=kind), kind, about, "Type")
        for kind, about in TYPES.items()
    ]
    if not (others := [column for column in columns if column.role != "target"]):
        sides = labels if len(labels) == 2 else ()
        positives = [Choice(partial(replace, positive=label), label, "", "Positive class") for label in sides]
        return [*positives, *task_changes(), *types]
    roles: list[tuple[edits.Edit, str, str]] = [
        (partial(edits.used, columns=others), "feature", "Learn from it, despite any data warning"),
        (partial(edits.left_out, columns=others), "excluded", "Do not learn from it"),
        (lambda options: edits.with_target(options, *names), "target", "Predict it"),
    ]
    if len(others) == 1:
        roles += [
            (partial(edits.with_role, column=others[0], role=role), role, about)
            for role, about in ROLES_OF_ONE.items()
        ]
    reset = Choice(
        partial(edits.automatic, columns=others), "auto", "Leave its type and role to spotcheck", "Reset"
    )
    directions = [
        Choice(partial(edits.with_direction, names=names, way=way), f"only {way}", about, "Monotonic")
        for way, about in DIRECTIONS.items()
        if all(column.kind == "number" for column in others)
    ]
    return [*types, *(Choice(*role, "Role") for role in roles), *directions, reset]


def task_changes() -> list[Choice]:
    tasks = [
        Choice(partial(edits.with_task, task=name), name, task.description, "Task")
        for name, task in CHOICES.items()
    ]
    return [
        *tasks,
        Choice(partial(edits.with_task, task=None), "auto", "Guess the task from the target", "Task"),
    ]
