"""The panel that shows the head of a table, the progress of reading it, or why it was refused."""

import asyncio
from collections.abc import Sequence

from spotcheck.api.sources import SAMPLE_PREFIX, signature
from spotcheck.errors import SeveralTables, SpotcheckError
from spotcheck.options import Options
from spotcheck_tui.forms.labels import in_labels
from spotcheck_tui.render.blocks import Block, Words
from spotcheck_tui.render.styles import BAD, MUTED
from spotcheck_tui.render.text import count, listed
from spotcheck_tui.widgets.dialogs import paragraphs
from spotcheck_tui.widgets.page import Page
from spotcheck_tui.widgets.workers import in_thread, preload, worker

MAX_TABLES = 40
SETTLE_SECONDS = 0.08  # a cursor that is passing through starts no preview


async def preload_reader(options: Options) -> None:
    is_sample = (options.data or "").startswith(SAMPLE_PREFIX)
    await preload("spotcheck_tui.pages.rows", *["sklearn.datasets"] * is_sample)


class Preview(Page):
    def __init__(self, advice: str = "Press c to change how the table is read.") -> None:
        super().__init__(classes="panel")
        self.advice = advice
        self.sheets: tuple[str, ...] = ()
        self.tables: tuple[str, ...] = ()
        self._previewed: object = None

    def tell(self, title: str, blocks: Sequence[Block]) -> None:
        self.workers.cancel_group(self, "preview")
        self._previewed = None
        self._put(title, blocks)

    def refuse(self, title: str, error: SpotcheckError) -> None:
        self.tell(title, self._refusal(error))

    def show_progress(self, name: str, stage: str | None, share: object = None) -> None:
        done = f" {share:.0%}" if isinstance(share, float) else ""
        self.tell(f"Reading {name}", [Words(f"{stage}…{done}"), Words("Esc cancels.", MUTED)])

    def show_table(self, title: str, options: Options) -> None:
        if signature(options) != self._previewed:
            self._previewed = signature(options)
            self._read(title, options)

    @worker("preview")
    async def _read(self, title: str, options: Options) -> None:
        await asyncio.sleep(SETTLE_SECONDS)
        self._put(title, [Words("Reading the first rows…", MUTED)])
        await preload_reader(options)
        from spotcheck.api.table import preview_table
        from spotcheck_tui.pages.rows import frame_table

        try:
            dataset = await in_thread(preview_table, options)
        except SeveralTables as error:
            self.tables = error.tables
            how = Words("Enter lists them, with a preview of each." if self.advice else "Choose one.", MUTED)
            self._put(title, [Words(listed(self.tables, MAX_TABLES)), how], count(len(self.tables), "table"))
        except SpotcheckError as error:
            self._put(title, self._refusal(error))
        else:
            self.sheets = tuple(dataset.sheets)
            facts = " · ".join([count(dataset.frame.shape[1], "column"), *dataset.reading])
            self._put(title, [frame_table(dataset.frame)], facts)

    def _put(self, title: str, blocks: Sequence[Block], subtitle: str = "") -> None:
        self.set_titles(title, subtitle)
        self.show(blocks)

    def _refusal(self, error: SpotcheckError) -> list[Block]:
        return [*paragraphs(in_labels(error), BAD), Words(""), Words(self.advice, MUTED)]
