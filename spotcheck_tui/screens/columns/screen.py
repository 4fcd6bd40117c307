"""The second screen."""

from dataclasses import replace
from functools import partial

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal, Vertical

from spotcheck.api import column_edits
from spotcheck.api.draft import Draft
from spotcheck_tui.forms.columns import changes_for, task_changes
from spotcheck_tui.forms.form import Choice
from spotcheck_tui.forms.labels import in_labels
from spotcheck_tui.pages.checks import data_warnings, reading_changes, warning_lines
from spotcheck_tui.pages.columns import column_line, column_page, table_facts, task_sentences
from spotcheck_tui.pages.rows import frame_table
from spotcheck_tui.render.blocks import Words
from spotcheck_tui.render.styles import BAD, MUTED, WARNING
from spotcheck_tui.render.text import listed
from spotcheck_tui.screens.columns.column_list import ColumnList
from spotcheck_tui.screens.columns.expression import ExpressionDialog
from spotcheck_tui.screens.columns.join import ask_for_join
from spotcheck_tui.screens.columns.plots import TablePlotsScreen
from spotcheck_tui.screens.draft_screen import FORECAST, DraftScreen
from spotcheck_tui.screens.navigation import OpenModels
from spotcheck_tui.widgets.commands import Command
from spotcheck_tui.widgets.dialogs import TextDialog, paragraphs
from spotcheck_tui.widgets.frame import Footer, Header
from spotcheck_tui.widgets.page import Page
from spotcheck_tui.widgets.prompts import PickDialog
from spotcheck_tui.widgets.workers import in_thread, start_runner, worker

CHANGES_SHOWN = 200
EDIT_EXPRESSION = Choice(None, "expression", "Change the expression, or remove the column", "Derived")

KNOWN_LABELS = "If a column holds known labels, y on it keeps it out of the clustering."


class ColumnsScreen(DraftScreen):
    """Check what will be predicted, and from which columns. Keys act on the selected columns, or else on the
    highlighted one."""

    STAGE = "Columns"
    CSS_PATH = "screen.tcss"
    BINDINGS = [
        Binding("enter", "go_on", "models", tooltip="Go on to choose the models."),
        Binding("y", "target", "target", tooltip="Make this column the target, or all the selected ones."),
        Binding("x", "remove", "exclude", tooltip="Exclude this column, or use one that is excluded."),
        Binding("c", "change", "change", tooltip="Change this column's type or role, or the target's task."),
        Binding(
            "p", "plots", "plots", tooltip="Plot the rows, distributions, missing values and correlations."
        ),
        Binding("a", "add", "add", tooltip="Add a column of your own, derived from the others."),
        Binding("J", "join", "join", tooltip="Join a related table, such as the customers' purchases."),
        Binding(
            "f", "checks", "checks", tooltip="Read the data warnings, and what reading the file changed."
        ),
    ]
    PALETTE = (
        FORECAST,
        Command("filter", "Filter rows", "Use only the rows that meet a condition."),
        Command("task", "Change the task", "Choose classification, regression, clustering or another task."),
        Command("only", "Use only these columns", "Learn from the selected columns and no others."),
        Command("reset", "Reset the columns", "Forget every choice about the columns."),
    )

    def __init__(self, draft: Draft) -> None:
        super().__init__(draft)
        self.title = (
            f"{draft.dataset.name}{f' like {run.name}' if (run := draft.dataset.earlier_run) else ''}"
        )
        self.columns = ColumnList(classes="panel")
        self.question = Page(Words("Checking the table…", MUTED), id="task", classes="answer")
        self.line, self.warnings = Page(id="line"), Page(id="warnings")
        self.rows, self.column, self.checks = (
            Page(id=name, classes="panel") for name in ("rows", "column", "checks")
        )
        self.rows.border_title, self.checks.border_title = "First rows", "Data checks"
        self._plot = "rows"

    def compose(self) -> ComposeResult:
        yield from (Header(), self.question)
        yield Horizontal(
            Vertical(self.columns, self.rows, id="main"), Vertical(self.column, self.checks, id="side")
        )
        yield from (self.line, self.warnings, Footer())

    @worker()
    async def on_mount(self) -> None:
        await start_runner()

    def on_resize(self) -> None:
        self.call_after_refresh(self.on_row_list_changed)

    @worker("column")
    async def on_row_list_changed(self) -> None:
        table, column = self.draft.table, self.columns.current
        if table is None or column not in table.schema.columns or column is None:
            return
        if self.has_class("-wide"):
            self.column.show(
                await in_thread(column_page, table, column, self.column.size.width, self.size.height)
            )
        else:
            self.line.show([await in_thread(column_line, table, column)])

    def check(self) -> None:
        self.draft.check_columns()

    def show_draft(self) -> None:
        table, problem = self.draft.table, self.draft.problem
        if table is None:
            return
        self.sub_title = table_facts(table)
        if problem or table.task is None:
            self.question.show(
                paragraphs(in_labels(problem or "Press y on the column to predict."), BAD * bool(problem))
            )
        else:
            hint = [] if table.schema.named("target") else [Words(KNOWN_LABELS, WARNING)]
            self.question.show(task_sentences(table, self.draft.is_target_guessed) + hint)
        if table is not self.columns.table:
            self.columns.show_table(table)
            self.rows.show([frame_table(table.frame)])
            self.warnings.show(warning_lines(table.findings))
            self.checks.show(data_warnings(table.findings, in_app=True))

    def why_not(self, action: str) -> str | None:
        if action in ("go_on", "task", "checks") and self.draft.problem:
            return "Fix the problem at the top first, or reset the columns (Ctrl+P)."
        if action in ("target", "remove", "change", "only") and not self.columns.chosen:
            return "No column is highlighted."
        return None

    def action_go_on(self) -> None:
        self.post_message(OpenModels(self.draft))

    def action_target(self) -> None:
        names = [column.name for column in self.columns.chosen]
        self.columns.clear_selection()
        self.edit(self.draft.edit, lambda options: column_edits.with_target(options, *names))

    def action_remove(self) -> None:
        self.edit(self.draft.edit, partial(column_edits.toggled, columns=self.columns.chosen))

    def action_only(self) -> None:
        self.edit(self.draft.edit, partial(column_edits.only, columns=self.columns.chosen))

    def action_reset(self) -> None:
        self.edit(self.draft.reset_columns)

    @worker()
    async def action_change(self) -> None:
        chosen = self.columns.chosen
        derivation = self.draft.derivation_of(chosen[0].name) * (len(chosen) == 1)
        choices = changes_for(chosen, self.draft.table.labels if self.draft.table else ())
        title = f"Change {listed([column.name for column in chosen], 3)}"
        if await self._pick(title, [EDIT_EXPRESSION] * bool(derivation) + choices) == (None,):
            await self._derive(derivation)

    @worker()
    async def action_task(self) -> None:
        await self._pick("Change the task", task_changes())

    @worker()
    async def action_add(self) -> None:
        await self._derive("")

    @worker()
    async def action_join(self) -> None:
        if (text := await ask_for_join(self.app, self.draft)) is not None:
            self.show_draft()
            if join := self.draft.dataset.joins.get(text):
                self.columns.go_to(join.features[0].name)

    def action_filter(self) -> None:
        self.app.push_screen(ExpressionDialog(self.draft, None))

    @worker()
    async def action_plots(self) -> None:
        if table := self.draft.table:
            picked = tuple(column.name for column in self.columns.selected)
            screen = TablePlotsScreen(
                replace(table, picked=picked), "scatter" if len(picked) > 1 else self._plot
            )
            await self.app.push_screen_wait(screen)
            self._plot = screen.plot

    def action_checks(self) -> None:
        if table := self.draft.table:
            changes = reading_changes(table.dataset.changes, CHANGES_SHOWN)
            self.app.push_screen(
                TextDialog("Data checks", [*data_warnings(table.findings, True), Words(""), *changes])
            )

    async def _pick(self, title: str, choices: list[Choice]) -> tuple[object] | None:
        dialog = PickDialog(
            title, choices, object(), accept=lambda how: self.draft.edit(how) if how else None
        )
        return await self.app.push_screen_wait(dialog)

    async def _derive(self, replacing: str) -> None:
        if answer := await self.app.push_screen_wait(ExpressionDialog(self.draft, replacing)):
            self.show_draft()
            self.columns.go_to(column_edits.derived_name(answer[0]))
