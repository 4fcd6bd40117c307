"""What the commands print: results on standard output, and progress and errors on standard error."""

import json
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click
from rich.console import Console, RenderableType
from rich.live import Live
from rich.text import Text

from spotcheck_tui.render.terminal.ascii import AsciiOnly, to_ascii, wants_ascii
from spotcheck_tui.render.text import plain_lines

if TYPE_CHECKING:
    from spotcheck_tui.render.blocks import Block

EXIT_NOTHING_RANKED = EXIT_NOT_AS_EXPECTED = 1
EXIT_REFUSED = 2
EXIT_INTERRUPTED = 130
MAX_WIDTH = 140


def console(stderr: bool = False) -> Console:
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def page_width() -> int:
    return min(console().width, MAX_WIDTH)


def print_page(blocks: "Sequence[Block]", ascii_only: bool, height: int = 0) -> None:
    """Plots fill `height`, if one is given."""
    console().print(_drawn(blocks, console(), ascii_only, height), crop=False)


def print_json(value: Any) -> None:
    click.echo(json.dumps(value, allow_nan=False, default=str))


def tell(message: str) -> None:
    text = plain_lines(message)
    print(to_ascii(text) if wants_ascii("--ascii" in sys.argv) else text, file=sys.stderr, flush=True)


@contextmanager
def status(ascii_only: bool) -> "Iterator[Callable[..., None] | None]":
    """Gives a function that redraws a few passing blocks, or None where standard error is a log."""
    errors, shown = console(stderr=True), list[object]()
    if not errors.is_interactive:
        yield None
        return
    with Live(console=errors, auto_refresh=False, transient=True, redirect_stdout=False) as live:

        def draw(*blocks: "Block") -> None:
            if list(blocks) != shown:
                shown[:] = blocks
                live.update(_drawn(blocks, errors, ascii_only), refresh=True)

        yield draw


def _drawn(blocks: "Sequence[Block]", output: Console, ascii_only: bool, height: int = 0) -> RenderableType:
    from spotcheck_tui.render.terminal.page import page_lines

    ascii_only = wants_ascii(ascii_only)
    is_plain = ascii_only or output.no_color or output.color_system is None
    lines = page_lines(blocks, min(output.width, MAX_WIDTH), height, "plain" if is_plain else "dark")
    page = Text("\n").join(lines)
    return AsciiOnly(page) if ascii_only else page
