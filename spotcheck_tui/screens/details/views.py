"""A plot on the Details screen. Each kind of plot owns its keys, and asks the screen for a change."""

from dataclasses import dataclass
from typing import Any

from textual.binding import Binding
from textual.message import Message

from spotcheck.api.inspection import Plot, PlotResult
from spotcheck.api.plot_settings import moved_threshold
from spotcheck_tui.widgets.commands import Command
from spotcheck_tui.widgets.page import Pager

EXPLAINED = Command("change('label')", "Choose the class or target", "Choose the class or target to explain.")


class PlotView(Pager):
    answer: PlotResult | None = None

    @dataclass
    class Changed(Message):
        settings: dict[str, Any]

    @dataclass
    class SettingWanted(Message):
        name: str

    def action_change(self, name: str) -> None:
        self.post_message(self.SettingWanted(name))


class CurveView(PlotView):
    BINDINGS = [
        Binding("c", "change('label')", "class", tooltip="Choose the class that is set against the rest.")
    ]


class GroupsView(PlotView):
    BINDINGS = [Binding("c", "change('by')", "column", tooltip="Choose the column to split the score by.")]


class EffectView(PlotView):
    BINDINGS = [Binding("c", "change('by')", "column", tooltip="Choose the column whose effect to show.")]
    PALETTE = (EXPLAINED,)


class ReasonsView(PlotView):
    BINDINGS = [Binding("c", "change('row')", "row", tooltip="Choose the row to explain, by its number.")]
    PALETTE = (EXPLAINED,)


class ForecastView(PlotView):
    BINDINGS = [Binding("c", "change('series')", "series", tooltip="Choose the series to draw.")]


class ValidationView(PlotView):
    BINDINGS = [
        Binding("c", "change('param')", "hyperparameter", tooltip="Choose the hyperparameter and its values.")
    ]


class MatrixView(PlotView):
    BINDINGS = [
        Binding("right,l", "across(1)", "cell", key_display="←→", tooltip="Move a cell to the right."),
        Binding("left,h", "across(-1)", tooltip="Move a cell to the left."),
        Binding("c", "change('shares')", "shares", tooltip="Change between counts and shares."),
    ]
    labels: tuple[str, ...] = ()
    cursor = (0, 1)
    shares = False

    @property
    def cell(self) -> tuple[str, str]:
        return self.labels[self.cursor[0]], self.labels[self.cursor[1]]

    def action_move(self, lines: int, pages: int = 0) -> None:
        self._go_to(self.cursor[0] + lines + 10 * pages, self.cursor[1])

    def action_across(self, columns: int) -> None:
        self._go_to(self.cursor[0], self.cursor[1] + columns)

    def action_change(self, name: str) -> None:
        self.shares = not self.shares
        self.post_message(self.Changed({name: self.shares}))

    def _go_to(self, row: int, column: int) -> None:
        last = len(self.labels) - 1
        self.cursor = min(max(row, 0), last), min(max(column, 0), last)
        self.post_message(self.Changed({}))


class ThresholdView(PlotView):
    BINDINGS = [
        Binding("left,h", "across(-1)", "move", key_display="←→", tooltip="Lower the threshold."),
        Binding("right,l", "across(1)", tooltip="Raise the threshold."),
        Binding(
            "c",
            "change('threshold')",
            "goal",
            tooltip="Find the threshold for F1, precision, recall or costs.",
        ),
        Binding("enter", "keep(True)", "keep", tooltip="Keep this threshold for predicting and exporting."),
        Binding("x", "remove", "forget", tooltip="Remove the kept threshold, and use the run's own."),
    ]
    PALETTE = (
        Command("change('label')", "Choose the class", "Choose the class that is set against the rest."),
    )
    typed: str | None = None  # a held key runs ahead of the answers

    @dataclass
    class Decided(Message):
        is_kept: bool

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        if action in ("across", "keep", "remove"):
            if self.answer is None or action == "across":
                return self.answer is not None
            is_kept = self.answer.numbers["origin"] == "kept"
            return self.answer.can_keep_threshold and is_kept == (action == "remove")
        return True

    def action_across(self, direction: int) -> None:
        if self.answer:
            self.post_message(
                self.Changed({"threshold": moved_threshold(self.answer.numbers, self.typed, direction)})
            )

    def action_keep(self, is_kept: bool) -> None:
        if self.answer:
            self.post_message(self.Decided(is_kept))

    def action_remove(self) -> None:
        self.action_keep(False)


PLOT_WIDGETS = {
    "confusion": MatrixView,
    "threshold": ThresholdView,
    "groups": GroupsView,
    "future": ForecastView,
    "forecast": ForecastView,
    "effect": EffectView,
    "reasons": ReasonsView,
    "validation": ValidationView,
} | dict.fromkeys(("roc", "precision-recall", "calibration", "gains"), CurveView)


def view_for(plot: Plot) -> type[PlotView]:
    return PLOT_WIDGETS.get(plot.name, PlotView)
