"""`spotcheck run`"""

import time
from typing import TYPE_CHECKING, Any

import click

from spotcheck.api.launch import check_cluster, check_destination, start_run, warm_up
from spotcheck.options import Options
from spotcheck_tui.cli import options as cli
from spotcheck_tui.cli.output import status, tell
from spotcheck_tui.cli.watch import announce_detached, follow_and_print
from spotcheck_tui.render.blocks import Words
from spotcheck_tui.render.text import capitalised, count, rough_duration, size

if TYPE_CHECKING:
    from spotcheck.api.setup import Setup


@click.command(
    cls=cli.Command,
    short_help="Compare models on a table, without the app.",
    examples=[
        "run sample:churn --drop refund --name churn",
        "run sample:houses --target price --preset best --budget 60",
    ],
    common=["target", "preset", "models", "metric", "drop", "holdout", "budget", "name", "as_json"],
)
@cli.data_argument
@cli.engine_options()
@cli.detach_option
@cli.json_option
@cli.ascii_option
def run(data: str | None, detach: bool, as_json: bool, ascii_only: bool, **values: Any) -> int:
    """Cross-validate models on DATA, and print the leaderboard, its boxplots and a summary.

    With --like, DATA may be left out, and the earlier run's copy of the table is used.
    """
    began, options = time.time(), cli.to_options(data, values)
    check_destination(options)
    warm_up()
    check_cluster(options)
    setup = _prepare(options, ascii_only)
    tell(_outline(setup))
    started = start_run(setup, detach, began)
    del setup  # the run file has the table now
    if detach:
        return announce_detached(started, as_json)
    return follow_and_print(started, options.top, as_json, ascii_only)


def _prepare(options: Options, ascii_only: bool) -> "Setup":
    with status(ascii_only) as draw:

        def report(doing: str, share: float | None = None) -> None:
            if draw:
                draw(Words(capitalised(doing) + ("" if share is None else f" {share:.0%}")))

        report("Starting")
        from spotcheck.api.like import load_table
        from spotcheck.api.setup import prepare_run

        dataset = load_table(options, report)
        report("Joining the tables" if options.join else "Checking the table")
        return prepare_run(dataset, options)


def _outline(setup: "Setup") -> str:
    from spotcheck.api.like import not_carried_over

    plan, most = setup.plan, "up to " * setup.may_stop_early
    notes = [
        *not_carried_over(setup.options),
        *(each.seen for each in plan.findings if each.code == "joined"),
    ]
    fits = "" if most else f"{count(setup.fits, 'fit')}, "
    return "".join(f"{note}\n" for note in notes) + (
        f"The task is {plan.task_title} ({plan.task_reason}).\n"
        f"Trying {most}{count(len(setup.to_fit), 'model')} on {plan.scheme.description}: "
        f"{fits}about {rough_duration(setup.seconds)}, "
        f"up to {size(setup.file_bytes)} on disk.\n"
        + (setup.download and f"{setup.download} --embeddings none does without.\n")
        + "The run's file holds a copy of the table, so only you can read it."
    )
