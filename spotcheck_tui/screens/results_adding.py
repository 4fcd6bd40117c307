"""The dialogs that add models, parameters or views to a run."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from textual.app import App

from spotcheck.catalog.families import FAMILIES, families_for
from spotcheck.catalog.names import parse_name
from spotcheck.catalog.params import parse_grids
from spotcheck.catalog.presets import PRESETS
from spotcheck.catalog.values import format_values
from spotcheck.catalog.views import VIEWS, parse_view
from spotcheck.errors import SpotcheckError
from spotcheck.options import Options, split_list
from spotcheck.ranking.leaderboard import Row
from spotcheck_tui.widgets.dialogs import AskDialog, Choice, ChooseDialog, PickDialog

NEXT_SETTING = re.compile(r"\s+(?=[\w-]+\.\w+\s*=)")


@dataclass(frozen=True)
class Adding:
    """Asks what to add, and hands `add` the Options that say so. `row` is the one under the cursor."""

    app: App
    task: str
    row: Row | None
    add: Callable[[Options], None]

    def start(self) -> None:
        choices = [
            Choice(self._family, "A family", "from the catalog, with its usual settings", "f"),
            Choice(self._names, "Models by name", "knn-7, rf:max_depth=3", "n"),
            Choice(self._parameters, "Values of parameters", "rf.max_depth=3,5,None", "p"),
            Choice(self._preset, "A preset", ", ".join(PRESETS), "s"),
        ]
        if self._own_family:
            choices.append(Choice(self._view, "Another view", "this model, prepared another way", "v"))
        dialog = ChooseDialog("Add models", "Only the new fits are made, on the same folds.", choices)
        self.app.push_screen(dialog, lambda step: step and step())

    @property
    def _own_family(self) -> str | None:
        return self.row.family if self.row and self.row.family in FAMILIES and not self.row.baseline else None

    def _family(self) -> None:
        choices = [Choice(Options(models=(f.name,)), f.name, f.description) for f in families_for(self.task)]
        self.app.push_screen(PickDialog("Add a family", choices), self._finish)

    def _preset(self) -> None:
        choices = [
            Choice(Options(preset=(p.name,)), p.name, p.description)
            for p in PRESETS.values()
            if p.suits(self.task)
        ]
        self.app.push_screen(PickDialog("Add a preset", choices), self._finish)

    def _names(self) -> None:
        prompt = "Families or single models, with commas between: et, knn-7, rf:max_depth=3"
        self.app.push_screen(AskDialog("Add models", prompt, parse=self._read_names), self._finish)

    def _parameters(self) -> None:
        prompt = "FAMILY.NAME=VALUES, such as knn.n_neighbors=1..20. Several, with spaces between, multiply."
        if family := self._own_family:
            known = FAMILIES[family].parameters
            prompt += "\n\n" + "\n".join(
                f"{family}.{n}={format_values(values)}" for n, values in known.items()
            )
        dialog = AskDialog("Add parameters", prompt, f"{family}." if family else "", self._read_parameters)
        self.app.push_screen(dialog, self._finish)

    def _view(self) -> None:
        prompt = f"Steps joined by +, such as standardize+pca:2. Steps: {', '.join(VIEWS)}."
        self.app.push_screen(AskDialog("Add a view", prompt, parse=self._read_views), self._finish)

    def _read_names(self, typed: str) -> Options:
        names = split_list(typed.strip())
        if not names:
            raise SpotcheckError("Type a model's name, or press Esc.")
        for name in names:
            parse_name(name, self.task)
        return Options(models=names)

    def _read_parameters(self, typed: str) -> Options:
        settings = tuple(NEXT_SETTING.split(typed.strip()))
        return Options(models=tuple(parse_grids(settings, self.task)), param=settings)

    def _read_views(self, typed: str) -> Options:
        assert self.row is not None
        views = split_list(typed.strip())
        for view in views or ("",):
            parse_view(view)
        return Options(models=(self.row.name.partition("@")[0],), views=views)

    def _finish(self, options: Options | None) -> None:
        if options is not None:
            self.add(options)
