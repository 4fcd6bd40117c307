from dataclasses import replace

import pytest

from spotcheck.catalog import standard
from spotcheck.catalog.cost import estimate_seconds, seconds_with_preprocessing, with_rounds
from spotcheck.catalog.recipe import SKEWED
from tests.support.problems import chosen, shaped

MAIN_FAMILIES = {"lgbm", "xgb", "mlpavg", "rf", "svmr", "knn", "cart"}


def main(problem, **options):
    return {name: item for name, item in chosen(problem, **options).items() if not item.is_optional}


def families(candidates):
    return [item.recipe.family for item in candidates.values() if not item.skipped]


@pytest.mark.parametrize(("task", "linear"), [("binary", "logistic"), ("regression", "ridgecv")])
def test_a_small_table_gets_one_model_of_each_main_family_and_then_optional_ones(task, linear):
    problem = shaped(task, 800)
    assert all(families(main(problem)).count(name) == 1 for name in (*MAIN_FAMILIES, linear))
    flags = [item.is_optional for item in chosen(problem).values()]
    assert flags == sorted(flags) and sum(flags) > 10


def test_the_main_models_follow_the_table():
    usual = set(main(shaped()))
    assert set(main(shaped(imbalanced=True))) - usual == {"balanced(logistic)"}
    assert "linearsvm-0.1:penalty=l1" in set(main(shaped(rows=60, columns=2000))) - usual
    assert "log(lgbm-p39)" in main(shaped("regression", target_forms=(SKEWED,)))
    several = chosen(shaped(targets=3))
    assert "hgb" in families(several) and not any(item.is_optional for item in several.values())


@pytest.mark.parametrize("classes", [2, 26])
@pytest.mark.parametrize(("rows", "columns"), [(120, 5_000), (3_000, 100), (14_000, 16), (133_000, 300)])
def test_the_main_models_of_any_table_take_about_its_time_or_less(rows, columns, classes):
    problem = replace(shaped("multiclass", rows, columns), n_classes=classes, folds=3)
    candidates = main(problem)
    recipes = [item.recipe for item in candidates.values() if not item.skipped]
    assert seconds_with_preprocessing(recipes, problem) < 2 * standard.fold_seconds(problem)
    assert standard.fold_seconds(problem) < 20
    assert len(set(families(candidates))) >= 2


def test_a_variant_of_the_booster_gets_as_cheap_as_the_booster_does():
    booster, variant = (
        next(item.recipe for item in main(problem).values() if item.recipe.family == "lgbm")
        for problem in (shaped("regression", 133_000, 300, target_forms=forms) for forms in ((), (SKEWED,)))
    )
    assert booster.params["n_estimators"] != "auto"
    assert variant == replace(booster, wrappers=("log",))


def test_models_that_the_user_asks_for_are_never_optional():
    candidates = chosen(preset="standard", models="qda", param="lgbm.num_leaves=4,8")
    assert not any(item.is_optional for item in candidates.values() if item.recipe.family in ("qda", "lgbm"))


def test_a_booster_that_stopped_late_is_charged_its_rounds_and_its_patience():
    problem = shaped(rows=5_000)
    recipe = chosen(problem, models="lgbm-0.1-auto")["lgbm-0.1-auto"].recipe
    assert with_rounds(recipe, 500, problem).params["n_estimators"] == 520
    assert with_rounds(recipe, 5_000, problem).params["n_estimators"] == 1_000
    assert estimate_seconds(with_rounds(recipe, 500, problem), problem) > 2 * estimate_seconds(
        recipe, problem
    )
