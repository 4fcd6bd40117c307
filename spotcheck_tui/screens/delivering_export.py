"""The dialog that exports a model."""

from pathlib import Path
from typing import TYPE_CHECKING

from spotcheck.api import deliver
from spotcheck_tui.screens.delivering_form import DeliveryDialog, Field
from spotcheck_tui.widgets.dialogs import Choice, ChooseDialog

if TYPE_CHECKING:
    from spotcheck.api.run import Run


class ExportDialog(DeliveryDialog):
    def __init__(self, run: "Run", model: str) -> None:
        super().__init__(f"Export {model}", run, model, "model.skops")

    def settings(self) -> list[Field]:
        suffix = Path(self.out).suffix.lower()
        return [Field("format", suffix, self._ask_format, f"{suffix}: {deliver.FORMATS[suffix]}.", True)]

    def check_name(self, out: str) -> None:
        deliver.check_output(out, list(deliver.FORMATS), True, [self.run.path])

    def deliver(self, overwrite: bool) -> deliver.Delivery:
        if self.refit is None:
            self.prepare()
        assert self.refit is not None
        return deliver.export(self.refit, self.out, overwrite, deliver.Monitor(self.tell, self.cancelled))

    def command(self) -> str:
        assert self.refit is not None
        return self.refit.unfitted.card.export_command(self.out)

    def _ask_format(self) -> None:
        def take(suffix: str | None) -> None:
            if suffix:
                self.rows.move_to(0)
                self.change("out", str(Path(self.out).with_suffix(suffix)))

        choices = [Choice(suffix, suffix, about, suffix[1]) for suffix, about in deliver.FORMATS.items()]
        question = "Each holds the preparation, your labels and any threshold."
        self.app.push_screen(ChooseDialog("Format", question, choices), take)
