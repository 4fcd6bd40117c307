"""`spotcheck stop`"""

import click

from spotcheck.api.runs import open_run
from spotcheck_tui.cli.shared import run_argument, split_lists, tell
from spotcheck_tui.cli.watch import way_back
from spotcheck_tui.render.text import listed


@click.command(short_help="Stop a live run, or skip some of its models.")
@run_argument
@click.option("--models", multiple=True, metavar="NAMES", help="Skip only these, and let the rest go on.")
def stop(reference: str, models: tuple[str, ...]) -> None:
    """Stop RUN. Every finished fold is kept, and `resume` goes on from there."""
    run = open_run(reference)
    if models:
        names = [entry.name for entry in run.entries(split_lists(models)) if entry.is_open]
        run.skip(names)
        tell(f"Skipping {listed(names)}." if names else "Those models have ended already.")
    elif run.is_live:
        run.stop_and_wait()
        tell(way_back(run, run.board()))
    else:
        tell("That run is not going.")
