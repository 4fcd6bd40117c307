import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from spotcheck.catalog.build import build
from spotcheck.catalog.families import families_for
from spotcheck.catalog.recipe import BASELINES, Recipe
from spotcheck.delivery.privacy import holds_rows
from spotcheck.runtime.inner_folds import InnerFolds
from tests.support.problems import as_target, chosen, describe, fit_pipeline

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::RuntimeWarning")

X = pd.DataFrame(np.random.default_rng(0).uniform(1, 5, (60, 3)), columns=list("abc"))
SMALL = {"n_estimators": 4, "max_subpopulation": 200}


def cases():
    for task in ("binary", "regression", "semi-supervised", "novelty", "clustering"):
        for family in families_for(task):
            if family.name not in (*BASELINES, "isotonic"):  # which takes one column
                yield pytest.param(task, family, {}, id=f"{family.name}-{task}")
    cart, knn = (next(f for f in families_for("binary") if f.name == name) for name in ("cart", "knn"))
    for view in ("impute:knn", "nystroem:5", "kpca:2", "pca:2"):
        yield pytest.param("binary", cart, {"view": view}, id=view)
    yield pytest.param("binary", knn, {"wrappers": ("bag:3",)}, id="bag")


def has_bytes_of_a_row(pipeline):
    """Two cells side by side, along a row or down a column."""
    saved = pickle.dumps(pipeline)
    tables = [order.astype(kind) for order in (X.to_numpy(), X.to_numpy().T) for kind in ("f4", "f8")]
    return any(line[:3].tobytes() in saved for table in tables for line in table)


@pytest.mark.slow
@pytest.mark.parametrize(("task", "family", "changes"), list(cases()))
def test_every_model_whose_file_has_the_bytes_of_a_row_is_known_to_hold_rows(task, family, changes):
    problem = replace(
        describe(X, "regression" if task in ("regression", "clustering") else "binary"), task=task
    )
    y = as_target(X.a.to_numpy(), "regression" if task == "regression" else "binary")
    recipe = next(iter(chosen(problem, models=family.name).values())).recipe
    smaller = {name: value for name, value in SMALL.items() if name in family.parameters}
    recipe = replace(Recipe(family.name, recipe.params | smaller, view="none"), **changes)
    pipeline = fit_pipeline(build(recipe, problem), X, y, InnerFolds())
    is_dense = family.name == "dbscan"  # it keeps the rows of dense regions, and here there are none
    assert holds_rows(pipeline, len(X)) == (has_bytes_of_a_row(pipeline) or is_dense)
