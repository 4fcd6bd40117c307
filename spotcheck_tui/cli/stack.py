"""`spotcheck stack`"""

from typing import Any

import click

from spotcheck.api.requests import StackRequest
from spotcheck_tui.cli import options as cli
from spotcheck_tui.cli.improving import improve, step_options


@click.command(
    cls=cli.Command,
    short_help="Combine several models into one.",
    examples=["stack last", "stack last --models lda,logistic,bayes --with linear"],
    common=["models", "meta_model"],
)
@cli.run_argument
@cli.request_options(StackRequest)
@step_options
def stack(reference: str, **values: Any) -> int:
    """Combine models of RUN from their out-of-fold predictions. The stack joins the leaderboard."""
    from spotcheck.api import improve as api

    asked = cli.to_request(StackRequest, values)
    return improve(
        reference,
        values,
        lambda run: api.stack(run, asked.models, asked.meta_model, asked.param, asked.budget),
    )
