"""`spotcheck describe`: all that the Columns screen shows."""

from typing import Any

import click

from spotcheck.errors import SpotcheckError, unknown_name
from spotcheck.options import LEARNING, READING
from spotcheck_tui.cli import options as cli
from spotcheck_tui.cli.output import page_width, print_json, print_page

PLOT_HELP = "Draw one of rows, classes, histograms, missing, by-class, correlations or scatter."


@click.command(
    cls=cli.Command,
    short_help="Show a table's columns, and what the data checks notice.",
    examples=["describe sample:churn --target churned", "describe sample:wine --plot correlations"],
    common=["target", "plot", "columns", "changes", "as_json"],
)
@click.argument("data", type=click.Path(allow_dash=True, readable=False))
@cli.engine_options(
    READING,
    LEARNING,
    "group",
    "time",
    "horizon",
    "series",
    "known",
    "every",
    "combine",
    "absent",
    "holidays",
    "fold_column",
    "weight",
    "seed",
)
@cli.option("--plot", metavar="NAME", help=PLOT_HELP)
@cli.option("--columns", metavar="COLUMNS", multiple=True, help="List or draw these columns only.")
@cli.option("--changes", is_flag=True, help="List the rows and cells that reading left out or changed.")
@cli.json_option
@cli.ascii_option
def describe(
    data: str, plot: str | None, changes: bool, as_json: bool, ascii_only: bool, **values: Any
) -> None:
    """Show how DATA is read, what its columns are, and what the data checks notice."""
    from spotcheck.api.table import TableView
    from spotcheck_tui.pages import columns
    from spotcheck_tui.pages.checks import reading_changes
    from spotcheck_tui.pages.table_plots import TABLE_PLOTS

    if plot is not None and plot not in TABLE_PLOTS:
        raise unknown_name("plot", plot, TABLE_PLOTS)
    if plot and as_json:
        raise SpotcheckError("--plot draws a picture and --json prints numbers. Give one of them.")
    table = TableView.read(cli.to_options(data, values), cli.split_lists(values["columns"]))
    if as_json:
        print_json(table.to_json())
    elif changes:
        listed = [each for each in table.dataset.changes if not table.picked or each.column in table.picked]
        print_page(reading_changes(listed), ascii_only)
    else:
        print_page(
            TABLE_PLOTS[plot].draw(table, page_width(), 0) if plot else columns.describe(table), ascii_only
        )
