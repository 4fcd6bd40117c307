"""A widget that sends the terminal only the lines that changed."""

from collections.abc import Callable, Sequence

from rich.console import Console, RenderableType
from rich.segment import Segment
from rich.text import Text
from textual.geometry import Region, Size
from textual.strip import Strip
from textual.widget import Widget

Draw = Callable[[int, int], RenderableType | Sequence[Text]]

_console = Console(markup=False, emoji=False, highlight=False, force_terminal=True, legacy_windows=False)


def to_strips(content: RenderableType | Sequence[Text], width: int) -> list[Strip]:
    """A list is one Text a line, cut at the edge. Anything else is wrapped by Rich; a str is never markup."""
    if isinstance(content, list | tuple):
        return [_strip(line, width) for line in content]
    if isinstance(content, str | Text) and not content:
        return []
    options = _console.options.update(width=max(width, 1), height=None)
    return [Strip(line) for line in _console.render_lines(content, options, pad=False)]  # type: ignore[arg-type]


def _strip(line: Text, width: int) -> Strip:
    line = line.copy()
    line.truncate(max(width, 1), overflow="ellipsis")
    return Strip(Segment.apply_style(line.render(_console), _console.get_style(line.style)))


def _merged(strip: Strip) -> Strip:
    """Each change of style costs some 25 bytes, so a blank joins its neighbour where that looks the same."""
    merged: list[Segment] = []
    for segment in strip:
        last = merged[-1] if merged else None
        blends = last and _blank_look(last) == _blank_look(segment)
        if last and (last.style == segment.style or (blends and not segment.text.strip())):
            merged[-1] = Segment(last.text + segment.text, last.style)
        elif last and blends and not last.text.strip():
            merged[-1] = Segment(last.text + segment.text, segment.style)
        else:
            merged.append(segment)
    return Strip(merged, strip.cell_length)


def _blank_look(segment: Segment) -> object:
    style = segment.style
    return style if style is None or style.reverse or style.underline else style.bgcolor


class Lines(Widget):
    """Shows what `draw(width, height)` gives, again on each resize and on `redraw()`; or what `show` is
    given. With `height: auto` it is as tall as its content."""

    DEFAULT_CSS = "Lines { height: auto; }"
    ALLOW_SELECT = False

    def __init__(self, draw: Draw | None = None, id: str | None = None, classes: str | None = None) -> None:
        super().__init__(id=id, classes=classes)
        self._draw: Draw = draw or (lambda width, height: [])
        self._strips: list[Strip] = []
        self._drawn_size = Size(0, 0)

    @property
    def text(self) -> str:
        return "\n".join(strip.text.rstrip() for strip in self._strips)

    def show(self, content: RenderableType | Sequence[Text]) -> None:
        self._draw = lambda width, height: content
        self.redraw()

    def strips(self, width: int, height: int) -> list[Strip]:
        return to_strips(self._draw(width, height), width)

    def redraw(self) -> None:
        width, height = self._drawn_size = self.size
        old, new = self._strips, self.strips(width, height) if width else []
        self._strips = new
        if (len(old) != len(new) or not width) and self.styles.is_auto_height:
            self.refresh(layout=True)
            return
        for y in range(min(height, max(len(old), len(new)))):
            if old[y : y + 1] != new[y : y + 1]:
                self.refresh(Region(0, y, width, 1))

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return len(self.strips(width, container.height))

    def render_line(self, y: int) -> Strip:
        if self._drawn_size != self.size:
            self._drawn_size = self.size
            self._strips = self.strips(*self.size)
        strip = self._strips[y] if y < len(self._strips) else Strip([])
        return _merged(strip.adjust_cell_length(self.size.width).apply_style(self.rich_style))
