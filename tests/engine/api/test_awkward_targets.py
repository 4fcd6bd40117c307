"""Skewed amounts, ratings, counts with an exposure, and monotonic constraints."""

import runpy

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn import datasets, metrics
from sklearn.linear_model import LinearRegression

import spotcheck
from spotcheck.catalog.build import build
from spotcheck.catalog.choose import choose_candidates
from spotcheck.catalog.families import FAMILIES
from spotcheck.data.inputs import model_inputs
from spotcheck.errors import SpotcheckError
from spotcheck.options import Options
from spotcheck.tasks.metric import Outcome, Prediction
from spotcheck.tasks.registry import TASKS
from tests.support.commands import command_json, refusal, succeeds
from tests.support.plans import dataset, planned, studied
from tests.support.runs import model
from tests.support.tables import noise
from tests.support.texts import reviews

pytestmark = [pytest.mark.usefixtures("inline_runner"), pytest.mark.filterwarnings("ignore")]
SCALE = ["poor", "fair", "good", "very good", "excellent"]


def run(table, *words):
    table.to_csv("t.csv", index=False)
    return command_json("run", "t.csv", "--target", "y", "--folds", 3, *words)


def preset(table, **options):
    problem = planned(table, **options)[0].problem
    return [each.name for each in choose_candidates(Options(), problem) if not each.skipped]


def exports_predict(new, *chosen):
    for suffix in ("skops", "joblib", "py"):
        succeeds("export", "last", "--out", f"m.{suffix}", *chosen)
    y_pred = joblib.load("m.joblib").predict(new)
    for other in (
        runpy.run_path("m.py")["fit"]().predict(new),
        spotcheck.open_model("m.skops").predict(new).y,
    ):
        assert list(other) == pytest.approx(list(y_pred))
    return y_pred


def prices(rows=400):
    table = noise(rows, classes=0)
    return table.assign(y=np.exp(10 + table.f0 + 0.6 * table.y))


def ratings(rows=300, labels=(1, 2, 3, 4, 5)):
    table = noise(rows, classes=0)
    return table.assign(y=np.array(labels)[np.digitize(table.f0 + 0.7 * table.y, [-1.3, -0.4, 0.4, 1.3])])


def claims(rows=600):
    random, table = np.random.default_rng(1), noise(rows, classes=0)
    years = random.uniform(0.1, 3, rows).round(2)
    return table.assign(years=years, y=random.poisson(years * np.exp(0.6 * table.f0 - 0.5)))


def test_the_default_tries_what_suits_the_form_of_the_target():
    amounts, counts = prices(), claims()
    tables = {
        "log(": amounts,
        "poisson": counts.assign(y=4 * counts.y + counts.y.sample(frac=1, random_state=0).to_numpy()),
        "tweedie": amounts.assign(y=amounts.y * (amounts.f1 > 0)),
        "rounded(": ratings(),
        "nothing": noise(300, classes=0),
    }
    for word, table in tables.items():
        names = " ".join(preset(table))
        assert {each for each in tables if each in names} - {"log("} == {word} - {"log(", "nothing"}
        assert ("log(" in names) or word != "log("


def test_the_logarithm_gives_a_median_for_an_absolute_error_and_the_mean_for_a_squared_one():
    table = prices()
    X = table.drop(columns="y")
    board = run(table, "--models", "lr,log(lr)", "--metric", "mae")
    medians = np.expm1(LinearRegression().fit(X, np.log1p(table.y)).predict(X))
    assert exports_predict(X) == pytest.approx(medians)
    assert board["worth"][0]["gain"] == model(board, "lr")["mean"] - model(board, "log(lr)")["mean"]
    run(table, "--models", "log(lr)")
    fitted = spotcheck.open_run().model()
    assert fitted.predict(X).mean() == pytest.approx(table.y.mean()) and medians.mean() < 0.9 * table.y.mean()
    assert fitted.predict(X.assign(f0=50.0)).max() < 20 * table.y.max()


def test_quadratic_kappa_and_the_tweedie_deviance_are_scikit_learns():
    random = np.random.default_rng(0)
    y_true, y_pred, weights = *random.integers(5, size=(2, 60)), random.uniform(size=60)
    outcome = Outcome(y_true, Prediction(y_pred.astype(np.uint8)), weights[None], 5)
    kappa = metrics.cohen_kappa_score(y_true, y_pred, weights="quadratic", sample_weight=weights)
    assert TASKS["ordinal"].metric("quadratic_kappa").draws(outcome) == pytest.approx([kappa])
    outcome = Outcome(y_true, Prediction(y_pred + 0.5), weights[None])
    deviance = metrics.mean_tweedie_deviance(y_true, y_pred + 0.5, power=1.5, sample_weight=weights)
    assert TASKS["regression"].metric("tweedie_deviance").draws(outcome) == pytest.approx([deviance])


@pytest.mark.parametrize(
    ("labels", "options", "is_ordered"),
    [
        ((1, 2, 3, 9, 10), {}, True),
        ([word.title() for word in SCALE], {}, True),
        (["1 star", "2 stars", "3 stars", "4 stars", "10 stars"], {}, True),
        (list("edcba"), {"order": tuple("edcbaz")}, True),
        (["1 star", "1.5 stars", "2 stars", "2.5 stars", "3 stars"], {}, True),
        (list("edcba"), {}, False),
        (SCALE, {"order": ("none",)}, False),
        ((1, 2, 3, 4, 5), {"task": "multiclass"}, False),
    ],
)
def test_ratings_are_put_in_order(labels, options, is_ordered):
    table = ratings(labels=labels)
    plan, rows = planned(table, **options)
    assert plan.order == (tuple(map(str, labels)) if is_ordered else ())
    assert (plan.metric == "quadratic_kappa") == is_ordered and plan.task_public_name == "multiclass"
    assert np.array(plan.labels)[rows.target].tolist() == table.y.astype(str).tolist()


def test_digits_and_numbered_kinds_are_not_ratings():
    X, y = datasets.load_digits(return_X_y=True, as_frame=True)
    assert studied(X[:600].assign(y=y)).task == "multiclass"
    assert studied(ratings().rename(columns={"y": "cover_type"}), target=("cover_type",)).task == "multiclass"
    assert studied(reviews().assign(y=np.arange(200) % 4)).task == "multiclass"


def test_a_blend_of_ratings_is_monotonic_even_where_an_extreme_class_has_low_scores():
    table = ratings()
    table.loc[table.f0 < -1.5, "y"] = 5
    run(table, "--order", "1,2,3,4,5", "--monotone", "f0=up", "--models", "lr,cart:max_depth=3")
    succeeds("stack", "last", "--with", "vote")
    line = table.iloc[[0] * 40].assign(f0=np.linspace(-4, 4, 40))
    assert np.diff(spotcheck.open_run().predict(line, "stack-vote").y).min() >= 0


@pytest.mark.parametrize(
    ("order", "message"), [(SCALE[1:], "lacks 'poor'"), ([*SCALE, "good"], "more than once")]
)
def test_an_order_that_does_not_fit_the_classes_is_refused(order, message):
    with pytest.raises(SpotcheckError, match=message):
        planned(ratings(labels=SCALE), order=tuple(order))


def test_regressors_compete_for_ratings_and_predict_labels_with_probabilities():
    table = ratings(labels=SCALE)
    board = run(table, "--models", "lr,cart,rounded(lgbm-0.3-auto)")
    assert board["order"] == SCALE and board["winner"] == "rounded(lr)"
    y_pred = exports_predict(table.drop(columns="y"))
    codes = [pd.Categorical(each, SCALE).codes for each in (table.y, y_pred)]
    assert metrics.cohen_kappa_score(*codes, weights="quadratic") > 0.7
    shares = spotcheck.open_run().predict(table, probabilities=True).filter(like="p(").mean()
    assert shares.to_numpy() == pytest.approx(
        table.y.value_counts(normalize=True)[SCALE].to_numpy(), abs=0.02
    )
    succeeds("stack", "last")
    assert (
        model(command_json("show", "last"), "stack-greedy")["mean"]
        > model(board, "rounded(lr)")["mean"] - 0.03
    )


@pytest.mark.parametrize("name", ["poisson-0.001", "stack-vote", "baseline"])
def test_predictions_are_proportional_to_the_exposure(name):
    table = claims()
    board = run(table, "--exposure", "years", "--models", "poisson-0.001,lgbm-0.3-auto:objective=poisson")
    assert (board["task"], board["metric"], board["exposure"]) == ("regression", "poisson_deviance", "years")
    succeeds("stack", "last", "--with", "vote")
    new = table[:8].drop(columns="y")
    once = exports_predict(new, "--models", name)
    assert joblib.load("m.joblib").predict(new.assign(years=2 * new.years)) == pytest.approx(2 * once)
    explained = spotcheck.open_model("m.skops").predict(new, reasons=5)
    assert explained.attrs["base_values"]["y"] + explained.filter(like="effect").sum(
        axis=1
    ).to_numpy() == pytest.approx(once)


def test_an_exposure_is_the_offset_of_a_poisson_regression():
    table = claims()
    run(table, "--exposure", "years", "--models", "poisson-0.0:tol=1e-09", "--features", "f0")
    X, coef = np.column_stack([np.ones(len(table)), table.f0]), np.zeros(2)
    for _ in range(20):  # Newton's method
        mean = np.exp(X @ coef) * table.years.to_numpy()
        coef += np.linalg.solve(X.T * mean @ X, X.T @ (table.y - mean))
    assert spotcheck.open_run().predict(table).y.to_numpy() == pytest.approx(mean, rel=1e-4)
    table.assign(years=table.years.mask(table.index == 3)).to_csv("gap.csv", index=False)
    assert "'years' is missing" in refusal("predict", "last", "gap.csv", "--out", "p.csv")
    assert "--where" in refusal("run", "gap.csv", "--target", "y", "--exposure", "years")
    words = ["run", "t.csv", "--target", "y", "--exposure", "years"]
    assert "of gap.csv" in refusal(*words, "--test", "gap.csv")
    assert "proportional" in refusal(*words, "--derive", "logged=ln(years)")


@pytest.mark.parametrize("task", ["regression", "binary", "ordinal"])
def test_every_model_that_stays_in_a_monotonic_run_is_monotonic(task):
    table = noise(120, classes=0).assign(kind=np.resize(list("abc"), 120))
    signal = np.sin(2 * table.f0) - table.f0 / 3 + table.f1 + 0.3 * table.y
    table["y"] = {
        "regression": np.exp(signal),
        "binary": signal > 0,
        "ordinal": np.digitize(signal, [-0.5, 0.5]),
    }[task]
    plan, rows = planned(
        table, monotone=("f0=up", "f1=down"), order=tuple("012") if task == "ordinal" else ()
    )
    X = model_inputs(dataset(table), plan.schema.inputs)
    slow = ("theil", "catboost", "logisticcv", "encv", "rf", "et")
    candidates = choose_candidates(
        Options(preset=("standard", "all"), exclude=tuple(FAMILIES.keys() & slow)), plan.problem
    )
    kept = [each for each in candidates if not each.skipped]
    assert len(kept) > 5 and any("--monotone" in (each.skipped or "") for each in candidates)
    for candidate in kept:
        fitted = build(candidate.recipe, plan.problem).fit(X, rows.target)
        predict = fitted.predict
        if task == "binary" and hasattr(fitted, "predict_proba"):
            predict = lambda X, fitted=fitted: fitted.predict_proba(X)[:, 1]  # noqa: E731
        for column, sign in (("f0", 1), ("f1", -1)):
            grid = pd.concat(X[:10].assign(**{column: value}) for value in np.linspace(-3, 3, 25))
            assert (sign * np.diff(predict(grid).reshape(25, 10).astype(float), axis=0)).min() > -1e-6, (
                candidate.name
            )


def test_a_forest_and_a_stack_stay_monotonic_in_every_export():
    table = noise(200, classes=0)
    run(
        table.assign(y=np.sin(2 * table.f0) + table.y / 3),
        "--monotone",
        "f0=up",
        "--models",
        "rf:n_estimators=5,lr",
    )
    succeeds("stack", "last", "--with", "xgb")
    line = table.iloc[[0] * 30].drop(columns="y").assign(f0=np.linspace(-3, 3, 30))
    y_pred = exports_predict(line, "--models", "stack-xgb")
    assert np.diff(y_pred).min() >= 0 < np.ptp(y_pred)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["f0"], "COLUMN=up"),
        (["f0=up,f0=down"], "both directions"),
        (["kind=up"], "needs a number"),
        (["f0=up", "--drop", "f0"], "no feature"),
        (["f0=up", "--derive", "square=f0*f0"], "derived from"),
        (["f0=up", "--models", "knn-3"], "takes no monotonic"),
        (["f0=up", "--models", "lr@poly"], "would not keep"),
        (["f0=up", "--models", "hgb:loss=absolute_error"], "would not keep"),
    ],
)
def test_a_constraint_that_could_not_hold_is_refused(words, message):
    noise(60, classes=0).assign(kind=np.resize(list("ab"), 60)).to_csv("t.csv", index=False)
    assert message in refusal("run", "t.csv", "--target", "y", "--monotone", *words)
