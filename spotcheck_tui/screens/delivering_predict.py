"""The dialog that predicts the rows of a new table."""

import shlex
from dataclasses import replace
from typing import TYPE_CHECKING, Any, cast

from spotcheck.api import deliver
from spotcheck.data.reading.table import FileTable
from spotcheck.data.write import WRITERS
from spotcheck.delivery.predict import read_new_table
from spotcheck.options import READING_OPTIONS, SPECS, Options, join_list
from spotcheck.tasks.registry import TASKS
from spotcheck_tui.render.text import count
from spotcheck_tui.screens.delivering_form import DeliveryDialog, Field
from spotcheck_tui.widgets.dialogs import Choice, PickDialog
from spotcheck_tui.widgets.path_dialog import PathDialog
from spotcheck_tui.widgets.settings import ask_value, label
from spotcheck_tui.widgets.shell import Shell

if TYPE_CHECKING:
    from spotcheck.api.run import Run


class PredictDialog(DeliveryDialog):
    def __init__(self, run: "Run", model: str, data: str) -> None:
        super().__init__(f"Predict with {model}", run, model, "predictions.csv")
        self.options = Options(data)
        self.table: FileTable | None = None
        self.ids: tuple[str, ...] | None = None  # None until the table or the user settles it
        self.probabilities = False

    def prepare(self) -> None:
        self.table = None
        super().prepare()
        assert self.refit is not None
        card = self.refit.unfitted.card
        keys = [column.name for column in card.schema.columns if column.kind == "identifier"]
        table = read_new_table(card, self.options, [*keys, *(self.ids or ())], self.cancelled)
        if self.ids is None or not set(self.ids) <= set(table.columns):
            self.ids = tuple(key for key in keys if key in table.columns)[:1]
        self.table = table

    def settings(self) -> list[Field]:
        rows = f", {count(self.table.rows, 'row')}" if self.table else ""
        how = shlex.join(self.options.arguments()[1:]) or ", ".join(self.table.reading if self.table else ())
        ids = "" if self.ids is None else join_list(self.ids) or "none"
        fields = [
            Field("table", f"{self.options.data}{rows}", self._ask_table, "Each row gets one prediction."),
            Field("read as", how or "auto", self._ask_reading, "Change how the table is read."),
            Field("id column", ids, self._ask_id, "It is copied to the output."),
        ]
        if TASKS[self.run.plan.task].learner in ("classifier", "clusterer"):
            about = "Adds a column p(LABEL) for each class."
            fields.append(
                Field("probabilities", "yes" if self.probabilities else "no", self._switch, about, True)
            )
        return fields

    def check_name(self, out: str) -> None:
        card = self.refit.unfitted.card if self.refit else None
        deliver.check_output(out, list(WRITERS), True, [self.options.data, self.run.path], card)

    def deliver(self, overwrite: bool) -> deliver.Delivery:
        self.check_name(self.out)
        if self.table is None:
            self.prepare()
        assert self.refit is not None and self.table is not None
        watch = deliver.Monitor(self.tell, self.cancelled)
        return deliver.predict(
            self.refit, self.table, self.out, self.ids or (), self.probabilities, overwrite, watch
        )

    def command(self) -> str:
        words = [
            "spotcheck",
            "predict",
            self.run.reference,
            *self.options.arguments(),
            "--models",
            self.model,
        ]
        words += ["--id", join_list(self.ids)] if self.ids else []
        words += ["--probabilities"] if self.probabilities else []
        words += [] if self.threshold is None else [f"--threshold={self.threshold}"]
        return shlex.join([*words, "--out", self.out])

    def _switch(self) -> None:
        self.change("probabilities", not self.probabilities)

    def _ask_table(self) -> None:
        dialog = PathDialog("The table to predict", self.options.data or "")
        self.app.push_screen(
            dialog, lambda data: self.change("options", Options(data), True) if data else None
        )

    def _ask_id(self) -> None:
        names = (
            [name for name in self.table.columns if name not in self.run.plan.targets] if self.table else []
        )
        choices = [Choice((), "none"), *(Choice((name,), str(name)) for name in names)]
        dialog = PickDialog("The column to copy", choices, self.ids)
        self.app.push_screen(dialog, lambda ids: None if ids is None else self.change("ids", ids, True))

    def _ask_reading(self) -> None:
        def ask(name: str | None) -> None:
            def take(value: Any) -> None:
                self.change("options", replace(self.options, **{str(name): value}), True)

            if name:
                ask_value(cast(Shell, self.app), name, self.options, take)

        choices = [Choice(name, label(name), SPECS[name].help) for name in READING_OPTIONS]
        self.app.push_screen(PickDialog("How to read the table", choices), ask)
