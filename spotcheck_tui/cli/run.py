"""`spotcheck run`"""

import time
from typing import TYPE_CHECKING, Any

import click
from rich.text import Text

from spotcheck.api.launch import check_cluster, check_destination, start_run, warm_up
from spotcheck.options import Options
from spotcheck_tui.cli.shared import (
    GroupedCommand,
    ascii_option,
    data_argument,
    engine_options,
    json_option,
    tell,
    to_options,
)
from spotcheck_tui.cli.watch import announce_detached, follow_and_print, status
from spotcheck_tui.render.text import count, plain, rough_duration, size

if TYPE_CHECKING:
    from spotcheck.api.setup import Setup

detach_option = click.option("--detach", is_flag=True, help="Return at once, and leave the run going.")


@click.command(cls=GroupedCommand, short_help="Compare models on a table, with no screen.")
@data_argument
@engine_options()
@detach_option
@json_option
@ascii_option
def run(data: str | None, detach: bool, as_json: bool, ascii_only: bool, **values: Any) -> int:
    """Cross-validate models on DATA, then print the board, the boxplots and the verdict.

    With --like, DATA may be left out: the earlier run's copy of the table is used.
    """
    began, options = time.time(), to_options(data, values)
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
                draw(Text(plain(doing) + ("" if share is None else f" {share:.0%}"), no_wrap=True))

        report("Starting")
        from spotcheck.api.like import load_table
        from spotcheck.api.setup import prepare_run

        dataset = load_table(options, report)
        report("Checking the table")
        return prepare_run(dataset, options)


def _outline(setup: "Setup") -> str:
    from spotcheck.api.like import not_carried_over

    plan = setup.plan
    return "".join(f"{note}\n" for note in not_carried_over(setup.options)) + (
        f"Task: {plan.task_called} ({plan.task_reason}).\n"
        f"{count(len(setup.to_fit), 'model')} on {plan.scheme.description}: {count(setup.fits, 'fit')}, "
        f"about {rough_duration(setup.seconds)}, about {size(setup.file_bytes)} on disk."
    )
