"""`spotcheck report`"""

from typing import Any

import click

from spotcheck.api.runs import open_run
from spotcheck_tui.cli import options as cli
from spotcheck_tui.cli.delivering import watching
from spotcheck_tui.cli.output import tell

OUT_HELP = "The file to write: .html or .md, or the leaderboard alone as .csv or .json."


@click.command(
    cls=cli.Command, short_help="Write a report on a run.", examples=["report last --out report.html"]
)
@cli.run_argument
@cli.option("--out", required=True, type=click.Path(), metavar="FILE", help=OUT_HELP)
@cli.option("--models", multiple=True, metavar="NAMES", help="The models to describe (default: the winner).")
@cli.option("--series", metavar="NAME", help="The series of a forecast to draw (default: the largest).")
@cli.option(
    "--no-new-fits", is_flag=True, help="Leave out importance and effects, unless they have been measured."
)
@cli.engine_options("metric", "plugin")
@cli.overwrite_option
@cli.ascii_option
def report(
    reference: str,
    out: str,
    models: tuple[str, ...],
    series: str | None,
    no_new_fits: bool,
    overwrite: bool,
    ascii_only: bool,
    **values: Any,
) -> None:
    """Write a report on RUN that can be sent to a colleague: the answer and its caveats in plain words, what
    drives the predictions, where the model fails, and the method.

    It holds none of your rows and quotes no cell, though it names classes and common categories, and
    draws one series of a forecast. It does not use the test set.
    """
    from spotcheck.api.leaderboard import as_typed
    from spotcheck_tui.reports import write_report

    metric, run = cli.to_options(None, values).metric, open_run(reference)
    names = as_typed(run.leaderboard(metric), cli.split_lists(models))
    with watching(ascii_only) as watch:
        write_report(run, out, names, metric, overwrite, watch, not no_new_fits, series)
    tell(f"Wrote {out}.")
