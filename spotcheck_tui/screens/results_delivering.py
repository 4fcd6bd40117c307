"""The Results screen's keys for exporting and predicting."""

from typing import ClassVar

from spotcheck_tui.screens.results_control import RunControl
from spotcheck_tui.widgets.keys import Key


class DeliveringKeys(RunControl):
    KEYS_TITLE = "Using a model"
    KEYS: ClassVar[tuple[Key, ...]] = (
        Key("e", "export", "export", "Save this model, fitted on all rows, as a file or a script.", footer=8),
        Key("P", "predict", "predict", "Predict the rows of a new table with this model.", footer=8),
    )

    def why_not(self, action: str) -> str | None:
        if self.board is not None and action in ("export", "predict"):
            row = self.table.row
            if row is None or row.status != "done":
                return "Put the cursor on a model that has a score."
        return super().why_not(action)

    def action_export(self) -> None:
        from spotcheck_tui.screens.delivering_export import ExportDialog

        assert self.table.row is not None
        self.app.push_screen(ExportDialog(self.run, self.table.row.name))

    def action_predict(self) -> None:
        from spotcheck_tui.screens.delivering_predict import PredictDialog
        from spotcheck_tui.widgets.path_dialog import PathDialog

        assert self.table.row is not None
        name = self.table.row.name

        def ask_the_rest(data: str | None) -> None:
            if data:
                self.app.push_screen(PredictDialog(self.run, name, data))

        self.app.push_screen(PathDialog(f"Which table should {name} predict?"), ask_the_rest)
