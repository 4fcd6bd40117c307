"""The plotext figure on which charts and boxplots are drawn.

plotext has a single global figure, and a NaN or a value far outside the limits ends the whole process. So it
is given only finite values within the limits of each axis.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from rich.cells import cell_len
from rich.text import Text

from spotcheck_tui.render.styles import MUTED
from spotcheck_tui.render.text import clip, plain

MIN_WIDTH, MIN_HEIGHT = 12, 4
FRAME_LINES = 3  # the two edges, and the labels of the ticks
CELLS_FOR_A_TICK = 12

_lock = threading.Lock()


@contextmanager
def blank_figure(width: int, height: int) -> Iterator[tuple[Any, Any]]:
    """Give plotext and its figure, cleared and of this size."""
    with _lock:
        import plotext

        plotext.terminal.limit(False, False)
        figure = plotext.figure
        figure.clear()
        figure.theme("colorless")
        figure.plot_size(max(width, MIN_WIDTH), max(height, MIN_HEIGHT))
        yield plotext, figure


def built(figure: Any) -> list[Text]:
    return list(Text.from_ansi(figure.build().string().rstrip("\n")).split("\n"))


def titled(edge: str, title: str) -> Text:
    """Return the top edge of a frame with a title in it."""
    start = edge.index("┌") + 2
    words = f" {clip(plain(title), len(edge.rstrip()) - start - 4)} "
    return Text.assemble((edge[:start], MUTED), words, (edge[start + cell_len(words) :], MUTED))
