"""What `export` and `predict` share."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click
from rich.text import Text

from spotcheck.errors import SpotcheckError
from spotcheck.options import Options
from spotcheck_tui.cli.shared import tell
from spotcheck_tui.cli.watch import status
from spotcheck_tui.render.text import plain, plain_lines

if TYPE_CHECKING:
    from spotcheck.api.deliver import Delivery, Monitor
    from spotcheck.api.refit import Refit

model_option = click.option(
    "--models", "--model", "model", metavar="NAME", help="A model, or a family's best; the winner by default."
)
threshold_option = click.option(
    "--threshold",
    "threshold",
    metavar="GOAL",
    help="When to predict the positive class: 0.3, f1 or recall=0.9. With 0.5, the model decides.",
)
overwrite_option = click.option("--overwrite", is_flag=True, help="Replace the file if it exists.")


def may_overwrite(out: str, overwrite: bool) -> bool:
    if overwrite or not (
        os.path.isfile(os.path.expanduser(out)) and sys.stdin.isatty() and sys.stderr.isatty()
    ):
        return overwrite
    if not click.confirm(f"{plain(out)} exists. Replace it?", err=True):
        raise SpotcheckError("Nothing was written.")
    return True


def open_refit(reference: str, model: str | None, threshold: str | None, options: Options) -> "Refit":
    from spotcheck.api.refit import Refit
    from spotcheck.api.runs import open_run

    return Refit(open_run(reference), model, threshold, options)


@contextmanager
def watching(ascii_only: bool) -> Iterator["Monitor"]:
    from spotcheck.api.deliver import Monitor

    began, last = time.monotonic(), ""
    with status(ascii_only) as draw:

        def show(doing: str) -> None:
            nonlocal last
            line = f"{plain(doing)}… {time.monotonic() - began:.0f} s" if draw else doing
            if line != last:
                draw(Text(line)) if draw else tell(f"{line}.")
            last = line

        yield Monitor(show)


def report(done: "Delivery") -> None:
    from spotcheck_tui.render.delivered import delivered_lines

    for note in done.notes:
        tell(f"Warning: {note}")
    click.echo(plain_lines("\n".join(delivered_lines(done))))
