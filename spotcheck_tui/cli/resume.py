"""`spotcheck resume`"""

from typing import Any

import click

from spotcheck.api.runs import open_run
from spotcheck.options import RUNNING, TRYING
from spotcheck_tui.cli.run import detach_option
from spotcheck_tui.cli.shared import (
    GroupedCommand,
    ascii_option,
    engine_options,
    json_option,
    run_argument,
    to_options,
)
from spotcheck_tui.cli.watch import announce_detached, follow_and_print


@click.command(cls=GroupedCommand, short_help="Go on with a run, or add models to it.")
@run_argument
@engine_options(TRYING, RUNNING, "top")
@click.option("--complete", is_flag=True, help="Finish every model that the race or screening dropped.")
@click.option("--mix-versions", is_flag=True, help="Go on although the libraries' versions have changed.")
@detach_option
@json_option
@ascii_option
def resume(
    reference: str,
    complete: bool,
    mix_versions: bool,
    detach: bool,
    as_json: bool,
    ascii_only: bool,
    **values: Any,
) -> int:
    """Go on with RUN from where it stopped. Only fits that it lacks are made.

    --models, --preset, --param and --views add candidates, to a live run too. Naming a model that was
    dropped, skipped or failed gives it another go, and so does a new --timeout or --memory for
    those that the old limit ended.
    """
    options, run = to_options(None, values), open_run(reference)
    run.detach, run.mix_versions = detach, mix_versions
    run.set_limits(options)
    was_live, is_adding = run.is_live, options.models or options.preset or options.param or options.views
    if is_adding:
        run.add_models(options)
    elif options.exclude:
        run.skip(options.exclude)
    dropped = [row.name for row in run.board().rows if row.status == "dropped"] if complete else []
    run.complete(dropped, options.budget)
    if not (is_adding or dropped):
        run.resume(options.budget, options.no_race)
    if detach:
        return announce_detached(run, as_json)
    return follow_and_print(run, values["top"] or run.options.top, as_json, ascii_only, owns_run=not was_live)
