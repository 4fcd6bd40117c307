"""Typing a derived column or a condition, over a preview that follows the keys."""

import asyncio
from collections.abc import Callable

from rich.console import Group, RenderableType
from rich.text import Text
from textual.app import ComposeResult

from spotcheck.data.derive import shape_table
from spotcheck.data.expressions import as_written
from spotcheck.errors import SpotcheckError
from spotcheck.options import Options
from spotcheck.planning.own_columns import own_findings, refuse_deriving_from
from spotcheck.planning.target import target_names
from spotcheck_tui.render.derived import column_preview, condition_preview
from spotcheck_tui.render.styles import BAD, MUTED, WARNING
from spotcheck_tui.render.text import plain, plain_lines
from spotcheck_tui.screens.columns_edits import derived_name
from spotcheck_tui.screens.draft import Draft
from spotcheck_tui.widgets.dialogs import Dialog
from spotcheck_tui.widgets.lines import Lines
from spotcheck_tui.widgets.shell import in_thread
from spotcheck_tui.widgets.text_input import TextInput

SETTLE_SECONDS = 0.15
WIDTH = 76
MAX_NAMES = 200
DERIVE_PROMPT = (
    "NAME=EXPRESSION, in DuckDB's SQL, one row at a time. For example:\n"
    "Family=SibSp+Parch+1   Letters=length(Name)   Month=month(Sold)\n"
    "Title=regexp_extract(Name, ', (\\w+)', 1)"
)
WHERE_PROMPT = (
    "A condition in DuckDB's SQL; leave it empty for every row. For example:\n"
    "Age>=18   Port IN ('C', 'Q') AND Fare>0   Sold>='2020-01-01'"
)


class ExpressionDialog(Dialog[str]):
    """`change` gives the options that a text would make."""

    DEFAULT_CSS = """
    ExpressionDialog > #box { width: 80; }
    ExpressionDialog #preview { height: 11; margin-top: 1; }
    """
    HINTS = (("enter", "accept"), ("esc", "cancel"))

    def __init__(
        self,
        title: str,
        draft: Draft,
        change: Callable[[str], Options],
        is_condition: bool,
        text: str = "",
        complaint: SpotcheckError | None = None,
    ) -> None:
        super().__init__(title)
        self.dataset, self.change, self.is_condition = draft.dataset, change, is_condition
        self.targets = draft.options.target or draft.dataset.default_target
        self.field, self.preview = TextInput(text), Lines(id="preview")
        self._refused = (text, complaint)

    def body(self) -> ComposeResult:
        prompt = WHERE_PROMPT if self.is_condition else DERIVE_PROMPT
        yield Lines(lambda width, height: Text(prompt, MUTED), classes="spaced")
        yield self.field
        yield self.preview

    def on_mount(self) -> None:
        self.on_input_changed()

    def on_input_changed(self) -> None:
        text = self.field.value

        async def look() -> None:
            if self._refused[1] is not None and text == self._refused[0]:
                self.preview.show(Text(plain_lines(str(self._refused[1])), BAD))
                return
            await asyncio.sleep(SETTLE_SECONDS if text else 0)
            self.preview.show(await in_thread(lambda: self._page(text)))

        self.run_worker(look, group="preview", exclusive=True)  # type: ignore[arg-type]

    def on_input_submitted(self) -> None:
        self.dismiss(self.field.value)

    def _page(self, text: str) -> RenderableType:
        if not text.strip() or (not self.is_condition and not text.partition("=")[2].strip()):
            return self._names()
        try:
            options = self.change(text)
            shaped = shape_table(self.dataset, options)
            targets = target_names(shaped, options)
            for target in targets:
                refuse_deriving_from(target, shaped)
        except SpotcheckError as error:  # no alarm: it may only be unfinished
            return Group(
                Text(plain_lines(getattr(error, "cause", str(error))), WARNING), Text(), self._names()
            )
        if not self.is_condition:
            return column_preview(shaped, derived_name(text), WIDTH)
        warnings = [found.headline for found in own_findings(shaped, targets) if found.code == "where-target"]
        return Group(condition_preview(shaped, WIDTH), *(Text(plain(line), WARNING) for line in warnings))

    def _names(self) -> Text:
        barred = () if self.is_condition else self.targets
        names = [plain(as_written(n)) for n in self.dataset.frame.columns[:MAX_NAMES] if n not in barred]
        return Text.assemble(("Columns: ", MUTED), ", ".join(names))
