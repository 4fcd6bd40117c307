"""The Results screen: the answer, the live leaderboard and its boxplots."""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Container

from spotcheck.api.improve import tune
from spotcheck.api.improvements import PendingStep, read_improvements
from spotcheck.api.inspection import PlotRequest, applicable_plots
from spotcheck.api.leaderboard import Leaderboard, Row, Selection, leaders
from spotcheck.api.monitor import Monitor
from spotcheck.api.next_steps import NextStep
from spotcheck.api.requests import TuneRequest
from spotcheck.api.run import Run
from spotcheck.errors import SpotcheckError
from spotcheck.options import Options
from spotcheck_tui import reports
from spotcheck_tui.forms.files import SaveForm
from spotcheck_tui.forms.form import Action, Choice, Setting
from spotcheck_tui.forms.steps import AddForm, StackForm, TuneForm
from spotcheck_tui.pages.checks import data_warnings, warning_lines
from spotcheck_tui.pages.leaderboard import boxplots, ending
from spotcheck_tui.pages.progress import progress_words, run_progress, workers
from spotcheck_tui.pages.results import leaderboard_as_markdown
from spotcheck_tui.pages.summary import BY_KEY, run_facts, run_title, summary, whole_summary
from spotcheck_tui.pages.tuning import improvement_sentence
from spotcheck_tui.render.blocks import Block, Code, Heading, Words
from spotcheck_tui.render.styles import BAD, MUTED, WARNING
from spotcheck_tui.render.text import count
from spotcheck_tui.screens import using
from spotcheck_tui.screens.navigation import OpenColumns, OpenDetails, OpenResults
from spotcheck_tui.screens.results import run_pages
from spotcheck_tui.screens.results.leaderboard import LeaderboardList
from spotcheck_tui.screens.results.next_steps import NextStepDialog, NextSteps
from spotcheck_tui.screens.results.overview import Overview
from spotcheck_tui.screens.tuning import TuningScreen
from spotcheck_tui.screens.what_if import run_rows
from spotcheck_tui.widgets.commands import Command
from spotcheck_tui.widgets.dialogs import ConfirmDialog, TextDialog
from spotcheck_tui.widgets.form import FormDialog, ask_for, ask_to_save
from spotcheck_tui.widgets.frame import AppScreen, Footer, Header, saying_if_slow
from spotcheck_tui.widgets.page import Page
from spotcheck_tui.widgets.prompts import AskDialog, PickDialog
from spotcheck_tui.widgets.run_watcher import RunWatcher
from spotcheck_tui.widgets.saving import CopyDialog
from spotcheck_tui.widgets.workers import HOLDS_KEYS, in_thread, worker

# The models that each action applies to.
SUBJECTS: dict[str, Callable[[Selection], list[Row]]] = {
    "details": Selection.to_inspect,
    "tune": Selection.to_tune,
    "stack": Selection.to_stack,
    "predict": Selection.to_use,
    "export": Selection.to_use,
    "evaluate": Selection.to_use,
    "what_if": Selection.to_use,
    "compare": Selection.to_compare,
    "plots": Selection.to_plot,
    "skip": Selection.to_skip,
    "retry": Selection.to_retry,
    "finish": Selection.to_finish,
}
TO_ACT = 'These choices belong to a new run, which "Run again" in the palette (Ctrl+P) sets up.'
ALWAYS = ("help", "app.quit", "app.switch_theme", "log")


class ResultsScreen(AppScreen):
    """Each row is a family's best model, scored on rows that it was not trained on: the mean over the folds,
    ± their standard deviation. A model is "as good" within 0.01 of the best (1% for an error), and "unclear"
    if it is further behind, but not provably. The baseline ignores every column."""

    STAGE = "Results"
    CSS_PATH = "screen.tcss"
    BINDINGS = [
        Binding("enter", "details", "details", tooltip="Open this model's details, or its error."),
        Binding(
            "n", "next_step", "what next", False, tooltip="Take a step that this run's evidence supports."
        ),
        Binding("r", "resume", "resume", tooltip="Resume the stopped run."),
        Binding("r", "retry", "retry", tooltip="Retry or finish this row's models, or the selected ones."),
        Binding("x", "stop", "stop", tooltip="Stop the run. Every finished fit is kept."),
        Binding("s", "skip", "skip", tooltip="Skip this row's unfinished models, or the selected ones."),
        Binding(
            "t", "tune", "tune", tooltip="Tune the hyperparameters of this model, or of the selected ones."
        ),
        Binding("P", "predict", "predict", tooltip="Predict the rows of a new table with this model."),
        Binding("w", "what_if", "what if", tooltip="Change a row's values, and see its prediction move."),
        Binding(
            "e", "export", "export", tooltip="Export this model, fitted on all rows, as a file or a script."
        ),
        Binding("m", "metric", "metric", tooltip="Rank by another metric, with no new fit."),
        Binding("v", "compare", "compare", tooltip="Compare this model with the best, or the selected ones."),
        Binding(
            "p", "plots", "plots", tooltip="Plot the best models by fold, time, preprocessing and similarity."
        ),
        Binding("a", "add", "add", tooltip="Add models, hyperparameter values or preprocessing to the run."),
        Binding("f", "checks", "checks", tooltip="Read the data warnings and the whole summary."),
    ]
    PALETTE = (
        Command("stack", "Stack models", "Combine the selected models, or good models of several families."),
        Command(
            "tuning", "Show tuning results", "See scores by hyperparameter, and what each stack is made of."
        ),
        Command("report", "Write a report", "Save a report on the winner, or on the selected models."),
        Command("copy", "Copy the leaderboard", "Copy the answer and the table as Markdown."),
        Command("command", "Copy the command", "Copy the command that repeats this run."),
        using.EVALUATE,
        Command("again", "Run again", "Start a new run from these choices, this table and its splits."),
        Command("diff", "Diff with another run", "See what changed, and each model's change in score."),
        Command(
            "finish",
            "Finish eliminated models",
            "Finish cross-validating the models that were eliminated early.",
        ),
        Command("top", "Set the boxplots' count", "Set how many models the boxplots show."),
        Command("workers", "Show the workers", "See what each worker is fitting."),
        Command("log", "Show the log", "See the run's file, its log and the command that repeats it."),
        Command("rename", "Rename the run", "Give the run another name."),
    )

    def __init__(self, run: Run, metric: str | None = None, top: int | None = None) -> None:
        super().__init__()
        self.run, self.top = run, top or run.options.top
        self.watcher, self.table, self.overview = RunWatcher(run, metric), LeaderboardList(), Overview(run)
        self.answer, self.boxes, self.warnings = Page(id="answer", classes="answer"), Page(id="boxes"), Page()
        self.next_steps = NextSteps(run)
        self._workers_page: TextDialog | None = None
        self._tuning: PendingStep | None = None
        self._run_rows = lru_cache(maxsize=1)(partial(run_rows, run))

    def compose(self) -> ComposeResult:
        yield from (Header(), self.answer, self.next_steps, Container(self.table, self.boxes, id="ranking"))
        yield from (self.overview, self.warnings, self.watcher, Footer())

    @property
    def leaderboard(self) -> Leaderboard:
        assert self.table.leaderboard is not None
        return self.table.leaderboard

    @property
    def _spare_lines(self) -> int:
        """For further sentences, and for data warnings."""
        return max((self.size.height - 20) // 8, 1)

    def on_screen_resume(self) -> None:
        self.overview.forget()
        self.watcher.read()
        self.on_row_list_changed()
        self._find_next_steps()

    def on_resize(self) -> None:
        self.call_after_refresh(self.on_run_watcher_changed)

    def on_next_steps_found(self) -> None:
        self._show()

    def on_run_watcher_changed(self) -> None:
        self._show()
        self._find_next_steps()

    def _find_next_steps(self) -> None:
        if leaderboard := self.watcher.leaderboard:
            self.next_steps.show_for(leaderboard, self.has_class("-wide", "-tall"))

    def _show(self) -> None:
        leaderboard, trouble = self.watcher.leaderboard, self.watcher.trouble
        blocks: list[Block] = [Words(f"Cannot read the run: {trouble}", BAD)] * bool(trouble)
        if leaderboard:
            self.title, self.sub_title = run_title(leaderboard), run_facts(leaderboard)
            self.table.show_leaderboard(leaderboard)
            blocks += self._summary(leaderboard)
            self.warnings.show(warning_lines(leaderboard.findings, self._spare_lines))
            if self._workers_page and self._workers_page.is_attached:
                self._workers_page.pager.show(workers(leaderboard))
        self.answer.show(blocks)
        self.refresh_bindings()

    def on_row_list_changed(self) -> None:
        if self.table.leaderboard:
            self.on_leaderboard_list_scrolled()
            self.overview.show_model(self.leaderboard, self.table.row)

    def on_leaderboard_list_scrolled(self) -> None:
        best = leaders(self.leaderboard, self.top, self.table.every_model)
        if not self.leaderboard.winner:
            self.boxes.show([])
        elif self.has_class("-wide"):
            contenders = [row for row in self.table.in_sight if row and row.is_as_good]
            scale = [row.spread for row in (*best[:3], *contenders) if row.rank and not row.baseline]
            plot = boxplots(self.leaderboard, self.table.in_sight or [None])
            self.boxes.show([replace(plot, leaders=scale, is_aligned=True)])
        else:
            rows = [row for row in self.table.chosen_models.selected if row.rank] or best
            self.boxes.show([boxplots(self.leaderboard, rows, self.table.row)])

    @worker()
    async def on_run_watcher_ended(self, message: RunWatcher.Ended) -> None:
        found = await in_thread(read_improvements, self.run, str(message.key))
        if isinstance(self.app.screen, TuningScreen):  # it says the same
            return
        if found.problems:
            raise SpotcheckError(" ".join(found.problems))
        self.notify(f"{improvement_sentence(found)} The palette (Ctrl+P) shows more.", timeout=15)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        if action in ("resume", "retry") and self.table.leaderboard:
            is_stopped = self.leaderboard.state == "stopped"
            return (action == "resume") == is_stopped and super().check_action(action, parameters)
        return super().check_action(action, parameters)

    def why_not(self, action: str) -> str | None:
        if self.table.leaderboard is None:
            return None if action in ALWAYS else "The run has not been read yet."
        if action in ("stop", "workers") and self.leaderboard.state != "running":
            return f"The run is {self.leaderboard.state}."
        if action == "next_step" and not self.next_steps.steps:
            is_finished = self.leaderboard.state == "finished"
            return (
                "Nothing in this run calls for a further step."
                if is_finished
                else "The run has not finished."
            )
        if action == "what_if" and not self.leaderboard.task.predicts:
            return "A clustering makes no prediction to explain."
        try:
            self._subjects(action)
        except SpotcheckError as reason:
            return str(reason)
        return None

    def action_details(self) -> None:
        (row,) = self._subjects("details")
        if row.error:
            self.app.push_screen(
                TextDialog(row.full_title, [Words(ending(row)), Words(""), Code(row.error.rstrip())])
            )
        else:
            self._open_details([row], "summary")

    def action_compare(self) -> None:
        rows = self._subjects("compare")
        self._open_details(rows, applicable_plots(len(rows), self.leaderboard.plan.task)[0].name)

    def action_plots(self) -> None:
        self._open_details(self._subjects("plots"), "boxplots")

    def action_checks(self) -> None:
        findings = self.leaderboard.findings
        page = data_warnings(findings, in_app=True) + [Words(TO_ACT, MUTED)] * bool(findings)
        page += [Heading("Summary"), *whole_summary(self.leaderboard, BY_KEY, explained=True)]
        self.app.push_screen(TextDialog("Data checks", page))

    @worker()
    async def action_metric(self) -> None:
        metrics, positive = (
            map(self.leaderboard.task.metric, self.leaderboard.metrics),
            self.leaderboard.plan.positive,
        )
        choices = [
            Choice(metric.name, metric.title, metric.description)
            for metric in metrics
            if not metric.is_signed
        ]
        prompt = f"The positive class is {positive!r}." * (positive is not None)
        if answer := await self.app.push_screen_wait(
            PickDialog("Rank by", choices, self.leaderboard.metric, prompt, self.run.leaderboard)
        ):
            self.watcher.metric = answer[0]
            self.watcher.read()

    def action_skip(self) -> None:
        names = [row.name for row in self._subjects("skip")]
        self._request(f"Skipping {count(len(names), 'model')}. r takes that back.", self.run.skip, names)

    def action_retry(self, action: str = "retry") -> None:
        names = [row.name for row in self._subjects(action)]
        self._request(f"Fitting {count(len(names), 'model')} on every fold.", self.run.complete, names)

    def action_finish(self) -> None:
        self.action_retry("finish")

    def action_resume(self) -> None:
        self._request("Resuming the run.", self.run.resume)

    @worker()
    async def action_stop(self) -> None:
        question = "Every finished fit is kept, and the run can be resumed."
        if await self.app.push_screen_wait(ConfirmDialog("Stop the run?", question, "Stop it", "Let it run")):
            self._request("Stopping the run. r resumes it.", self.run.stop)

    def action_add(self) -> None:
        self._ask_for_models(AddForm(self.run, self.table.row))

    def action_tune(self) -> None:
        self._ask_for_models(TuneForm(self.run, self._subjects("tune")))

    def action_stack(self) -> None:
        self._ask_for_models(StackForm(self.run, self.leaderboard, self._subjects("stack")))

    @worker()
    async def action_export(self) -> None:
        await using.export(self.app, self.run, *self._subjects("export"))

    @worker()
    async def action_predict(self) -> None:
        await using.predict(self.app, self.run, *self._subjects("predict"))

    @worker()
    async def action_evaluate(self) -> None:
        await using.evaluate(self.app, self.run, *self._subjects("evaluate"))

    @worker()
    async def action_report(self) -> None:
        names, metric = [row.name for row in self.table.chosen_models.selected], self.leaderboard.metric

        def write(path: str, overwrite: bool, watch: Monitor) -> None:
            reports.write_report(self.run, path, names, metric, overwrite, watch)

        await ask_to_save(
            self.app,
            SaveForm(self.run, "Write a report", f"{self.leaderboard.name}-report", reports.FORMATS, write),
        )

    @worker(HOLDS_KEYS)
    async def action_again(self) -> None:
        with saying_if_slow(self, "Reading this run's table…"):
            from spotcheck.api.draft import Draft  # it loads DuckDB, which watching a run does not need

            self.post_message(OpenColumns(await in_thread(Draft.like, str(self.run.path))))

    @worker()
    async def action_next_step(self) -> None:
        if step := await self.app.push_screen_wait(NextStepDialog(self.next_steps.steps)):
            self._take(step)

    @worker(HOLDS_KEYS)
    async def action_what_if(self) -> None:
        (row,) = self._subjects("what_if")
        await using.what_if(
            self.app, self._run_rows(row.name), self.overview.inspection, PlotRequest(models=(row.name,))
        )

    def action_copy(self) -> None:
        text = leaderboard_as_markdown(self.leaderboard, self.top, self.table.every_model)
        self.app.push_screen(CopyDialog("The leaderboard as Markdown", text, "leaderboard.md"))

    def action_command(self) -> None:
        self.app.push_screen(
            CopyDialog("The same run as a command", self.run.options.command_line(), "command.txt")
        )

    @worker(HOLDS_KEYS)
    async def action_diff(self) -> None:
        self._pick_other_run(await in_thread(run_pages.other_runs, self.run))

    @worker()
    async def action_top(self) -> None:
        if answer := await ask_for(
            self.app, Setting.of(Options(top=self.top), "top"), lambda name, top: None
        ):
            self.top = answer[0]
            self.on_row_list_changed()

    def action_workers(self) -> None:
        self._workers_page = TextDialog("Workers", workers(self.leaderboard))
        self.app.push_screen(self._workers_page)

    def action_log(self) -> None:
        self._open_page(f"The run {self.run.reference}", run_pages.log_page, self.run)

    def action_tuning(self) -> None:
        if self._tuning and self._tuning.token in self.watcher.work:
            self.app.push_screen(TuningScreen(self._tuning))
        else:
            self._open_page("Tuning and stacking", run_pages.tuning_page, self.run)

    @worker()
    async def action_rename(self) -> None:
        dialog = AskDialog("Rename the run", text=self.leaderboard.name, accept=self.run.rename)
        if answer := await self.app.push_screen_wait(dialog):
            self.notify(f"The run is now named {answer[0]}.")

    def _subjects(self, action: str) -> list[Row]:
        return SUBJECTS[action](self.table.chosen_models) if action in SUBJECTS else []

    def _summary(self, leaderboard: Leaderboard) -> list[Block]:
        answer, further = summary(leaderboard, BY_KEY)
        if leaderboard.state == "running":
            return [
                answer[0],
                run_progress(leaderboard),
                *(Words(n.text, WARNING) for n in leaderboard.notes if n.code == "waiting"),
            ]
        if leaderboard.state == "stopped":
            answer.append(Words(f"The run {progress_words(leaderboard)}. Press r to resume it.", WARNING))
        return [answer[0], *self.next_steps.change, *answer[1:], *further[: self._spare_lines]]

    def _open_details(self, rows: list[Row], plot: str, fits_at_once: bool = False) -> None:
        names = tuple(row.name for row in rows)
        self.post_message(
            OpenDetails(
                self.run, self.leaderboard, names, plot, self.top, None, fits_at_once, self._watch_tuning
            )
        )

    @worker(HOLDS_KEYS)
    async def _take(self, step: NextStep) -> None:
        with saying_if_slow(self, "Starting…"):
            if step.options:
                self.post_message(OpenResults(await in_thread(step.start)))
            elif step.plot:
                self._open_details(
                    [row for row in self.leaderboard.rows if row.name == step.model], step.plot, True
                )
            else:
                self._watch_tuning(
                    PendingStep(self.run, await in_thread(tune, self.run, TuneRequest((step.model,))))
                )

    def _follow(self, step: PendingStep) -> None:
        self.table.clear_selection()  # or the boxplots would leave the new model out
        self.watcher.follow(step.token, step)

    def _watch_tuning(self, step: PendingStep) -> None:
        self._tuning = step
        self._follow(step)
        self.app.push_screen(TuningScreen(step))

    @worker(HOLDS_KEYS)
    async def _request(self, message: str, ask: Callable[..., object], *arguments: Any) -> None:
        await in_thread(ask, *arguments)
        self.notify(message)
        self.watcher.read()

    @worker()
    async def _ask_for_models(self, form: Action) -> None:
        if (answer := await self.app.push_screen_wait(FormDialog(form))) and (step := answer[0]):
            (self._watch_tuning if isinstance(form, TuneForm) else self._follow)(step)

    @worker(HOLDS_KEYS)
    async def _open_page(self, title: str, make: Callable[..., list[Block]], *arguments: Any) -> None:
        with saying_if_slow(self, "Reading the run…"):
            self.app.push_screen(TextDialog(title, await in_thread(make, *arguments)))

    @worker()
    async def _pick_other_run(self, choices: list[Choice]) -> None:
        if answer := await self.app.push_screen_wait(PickDialog("Compare with", choices)):
            self._open_page("Diff", run_pages.comparison_page, answer[0], self.run, self.watcher.metric)
