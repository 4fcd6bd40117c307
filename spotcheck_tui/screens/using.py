"""Exporting a model, predicting with it and saving other files, from Results and from Details."""

from textual.app import App

from spotcheck.api.file_forms import ExportForm, ModelForm, PredictForm, SaveForm
from spotcheck.api.leaderboard import Row
from spotcheck.api.run import Run
from spotcheck_tui.pages.delivered import delivered_sentences
from spotcheck_tui.render.blocks import Code, Words
from spotcheck_tui.render.styles import MUTED, WARNING
from spotcheck_tui.widgets.dialogs import TextDialog
from spotcheck_tui.widgets.form import FormDialog
from spotcheck_tui.widgets.paths import PathDialog


async def export(app: App, run: Run, row: Row) -> None:
    await _deliver(app, ExportForm(run, row))


async def predict(app: App, run: Run, row: Row) -> None:
    if table := await app.push_screen_wait(PathDialog(f"Which table should {row.title} predict?")):
        await _deliver(app, PredictForm(run, row, table[0]))


async def save(app: App, form: SaveForm) -> None:
    if written := await app.push_screen_wait(FormDialog(form)):
        app.notify(f"Wrote {written[0]}.")


async def _deliver(app: App, form: ModelForm) -> None:
    if answer := await app.push_screen_wait(FormDialog(form)):
        said = [
            *map(Words, delivered_sentences(answer[0])),
            *(Words(note, WARNING) for note in answer[0].notes),
        ]
        app.push_screen(
            TextDialog(
                "Done", [*said, Words(""), Words("The same as a command:", MUTED), Code(form.command)], ""
            )
        )
