"""`spotcheck report`"""

from typing import Any

import click

from spotcheck.api.runs import open_run
from spotcheck_tui.cli import options as cli
from spotcheck_tui.cli.output import tell

OUT_HELP = "The file to write: .html or .md, or the leaderboard alone as .csv or .json."


@click.command(
    cls=cli.Command, short_help="Write a report on a run.", examples=["report last --out report.html"]
)
@cli.run_argument
@cli.option("--out", required=True, type=click.Path(), metavar="FILE", help=OUT_HELP)
@cli.option("--models", multiple=True, metavar="NAMES", help="The models to describe (default: the winner).")
@cli.engine_options("metric", "plugin")
@cli.overwrite_option
def report(reference: str, out: str, models: tuple[str, ...], overwrite: bool, **values: Any) -> None:
    """Write the summary, data checks, leaderboard and plots of RUN, and the command that repeats it.

    A report makes no new fit, does not use the test set, and holds none of your rows. Importance and the
    learning curves are included once `spotcheck inspect` has made them.
    """
    from spotcheck_tui.reports import write_report

    options = cli.to_options(None, values)
    write_report(open_run(reference), out, cli.split_lists(models), options.metric, overwrite)
    tell(f"Wrote {out}.")
