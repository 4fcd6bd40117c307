from dataclasses import replace

import numpy as np
import pytest
from sklearn.datasets import make_moons
from sklearn.model_selection import RepeatedStratifiedKFold, cross_val_score
from sklearn.svm import SVC

from spotcheck.catalog.recipe import Recipe
from spotcheck.ranking.rank import chances_by_draws, chances_by_folds, paired_differences, rank_rows
from spotcheck.store.results import Entry, ScoreSummary
from spotcheck.tasks.registry import TASKS
from tests.support.leaderboards import PLAN

KERNELS = {
    "rbf": {},
    "linear": {"kernel": "linear"},
    "cubic": {"kernel": "poly", "degree": 3},
    "quadratic": {"kernel": "poly", "degree": 2},
}


@pytest.fixture(scope="module")
def moons():
    table = make_moons(noise=0.352, random_state=1, n_samples=100)
    folds = RepeatedStratifiedKFold(n_splits=10, n_repeats=10, random_state=0)
    return {
        name: cross_val_score(SVC(random_state=0, **settings), *table, cv=folds, scoring="roc_auc")
        for name, settings in KERNELS.items()
    }


@pytest.mark.parametrize(
    ("rival", "published"),
    [
        ("linear", (0.750, 0.068, 0.432, 0.500)),
        ("cubic", (1.657, 0.018, 0.100, 0.882)),
        ("quadratic", (4.565, 0, 0, 1)),
    ],
)
def test_chances_match_scikit_learns_worked_example(moons, rival, published):
    chances = chances_by_folds(paired_differences(moons["rbf"], moons[rival], 1), 10 / 90, 0.01)
    assert (chances.t, chances.worse, chances.equal, chances.better) == pytest.approx(published, abs=6e-4)


def test_the_correction_counts_splits_and_not_rows(moons):
    differences = paired_differences(moons["rbf"][:50], moons["linear"][:50], 1)
    assert chances_by_folds(differences, 10 / 90, 0.01).t == pytest.approx(0.569, abs=6e-4)


@pytest.mark.parametrize(
    ("difference", "sure"), [(0.0, "equal"), (-0.005, "equal"), (-0.1, "worse"), (0.1, "better")]
)
def test_differences_that_never_vary_are_certain(difference, sure):
    assert getattr(chances_by_folds(np.full(10, difference), 1 / 9, 0.01), sure) == 1


def test_a_lower_error_is_better_and_unscored_folds_are_left_out():
    assert paired_differences([1.0, None, 2.0], [3.0, 1.0, 5.0], -1).tolist() == [2, 3]


def test_draws_give_chances_by_counting():
    chances = chances_by_draws(np.array([-0.2, -0.1, 0.0, 0.3]), 0.01)
    assert (chances.worse, chances.equal, chances.better) == (0.5, 0.25, 0.25)


def ranked(metric, *models):
    """Each model is its mean, how far its folds swing around that, and its seconds."""
    entries = [
        Entry(
            number,
            str(number),
            Recipe("lr"),
            1,
            status="done",
            summary=ScoreSummary(
                {metric.name: (mean + swing * np.resize([1, -1], 10)).tolist()}, fit_seconds=seconds
            ),
        )
        for number, (mean, swing, seconds) in enumerate(models)
    ]
    return rank_rows(
        entries, metric, replace(PLAN, scheme=replace(PLAN.scheme, test_over_train=1 / 9)), False
    )


def test_standings_never_improve_and_only_a_close_model_is_the_fastest():
    models = [(0.9, 0, 9), (0.89, 0.05, 5), (0.87, 0.1, 1), (0.86, 0.001, 0.5), (0.85, 0.3, 0.1)]
    rows = ranked(TASKS["binary"].metric("accuracy"), *models)
    assert [row.standing for row in rows] == ["best", "close", "unclear", "worse", "worse"]
    assert [row.tied for row in rows] == [True, True, True, False, False]
    assert [row.fastest for row in rows] == [False, True, False, False, False]


def test_an_erratic_model_with_a_far_larger_error_is_not_recommended():
    rows = ranked(
        TASKS["regression"].metric("rmse"), (975, 10, 9), (984, 10, 8), (990, 200, 2), (6802, 9000, 0.1)
    )
    assert [(row.standing, row.fastest) for row in rows[1:3]] == [("close", True), ("unclear", False)]
    assert not rows[-1].fastest
