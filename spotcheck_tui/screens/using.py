"""Exporting, using and evaluating a model, and saving other files, from Results and from Details."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache

from textual.app import App

from spotcheck.api.deliver import Delivery
from spotcheck.api.inspection import Inspection, PlotRequest
from spotcheck.api.leaderboard import Row
from spotcheck.api.rows import predicted_rows
from spotcheck.api.run import Run
from spotcheck.api.what_if import NewRows, RunRows
from spotcheck_tui.forms.files import EvaluateForm, ExportForm, ForecastForm, ModelForm, PredictForm
from spotcheck_tui.forms.labels import in_labels
from spotcheck_tui.pages.delivered import delivered_sentences
from spotcheck_tui.pages.evaluation import evaluation_page
from spotcheck_tui.render.blocks import Block, Code, Words
from spotcheck_tui.render.styles import MUTED, WARNING
from spotcheck_tui.render.text import count
from spotcheck_tui.screens.rows import RowsScreen
from spotcheck_tui.screens.what_if import WhatIfScreen
from spotcheck_tui.widgets.commands import Command
from spotcheck_tui.widgets.dialogs import TextDialog
from spotcheck_tui.widgets.form import FormDialog
from spotcheck_tui.widgets.frame import saying_if_slow
from spotcheck_tui.widgets.paths import PathDialog
from spotcheck_tui.widgets.workers import in_thread

EVALUATE = Command(
    "evaluate", "Evaluate on later rows", "Score this model on a newer table, and look for drift."
)


async def export(app: App, run: Run, row: Row) -> None:
    if answer := await app.push_screen_wait(FormDialog(form := ExportForm(run, row))):
        app.push_screen(TextDialog("Done", _delivered(answer[0], form), ""))


async def predict(app: App, run: Run, row: Row) -> None:
    if run.plan.horizon:
        await _predict(app, ForecastForm(run, row, None))
    elif tables := await _ask_for_tables(app, run, f"Which table should {row.title} predict?"):
        await _predict(app, PredictForm(run, row, tables[0], tables[1:]))


async def what_if(
    app: App, rows: Callable[[], RunRows], inspection: Inspection, request: PlotRequest
) -> None:
    """Open the request's row, or else the model's worst mistake. Tab then goes through the others."""
    numbers = await in_thread(inspection.rows_to_explain, request)
    await app.push_screen(WhatIfScreen(rows, numbers, 0, request.label))


async def evaluate(app: App, run: Run, row: Row) -> None:
    if tables := await _ask_for_tables(app, run, f"On which later rows should {row.title} be evaluated?"):
        form = EvaluateForm(run, row, tables[0], tables[1:])
        if answer := await app.push_screen_wait(FormDialog(form)):
            found = replace(answer[0], notes=tuple(map(in_labels, answer[0].notes)))
            app.push_screen(TextDialog("Evaluation", [*evaluation_page(found), *_as_command(form.command)]))


async def _ask_for_tables(app: App, run: Run, question: str) -> tuple[str, ...]:
    """Ask for a table and then for each related one. The result is empty if a question is closed."""
    joins, tables = run.plan.schema.used_joins(run.dataset(()).where), list[str]()
    related = dict.fromkeys(join.table for join in joins)
    for title in (question, *(f"Which table has the current {name}?" for name in related)):
        if not (answer := await app.push_screen_wait(PathDialog(title))):
            return ()
        tables.append(answer[0])
    return tuple(tables)


async def _predict(app: App, form: PredictForm) -> None:
    """Write the predictions, and then show them."""
    if not (answer := await app.push_screen_wait(FormDialog(form))):
        return
    done, table = answer[0], form.table
    with saying_if_slow(app.screen, "Opening the predictions…"):
        frame, shown = await in_thread(predicted_rows, done.card, done.scored, table)
    rows = cache(lambda: NewRows(form.refit, table, frame.iloc[:, 1 : frame.attrs["frozen"]]))

    def explain(numbers: Sequence[int], at: int) -> None:
        app.push_screen(WhatIfScreen(rows, numbers, at, form.request.label))

    titles = f"{table.name if table else 'Forecast'} › {done.card.title}", count(len(frame), "prediction")
    app.push_screen(
        RowsScreen(
            form.run, titles, frame, explain if done.card.targets else None, shown, _delivered(done, form)
        )
    )


def _delivered(done: Delivery, form: ModelForm) -> list[Block]:
    notes = (Words(in_labels(note), WARNING) for note in done.notes)
    return [*map(Words, delivered_sentences(done)), *notes, *_as_command(form.command)]


def _as_command(command: str) -> list[Block]:
    return [Words(""), Words("The same as a command:", MUTED), Code(command)]
