"""`spotcheck resume`"""

from dataclasses import replace
from typing import Any

import click

from spotcheck.api.runs import open_run
from spotcheck.options import RUNNING, SPECS, TRYING
from spotcheck_tui.cli import options as cli
from spotcheck_tui.cli.watch import announce_detached, follow_and_print

ADD = replace(SPECS["models"], flags=("--add",), help="Families or models to add, such as rf,knn-7.")


@click.command(
    cls=cli.Command,
    short_help="Go on with a run, or add models to it.",
    examples=["resume last", "resume last --add knn,svmr"],
    common=["models", "complete", "budget", "detach"],
)
@cli.run_argument
@cli.declared_options({"models": ADD})
@cli.engine_options(TRYING, RUNNING, "top", without=["models"])
@cli.option("--complete", is_flag=True, help="Finish cross-validating the models that were eliminated early.")
@cli.option(
    "--mix-versions", is_flag=True, group=RUNNING, help="Go on although a library's version has changed."
)
@cli.detach_option
@cli.json_option
@cli.ascii_option
def resume(
    reference: str, complete: bool, detach: bool, as_json: bool, ascii_only: bool, **values: Any
) -> int:
    """Go on with RUN from where it stopped. Only the fits that it lacks are made.

    --add, --preset, --param and --views add models, also to a live run. A model that was eliminated, was
    skipped or failed is tried again if you name it. A new --timeout or --memory does the same for the
    models that the old limit ended.
    """
    options, run = cli.to_options(None, values), open_run(reference)
    run.detach, run.mix_versions = detach, values["mix_versions"]
    run.set_limits(options)
    was_live = run.is_live
    run.go_on(options, complete)
    if detach:
        return announce_detached(run, as_json)
    return follow_and_print(run, values["top"] or run.options.top, as_json, ascii_only, owns_run=not was_live)
