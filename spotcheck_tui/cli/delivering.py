"""What `export` and `predict` share."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

from spotcheck.api.forms import Monitor
from spotcheck.api.requests import ExportRequest
from spotcheck.api.runs import open_run
from spotcheck.errors import SpotcheckError
from spotcheck.options import Options
from spotcheck_tui.cli.output import status, tell
from spotcheck_tui.render.blocks import Words
from spotcheck_tui.render.text import plain

if TYPE_CHECKING:
    from spotcheck.api.deliver import Delivery
    from spotcheck.api.refit import Refit


def may_overwrite(out: str, overwrite: bool) -> bool:
    can_ask = sys.stdin.isatty() and sys.stderr.isatty()
    if overwrite or not (can_ask and os.path.isfile(os.path.expanduser(out))):
        return overwrite
    if not click.confirm(f"{plain(out)} exists. Replace it?", err=True):
        raise SpotcheckError("Nothing was written.")
    return True


def open_refit(reference: str, request: ExportRequest, options: Options) -> "Refit":
    from spotcheck.api.refit import Refit

    return Refit(open_run(reference), request.model, request.threshold, options)


@contextmanager
def watching(ascii_only: bool) -> Iterator[Monitor]:
    began, last = time.monotonic(), ""
    with status(ascii_only) as draw:

        def show(doing: str) -> None:
            nonlocal last
            if draw:
                draw(Words(f"{doing}… {time.monotonic() - began:.0f} s"))
            elif doing != last:
                tell(f"{doing}.")
            last = doing

        yield Monitor(show)


def report(done: "Delivery") -> None:
    from spotcheck_tui.pages.delivered import delivered_sentences

    for note in done.notes:
        tell(f"Warning: {note}")
    click.echo("\n".join(map(plain, delivered_sentences(done))))
