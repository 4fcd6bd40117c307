"""What the export and predict dialogs share: a few settings, the work itself, and its outcome."""

import os
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from rich.text import Text
from textual.app import ComposeResult

from spotcheck.errors import Cancelled, SpotcheckError
from spotcheck.tasks.registry import TASKS
from spotcheck.tasks.threshold import parse_threshold
from spotcheck_tui.render.delivered import delivered_lines
from spotcheck_tui.render.styles import ACCENT, BAD, HEADING, MUTED, WARNING
from spotcheck_tui.render.text import fit, plain, plain_lines
from spotcheck_tui.widgets.dialogs import AskDialog, ConfirmDialog, Dialog, TextDialog
from spotcheck_tui.widgets.keys import Key
from spotcheck_tui.widgets.lines import Lines
from spotcheck_tui.widgets.row_list import RowList
from spotcheck_tui.widgets.shell import in_thread

if TYPE_CHECKING:
    from spotcheck.api.deliver import Delivery
    from spotcheck.api.refit import Refit
    from spotcheck.api.run import Run

Result = TypeVar("Result")
PREPARING = "Getting ready"
LABEL_WIDTH = 15
SECONDS_BETWEEN_REDRAWS = 0.5


@dataclass(frozen=True, eq=False)
class Field:
    label: str
    value: str
    change: Callable[[], object]
    help: str = ""
    is_instant: bool = False  # can be changed while the model and the table are being opened


class DeliveryDialog(Dialog[None]):
    """A subclass gives `settings`, `check_name`, `deliver` and `command`."""

    DEFAULT_CSS = "DeliveryDialog #status { margin-top: 1; min-height: 2; }"
    KEYS_TITLE = "Exporting and predicting"
    KEYS = (Key("enter", "accept", "choose", "Write the file, or change the highlighted setting."),)
    HINTS = (("↑↓", "move"), ("enter", "write or change"), ("esc", "cancel"))

    def __init__(self, title: str, run: "Run", model: str, out: str) -> None:
        super().__init__(title)
        self.run, self.model, self.out = run, model, unused_name(out)
        self.refit: Refit | None = None
        self.threshold: str | None = None
        self.doing, self.complaint = "", ""
        self.cancelled = threading.Event()
        self._began = 0.0
        self._writes_when_ready = False
        self.rows: RowList[Field] = RowList(self._draw_field, search_text=None)
        self.status = Lines(self._draw_status, id="status")

    def settings(self) -> list[Field]:
        raise NotImplementedError

    def check_name(self, out: str) -> None:
        raise NotImplementedError

    def prepare(self) -> None:
        """In a thread: whatever can be known, or refused, before the fit."""
        from spotcheck.api.refit import Refit

        self.refit = None  # one with an earlier threshold must not be written if this is refused
        self.refit = Refit(self.run, self.model, self.threshold)

    def deliver(self, overwrite: bool) -> "Delivery":
        """In a thread."""
        raise NotImplementedError

    def command(self) -> str:
        raise NotImplementedError

    def body(self) -> ComposeResult:
        yield self.rows
        yield self.status

    def on_mount(self) -> None:
        self.set_interval(SECONDS_BETWEEN_REDRAWS, lambda: self.status.redraw() if self.doing else None)
        self.prepare_again()

    def on_row_list_changed(self) -> None:
        self.status.redraw()

    def tell(self, doing: str) -> None:
        self.doing = doing

    def prepare_again(self) -> None:
        self._work(
            PREPARING, self.prepare, lambda _: self._ask_to_write() if self._writes_when_ready else None
        )

    def show_fields(self) -> None:
        cursor = self.rows.cursor
        fields = [Field("", f"Write {self.out}", self._ask_to_write), *self.settings()]
        fields.append(Field("file", self.out, self._ask_name, "Where to write.", True))
        if TASKS[self.run.plan.task].takes_threshold:
            kept = self.refit and self.refit.unfitted.card.cut_off
            about = f"The score from which {self.run.plan.positive!r} is predicted."
            fields.append(Field("threshold", str(kept or "the model's own"), self._ask_threshold, about))
        self.rows.set_items(fields)
        self.rows.move_to(cursor)
        self.status.redraw()

    def change(self, name: str, value: Any, prepares: bool = False) -> None:
        setattr(self, name, value)
        self.complaint = ""
        self.prepare_again() if prepares else self.show_fields()

    def action_accept(self) -> None:
        field = self.rows.current
        if field and (not self.doing or (field.is_instant and self.doing == PREPARING)):
            self._writes_when_ready = False
            field.change()
        elif self.rows.cursor == 0:  # a quick hand's Enter is not lost
            self._writes_when_ready = True

    def action_cancel(self) -> None:
        self.cancelled.set()
        self.dismiss(None)

    def _work(self, doing: str, function: Callable[[], Result], then: Callable[[Result], object]) -> None:
        async def work() -> None:
            try:
                result = await in_thread(function)
            except SpotcheckError as error:
                self.doing, self.complaint, self._writes_when_ready = "", str(error), False
                self.show_fields()
            except Cancelled:
                self.doing = ""
            else:
                self.doing = ""
                self.show_fields()
                then(result)

        self.doing, self.complaint, self._began = doing, "", time.monotonic()
        self.show_fields()
        self.run_worker(work, exclusive=True)  # type: ignore[arg-type]

    def _ask_to_write(self) -> None:
        def write(overwrite: bool) -> None:
            self._work("Starting", lambda: (self.deliver(overwrite), self.command()), self._show_outcome)

        self._writes_when_ready = False
        if not os.path.lexists(os.path.expanduser(self.out)):
            write(False)
            return
        question = ConfirmDialog("Replace the file?", f"{self.out} exists already.", "Replace it", "Keep it")
        self.app.push_screen(question, lambda sure: write(True) if sure else None)

    def _show_outcome(self, outcome: tuple["Delivery", str]) -> None:
        done, command = outcome
        lines = [Text(plain(line)) for line in delivered_lines(done)]
        lines += [Text(), *(Text(f"! {plain(note)}", WARNING) for note in done.notes)] if done.notes else []
        lines += [Text(), Text("The same by command:", MUTED), Text(plain(command), MUTED)]
        page = TextDialog("Done", Text("\n").join(lines))
        page.remove_class("wide")
        self.dismiss(None)
        self.app.push_screen(page)

    def _ask_name(self) -> None:
        def parse(typed: str) -> str:
            self.check_name(typed.strip())
            return typed.strip()

        dialog = AskDialog("File", f"Where to write? This folder is {Path.cwd()}.", self.out, parse)
        self.app.push_screen(dialog, lambda out: self.change("out", out) if out else None)

    def _ask_threshold(self) -> None:
        def parse(typed: str) -> tuple[str | None]:
            goal = parse_threshold(typed) if typed.strip() else None
            if goal and self.refit and not goal.is_searched:
                self.refit.unfitted.with_threshold(goal.typed)
            return (goal.typed if goal else None,)

        prompt = (
            f"Predict {self.run.plan.positive!r} from this probability up, or give a goal such as f1 or "
            "recall=0.9. With 0.5 the model makes its own decisions. Leave it empty for the default."
        )
        dialog = AskDialog("Threshold", prompt, self.threshold or "", parse)
        self.app.push_screen(
            dialog, lambda answer: self.change("threshold", answer[0], True) if answer else None
        )

    def _draw_field(self, field: Field, width: int) -> Text:
        if not field.label:
            return Text(plain(field.value), HEADING)
        return Text.assemble((fit(field.label, LABEL_WIDTH), MUTED), plain(field.value))

    def _draw_status(self, width: int, height: int) -> Text:
        if self.doing:
            return Text(f"{plain(self.doing)}… {time.monotonic() - self._began:.0f} s", ACCENT)
        if self.complaint:
            return Text(plain_lines(self.complaint), BAD)
        about = self.rows.current.help if self.rows.current else ""
        if self.refit and not about:
            card = self.refit.unfitted.card
            about = f"{card.model} is fitted on all {card.rows:,} rows of {card.data}."
        return Text(plain(about), MUTED)


def unused_name(name: str) -> str:
    path, number = Path(name), 1
    while os.path.lexists(path):
        number += 1
        path = Path(name).with_stem(f"{Path(name).stem}-{number}")
    return str(path)
