"""Writes docs/screenshot.svg from a real run: python -m docs.generate.screenshot"""

import asyncio
import os
import re
import tempfile
from pathlib import Path

from spotcheck.api.inspection import Inspection, PlotRequest
from spotcheck.api.public import start
from spotcheck.api.run import Run
from spotcheck_tui.app import SpotcheckApp

PICTURE = Path(__file__).resolve().parents[1] / "screenshot.svg"


async def photograph(run: Run) -> str:
    app = SpotcheckApp(run=run)
    async with app.run_test(size=(150, 50)) as pilot:
        await pilot.pause(3)  # for the overview to be drawn
        # Without its web font, the picture fetches nothing.
        picture = re.sub(r"@font-face \{.*?\}", "", app.export_screenshot(), flags=re.S)
    return picture.replace("<svg ", '<svg xml:space="preserve" ', 1)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as os.environ["SPOTCHECK_HOME"]:
        finished = start("sample:churn", drop="refund")
        finished.wait()
        Inspection(finished).answer_with_fits(PlotRequest("importance", ()))
        PICTURE.write_text(asyncio.run(photograph(finished)), encoding="utf-8")
