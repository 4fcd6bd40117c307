"""Every family, view and wrapper gives the same predictions in each of the three formats.

A sample by default; WHOLE_CATALOG=1 takes them all.
"""

import io
import os
from dataclasses import asdict, replace
from pkgutil import resolve_name
from types import SimpleNamespace

import joblib
import numpy as np
import pandas as pd
import pytest

from spotcheck.catalog.build import build
from spotcheck.catalog.families import families_for
from spotcheck.catalog.family import learner_of
from spotcheck.catalog.recipe import BASELINES, Recipe
from spotcheck.catalog.views import VIEWS
from spotcheck.catalog.wrappers import WRAPPERS
from spotcheck.delivery.files import joblib_bytes
from spotcheck.delivery.final_model import FinalModel
from spotcheck.delivery.source import SourceWriter
from spotcheck.runtime.inner_folds import InnerFolds
from spotcheck.store.models import from_bytes, to_bytes
from tests.support.problems import TASKS, card_for, chosen, describe, fit_pipeline, mixed_table, shaped

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::RuntimeWarning")

SMALL = {"n_estimators": 4, "max_subpopulation": 200, "n_neighbors": 3}
# Each of these holds a kind of part that few others do.
ALWAYS = {
    "gp-regression", "hgb-binary", "knn-multiclass", "mlp-binary", "view-select:2:mi-binary",
    "log-regression", "isotonic-multiclass", "text-binary", "stack-xgb-groups-binary",
    "stack-xgb-time-regression", "stack-weights-multiclass", "view-bsplines-regression",
    "view-native-binary", "mlpavg-regression",
}  # fmt: skip
ONE_IN = 1 if os.environ.get("WHOLE_CATALOG") else 20


def cases():
    for task in TASKS:
        learner = learner_of(task)
        plain = Recipe("cart", view="none")
        for family in families_for(task):
            if family.name not in BASELINES:
                candidates = list(chosen(shaped(task), models=family.name).values())
                recipe = candidates[len(candidates) // 2].recipe
                smaller = {name: value for name, value in SMALL.items() if name in family.parameters}
                yield f"{family.name}-{task}", replace(recipe, params=recipe.params | smaller), task
        views = [name for name, view in VIEWS.items() if learner in (view.learners or [learner])]
        views += ["select:2:mi", "impute:knn", "pca:1/select:1"] + ["select:2:chi2"] * (task != "regression")
        for view in views[1:]:  # the first is auto
            family = "lgbm" if view == "native" else "knn"
            yield f"view-{view}-{task}", Recipe(family, view=view.replace("fdr", "fdr:0.9")), task
        for name, wrapper in WRAPPERS.items():
            if learner in wrapper.learners:
                yield (
                    f"{name}-{task}",
                    replace(plain, wrappers=(f"{name}:3" if wrapper.count else name,)),
                    task,
                )
        yield f"text-{task}", plain, task
        yield f"baseline-{task}", Recipe("baseline"), task
        members = (plain, Recipe("svml", view="standardize"))
        weights = {"with": "greedy", "weights": [0.25, 0.75]}
        yield f"stack-weights-{task}", Recipe("stack", weights, members=members), task
        for folds in ("plain", "groups", "time"):
            top = {"with": "xgb", "top": {"n_estimators": 5}}
            yield f"stack-xgb-{folds}-{task}", Recipe("stack", top, members=members), task


CASES = [
    pytest.param(*case, id=case[0]) for n, case in enumerate(cases()) if case[0] in ALWAYS or n % ONE_IN == 0
]


@pytest.mark.parametrize(("name", "recipe", "task"), CASES)
@pytest.mark.slow
def test_skops_joblib_and_source_give_the_fitted_models_predictions(name, recipe, task):
    X, y, new, _ = mixed_table(task)
    if name.startswith("text"):
        X, new = (part.assign(note=[f"word{n} thing{n % 7}" for n in range(len(part))]) for part in (X, new))
        X, new = (part.astype({"note": object}) for part in (X, new))
    problem = describe(X, task, texts=["note"], seed=7, time_ordered="-time-" in name)
    problem = replace(problem, dependent_rows="-time-" in name or "-groups-" in name)
    units = np.arange(len(X)) // 2
    folds = InnerFolds(units if "-groups-" in name else None, units if "-time-" in name else None)
    writer = SourceWriter()
    source = writer.function("build", build(recipe, problem))
    fitted = fit_pipeline(build(recipe, problem), X, y, folds)

    carried = {name: resolve_name(f"{module}.{name}") for name, module in writer.carried.items()}
    script = {"np": np, "support": SimpleNamespace(**carried)}
    exec("\n".join([*writer.imports, *writer.constants, source]), script)
    assert not any("spotcheck" in line for line in writer.imports)
    loaded = from_bytes(to_bytes(fitted))
    portable = joblib.load(io.BytesIO(joblib_bytes(FinalModel(card_for(problem, asdict(recipe)), loaded))[0]))
    for other in (loaded, portable, fit_pipeline(script["build"](), X, y, folds)):
        for method in ("predict", "predict_proba", "decision_function"):
            assert hasattr(other, method) == hasattr(fitted, method)
            if hasattr(fitted, method):
                ours, theirs = (pd.DataFrame(getattr(model, method)(new)) for model in (fitted, other))
                np.testing.assert_allclose(theirs, ours, rtol=1e-9, atol=1e-12)
