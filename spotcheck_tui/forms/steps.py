"""The forms that ask a run for more models: by adding, tuning or stacking them."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from spotcheck.api import improve
from spotcheck.api.catalog import FAMILIES, format_domain, format_values
from spotcheck.api.improve import META_MODELS, METHODS, XGB
from spotcheck.api.improvements import PendingStep
from spotcheck.api.leaderboard import Leaderboard, Row, family_leaders
from spotcheck.api.monitor import Monitor
from spotcheck.api.requests import StackRequest, TuneRequest
from spotcheck.api.run import Run
from spotcheck.errors import SpotcheckError
from spotcheck.options import BEST, Options
from spotcheck_tui.forms.choices import family_choices, preset_choices, view_choices
from spotcheck_tui.forms.form import Action, Choice, Setting
from spotcheck_tui.render.text import count, listed

MAX_NAMED = 12


class AddForm(Action[Options, None]):
    """The form that adds models to a run. Preprocessing that is given with no model applies to `row`."""

    title, action = "Add models", "Add to the run"
    about = "The new models are cross-validated on the same folds."

    def __init__(self, run: Run, row: Row | None) -> None:
        super().__init__(Options())
        self.run, self.task = run, run.plan.task
        self.row = row if row and row.family in FAMILIES and not row.baseline else None

    def settings(self) -> list[Setting]:
        asked, family = self.request, self.row and FAMILIES[self.row.family]
        usual = (
            [f"{family.name}.{n}={format_values(v)}" for n, v in family.parameters.items()] if family else []
        )
        alone = f"With no models named, it applies to {self.row.full_title}." if self.row else ""
        return [
            Setting.of(asked, "models", "none", choices=family_choices(self.task), is_open=True),
            Setting.of(
                asked, "preset", "none", choices=[c for c in preset_choices(self.task) if c.value != BEST]
            ),
            Setting.of(asked, "param", "the usual values", more_help=_examples(usual)),
            Setting.of(
                asked, "views", "as in the run", choices=view_choices(), is_open=True, more_help=alone
            ),
        ]

    def checked(self, request: Options) -> Options:
        improve.check_additions(request, self.task)
        return request

    def submit(self, watch: Monitor, overwrite: bool = False) -> None:
        asked = self.request
        if not (asked.models or asked.preset or asked.param):
            if not (asked.views and self.row):
                raise SpotcheckError("Choose some models, a preset or hyperparameter values first.")
            asked = replace(asked, models=(improve.name_without_view(self.run, self.row),))
        self.run.add_models(asked)


class TuneForm(Action[TuneRequest, PendingStep]):
    action = "Start tuning"
    about = "Other hyperparameters are tried on the same folds, and the best join the leaderboard."

    def __init__(self, run: Run, rows: Sequence[Row]) -> None:
        super().__init__(TuneRequest(tuple(row.name for row in rows)))
        self.run, self.row = run, rows[0]
        self.title = f"Tune {rows[0].full_title if len(rows) == 1 else count(len(rows), 'model')}"

    def settings(self) -> list[Setting]:
        asked = self.request
        usual = [
            f"{n}={format_domain(d, ':log:8')}" for n, d in improve.default_search_space(self.row).items()
        ]
        method = asked.search or self._usual_method()
        trials = "as many as fit" if asked.budget and not asked.nested else str(improve.DEFAULT_TRIALS)
        settings = [
            Setting.of(asked, "param", "the usual ranges", more_help=_examples(usual)),
            Setting.of(
                asked, "search", method, choices=[Choice(n, n, about) for n, about in METHODS.items()]
            ),
            Setting.of(asked, "trials", "the whole grid" if method == "grid" and asked.param else trials),
            Setting.of(asked, "budget", "no limit"),
            Setting.of(asked, "nested"),
        ]
        folds = [Setting.of(asked, "outer"), Setting.of(asked, "inner", str(improve.DEFAULT_FOLDS))]
        return settings + folds if asked.nested else settings

    def _usual_method(self) -> str:
        with suppress(SpotcheckError):  # `submit` says what is wrong
            if self.request.param:
                return improve.plan_searches(self.run, self.request)[0].method
        return "tpe"

    def checked(self, request: TuneRequest) -> TuneRequest:
        request = request if request.nested else replace(request, outer=None, inner=None)
        if len(request.models) == 1:  # so a bare name can only be this family's
            param = (
                text if "." in text.partition("=")[0] else f"{self.row.family}.{text}"
                for text in request.param
            )
            request = replace(request, param=tuple(param))
        if request.param != self.request.param and request.param:
            improve.plan_searches(self.run, replace(request, search="random", nested=False))
        return request

    def submit(self, watch: Monitor, overwrite: bool = False) -> PendingStep:
        return PendingStep(self.run, improve.tune(self.run, self.request))


class StackForm(Action[StackRequest, PendingStep]):
    title, action = "Stack models", "Start stacking"

    def __init__(self, run: Run, leaderboard: Leaderboard, rows: Sequence[Row]) -> None:
        super().__init__(StackRequest(tuple(row.name for row in rows)))
        self.run = run
        if rows:
            self.about = f"The base models are {listed([row.full_title for row in rows], MAX_NAMED)}."
        else:
            titles = listed(
                (row.title for row in family_leaders(leaderboard) if row.origin != "stacked"), MAX_NAMED
            )
            self.about = f"Each fold chooses its base models from {titles}."

    def settings(self) -> list[Setting]:
        choices = [
            Choice(name, name, about) for name, about in META_MODELS.items() if name != XGB or XGB in FAMILIES
        ]
        return [
            Setting.of(self.request, "meta_model", "greedy", choices=choices),
            Setting.of(self.request, "param", "the usual values"),
            Setting.of(self.request, "budget", "no limit"),
        ]

    def checked(self, request: StackRequest) -> StackRequest:
        if request.meta_model != self.request.meta_model:
            request = replace(request, param=())
        improve.meta_model_params(request.meta_model or "greedy", request.param, self.run.plan.task)
        return request

    def submit(self, watch: Monitor, overwrite: bool = False) -> PendingStep:
        asked = self.request
        return PendingStep(
            self.run, improve.stack(self.run, asked.models, asked.meta_model, asked.param, asked.budget)
        )


def _examples(assignments: Sequence[str]) -> str:
    return "\n".join(["Put spaces between several. The usual ones are:", *assignments]) if assignments else ""
