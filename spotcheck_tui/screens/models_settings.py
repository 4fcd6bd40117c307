"""The run's settings: presets, views, scoring and limits."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, cast

from rich.text import Text

from spotcheck.catalog.presets import PRESETS
from spotcheck.catalog.views import AUTO, VIEWS
from spotcheck.errors import SpotcheckError
from spotcheck.options import (
    DEFAULTS,
    OUTPUT,
    RUNNING,
    SCORING,
    SPECS,
    TRYING,
    Options,
    flag,
    join_list,
    split_list,
)
from spotcheck.planning.clustering import has_no_meaning
from spotcheck.planning.plan import Plan
from spotcheck.resampling.schemes import NONE, SCHEMES, named_column
from spotcheck.tasks.registry import TASKS
from spotcheck.tasks.threshold import COST, OWN
from spotcheck_tui.render.catalog import view_spelling
from spotcheck_tui.render.text import plain
from spotcheck_tui.screens import models_edits as edits
from spotcheck_tui.screens.draft import DraftScreen, without
from spotcheck_tui.widgets.dialogs import Choice, PickDialog
from spotcheck_tui.widgets.path_dialog import PathDialog
from spotcheck_tui.widgets.row_list import RowList
from spotcheck_tui.widgets.settings import (
    AUTOMATIC,
    ask_value,
    label,
    parse_value,
    setting_help,
    setting_line,
    typed_value,
)
from spotcheck_tui.widgets.several_dialog import SeveralDialog

# The tree edits the first three, and plugins are loaded before the app opens.
ELSEWHERE = ("models", "exclude", "param", "plugin")
NAMES = [
    name
    for name, spec in SPECS.items()
    if spec.group in (TRYING, SCORING, RUNNING, OUTPUT) and name not in ELSEWHERE
]
NEEDED_COLUMN = {"group": "group", "leave-p-groups-out": "group", "time": "time", "column": "fold_column"}
NONE_BY_DEFAULT = ("preset", "holdout", "test", "budget", "gap", "fold_column", "cluster", "weight", "costs")
VIEW_SPELLING = "Commas compare views, + chains steps and / sets them side by side: auto,standardize+pca:2."


class SettingList(RowList[str]):
    def __init__(self) -> None:
        super().__init__(self._draw_setting, search_text=lambda name: f"{label(name)} {setting_help(name)}")
        self.plan: Plan | None = None

    @property
    def home(self) -> DraftScreen:
        return cast(DraftScreen, self.screen)

    def show_choices(self, plan: Plan | None) -> None:
        self.plan, options = plan, self.home.options
        scheme = SCHEMES.get(plan.scheme.kind if plan else options.cv or "")
        relevant = {
            *(scheme.uses if scheme else edits.SCHEME_SETTINGS),
            *(() if options.cv else ("group", "time")),
        }
        is_resampled = plan is not None and not TASKS[plan.task].predicts
        meaningless = {"no_race", *filter(has_no_meaning, NAMES)} if is_resampled else set()
        if plan and not TASKS[plan.task].takes_threshold:
            meaningless |= {"costs", "threshold"}
        if not (options.holdout and options.no_shuffle):
            meaningless.add("shuffle_holdout")
        self.set_items(
            name
            for name in NAMES
            if ((name not in edits.SCHEME_SETTINGS or name in relevant) and name not in meaningless)
            or getattr(options, name) != getattr(DEFAULTS, name)
        )

    def about(self, name: str) -> Text:
        if name == "cv" and self.plan and self.plan.scheme.kind in SCHEMES:
            question = self.plan.scheme.question and f" The scores are for {self.plan.scheme.question}."
            return Text(plain(f"--cv: {SCHEMES[self.plan.scheme.kind].description}{question}"))
        if name == "metric" and self.plan:
            return Text(f"--metric: {TASKS[self.plan.task].metric(self.plan.metric).description}")
        return Text(setting_help(name))

    def change(self, name: str) -> None:
        home, options = self.home, self.home.options
        if name == "preset":
            presets = [
                Choice(preset.name, preset.name, preset.description)
                for preset in PRESETS.values()
                if not self.plan or preset.suits(self.plan.task)
            ]
            dialog = SeveralDialog("Preset", presets, edits.presets_of(options), SPECS[name].help)
            self._ask_several(dialog, edits.with_presets)
        elif name == "views":
            views = [Choice(view.name, view_spelling(view), view.description) for view in VIEWS.values()]
            dialog = SeveralDialog("Views", views, options.views or (AUTO,), VIEW_SPELLING)
            self._ask_several(
                dialog, lambda options, views: replace(options, views=() if views == (AUTO,) else views)
            )
        elif name == "test":
            self._ask(
                PathDialog("A table to test on"),
                lambda options, path: replace(options, test=path),
                lambda path, error: self._type(name, path, error),
            )
        elif SPECS[name].form == "flag":
            home.edit(lambda options: replace(options, **{name: not getattr(options, name)}))  # type: ignore[arg-type]
        elif name == "cv":
            ask_value(home.shell, name, options, self._set_scheme, self._choices(name))
        elif choices := self._choices(name):
            ask_value(home.shell, name, options, lambda value: self._set(name, value), choices)
        else:
            self._type(name, typed_value(name, options))

    def reset(self, name: str) -> None:
        self.home.edit(
            lambda options: edits.with_scheme(options, None) if name == "cv" else without(options, name)
        )

    def _set(self, name: str, value: Any) -> None:
        self.home.edit(lambda options: replace(options, **{name: value}))

    def _set_scheme(self, kind: str | None) -> None:
        needed = NEEDED_COLUMN.get(kind or "")
        if needed is None or named_column(getattr(self.home.options, needed)):
            self.home.edit(lambda options: edits.with_scheme(options, kind))
            return
        dialog = PickDialog(
            SPECS[needed].help.split(", or")[0].rstrip("."), self._columns(), self._column_for(needed)
        )
        self._ask(dialog, lambda options, column: edits.with_scheme(options, kind, **{needed: column}))

    def _type(self, name: str, text: str, complaint: SpotcheckError | None = None) -> None:
        def change(options: Options, typed: str) -> Options:
            return replace(options, **{name: parse_value(name, typed)})

        prompt = f"{SPECS[name].help} Leave it empty for the default."
        self.home.ask(flag(name), prompt, text, change, SPECS[name].metavar.lower(), complaint)

    def _ask_several(self, dialog: SeveralDialog, change: Callable[[Options, Any], Options]) -> None:
        def typed(options: Options, text: str) -> Options:
            return change(options, split_list(text))

        def mend(values: tuple[str, ...], error: SpotcheckError) -> None:
            self.home.ask(dialog.heading, dialog.spelling, join_list(values), typed, complaint=error)

        self._ask(dialog, change, mend)

    def _ask(
        self,
        dialog: Any,
        change: Callable[[Options, Any], Options],
        mend: Callable[[Any, SpotcheckError], None] | None = None,
    ) -> None:
        def answered(answer: Any) -> None:
            if answer is not None:
                self.home.edit(lambda options: change(options, answer), mend and partial(mend, answer))

        self.app.push_screen(dialog, answered)

    def _choices(self, name: str) -> list[Choice]:
        audit = self.home.draft.audit
        if name == "metric" and audit and audit.task:
            return [
                Choice(metric.name, metric.name, metric.description)
                for metric in TASKS[audit.task].metrics
                if metric is not COST or self.home.options.costs
            ]
        if name == "cv":
            return [Choice(scheme.name, scheme.name, scheme.description) for scheme in SCHEMES.values()]
        if name in ("group", "time"):
            return [Choice(NONE, NONE, "Use no column, whatever the checks notice."), *self._columns()]
        return self._columns() if name in ("fold_column", "weight") else []

    def _columns(self) -> list[Choice]:
        audit = self.home.draft.audit
        columns = [column for column in audit.schema.columns if column.role != "target"] if audit else []
        return [Choice(c.name, c.name, f"{c.kind}, {c.distinct:,} distinct") for c in columns]

    def _column_for(self, role: str) -> str | None:
        columns = self.plan.schema.columns if self.plan else ()
        return next((column.name for column in columns if column.role == role), None)

    def _draw_setting(self, name: str, width: int) -> Text:
        return setting_line(name, self.home.options, self._otherwise(name))

    def _otherwise(self, name: str) -> str:
        """What holds while the user has not chosen."""
        if name == "preset" and (presets := edits.presets_of(self.home.options)):
            return ",".join(presets)
        if name in NONE_BY_DEFAULT:
            return NONE
        if self.plan is None:
            return AUTOMATIC
        if name in ("group", "time"):
            return self._column_for(name) or NONE
        scheme = self.plan.scheme
        settled = {
            "metric": self.plan.metric,
            "threshold": "least cost" if self.plan.costs else self.plan.default_threshold or OWN.typed,
            "cv": scheme.kind,
            "folds": scheme.folds,
            "repeats": scheme.repeats,
        }
        return str(settled.get(name, AUTOMATIC))
