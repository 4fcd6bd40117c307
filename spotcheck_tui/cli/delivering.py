"""What the commands that use a fitted model share."""

import os
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

from spotcheck.api.launch import prepare_to_load, warm_up
from spotcheck.api.monitor import Monitor
from spotcheck.api.runs import open_run
from spotcheck.errors import SpotcheckError
from spotcheck.options import Options
from spotcheck_tui.cli.output import print_json, status, tell
from spotcheck_tui.render.blocks import Words
from spotcheck_tui.render.text import plain

if TYPE_CHECKING:
    from spotcheck.api.deliver import Delivery, ModelSource
    from spotcheck.api.refit import Refit

SECONDS_FOR_A_LOG = 10  # between two lines on the progress of one piece of work


def may_overwrite(out: str, suffixes: Iterable[str], overwrite: bool, *sources: str | None) -> bool:
    """Refuses `out` before any work is done, and asks about replacing it only if nothing else is wrong."""
    from spotcheck.api.deliver import check_output

    check_output(out, list(suffixes), True, sources)
    can_ask = sys.stdin.isatty() and sys.stderr.isatty()
    if overwrite or not (can_ask and os.path.isfile(os.path.expanduser(out))):
        check_output(out, list(suffixes), overwrite)
        return overwrite
    if not click.confirm(f"{plain(out)} exists. Replace it?", err=True):
        raise SpotcheckError("Nothing was written.")
    return True


def warm_up_for(reference: str, model: str | None) -> None:
    """A run usually holds its winner already fitted, but any other model needs a runner."""
    if model and not reference.lower().endswith(".skops"):
        warm_up()
    prepare_to_load()


def open_refit(reference: str, model: str | None, threshold: str | None, options: Options) -> "Refit":
    from spotcheck.api.leaderboard import as_typed
    from spotcheck.api.refit import Refit

    run = open_run(reference)
    return Refit(run, model and as_typed(run.leaderboard(), [model])[0], threshold, options)


def open_source(
    reference: str, model: str | None, threshold: str | None, options: Options
) -> "tuple[ModelSource, list[str]]":
    """A run's model or a saved one, and any warnings."""
    from spotcheck.api import deliver

    if not deliver.is_model_file(reference):
        return open_refit(reference, model, threshold, options), []
    saved, notes = deliver.open_model(reference, threshold)
    if model not in (None, saved.card.model):
        raise SpotcheckError(f"{reference} holds {saved.card.model} alone. For {model}, use the run.")
    return saved, notes


@contextmanager
def watching(ascii_only: bool) -> Iterator[Monitor]:
    began, last, told = time.monotonic(), "", 0.0
    with status(ascii_only) as draw:

        def show(doing: str) -> None:
            nonlocal last, told
            if draw:
                draw(Words(f"{doing}… {time.monotonic() - began:.0f} s"))
            elif doing != last and (
                doing.partition(":")[0] != last.partition(":")[0]
                or time.monotonic() - told > SECONDS_FOR_A_LOG
            ):
                tell(f"{doing}.")
                last, told = doing, time.monotonic()

        yield Monitor(show)


def report(done: "Delivery", as_json: bool) -> None:
    from spotcheck_tui.pages.delivered import delivered_sentences

    for note in done.notes:
        tell(f"Warning: {note}")
    print_json(done.as_json) if as_json else click.echo("\n".join(map(plain, delivered_sentences(done))))
