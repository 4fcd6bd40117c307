"""Writes docs/screenshot.svg from a real run: python -m docs.generate.screenshot"""

import asyncio
import os
import tempfile
from pathlib import Path

from spotcheck.api.inspection import Inspection, PlotRequest
from spotcheck.api.public import start
from spotcheck.api.run import Run
from spotcheck_tui.app import SpotcheckApp
from spotcheck_tui.widgets.saving import screen_as_svg

PICTURE = Path(__file__).resolve().parents[1] / "screenshot.svg"


async def photograph(run: Run) -> str:
    app = SpotcheckApp(run=run)
    async with app.run_test(size=(150, 50)) as pilot:
        await pilot.pause(3)  # for the overview to be drawn
        return screen_as_svg(app)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as os.environ["SPOTCHECK_HOME"]:
        finished = start("sample:churn", drop="refund")
        finished.wait()
        Inspection(finished).answer_with_fits(PlotRequest("importance", ()))
        PICTURE.write_text(asyncio.run(photograph(finished)), encoding="utf-8")
