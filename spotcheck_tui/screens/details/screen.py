"""The Details screen: the plots of one model, or of several side by side."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import pandas as pd
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal, Vertical

from spotcheck.api.extra_fits import ExtraFits
from spotcheck.api.inspection import (
    PLOTS,
    FitsNeeded,
    Inspection,
    Plot,
    PlotRequest,
    PlotResult,
    without_unused_settings,
)
from spotcheck.api.leaderboard import Row, Selection
from spotcheck.errors import SpotcheckError
from spotcheck_tui.forms.files import SaveForm
from spotcheck_tui.forms.form import Choice
from spotcheck_tui.forms.labels import in_labels
from spotcheck_tui.forms.plots import plot_setting
from spotcheck_tui.forms.steps import TuneForm
from spotcheck_tui.pages.plots import errors
from spotcheck_tui.pages.plots.curves import kept_sentence
from spotcheck_tui.pages.plots.overview import overview
from spotcheck_tui.pages.plots.registry import how_to_read, plot_page, source_words
from spotcheck_tui.pages.progress import fits_progress
from spotcheck_tui.render.blocks import Block, Words
from spotcheck_tui.render.styles import MUTED, STRONG, WARNING
from spotcheck_tui.render.text import count, listed
from spotcheck_tui.screens import using
from spotcheck_tui.screens.details.contents import contents, tabs
from spotcheck_tui.screens.details.views import PLOT_WIDGETS, MatrixView, PlotView, ThresholdView, view_for
from spotcheck_tui.screens.navigation import OpenDetails
from spotcheck_tui.screens.rows import RowsScreen
from spotcheck_tui.screens.what_if import WhatIfScreen, run_rows
from spotcheck_tui.widgets.commands import Command
from spotcheck_tui.widgets.dialogs import ConfirmDialog
from spotcheck_tui.widgets.form import FormDialog, ask_for, ask_to_save
from spotcheck_tui.widgets.frame import AppScreen, Footer, Header, saying_if_slow
from spotcheck_tui.widgets.page import Page
from spotcheck_tui.widgets.prompts import PickDialog
from spotcheck_tui.widgets.run_watcher import RunWatcher
from spotcheck_tui.widgets.workers import HOLDS_KEYS, in_thread, start_runner, worker

ROWS_READ = 50
TEST_SET_WARNING = "Each use is counted, because reuse makes the score optimistic."


class DetailsScreen(AppScreen):
    """Every number comes from rows that the model was not fitted on. Most plots are drawn at once from stored
    predictions. Those that need new fits wait for Enter, unless the overview needs them and they take
    only seconds. New fits are saved in the run."""

    STAGE = "Details"
    CSS_PATH = "screen.tcss"
    BINDINGS = [
        Binding("tab", "switch(1)", "next plot", tooltip="Show the next plot."),
        Binding("shift+tab", "switch(-1)", tooltip="Show the plot before."),
        Binding("p", "plots", "plots", tooltip="Choose a plot by the question that it answers."),
        Binding("enter", "fit", "fit", tooltip="Make the new fits that this plot needs."),
        Binding("enter", "rows", "rows", tooltip="List your own rows behind this plot or cell."),
        Binding("enter", "change_row", "what if", tooltip="Change the values of the row that is explained."),
        Binding("w", "what_if", "what if", tooltip="Change a row's values, and see its prediction move."),
        Binding("x", "stop", "stop", tooltip="Stop this plot's new fits."),
        Binding("t", "tune", "tune", False, tooltip="Tune the hyperparameters of this model."),
        Binding("P", "predict", "predict", False, tooltip="Predict the rows of a new table with this model."),
        Binding("e", "export", "export", False, tooltip="Export this model, fitted on all rows."),
    ]
    PALETTE = (
        Command(
            "holdout", "Use the test set (holdout)", f"Score on the test set, or go back. {TEST_SET_WARNING}"
        ),
        Command("browse", "Browse the predictions", "See every row beside its out-of-fold prediction."),
        Command("predictions", "Save the predictions", "Save all of this model's out-of-fold predictions."),
        using.EVALUATE,
    )

    def __init__(self, opened: OpenDetails) -> None:
        super().__init__()
        self.run, self.leaderboard, self.top = opened.run, opened.leaderboard, opened.top
        self.inspection, self.watcher = (
            Inspection(self.run),
            RunWatcher(self.run, self.leaderboard.metric, self.leaderboard),
        )
        self.question = PlotRequest(
            opened.plot, opened.models, metric=self.leaderboard.metric, row=opened.row
        )
        self.plots: list[Plot] = [self.plot]
        self.answer: PlotResult | None = None
        self.refusal: SpotcheckError | None = None
        self.wanted: list[Any] = []  # the new fits that the page lacks
        self.views = {kind: kind() for kind in (PlotView, *PLOT_WIDGETS.values())}
        self.tabs, self.contents, self.legend = Page(id="tabs"), Page(id="contents"), Page(id="legend")
        self._has_fitted_unasked = False
        self._fits_at_once = opened.fits_at_once
        self._run_rows = run_rows(self.run, next(iter(opened.models), ""))
        self._follow_step = opened.follow_step

    def compose(self) -> ComposeResult:
        yield from (
            Header(),
            self.tabs,
            Horizontal(self.contents, Vertical(*self.views.values(), self.legend, id="main")),
        )
        yield from (self.watcher, Footer())

    @property
    def plot(self) -> Plot:
        return PLOTS[self.question.plot]

    @property
    def view(self) -> PlotView:
        return self.views[view_for(self.plot)]

    @property
    def rows(self) -> list[Row]:
        return [row for name in self.question.models for row in self.leaderboard.rows if row.name == name]

    @property
    def asked(self) -> PlotRequest:
        top = self.top if self.plot.models == "board" else ROWS_READ
        cell = self.view.cell if isinstance(self.view, MatrixView) else None
        return without_unused_settings(replace(self.question, top=top, cell=cell))

    def on_mount(self) -> None:
        self.query_one(MatrixView).labels = self.leaderboard.plan.labels
        self.ask()
        self._list_plots()

    def on_plot_view_changed(self, message: PlotView.Changed) -> None:
        self.ask(**message.settings)

    @worker()
    async def on_plot_view_setting_wanted(self, message: PlotView.SettingWanted) -> None:
        def check(name: str, value: Any) -> None:
            with suppress(FitsNeeded):
                self.inspection.answer(replace(self.asked, **{name: value}))

        shown = self.question
        if message.name == "series" and self.answer:  # which the plot may have chosen itself
            shown = replace(shown, series=self.answer.numbers["series"])
        if answer := await ask_for(self.app, plot_setting(self.run, shown, message.name), check):
            self._fits_at_once = message.name in ("row", "by", "label")  # quick, and just asked for
            self.ask(**{message.name: answer[0]})

    @worker(HOLDS_KEYS)
    async def on_threshold_view_decided(self, message: ThresholdView.Decided) -> None:
        answer = await in_thread(self.inspection.answer, self.asked)  # the one on the screen may lag the keys
        if message.is_kept:
            await in_thread(self.inspection.keep_threshold, answer)
        else:
            await in_thread(self.inspection.forget_threshold, answer.question)
        self.notify(kept_sentence(answer) if message.is_kept else "The run's own threshold applies again.")
        self.ask(threshold=None)

    def on_run_watcher_changed(self) -> None:
        before, shown = self.rows or self.leaderboard.ranked, self.watcher.leaderboard
        self.leaderboard = shown or self.leaderboard
        self.ask() if before != (self.rows or self.leaderboard.ranked) else self._show()

    def on_run_watcher_ended(self, message: RunWatcher.Ended) -> None:
        if message.error is not None:
            self.notify(in_labels(message.error) or "The fits were stopped.", severity="warning", timeout=15)
        self.ask()

    def ask(self, **changes: Any) -> None:
        if changes.get("plot", self.plot.name) != self.plot.name:
            self.answer, self.refusal, self.wanted, self.view.top = None, None, [], 0
            changes["by"] = None  # a column that splits the score may be no feature
        self.question = replace(self.question, **changes)
        self.query_one(ThresholdView).typed = self.question.threshold
        self._show()
        self._answer(self.asked) if self.answer else self._first_answer(self.asked)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        is_fitting, is_one = self.plot.name in self.watcher.work, len(self.question.models) == 1
        applies = {
            "fit": bool(self.wanted) and not is_fitting,
            "rows": bool(self.answer and self.plot.listing),
            "change_row": is_one and self.plot.name == "reasons" and bool(self.answer),
            "what_if": is_one and self.leaderboard.task.predicts,
            "browse": is_one and self.leaderboard.task.predicts,
            "stop": is_fitting,
            "tune": is_one,
            "predict": is_one,
            "export": is_one,
            "evaluate": is_one,
            "predictions": is_one and self.leaderboard.task.predicts,
        }
        return applies.get(action, True) and super().check_action(action, parameters)

    def why_not(self, action: str) -> str | None:
        if action == "holdout" and not self.leaderboard.plan.holdout_rows:
            return "This run has no test set."
        if action == "holdout" and not (self.plot.supports_holdout or self.question.on_holdout):
            return "This plot is for choosing a model, so it never uses the test set."
        return None

    def action_switch(self, step: int) -> None:
        self.ask(plot=self.plots[(self.plots.index(self.plot) + step) % len(self.plots)].name)

    @worker()
    async def action_plots(self) -> None:
        choices = [Choice(plot.name, plot.title, plot.shows, plot.question) for plot in self.plots]
        if answer := await self.app.push_screen_wait(PickDialog("Plots", choices, self.plot.name)):
            self.ask(plot=answer[0])

    @worker(HOLDS_KEYS)
    async def action_fit(self) -> None:
        await self._start_fits()

    @worker(HOLDS_KEYS)
    async def action_stop(self) -> None:
        if isinstance(fits := self.watcher.work.get(self.plot.name), ExtraFits):
            await in_thread(fits.cancel)

    @worker(HOLDS_KEYS)
    async def action_rows(self) -> None:
        which, frame = await in_thread(self.inspection.listing, self.asked)
        if not len(frame):
            raise SpotcheckError("There are no such rows.")
        self._show_rows(frame, which)
        await start_runner()

    @worker(HOLDS_KEYS)
    async def action_browse(self) -> None:
        self._show_rows(
            await in_thread(self.inspection.predictions, self.asked, True), "with their predictions"
        )

    @worker(HOLDS_KEYS)
    async def action_what_if(self) -> None:
        await using.what_if(self.app, self._run_rows, self.inspection, self.asked)

    def action_change_row(self) -> None:
        self.action_what_if()

    @worker()
    async def action_tune(self) -> None:
        form = TuneForm(self.run, Selection(self.leaderboard, self.rows[0]).to_tune())
        if answer := await self.app.push_screen_wait(FormDialog(form)):
            self.action_back()
            self._follow_step(answer[0])

    @worker()
    async def action_predict(self) -> None:
        await using.predict(self.app, self.run, *Selection(self.leaderboard, self.rows[0]).to_use())

    @worker()
    async def action_export(self) -> None:
        await using.export(self.app, self.run, *Selection(self.leaderboard, self.rows[0]).to_use())

    @worker()
    async def action_evaluate(self) -> None:
        await using.evaluate(self.app, self.run, *Selection(self.leaderboard, self.rows[0]).to_use())

    @worker()
    async def action_predictions(self) -> None:
        asked = self.asked
        stem = f"{asked.models[0]}-{'holdout' if asked.on_holdout else 'predictions'}"
        form = SaveForm.for_table(
            self.run, "Save the predictions", stem, lambda: self.inspection.predictions(asked)
        )
        await ask_to_save(self.app, form)

    @worker()
    async def action_holdout(self) -> None:
        warning = f"{TEST_SET_WARNING} Every plot that you open counts as a use, until you switch back."
        question = ConfirmDialog("Score on the test set?", warning, "Use the test set", "Keep to the folds")
        if self.question.on_holdout or bool(await self.app.push_screen_wait(question)):
            self.ask(on_holdout=not self.question.on_holdout)

    @worker(HOLDS_KEYS)
    async def _list_plots(self) -> None:
        self.plots = await in_thread(self.inspection.plots_for, self.question.models)
        self._show()

    @worker("answer")
    async def _answer(self, asked: PlotRequest) -> None:
        await self._read(asked)

    @worker(HOLDS_KEYS)
    async def _first_answer(self, asked: PlotRequest) -> None:
        """A plot's keys depend on its answer, so they wait for it."""
        self.workers.cancel_group(self, "answer")
        with saying_if_slow(self, "Reading the predictions…"):
            await self._read(asked)

    async def _read(self, asked: PlotRequest) -> None:
        answer, refusal, is_quick = None, None, False
        try:
            answer = await in_thread(self.inspection.page, asked)
            wanted, is_quick = await in_thread(self.inspection.overview_fits, answer)
        except SpotcheckError as error:
            refusal, wanted = error, list(error.wanted) if isinstance(error, FitsNeeded) else []
        if asked != self.asked:
            return
        self.answer, self.refusal, self.wanted = answer, refusal, wanted
        self._show()
        is_asked, self._fits_at_once = self._fits_at_once, False
        if is_asked and wanted:
            await self._start_fits()
        elif is_quick and not self._has_fitted_unasked:
            self._has_fitted_unasked = True
            with suppress(SpotcheckError):  # Enter will say why
                await self._start_fits(is_asked=False)

    async def _start_fits(self, is_asked: bool = True) -> None:
        name = self.plot.name
        self.watcher.follow(name, await in_thread(ExtraFits, self.run, self.wanted, is_asked))
        self._show()

    def _show_rows(self, frame: pd.DataFrame, which: str) -> None:
        titles = listed((row.title for row in self.rows), 2), f"{count(len(frame), 'row')} {which}"
        explain = self._explain if self.leaderboard.task.predicts else None
        self.app.push_screen(RowsScreen(self.run, titles, frame, explain))

    def _explain(self, numbers: Sequence[int], at: int) -> None:
        """Open one model's row to be changed, or several models' reasons side by side."""
        if len(names := tuple(row.name for row in self.rows)) == 1:
            self.app.push_screen(WhatIfScreen(self._run_rows, numbers, at, self.question.label))
        else:
            self.post_message(
                OpenDetails(self.run, self.leaderboard, names, "reasons", self.top, int(numbers[at]), True)
            )

    def _show(self) -> None:
        names = listed((row.full_title if len(self.rows) == 1 else row.title for row in self.rows), 3)
        self.title = f"{self.leaderboard.plan.data_name} › {names or 'the best of each family'}"
        self.sub_title = source_words(self.answer.numbers) if self.answer else ""
        self.tabs.show(tabs(self.plots, self.plot))
        self.contents.show(contents(self.plots, self.plot))
        self.legend.show([how_to_read(self.answer)] if self.answer else [])
        for view in self.views.values():
            view.display, view.answer = view is self.view, self.answer if view is self.view else None
        self.view.show(self._page())
        self.set_focus(self.view)
        self.refresh_bindings()

    def _page(self) -> list[Block]:
        waiting: list[Block] = [Words("This needs new fits. Press Enter to make them.", MUTED)] * bool(
            self.wanted
        )
        if progress := self.watcher.progress.get(self.plot.name):
            waiting = [fits_progress(progress), Words("The fits are saved in the run.", MUTED)]
        if self.answer and self.plot.name == "summary":
            return overview(self.answer, waiting)
        if self.answer:
            return (
                errors.confusion(self.answer, self.view.cursor)
                if isinstance(self.view, MatrixView)
                else plot_page(self.answer)
            )
        return [
            Words(f"{self.plot.shows}.", STRONG),
            *(waiting or [Words(in_labels(self.refusal or ""), WARNING)]),
        ]
