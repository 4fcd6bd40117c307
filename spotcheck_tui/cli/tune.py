"""`spotcheck tune`"""

from typing import Any

import click

from spotcheck.api.requests import TuneRequest
from spotcheck_tui.cli import options as cli
from spotcheck_tui.cli.improving import improve, step_options


@click.command(
    cls=cli.Command,
    short_help="Tune a model's hyperparameters.",
    examples=["tune last --budget 60", "tune last --vary rf.max_depth=3,5,None --nested"],
    common=["models", "param", "trials", "budget"],
)
@cli.run_argument
@cli.request_options(TuneRequest)
@step_options
def tune(reference: str, **values: Any) -> int:
    """Try other hyperparameters for a model of RUN, on the same folds. The best join the leaderboard.

    Without --vary, the family's usual ranges are searched.
    """
    from spotcheck.api import improve as api

    request = cli.to_request(TuneRequest, values)
    return improve(reference, values, lambda run: api.tune(run, request))
