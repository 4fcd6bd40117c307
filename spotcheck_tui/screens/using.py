"""Exporting, using and evaluating a model, and saving other files, from Results and from Details."""

from dataclasses import replace

from textual.app import App

from spotcheck.api.leaderboard import Row
from spotcheck.api.run import Run
from spotcheck_tui.forms.files import EvaluateForm, ExportForm, ForecastForm, ModelForm, PredictForm, SaveForm
from spotcheck_tui.forms.labels import in_labels
from spotcheck_tui.pages.delivered import delivered_sentences
from spotcheck_tui.pages.evaluation import evaluation_page
from spotcheck_tui.render.blocks import Block, Code, Words
from spotcheck_tui.render.styles import MUTED, WARNING
from spotcheck_tui.widgets.commands import Command
from spotcheck_tui.widgets.dialogs import TextDialog
from spotcheck_tui.widgets.form import FormDialog
from spotcheck_tui.widgets.paths import PathDialog

EVALUATE = Command(
    "evaluate", "Evaluate on later rows", "Score this model on a newer table, and look for drift."
)


async def export(app: App, run: Run, row: Row) -> None:
    await _deliver(app, ExportForm(run, row))


async def predict(app: App, run: Run, row: Row) -> None:
    if run.plan.horizon:
        await _deliver(app, ForecastForm(run, row, None))
    elif tables := await _ask_for_tables(app, run, f"Which table should {row.title} predict?"):
        await _deliver(app, PredictForm(run, row, tables[0], tables[1:]))


async def evaluate(app: App, run: Run, row: Row) -> None:
    if tables := await _ask_for_tables(app, run, f"On which later rows should {row.title} be evaluated?"):
        form = EvaluateForm(run, row, tables[0], tables[1:])
        if answer := await app.push_screen_wait(FormDialog(form)):
            found = replace(answer[0], notes=tuple(map(in_labels, answer[0].notes)))
            app.push_screen(TextDialog("Evaluation", [*evaluation_page(found), *_as_command(form.command)]))


async def save(app: App, form: SaveForm) -> None:
    if written := await app.push_screen_wait(FormDialog(form)):
        app.notify(written[0])


async def _ask_for_tables(app: App, run: Run, question: str) -> tuple[str, ...]:
    """Ask for a table and then for each related one. The result is empty if a question is closed."""
    joins, tables = run.plan.schema.used_joins(run.dataset(()).where), list[str]()
    related = dict.fromkeys(join.table for join in joins)
    for title in (question, *(f"Which table has the current {name}?" for name in related)):
        if not (answer := await app.push_screen_wait(PathDialog(title))):
            return ()
        tables.append(answer[0])
    return tuple(tables)


async def _deliver(app: App, form: ModelForm) -> None:
    if answer := await app.push_screen_wait(FormDialog(form)):
        said = [
            *map(Words, delivered_sentences(answer[0])),
            *(Words(in_labels(note), WARNING) for note in answer[0].notes),
        ]
        app.push_screen(TextDialog("Done", [*said, *_as_command(form.command)], ""))


def _as_command(command: str) -> list[Block]:
    return [Words(""), Words("The same as a command:", MUTED), Code(command)]
