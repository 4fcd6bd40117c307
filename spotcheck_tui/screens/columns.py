"""The second screen: what to predict, and from which columns."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from rich.console import Group
from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical

from spotcheck.api.launch import warm_up
from spotcheck.data.kinds import KINDS, describe_columns
from spotcheck.data.schema import Column, Schema
from spotcheck.errors import SpotcheckError
from spotcheck.options import Options
from spotcheck.planning.audit import TableAudit, audit_table
from spotcheck.planning.target import guess_target
from spotcheck.tasks.registry import CHOICES, TASKS, asked_task
from spotcheck_tui.render.changes import render_changes
from spotcheck_tui.render.findings import finding_lines, render_findings
from spotcheck_tui.render.styles import BAD, MUTED
from spotcheck_tui.render.table_columns import role_counts, table_facts, task_lines
from spotcheck_tui.render.table_pictures import Subject
from spotcheck_tui.render.text import listed, plain
from spotcheck_tui.screens import columns_edits as edits
from spotcheck_tui.screens.columns_expression import ExpressionDialog
from spotcheck_tui.screens.columns_list import ColumnList, column_page, column_summary
from spotcheck_tui.screens.columns_plots import ROWS, PlotsScreen
from spotcheck_tui.screens.draft import Draft, DraftScreen
from spotcheck_tui.screens.models import ModelsScreen
from spotcheck_tui.widgets.dialogs import Choice, PickDialog, TextDialog
from spotcheck_tui.widgets.keys import Key
from spotcheck_tui.widgets.lines import Lines
from spotcheck_tui.widgets.shell import in_thread

WIDE = 130
AUTO = "auto"
CHANGES_SHOWN = 200
NO_FINDINGS = "The checks noticed nothing unusual."
ROLES = {
    "feature": "Learn from it despite any finding, and split by it no more.",
    "left out": "Do not learn from it.",
    "only these": "Learn from the marked columns and no others.",
    "target": "Predict it.",
    "group": "Keep rows that share its value in one fold.",
    "time": "Train on the past by it, and test on what came next.",
    "fold": "It names each row's fold.",
    "weight": "It says how much each row counts, in fitting and in scoring.",
    AUTO: "Leave its role and kind to spotcheck.",
}
ROLES_OF_ONE = ("group", "time", "fold", "weight")


class ColumnsScreen(DraftScreen[TableAudit]):
    DEFAULT_CSS = """
    ColumnsScreen #task { height: auto; min-height: 2; max-height: 5; }
    ColumnsScreen Horizontal { height: 1fr; }
    ColumnsScreen ColumnList { width: 3fr; height: 100%; }
    ColumnsScreen #side { width: 2fr; display: none; }
    ColumnsScreen #page { height: auto; max-height: 65%; min-height: 22; }
    ColumnsScreen #findings { height: 1fr; }
    ColumnsScreen #summary { height: 2; }
    ColumnsScreen #headline { height: 1; }
    ColumnsScreen.wide #side { display: block; }
    ColumnsScreen.wide #summary { display: none; }
    """
    ABOUT = (
        "Check what will be predicted, and from which columns. "
        "Keys act on the marked columns, or else on the highlighted one."
    )
    KEYS_TITLE = "Columns"
    KEYS = (
        Key("enter", "go_on", "models", "Go on to choose the models.", footer=20),
        Key("t", "target", "target", "Predict the highlighted column, or all the marked ones.", footer=10),
        Key("x", "use_or_drop", "use/drop", "Leave a column out, or use one that is left out.", footer=9),
        Key("c", "kind", "kind", "Change the kind: number, category, text or date.", footer=7),
        Key("r", "role", "role", "Choose any role: feature, group, time, fold, or only these.", footer=6),
        Key("d", "derive", "derive", "Add a column of your own, worked out from the others.", footer=8),
        Key("e", "edit_derived", "edit", "Change or remove the highlighted derived column.", footer=9),
        Key("w", "where", "where", "Use only the rows that meet a condition.", footer=7),
        Key(
            "T",
            "task",
            "task",
            "Change the task: classes, a quantity, novelty, clustering and more.",
            footer=5,
        ),
        Key("+", "positive", "positive", "Make the other class the positive one.", footer=4),
        Key("p", "plots", "plots", "See rows, classes, gaps, correlations and scatter plots.", footer=8),
        Key("f", "findings", "findings", "Read what the checks noticed, and what reading changed."),
        Key("u", "undo", "undo", "Undo the last change.", footer=3),
        Key("D", "afresh", "defaults", "Forget every choice about the columns."),
    )

    def __init__(self, draft: Draft) -> None:
        super().__init__(draft)
        self.columns = ColumnList()
        self.task_panel = Lines(self._draw_task, id="task", classes="padded")
        self.summary = Lines(id="summary", classes="padded")
        self.headline = Lines(self._draw_headline, id="headline", classes="padded")
        self.page = Lines(id="page", classes="panel padded")
        self.findings = Lines(id="findings", classes="panel padded")
        self._plots: PlotsScreen | None = None

    def body(self) -> ComposeResult:
        self.findings.border_title = "Findings"
        yield self.task_panel
        yield Horizontal(self.columns.add_class("panel"), Vertical(self.page, self.findings, id="side"))
        yield self.summary
        yield self.headline

    def on_mount(self) -> None:
        self.redraw()
        self.in_turn(self._begin)
        self.background(warm_up, failed=lambda error: None)  # starting will say why

    def on_resize(self) -> None:
        self.set_class(self.app.size.width >= WIDE, "wide")
        self.call_after_refresh(self.on_row_list_changed)

    def on_row_list_changed(self) -> None:
        subject, column = self.columns.subject, self.columns.current
        marked = f"{len(self.columns.marks):,} marked" if self.columns.marks else ""
        self.columns.border_subtitle = marked
        self.redraw_frame()
        if subject is None or column is None:
            return
        if self.has_class("wide"):
            width = self.page.size.width
            self.page.border_title = Text(plain(column.name))  # type: ignore[assignment]
            self.background(lambda: column_page(subject, column, width), self.page.show, group="column")
        else:
            self.background(lambda: column_summary(subject, column), self.summary.show, group="column")

    def check(self, options: Options) -> TableAudit:
        audit = self.draft.audit = audit_table(self.draft.table_for(options), options)
        return audit

    def redraw(self) -> None:
        dataset, audit = self.draft.dataset, self.outcome
        shown = replace(dataset, frame=audit.shown) if audit else dataset
        like = [f"like {dataset.earlier_run.name}"] if dataset.earlier_run else []
        self.set_header(dataset.name, *like, "Columns", right=table_facts(shown))
        if audit is not None and (
            self.columns.subject is None or self.columns.subject.schema is not audit.schema
        ):
            self.columns.show_columns(Subject(audit.shown, audit.schema))
            where = f" · rows where {plain(audit.schema.where)}" if audit.schema.where else ""
            self.columns.border_title = Text(role_counts(audit.schema) + where)  # type: ignore[assignment]
            self.findings.show(
                render_findings(audit.findings) if audit.findings else Text(NO_FINDINGS, MUTED)
            )
            self.on_row_list_changed()
        self.task_panel.redraw()
        self.headline.redraw()

    def why_not(self, action: str) -> str | None:
        if action in ("go_on", "task", "positive", "findings") and self.problem and not self.waiting:
            return "Mend the problem at the top first. D forgets every choice about the columns."
        if action in ("target", "use_or_drop", "kind", "role") and not self.columns.chosen:
            return "No column is highlighted."
        if action in ("plots", "findings") and self.columns.subject is None:
            return "Still looking at the columns."
        if action == "edit_derived" and not self._derivation:
            return "Only a derived column can be edited. d adds one."
        if action == "positive" and len(self._labels) != 2:
            return "Only a target of two classes has a positive one."
        return None

    def action_go_on(self) -> None:
        self.app.push_screen(ModelsScreen(self.draft))

    def action_target(self) -> None:
        names = [column.name for column in self.columns.chosen]
        self.columns.clear_marks()
        self.edit(lambda options: edits.with_target(options, *names))

    def action_use_or_drop(self) -> None:
        self._edit_chosen(edits.toggled)

    def action_kind(self) -> None:
        names = [column.name for column in self.columns.chosen]
        choices = [Choice(kind, kind) for kind in (*KINDS, AUTO)]

        def chosen(kind: str) -> None:
            self.edit(lambda options: edits.with_kind(options, names, None if kind == AUTO else kind))

        self._pick(f"Kind of {listed(names, 3)}", choices, self.columns.chosen[0].kind, chosen)

    def action_role(self) -> None:
        columns = self.columns.chosen
        roles = [role for role in ROLES if len(columns) == 1 or role not in ROLES_OF_ONE]
        whole = {
            "feature": edits.used,
            "left out": edits.left_out,
            "only these": edits.only,
            AUTO: edits.automatic,
        }

        def chosen(role: str) -> None:
            if role == "target":
                self.edit(lambda options: edits.with_target(options, *(column.name for column in columns)))
            else:
                self._edit_chosen(
                    whole.get(role, lambda options, now: edits.with_role(options, now[0], role))
                )

        title = f"Role of {listed([column.name for column in columns], 3)}"
        self._pick(title, [Choice(role, role, ROLES[role]) for role in roles], None, chosen)

    def action_derive(self) -> None:
        self._ask_expression("Derive a column", "", edits.with_derivation)

    def action_edit_derived(self) -> None:
        old = self._derivation
        title = "Change the column, or empty the line to remove it"
        self._ask_expression(title, old, lambda options, text: edits.with_derivation(options, text, old))

    def action_where(self) -> None:
        self._ask_expression("Use only some rows", self.options.where or "", edits.with_condition)

    def action_task(self) -> None:
        choices = [Choice(name, name, task.description) for name, task in CHOICES.items()]
        choices.append(Choice(AUTO, AUTO, "Guess it from the target."))

        def chosen(task: str) -> None:
            self.edit(lambda options: edits.with_task(options, None if task == AUTO else task))

        task = self.outcome.task if self.outcome else None
        self._pick("Task", choices, TASKS[task].called if task else None, chosen)

    def action_positive(self) -> None:
        self.edit(
            lambda options: replace(options, positive=self._labels[0]) if len(self._labels) == 2 else options
        )

    def action_plots(self) -> None:
        if (subject := self.columns.subject) is not None:
            picked = tuple(column.name for column in self.columns.marked)
            picture = "scatter" if len(picked) > 1 else self._plots.picture if self._plots else ROWS
            self._plots = PlotsScreen(self.draft.dataset.name, replace(subject, picked=picked), picture)
            self.app.push_screen(self._plots)

    def action_findings(self) -> None:
        findings = self.outcome.findings if self.outcome else ()
        changes = self.outcome.dataset.changes if self.outcome else ()
        page = render_findings(findings) if findings else Text(NO_FINDINGS)
        self.app.push_screen(
            TextDialog("Findings", Group(page, Text(), render_changes(changes, CHANGES_SHOWN)))
        )

    def action_afresh(self) -> None:
        async def afresh() -> None:
            target = await in_thread(lambda: guess_target(self.draft.dataset))
            await self.apply(lambda options: edits.afresh(options, target))

        self.in_turn(afresh)

    @property
    def _labels(self) -> tuple[str, ...]:
        audit = self.outcome
        return audit.target.labels if audit and audit.target and TASKS[audit.target.task].has_classes else ()

    @property
    def _derivation(self) -> str:
        """That of the highlighted column; or one that is refused, and so has no column."""
        column, made = self.columns.current, {item.name for item in self.draft.dataset.derived}
        by_name = {edits.derived_name(text): text for text in self.options.derive}
        refused = [text for name, text in by_name.items() if self.problem and name not in made]
        return refused[0] if refused else by_name.get(column.name, "") if column else ""

    def _ask_expression(
        self,
        title: str,
        text: str,
        change: Callable[[Options, str], Options],
        complaint: SpotcheckError | None = None,
    ) -> None:
        is_condition = change is edits.with_condition

        async def accept(typed: str) -> None:
            await self.apply(lambda options: change(options, typed))
            if self.is_attached and not is_condition:
                self.redraw()
                self.columns.go_to(edits.derived_name(typed))

        def answered(typed: str | None) -> None:
            if typed is not None:
                self.in_turn(lambda: accept(typed), partial(self._ask_expression, title, typed, change))

        dialog = ExpressionDialog(
            title, self.draft, lambda typed: change(self.options, typed), is_condition, text, complaint
        )
        self.app.push_screen(dialog, answered)

    async def _begin(self) -> None:
        with suppress(SpotcheckError):  # the audit says what is wrong with an expression
            await in_thread(lambda: self.draft.table_for(self.options))
        dataset = self.draft.dataset
        options = edits.rejoined(self.options, list(dataset.frame.columns))
        asked = asked_task(options.task)
        if not options.target and not dataset.default_target and (asked is None or asked.predicts):
            options = replace(options, target=(await in_thread(lambda: guess_target(dataset)),))
        self.draft.options = options
        await self.apply(lambda options: options)
        # The columns are listed even so, since choosing among them is how most problems are mended.
        schema = (
            self.outcome.schema
            if self.outcome
            else Schema((await in_thread(lambda: describe_columns(dataset)))[0])
        )
        if self.is_attached:
            self.redraw() if self.outcome else self.columns.show_columns(Subject(dataset.frame, schema))
            self.columns.go_to(next(iter(schema.named("target")), ""))

    def _edit_chosen(self, change: Callable[[Options, Sequence[Column]], Options]) -> None:
        names = {column.name for column in self.columns.chosen}

        def change_now(options: Options) -> Options:
            columns = self.outcome.schema.columns if self.outcome else self.columns.items
            chosen = [column for column in columns if column.name in names and column.role != "target"]
            if not chosen:
                raise SpotcheckError("That column is the target. Press t on another one first.")
            return change(options, chosen)

        self.edit(change_now)

    def _pick(self, title: str, choices: list[Choice], current: Any, then: Callable[[str], None]) -> None:
        self.app.push_screen(
            PickDialog(title, choices, current), lambda value: then(value) if value else None
        )

    def _draw_task(self, width: int, height: int) -> Text | list[Text]:
        if self.problem is not None:
            return Text(plain(self.problem), BAD)
        if self.outcome is None:
            return [Text("Checking the table…", MUTED)]
        if self.outcome.task is None:
            return [Text("No target yet: press t on the column to predict.", MUTED)]
        return Text("\n").join(task_lines(self.outcome.schema, self.outcome.task, self.outcome.task_reason))

    def _draw_headline(self, width: int, height: int) -> list[Text]:
        if self.slow:
            return [Text("Checking…", MUTED)]
        return finding_lines(self.outcome.findings if self.outcome else (), width)
