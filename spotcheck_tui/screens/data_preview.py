"""The panel that shows the head of a table, the progress of a load, or why it was refused."""

import asyncio
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING

from rich.console import RenderableType
from rich.text import Text

from spotcheck.errors import SpotcheckError
from spotcheck.options import Options
from spotcheck_tui.render.styles import ACCENT, BAD, MUTED
from spotcheck_tui.render.text import count, plain, plain_lines
from spotcheck_tui.widgets.lines import Draw, Lines
from spotcheck_tui.widgets.shell import in_thread

if TYPE_CHECKING:
    from spotcheck.data.dataset import Dataset

# Two threads that import one large library at once can each be handed it half made.
IMPORTING = threading.Lock()
SETTLE_SECONDS = 0.08  # a cursor that is passing through starts no preview
MAX_BAR = 50


def import_reader(options: Options) -> None:
    with IMPORTING:
        import spotcheck.data.read
        import spotcheck_tui.render.table_rows  # noqa: F401

        if (options.data or "").startswith(spotcheck.data.samples.PREFIX):
            import sklearn.datasets  # noqa: F401


class Preview(Lines):
    DEFAULT_CSS = "Preview { height: 1fr; }"

    def __init__(self, remedy: str = "") -> None:
        super().__init__(lambda width, height: self._content(width, height), classes="panel padded")
        self.remedy = remedy
        self.dataset: Dataset | None = None
        self._content: Draw = lambda width, height: []

    def tell(self, title: str, content: RenderableType) -> None:
        self.workers.cancel_group(self, "preview")
        self._put(title, "", lambda width, height: content)

    def refuse(self, title: str, error: SpotcheckError) -> None:
        self.tell(title, self._refusal(error))

    def show_progress(self, title: str, stage: str, share: float | None) -> None:
        lines = [Text(plain(stage[:1].upper() + stage[1:]) + "…")]
        if share is not None:
            done = round(min(max(share, 0), 1) * MAX_BAR)
            lines.append(
                Text.assemble(("━" * done, ACCENT), ("─" * (MAX_BAR - done), MUTED), f" {share:.0%}")
            )
        self.tell(title, Text("\n").join([*lines, Text("Esc cancels.", MUTED)]))

    def show_table(self, title: str, options: Options, then: Callable[[], object] = lambda: None) -> None:
        async def look() -> None:
            await asyncio.sleep(SETTLE_SECONDS)
            self._put(title, "", lambda width, height: Text("Looking…", MUTED))
            try:
                self.dataset = await in_thread(lambda: _head(options))
            except SpotcheckError as error:
                refusal = self._refusal(error)
                self._put(title, "", lambda width, height: refusal)
            else:
                self._put_table(title, self.dataset)
            then()

        self.run_worker(look, group="preview", exclusive=True)  # type: ignore[arg-type]

    def _put_table(self, title: str, dataset: "Dataset") -> None:
        from spotcheck_tui.render.table_rows import row_lines

        facts = " · ".join([count(dataset.frame.shape[1], "column"), *dataset.reading])
        self._put(title, facts, lambda width, height: row_lines(dataset.frame, width, max(height - 1, 1))[0])

    def _put(self, title: str, subtitle: str, content: Draw) -> None:
        self.border_title = Text(plain(title))  # type: ignore[assignment]
        self.border_subtitle = Text(plain(subtitle))  # type: ignore[assignment]
        self._content = content
        self.redraw()

    def _refusal(self, error: SpotcheckError) -> Text:
        return Text.assemble((plain_lines(str(error)), BAD), "\n\n", (self.remedy, MUTED))


def _head(options: Options) -> "Dataset":
    import_reader(options)
    from spotcheck.data.read import preview_table

    return preview_table(options)
