"""The highlighted model's overview, under the leaderboard of a large terminal."""

import asyncio

from spotcheck.api.inspection import Inspection, PlotRequest
from spotcheck.api.leaderboard import Leaderboard, Row
from spotcheck.api.run import Run
from spotcheck.errors import SpotcheckError
from spotcheck_tui.pages.plots.overview import overview
from spotcheck_tui.widgets.dialogs import paragraphs
from spotcheck_tui.widgets.page import Page
from spotcheck_tui.widgets.workers import in_thread, worker

SETTLE_SECONDS = 0.25  # a cursor that is passing through sends nothing down the link


class Overview(Page):
    def __init__(self, run: Run) -> None:
        super().__init__()
        self.inspection = Inspection(run)
        self._shown_for: object = None

    def show_model(self, leaderboard: Leaderboard, row: Row | None) -> None:
        subject = row, leaderboard.metric, leaderboard.state, leaderboard.threshold
        if self.display and row and subject != self._shown_for:
            self._shown_for = subject
            self._read(PlotRequest(models=(row.name,), metric=leaderboard.metric))

    def forget(self) -> None:
        self._shown_for = None

    @worker("overview")
    async def _read(self, request: PlotRequest) -> None:
        await asyncio.sleep(SETTLE_SECONDS * bool(self.blocks))
        try:
            self.show(overview(await in_thread(self.inspection.page, request)))
        except SpotcheckError as error:
            self.show(paragraphs(str(error)))
