"""`spotcheck stop`"""

import click

from spotcheck.api.runs import open_run
from spotcheck_tui.cli import options as cli
from spotcheck_tui.cli.output import tell
from spotcheck_tui.cli.watch import way_back
from spotcheck_tui.render.text import listed


@click.command(
    cls=cli.Command,
    short_help="Stop a live run, or skip some of its models.",
    examples=["stop last", "stop last --skip lda,bayes"],
)
@cli.run_argument
@cli.option("--skip", multiple=True, metavar="NAMES", help="Skip these, and let the rest go on.")
def stop(reference: str, skip: tuple[str, ...]) -> None:
    """Stop RUN. Every finished fold is kept, and `spotcheck resume` goes on from there."""
    run = open_run(reference)
    if skip:
        names = [entry.name for entry in run.entries(cli.split_lists(skip)) if entry.is_open]
        run.skip(names)
        tell(f"Skipping {listed(names)}." if names else "Those models have ended already.")
    elif run.is_live:
        run.stop_and_wait()
        tell(way_back(run, run.leaderboard()))
    else:
        tell("That run is not running.")
