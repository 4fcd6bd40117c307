"""`spotcheck report`"""

from typing import Any

import click

from spotcheck_tui.cli.shared import engine_options, run_argument, split_lists, tell, to_options


@click.command(short_help="Write a run's report: HTML, Markdown, or the board as CSV or JSON.")
@run_argument
@click.option("--out", required=True, type=click.Path(), metavar="FILE", help=".html, .md, .csv or .json.")
@click.option("--models", multiple=True, metavar="A,B", help="The models to detail. Default: the winner.")
@engine_options("metric", "plugin")
@click.option("--overwrite", is_flag=True, help="Replace the file if it exists.")
def report(reference: str, out: str, models: tuple[str, ...], overwrite: bool, **values: Any) -> None:
    """Write the data summary, findings, board and plots of RUN, and the command that repeats it.

    It makes no new fit, takes no look at the holdout, and holds none of your rows. Importance and the
    curves are included once `spotcheck inspect` has made them.
    """
    from spotcheck.api.runs import open_run
    from spotcheck_tui.render.report import write_report

    options = to_options(None, values)
    write_report(open_run(reference), out, split_lists(models), options.metric, overwrite)
    tell(f"Wrote {out}.")
