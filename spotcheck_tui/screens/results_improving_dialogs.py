"""The dialogs that ask how to tune and how to stack."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from textual.app import App

from spotcheck.api.improve import DEFAULT_FOLDS, DEFAULT_TRIALS, TuneRequest, top_settings
from spotcheck.catalog.families import FAMILIES
from spotcheck.catalog.family import Choices, Domain
from spotcheck.catalog.params import parse_param
from spotcheck.catalog.recipe import TOPS, XGB
from spotcheck.catalog.space import METHODS
from spotcheck.catalog.values import format_value, format_values
from spotcheck.catalog.views import view_space
from spotcheck.errors import SpotcheckError
from spotcheck.ranking.leaderboard import Row
from spotcheck_tui.render.text import listed
from spotcheck_tui.widgets.dialogs import AskDialog, Choice, ChooseDialog

NEXT_SETTING = re.compile(r"\s+(?=[\w.-]+\s*=)")
NUMBERS = {
    "trials": ("How many settings to try for each model.", 1),
    "budget": ("The most seconds that tuning may take.", 1),
    "outer": ("Folds that score the whole search.", 2),
    "inner": ("Folds that the search itself uses, inside each outer one.", 2),
}
TOP_KEYS = {"greedy": "g", "vote": "v", "linear": "l", XGB: "x"}


@dataclass
class TuneForm:
    """Comes back after each change, until the user starts the search or backs out."""

    app: App
    rows: Sequence[Row]
    request: TuneRequest
    start: Callable[[TuneRequest], None]

    def show(self) -> None:
        asked = self.request
        is_grid = asked.search == "grid" or (asked.param and not asked.search)
        usual_trials = (
            "the whole grid"
            if is_grid and asked.param
            else "as many as fit"
            if asked.budget and not asked.nested
            else DEFAULT_TRIALS
        )
        choices = [
            Choice(lambda: self.start(asked), "Start", "the best setting joins the board", "t"),
            Choice(self._values, "Values", " ".join(asked.param) or "the family's usual ones", "v"),
            Choice(self._method, "Search", asked.search or ("grid" if asked.param else "tpe"), "s"),
            self._number("trials", "Trials", usual_trials, "n"),
            self._number("budget", "Budget, seconds", "no limit", "b"),
            Choice(
                self._nest,
                "Nested",
                "yes" if asked.nested else "no; yes also scores the search honestly",
                "e",
            ),
        ]
        if asked.nested:
            choices.append(
                self._number("outer", "Outer folds", "the run's own, or 5 in place of over ten", "o")
            )
            choices.append(self._number("inner", "Inner folds", DEFAULT_FOLDS, "i"))
        title = f"Tune {listed(asked.models, 2)}"
        dialog = ChooseDialog(title, "Tries other settings on the same folds.", choices)
        self.app.push_screen(dialog, lambda step: step and step())

    def _change(self, changes: dict[str, Any] | None) -> None:
        self.request = replace(self.request, **changes or {})
        self.show()

    def _nest(self) -> None:
        self._change({"nested": not self.request.nested, "outer": None, "inner": None})

    def _method(self) -> None:
        choices = [Choice({"search": name}, name, about, name[0]) for name, about in METHODS.items()]
        self.app.push_screen(ChooseDialog("Search", "How are the settings chosen?", choices), self._change)

    def _number(self, name: str, label: str, otherwise: object, key: str) -> Choice:
        (prompt, least), value = NUMBERS[name], getattr(self.request, name)

        def read(typed: str) -> dict[str, Any]:
            if typed.strip() and not (re.fullmatch(r"\d{1,9}", typed.strip()) and int(typed) >= least):
                raise SpotcheckError(f"Type a whole number from {least}, or nothing for the default.")
            return {name: int(typed) if typed.strip() else None}

        def ask() -> None:
            self.app.push_screen(AskDialog(label, prompt, str(value or ""), read), self._change)

        return Choice(ask, label, str(value or otherwise), key)

    def _values(self) -> None:
        def read(typed: str) -> dict[str, Any]:
            texts = _settings("" if typed == opening else typed)
            for text in texts:
                parse_param(text)
            return {"param": texts}

        row, opening = self.rows[0], f"{self.rows[0].family}."
        own = FAMILIES[row.family].space if row.family in FAMILIES else {}
        space = {opening + name: domain for name, domain in own.items()} | view_space(row.view)
        prompt = "Values to search; put spaces between parameters. The usual ones:\n\n"
        prompt += "\n".join(f"{name}={_typed(domain)}" for name, domain in space.items())
        self.app.push_screen(
            AskDialog("Values", prompt, " ".join(self.request.param) or opening, read), self._change
        )


@dataclass
class StackForm:
    app: App
    task: str
    names: tuple[str, ...]
    start: Callable[[str, tuple[str, ...]], None]  # takes the top and its settings

    def show(self) -> None:
        choices = [
            Choice(top, top, TOPS[top], TOP_KEYS[top]) for top in TOPS if top != XGB or XGB in FAMILIES
        ]
        members = (
            f"Members: {listed(self.names, 6)}."
            if self.names
            else "Members: a varied few of the best. To choose them, mark rows with Space."
        )
        self.app.push_screen(
            ChooseDialog("Stack", f"{members}\nHow should they be combined?", choices), self._chosen
        )

    def _chosen(self, top: str | None) -> None:
        def read(typed: str) -> tuple[str, ...]:
            top_settings(XGB, _settings(typed), self.task)
            return _settings(typed)

        if top == XGB:
            prompt = "Press Enter for the usual settings, or type some: max_depth=3 n_estimators=200"
            dialog = AskDialog("XGBoost on top", prompt, parse=read)
            self.app.push_screen(
                dialog, lambda settings: None if settings is None else self.start(XGB, settings)
            )
        elif top:
            self.start(top, ())


def _settings(typed: str) -> tuple[str, ...]:
    return tuple(filter(None, NEXT_SETTING.split(typed.strip())))


def _typed(domain: Domain) -> str:
    if isinstance(domain, Choices):
        return format_values(domain.values)
    return f"{format_value(domain.low)}..{format_value(domain.high)}" + (":log:8" if domain.log else "")
