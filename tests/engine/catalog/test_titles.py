from hypothesis import given
from hypothesis import strategies as st

from spotcheck.catalog.choose import choose_candidates
from spotcheck.catalog.families import FAMILIES
from spotcheck.catalog.recipe import BASELINES, Problem
from spotcheck.catalog.titles import titles_of
from spotcheck.options import Options

PROBLEM = Problem("binary", (), 500)


def titled(**choices):
    models = choose_candidates(Options(**choices), PROBLEM)
    return titles_of((model.name, model.recipe, "") for model in models)


def test_a_model_is_described_by_what_sets_it_apart_from_the_rest_of_its_family():
    titles = titled(
        models=("et", "svmr-1.0", "svmr-3.0", "xgb-0.1-50-0.8-6", "xgb-0.1-120-0.8-3", "bag(knn-5)")
    )
    assert {name: title.in_full for name, title in titles.items()} == {
        "baseline": "Baseline",
        "et": "Extra trees",
        "svmr-1.0": "SVM (RBF, C=1)",
        "svmr-3.0": "SVM (RBF, C=3)",
        "xgb-0.1-50-0.8-6": "XGBoost (depth 6, 50 trees)",
        "xgb-0.1-120-0.8-3": "XGBoost (depth 3, 120 trees)",
        "bag(knn-5)": "Nearest neighbours (bagging, k=5)",
    }


def test_every_family_has_a_title_of_its_own_and_one_line_on_its_use():
    titles = [family.title for family in FAMILIES.values()]
    assert len(set(titles)) == len(titles) and max(map(len, titles)) <= 24
    assert all(
        0 < len(family.description) <= 56 for family in FAMILIES.values() if family.name not in BASELINES
    )


@given(
    st.sets(st.sampled_from(["quick", "standard", "classic", "boosting"]), min_size=1, max_size=2),
    st.sets(st.sampled_from(["auto", "none", "pca:2", "standardize"]), max_size=2),
)
def test_no_two_models_of_a_run_have_the_same_title_in_full(presets, views):
    titles = titled(preset=tuple(sorted(presets)), views=tuple(sorted(views)))
    assert len({title.in_full for title in titles.values()}) == len(titles)
