"""The keys of the Details screen that change what a plot shows."""

import math
from dataclasses import replace
from typing import Any, ClassVar

from spotcheck.analysis.refitted import parameters_of, validation_spec
from spotcheck.tasks.threshold import OWN, USUAL, parse_threshold
from spotcheck_tui.render.detail_curves import kept_words
from spotcheck_tui.render.text import count
from spotcheck_tui.screens.details_asking import AskingScreen
from spotcheck_tui.widgets.dialogs import AskDialog, Choice, ChooseDialog, ConfirmDialog, PickDialog
from spotcheck_tui.widgets.keys import Key

# The setting that a plot must read for a key to be there.
SETTING_OF = dict.fromkeys(("lower", "higher", "find", "keep"), "threshold")
SETTING_OF |= dict.fromkeys(("cell_up", "cell_down", "cell_left", "cell_right", "shares"), "shares")
SETTING_OF |= {"label": "label", "by": "by", "param": "param"}
STEPS_ACROSS = 50
PROMPTS = {
    "precision=": "The least precision that you need, such as 0.9:",
    "recall=": "The least recall that you need, such as 0.9:",
    "costs=": "The cost of a false alarm and that of a miss, such as 1:5",
    "": "The threshold:",
}


class PlotSettings(AskingScreen):
    KEYS_TITLE = "Details"
    KEYS: ClassVar[tuple[Key, ...]] = (
        Key("right l", "cell_right", "cell", "Confusion: move to the next cell.", footer=6),
        Key("left h", "cell_left", "cell left", "Confusion: move a cell to the left."),
        Key("down j", "cell_down", "cell down", "Confusion: move a cell down."),
        Key("up k", "cell_up", "cell up", "Confusion: move a cell up."),
        Key("%", "shares", "shares", "Confusion: switch between counts and shares.", footer=7),
        Key("left h", "lower", "lower", "Threshold: lower it.", footer=7),
        Key("right l", "higher", "higher", "Threshold: raise it.", footer=7),
        Key("f", "find", "find", "Threshold: find it for F1, a precision, a recall or costs.", footer=8),
        Key("K", "keep", "keep", "Threshold: keep it as the model's, or forget it.", footer=8),
        Key("c", "label", "class", "Choose the class that is set against the rest.", footer=5),
        Key("b", "by", "column", "Groups: choose the column to split the score by.", footer=8),
        Key("P", "param", "parameter", "Validation: choose the parameter, and its values.", footer=8),
        Key("H", "holdout", "holdout", "Switch to the holdout, which counts as a look, or back.", footer=4),
    )

    cell = (0, 1)

    def has_key(self, action: str) -> bool:
        if action in SETTING_OF:
            return SETTING_OF[action] in self.plot.settings
        return super().has_key(action)

    def why_not(self, action: str) -> str | None:
        if action in ("lower", "higher", "keep") and self.answer is None:
            return "There is no threshold on the screen."
        if action == "holdout" and not self.board.plan.holdout_rows:
            return "This run has no holdout."
        if action == "holdout" and not self.plot.takes_holdout:
            return f"{self.plot.name} is for choosing, so it never uses the holdout."
        return None

    def key_label(self, key: Key) -> str:
        if key.action == "holdout" and self.question.on_holdout:
            return "folds"
        return "forget" if key.action == "keep" and self._is_kept() else key.label

    def action_cell_right(self) -> None:
        self._move(0, 1)

    def action_cell_left(self) -> None:
        self._move(0, -1)

    def action_cell_down(self) -> None:
        self._move(1, 0)

    def action_cell_up(self) -> None:
        self._move(-1, 0)

    def action_shares(self) -> None:
        self.ask(shares=not self.question.shares)

    def action_lower(self) -> None:
        self._nudge(-1)

    def action_higher(self) -> None:
        self._nudge(1)

    def action_find(self) -> None:
        choices = [
            Choice("f1", "The best F1", key="f"),
            Choice("precision=", "A required precision", "and then the most recall", "p"),
            Choice("recall=", "A required recall", "and then the most precision", "r"),
            Choice("costs=", "The least cost", "of false alarms and misses", "c"),
            Choice("", "A number that I type", key="n"),
        ]

        def take(goal: str | None) -> None:
            def parse(typed: str) -> str:
                parse_threshold(f"{goal}{typed}")
                return f"{goal}{typed}"

            if goal in PROMPTS:
                self._set_from(AskDialog("Threshold", PROMPTS[goal], parse=parse), "threshold")
            elif goal:
                self.ask(threshold=goal)

        self.app.push_screen(ChooseDialog("Threshold", "What should it give?", choices), take)

    def action_keep(self) -> None:
        answer, is_kept = self.answer, self._is_kept()
        assert answer is not None

        def change() -> None:
            self.inspection.forget_threshold(answer.question) if is_kept else self.inspection.keep_threshold(
                answer
            )

        def confirm(_: None) -> None:
            self.say("The run's own threshold holds again." if is_kept else kept_words(answer.numbers))
            self.ask(threshold=None)

        self.background(change, confirm)

    def action_label(self) -> None:
        choices = [Choice(label, label) for label in self.board.plan.labels]
        current = self.question.label or self.board.plan.positive
        self._set_from(PickDialog("Which class against the rest?", choices, current), "label")

    def action_by(self) -> None:
        columns = sorted(self.board.plan.schema.columns, key=lambda c: c.kind not in ("category", "date"))
        choices = [Choice(c.name, c.name, f"{c.kind}, {count(c.distinct, 'value')}") for c in columns]
        self._set_from(PickDialog("Split the score by", choices, self.question.by), "by")

    def action_param(self) -> None:
        entry = self.run.entries(self.question.models)[0]
        usual = ", ".join(parameters_of(entry.recipe, self.board.plan.task)) or "none"

        def parse(typed: str) -> str:
            validation_spec(replace(self.question, param=typed), self.board, entry)
            return typed

        prompt = f"A name, or a name and its values, like max_depth=2,4,8.\nWith a usual range: {usual}."
        self._set_from(AskDialog("Parameter to vary", prompt, self.question.param or "", parse), "param")

    def action_holdout(self) -> None:
        if self.question.on_holdout:
            self.ask(on_holdout=False)
            return
        warning = "Each plot that you see on it counts as a look, and makes it a little less of a fresh test."
        dialog = ConfirmDialog("Look at the holdout?", warning, "Look", "Keep it locked")
        self.app.push_screen(dialog, lambda is_sure: self.ask(on_holdout=True) if is_sure else None)

    def _set_from(self, dialog: Any, setting: str) -> None:
        self.app.push_screen(dialog, lambda value: None if value is None else self.ask(**{setting: value}))

    def _is_kept(self) -> bool:
        return self.answer is not None and self.answer.numbers.get("origin") == "kept"

    def _move(self, down: int, right: int) -> None:
        last = len(self.board.plan.labels) - 1
        self.cell = (min(max(self.cell[0] + down, 0), last), min(max(self.cell[1] + right, 0), last))
        self.ask()

    def _nudge(self, direction: int) -> None:
        assert self.answer is not None
        low, *_, high = self.answer.numbers["curve"]["threshold"]
        step = float(f"{(high - low) / STEPS_ACROSS or 1:.1g}")
        # A held key runs ahead of the answers.
        typed = parse_threshold(self.question.threshold or "f1")
        value = typed.values[0] if typed.kind == "value" else self.answer.numbers["threshold"]
        value = USUAL[self.answer.numbers["scores"]] if typed == OWN else value
        moved = direction * (math.floor(direction * value / step + 1e-6) + 1) * step
        text = f"{min(max(moved, low), high):.10g}"
        is_decision = self.answer.numbers["scores"] == "decisions"  # for which a plain 0.5 would mean 0
        self.ask(threshold="0.500000001" if text == OWN.typed and is_decision else text)
