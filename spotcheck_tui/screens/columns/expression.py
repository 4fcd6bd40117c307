"""Typing a derived column or a condition, over a preview that follows the keys."""

import asyncio
from functools import partial

from spotcheck.api import column_edits
from spotcheck.api.draft import Draft
from spotcheck.errors import SpotcheckError
from spotcheck_tui.forms.labels import in_labels
from spotcheck_tui.pages.expressions import column_preview, condition_preview
from spotcheck_tui.render.blocks import Block, Span, Words
from spotcheck_tui.render.styles import MUTED, WARNING
from spotcheck_tui.widgets.dialogs import paragraphs
from spotcheck_tui.widgets.prompts import AskDialog
from spotcheck_tui.widgets.workers import in_thread, worker

SETTLE_SECONDS = 0.15
MAX_NAMES = 200
DERIVE_PROMPT = (
    "Type NAME=EXPRESSION in DuckDB's SQL, for one row at a time. For example:\n"
    "Family=SibSp+Parch+1   Letters=length(Name)   Month=month(Sold)\n"
    "Title=regexp_extract(Name, ', (\\w+)', 1)"
)
WHERE_PROMPT = (
    "Type a condition in DuckDB's SQL, or nothing for every row. For example:\n"
    "Age>=18   Port IN ('C', 'Q') AND Fare>0   Sold>='2020-01-01'"
)


class ExpressionDialog(AskDialog):
    """`derivation` is the one to change, an empty text for a new column, or None for the row filter."""

    def __init__(self, draft: Draft, derivation: str | None) -> None:
        self.draft, self.derivation = draft, derivation
        if derivation is None:
            asked = "Filter rows", WHERE_PROMPT, draft.options.where or ""
        else:
            asked = (
                "Change the column, or clear the line to remove it" if derivation else "Add a column",
                DERIVE_PROMPT,
                derivation,
            )
        super().__init__(*asked, accept=lambda text: draft.edit(self._change(text)))
        self.field.select_on_focus = False  # an expression is more often corrected than replaced

    def on_mount(self) -> None:
        self.on_input_changed()

    @worker("feedback")
    async def on_input_changed(self) -> None:
        await asyncio.sleep(SETTLE_SECONDS if self.field.value else 0)
        self.feedback.show(await in_thread(self._preview, self.field.value))

    def _change(self, text: str) -> column_edits.Edit:
        if self.derivation is None:
            return partial(column_edits.with_condition, text=text)
        return partial(column_edits.with_derivation, text=text, replacing=self.derivation)

    def _preview(self, text: str) -> list[Block]:
        is_condition = self.derivation is None
        if not (text if is_condition else text.partition("=")[2]).strip():
            return [self._names()]
        try:
            dataset, warnings = self.draft.preview(self._change(text))
        except SpotcheckError as error:  # it may only be unfinished
            return [*paragraphs(in_labels(getattr(error, "cause", error)), WARNING), Words(""), self._names()]
        return (
            condition_preview(dataset, warnings)
            if is_condition
            else column_preview(dataset, column_edits.derived_name(text))
        )

    def _names(self) -> Words:
        dataset = self.draft.dataset
        names = column_edits.usable_names(dataset, self.draft.options, self.derivation is not None)
        return Words([Span("Columns: ", MUTED), ", ".join(names[:MAX_NAMES])])
