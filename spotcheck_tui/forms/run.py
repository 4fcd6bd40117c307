"""The form for a new run's models, and for how to score them."""

from typing import Any

from spotcheck.api import model_edits
from spotcheck.api.applicability import inapplicable_to_draft
from spotcheck.api.catalog import NONE, SCHEMES, Family, named_column, wrappers_for
from spotcheck.api.draft import Draft
from spotcheck.api.model_edits import FamilyChoice
from spotcheck.api.setup import RAW_CHOICES, describe_steps, describe_timeline, short_name
from spotcheck.options import OUTPUT, RUNNING, SPECS, TEST_SOURCE, Options, options_in
from spotcheck_tui.forms.choices import family_choices, preset_choices, view_choices
from spotcheck_tui.forms.form import AUTOMATIC, Choice, Form, Setting

COMMON = ("horizon", "preset", "metric", "cv", "folds", "holdout", "budget", "views")
GROUPS = {
    "": COMMON,
    "Forecast": ("series", "known", "every", "combine", "absent", "holidays"),
    "Scoring": ("weight", "costs", "threshold"),
    "Cross-validation": (
        "repeats",
        "test_size",
        "leave_out",
        "no_shuffle",
        "no_stratify",
        "group",
        "time",
        "gap",
        "fold_column",
        "seed",
    ),
    "Test set": ("shuffle_holdout", *TEST_SOURCE),
    "Target and columns": ("order", "exposure", "monotone", "embeddings"),
    "Running": tuple(name for name in options_in(RUNNING) if name not in COMMON),
    "Saving": tuple(options_in(OUTPUT)),
}
NEEDED_COLUMN = {"group": "group", "leave-p-groups-out": "group", "time": "time", "column": "fold_column"}
NONE_BY_DEFAULT = (
    "holdout",
    *TEST_SOURCE,
    "budget",
    "gap",
    "fold_column",
    "cluster",
    "weight",
    "costs",
    "exposure",
    "monotone",
)
VIEW_HELP = "Commas compare pipelines, + chains steps, and / sets steps side by side."


class RunForm(Form[Options]):
    action = "Start the run"

    def __init__(self, draft: Draft) -> None:
        self.draft = draft

    @property
    def request(self) -> Options:  # type: ignore[override]
        return self.draft.options

    def settings(self) -> list[Setting]:
        unused = inapplicable_to_draft(self.request, self.draft.setup.plan if self.draft.setup else None)
        otherwise = self._in_force()
        settings = (
            Setting.of(
                self.request,
                name,
                otherwise.get(name, AUTOMATIC),
                choices=self._choices(name),
                is_open=name in ("views", "horizon"),
                more_help=self._more_help(name),
                heading=heading,
            )
            for heading, names in GROUPS.items()
            for name in names
        )
        return [setting for setting in settings if setting.name not in unused or setting.is_set]

    def change(self, name: str, value: Any) -> None:
        if name == "cv":
            kind, columns = value if isinstance(value, tuple) else (value, {})
            self.draft.edit(lambda options: model_edits.with_scheme(options, kind, **columns))
        else:
            self.draft.edit(lambda options: model_edits.with_setting(options, name, value))

    def more_models(self) -> Setting:
        """Return a setting whose value is the models to add to those chosen so far."""
        choices = family_choices(self.draft.shape.task) if self.draft.shape else []
        return Setting.of(Options(), "models", choices=choices, is_open=True)

    def families(self) -> list[FamilyChoice]:
        shape, setup = self.draft.shape, self.draft.setup
        models = setup.candidates if setup else []
        return model_edits.chosen_families(self.request, shape, models) if shape else []

    def toggle(self, families: list[str]) -> None:
        if shape := self.draft.shape:
            self.draft.edit(lambda options: model_edits.toggled(options, shape, families))

    def set_values(self, choice: FamilyChoice, name: str, text: str) -> None:
        """Set the values to try for a hyperparameter. An empty text restores the usual ones."""
        if shape := self.draft.shape:
            recipes = [model.recipe for model in choice.models]
            self.draft.edit(
                lambda options: model_edits.with_values(options, shape, choice.family, name, text, recipes)
            )

    def wrapped(self, family: Family) -> list[Choice]:
        """Return the family inside each wrapper that suits it, by its typed name."""
        suitable = wrappers_for(family, self.draft.shape.task) if self.draft.shape else []
        return [Choice(f"{w.name}({family.name})", w.title, w.description) for w in suitable]

    def _in_force(self) -> dict[str, str]:
        """Return the text of what holds where the user has not chosen, by option."""
        values = dict.fromkeys(NONE_BY_DEFAULT, NONE)
        values["preset"] = ",".join(self.request.presets) or NONE
        if self.draft.setup is None:
            return values
        plan, budget = self.draft.setup.plan, self.draft.setup.budget
        values |= {role: next(iter(plan.schema.named(role)), NONE) for role in ("group", "time")}  # type: ignore[arg-type]
        return values | {
            "metric": self.draft.setup.metric.title,
            "threshold": "least cost" if plan.costs else self.draft.setup.default_threshold,
            "cv": plan.scheme.kind,
            "horizon": str(plan.horizon or NONE),
            "series": ",".join(plan.timeline.series if plan.timeline else ()) or NONE,
            "order": ",".join(plan.order) or NONE,
            "embeddings": short_name(plan.embeddings) if plan.embeds_by_default else NONE,
            "known": NONE,
            "holidays": NONE,
            "folds": str(plan.scheme.folds),
            "repeats": str(plan.scheme.repeats),
            "budget": f"{budget:g}" if budget else NONE,
        }

    def _more_help(self, name: str) -> str:
        plan = self.draft.setup and self.draft.setup.plan
        if name == "cv" and plan and plan.scheme.question:
            return f"The scores are for {plan.scheme.question}."
        if name == "horizon" and plan and plan.timeline:
            return f"The table has {describe_timeline(plan.timeline, plan.series)}."
        return VIEW_HELP if name == "views" else ""

    def _choices(self, name: str) -> list[Choice]:
        task = self.draft.shape.task if self.draft.shape else None
        if name == "metric":
            return [Choice(m.name, m.title, m.description) for m in self.draft.metrics]
        if name == "horizon":
            return self._horizons()
        if name in RAW_CHOICES:
            return [Choice(value, value, "") for value in RAW_CHOICES[name]]
        if name == "cv":
            return [Choice(self._scheme(s.name), s.name, s.description) for s in SCHEMES.values()]
        if name in ("group", "time"):
            return [Choice(NONE, NONE, "Use no column, whatever the checks notice"), *self._columns()]
        if name in ("fold_column", "weight", "exposure", "series", "known"):
            return self._columns()
        return preset_choices(task) if name == "preset" else view_choices() if name == "views" else []

    def _scheme(self, kind: str) -> str | Setting:
        """Return a scheme's name or, if it needs a column, the setting that asks for one."""
        needed = NEEDED_COLUMN.get(kind)
        if needed is None or named_column(getattr(self.request, needed)):
            return kind
        choices = [column._replace(value=(kind, {needed: column.value})) for column in self._columns()]
        return Setting("cv", SPECS[needed], choices=choices)

    def _horizons(self) -> list[Choice]:
        timeline = self.draft.setup.plan.timeline if self.draft.setup else None
        if timeline is None:
            return []
        lengths = dict.fromkeys([timeline.season, 2 * timeline.season, 1])
        choices = [Choice(n, str(n), f"Forecast {describe_steps(timeline.step, n)} ahead") for n in lengths]
        return [*choices, Choice(0, NONE, "Predict each row from its other columns")]

    def _columns(self) -> list[Choice]:
        columns = self.draft.table.schema.columns if self.draft.table else ()
        return [
            Choice(c.name, c.name, f"{c.kind}, {c.distinct:,} distinct")
            for c in columns
            if c.role != "target"
        ]
