"""`spotcheck describe`: all that the Columns screen shows."""

from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any

import click

from spotcheck.errors import SpotcheckError, unknown_name
from spotcheck.options import LEARNING, READING
from spotcheck.tasks.registry import TASKS
from spotcheck_tui.cli import shared

if TYPE_CHECKING:
    from rich.console import RenderableType

    from spotcheck.data.dataset import Dataset
    from spotcheck.planning.audit import TableAudit
    from spotcheck_tui.render.table_pictures import Subject

PLOT_HELP = "Draw one of rows, classes, histograms, missing, by-class, correlations or scatter."
JSON_BINS = 20


@click.command(cls=shared.GroupedCommand)
@click.argument("data", type=click.Path(allow_dash=True, readable=False))
@shared.engine_options(READING, LEARNING, "group", "time", "fold_column", "weight", "seed")
@click.option("--plot", metavar="NAME", help=PLOT_HELP)
@click.option("--columns", metavar="COLUMNS", multiple=True, help="List or draw these columns only.")
@click.option("--changes", is_flag=True, help="List the rows and cells that reading left out or changed.")
@shared.json_option
@shared.ascii_option
def describe(
    data: str,
    plot: str | None,
    columns: tuple[str, ...],
    changes: bool,
    as_json: bool,
    ascii_only: bool,
    **values: Any,
) -> None:
    """Show how a table is read, what its columns are, and what the checks notice."""
    from spotcheck.data.read import read_table
    from spotcheck.data.values import pick_columns
    from spotcheck.planning.audit import audit_table
    from spotcheck_tui.render.changes import render_changes
    from spotcheck_tui.render.table_pictures import PICTURES, Subject, unwrapped

    if plot is not None and plot not in PICTURES:
        raise unknown_name("plot", plot, PICTURES)
    if plot and as_json:
        raise SpotcheckError("--plot draws a picture and --json prints numbers. Give one of them.")
    options = shared.to_options(data, values)
    dataset = read_table(options)
    audit = audit_table(dataset, options)
    dataset = replace(audit.dataset, frame=audit.shown)
    subject = Subject(dataset.frame, audit.schema, pick_columns(shared.split_lists(columns), dataset))
    if as_json:
        shared.print_json(_as_json(dataset, audit, subject))
    elif changes:
        listed = [change for change in dataset.changes if not columns or change.column in subject.picked]
        shared.print_page(lambda width: render_changes(listed), ascii_only)
    elif plot:
        draw, height = PICTURES[plot].draw, shared.console().height - 2
        shared.print_page(lambda width: unwrapped(draw(subject, width, height)), ascii_only)
    else:
        shared.print_page(lambda width: _page(dataset, audit, subject, width), ascii_only)


def _page(dataset: "Dataset", audit: "TableAudit", subject: "Subject", width: int) -> "RenderableType":
    from rich.console import Group
    from rich.text import Text

    from spotcheck.planning.names import typed
    from spotcheck.planning.target import guess_target
    from spotcheck_tui.render.changes import changes_counted
    from spotcheck_tui.render.findings import render_findings
    from spotcheck_tui.render.styles import MUTED, STRONG
    from spotcheck_tui.render.table_columns import column_listing, table_facts, task_lines
    from spotcheck_tui.render.table_plots import class_counts
    from spotcheck_tui.render.text import plain

    parts: list[RenderableType] = [Text.assemble((plain(dataset.name), STRONG), "  ", table_facts(dataset))]
    if audit.task is None:
        guess = plain(typed("--target", guess_target(dataset)))
        parts.append(Text(f"Name a target to run every check. The likeliest is {guess}.", MUTED))
    parts += task_lines(audit.schema, audit.task, audit.task_reason)
    if subject.has_classes:
        parts += [Text(), Text("rows in each class", MUTED), *class_counts(subject.groups, width)]
    parts += [Text(), column_listing(subject, width)]
    if dataset.changes:
        parts += [Text(), Text(f"{changes_counted(dataset.changes)} --changes lists them.", MUTED)]
    return Group(*parts, *([Text(), render_findings(audit.findings)] if audit.findings else []))


def _as_json(dataset: "Dataset", audit: "TableAudit", subject: "Subject") -> dict[str, Any]:
    from spotcheck.api.as_json import change_json
    from spotcheck.planning.target import guess_target

    groups, expressions = subject.groups, dict(item.definition for item in dataset.derived)
    return {
        "data": dataset.name,
        "reading": dataset.reading,
        "rows": len(dataset.frame),
        "where": audit.schema.where or None,
        "target": audit.schema.named("target"),
        "likeliest_target": guess_target(dataset),
        "task": audit.task and TASKS[audit.task].called,
        "task_reason": audit.task_reason or None,
        "positive": groups.names[1] if subject.has_classes and len(groups.names) == 2 else None,
        "classes": dict(zip(groups.names, groups.counts, strict=True)) if subject.has_classes else None,
        "features": audit.schema.features,
        "findings": [{"code": f.code, "columns": f.columns, "message": f.message} for f in audit.findings],
        "changes": [change_json(change) for change in dataset.changes],
        "columns": [
            {
                "name": column.name,
                "kind": column.kind,
                "role": column.role,
                "reason": column.reason or None,
                "expression": expressions.get(column.name),
                "missing": column.missing,
                "distinct": column.distinct,
                **asdict(subject.profile(column, JSON_BINS, JSON_BINS)),
            }
            for column in subject.columns()
        ],
    }
