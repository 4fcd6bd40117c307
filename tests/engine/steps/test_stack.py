import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import StackingClassifier, VotingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import mean_absolute_error, mean_absolute_percentage_error, root_mean_squared_log_error
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from xgboost import XGBClassifier

from spotcheck.catalog.build import build
from spotcheck.catalog.recipe import XGB_META_PARAMS, Recipe
from spotcheck.fitting.blend import calibrated
from spotcheck.fitting.blend_weights import BlendLoss, greedy_weights, linear_weights
from tests.support.commands import command, command_json
from tests.support.runs import finished_run, model, stored
from tests.support.tables import made_up, rare_fraud

FOLDS = StratifiedKFold(3, shuffle=True, random_state=0)
MEMBERS = [
    ("bayes", make_pipeline(StandardScaler(), GaussianNB())),
    ("knn", make_pipeline(StandardScaler(), KNeighborsClassifier(7))),
]


def test_opposite_errors_get_equal_weights():
    errors = np.array([[1.0] * 4, [-1.0] * 4, [3.0, 2.0, 3.0, 2.0]])
    assert greedy_weights(BlendLoss.squared(errors @ errors.T)) == pytest.approx([0.5, 0.5, 0])
    assert linear_weights(BlendLoss.squared(errors @ errors.T)) == pytest.approx([0.5, 0.5, 0], abs=1e-6)


def test_linear_weights_are_the_best_that_are_positive_and_sum_to_one():
    errors = np.random.default_rng(0).normal(size=(4, 50)) * [[1], [2], [1.5], [3]]
    products, total = errors @ errors.T / 50, {"type": "eq", "fun": lambda w: w.sum() - 1}
    best = minimize(lambda w: w @ products @ w, np.full(4, 0.25), bounds=[(0, 1)] * 4, constraints=total)
    assert linear_weights(BlendLoss.squared(products)) == pytest.approx(best.x, abs=0.005)


@pytest.mark.parametrize("classes", [2, 3])
def test_calibration_is_scikit_learns(classes):
    rng = np.random.default_rng(0)
    y_true = np.arange(150) % classes
    inputs = rng.normal(size=(150, 3)) + np.eye(3)[y_true]
    svm = SVC().fit(inputs, y_true)
    expected = CalibratedClassifierCV(FrozenEstimator(svm)).fit(inputs, y_true).predict_proba(inputs)
    raw = svm.decision_function(inputs)
    decisions = np.column_stack([-raw, raw]) if classes == 2 else raw
    assert calibrated(decisions, y_true, np.arange(150), np.ones(150)) == pytest.approx(expected, abs=1e-3)


def test_a_vote_and_xgboost_on_top_agree_with_scikit_learn(tmp_path):
    path, inputs, target = made_up(tmp_path)
    run = finished_run(path, target="y", models="bayes,knn-7", folds=3, metric="log_loss")
    top = XGBClassifier(**XGB_META_PARAMS | {"n_estimators": 10}, random_state=0, n_jobs=1)
    inner = StratifiedKFold(5, shuffle=True, random_state=0)
    for words, theirs in [
        (["--with", "vote"], VotingClassifier(MEMBERS, voting="soft")),
        (["--param", "xgb.n_estimators=10"], StackingClassifier(MEMBERS, top, cv=inner)),
    ]:
        result = command_json("stack", run.path, "--models", "bayes,knn-7", *words)
        [stack], expected = (
            result["stacks"],
            -cross_val_score(theirs, inputs, target, cv=FOLDS, scoring="neg_log_loss"),
        )
        assert model(result, stack["name"])["scores"] == pytest.approx(expected, abs=1e-5)
        assert stack["gain"] == pytest.approx(
            min(model(result, n)["mean"] for n in ("bayes", "knn-7")) - expected.mean(), abs=1e-5
        )
        assert sum(member["weight"] for member in stack["members"]) == pytest.approx(1, abs=1e-3)


def test_each_folds_weights_come_from_the_other_folds(tmp_path):
    path, _, target = made_up(tmp_path, has_classes=False)
    run = finished_run(path, target="y", models="lr,knn-7", folds=3)
    assert "its best base model" in command("stack", run.path, "--with", "linear").stdout
    rows, _, folds = stored(run)
    for fold in range(3):
        others = [other for other in range(3) if other != fold]
        one, two = (np.concatenate([folds[name][n].values for n in others]) for name in ("lr", "knn-7"))
        y_true = np.concatenate([target[rows.splits[n].test] for n in others])
        share = np.clip((y_true - two) @ (one - two) / ((one - two) @ (one - two)), 0, 1)
        expected = share * folds["lr"][fold].values + (1 - share) * folds["knn-7"][fold].values
        assert folds["stack-linear"][fold].values == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    "options",
    [
        {"repeats": 2, "folds": 3},
        {"group": "by", "folds": 3},
        {"time": "by", "folds": 3},
        {"cv": "single"},
        {"cv": "single", "time": "by"},
    ],
)
def test_no_fold_learns_from_its_own_rows_groups_or_future(tmp_path, options):
    by = np.arange(120) // 4
    run = finished_run(
        made_up(tmp_path, by=by)[0], target="y", models="bayes,svml", features="a,b,c,d", **options
    )
    rows = stored(run)[0]
    tested = rows.tested
    unit = by if "by" in options.values() else np.arange(120)
    splits = rows.cross_fit(by_fold=run.plan.scheme.has_scorable_folds)
    cuts = [(unit[tested[split.test]], unit[tested[split.train]]) for split in splits]
    assert sum(len(scored) for scored, _ in cuts) == len(tested)
    assert len(cuts[-1][1])
    for scored, learnt in cuts:
        assert not set(scored) & set(learnt)
        assert "time" not in options or learnt.max(initial=-1) < scored.min()
    assert model(command_json("stack", run.path), "stack-greedy")["status"] == "done"


def test_a_stack_is_built_from_its_members_without_dropped_columns(tmp_path):
    path, inputs, target = made_up(tmp_path)
    problem = finished_run(path, target="y", models="bayes", folds=2).plan.problem
    members = (Recipe("bayes"), Recipe("svml"))
    recipe = Recipe("stack", {"with": "greedy", "weights": [0.75, 0.25]}, dropped=("a",), members=members)
    frame, rest = pd.read_csv(path).drop(columns="y"), inputs[:, 1:]
    theirs = [GaussianNB(), CalibratedClassifierCV(SVC(kernel="linear"), ensemble=False)]
    one, two = (member.fit(rest, target).predict_proba(rest) for member in theirs)
    assert build(recipe, problem).fit(frame, target).predict_proba(frame) == pytest.approx(
        0.75 * one + 0.25 * two
    )


def skewed_prices(rows=300):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(rows, 3)), columns=list("abc"))
    return frame.assign(y=1000 * np.exp(frame.a + 0.6 * frame.b + 0.2 * random.normal(size=rows)))


@pytest.mark.parametrize(
    ("metric", "theirs"),
    [
        ("rmsle", lambda y, p: root_mean_squared_log_error(y, p.clip(0))),
        ("mae", mean_absolute_error),
        ("mape", mean_absolute_percentage_error),
    ],
)
def test_a_blends_weights_have_the_least_loss_under_the_runs_metric(metric, theirs):
    run = finished_run(
        skewed_prices(), target="y", models="log(knn-7),scaled(svmr-3.0)", folds=3, metric=metric
    )
    [stack] = command_json("stack", run.path, "--with", "linear")["stacks"]
    rows, _, folds = stored(run)
    y_true = rows.target[rows.tested]
    one, two = (
        np.concatenate([f.values for f in folds[n].values()]) for n in ("log(knn-7)", "scaled(svmr-3.0)")
    )
    shares = np.linspace(0, 1, 201)
    best = shares[np.argmin([theirs(y_true, share * one + (1 - share) * two) for share in shares])]
    weights = {member["name"]: member["weight"] for member in stack["members"]}
    assert weights.get("log(knn-7)", 0) == pytest.approx(best, abs=0.02)


def test_models_that_only_suit_the_squared_error_do_not_spoil_a_blend_under_rmsle():
    run = finished_run(skewed_prices(), target="y", models="log(lr),lr,cart,knn-7", folds=3, metric="rmsle")
    result = command_json("stack", run.path)
    assert model(result, "stack-greedy")["mean"] < 1.03 * model(result, "log(lr)")["mean"]


@pytest.mark.parametrize("metric", ["f1", "balanced_accuracy"])
def test_a_blend_predicts_as_many_of_the_rare_class_as_the_metric_needs(metric):
    frame = rare_fraud()
    run = finished_run(frame, target="y", models="logistic,lda,balanced(logistic)", folds=3, metric=metric)
    result = command_json("stack", run.path)
    plain, weighted, blend = (
        model(result, n)["mean"] for n in ("logistic", "balanced(logistic)", "stack-greedy")
    )
    assert blend > max(plain + 0.05, weighted - 0.03)
    frame.to_csv("new.csv", index=False)
    command("predict", run.path, "new.csv", "--models", "stack-greedy", "--probabilities", "--out", "out.csv")
    written = pd.read_csv("out.csv")
    assert written["p(1)"].mean() == pytest.approx(frame.y.mean(), abs=0.01)
    assert written.y.mean() > 2 * (written["p(1)"] > 0.5).mean()


def test_best_gives_a_winner_and_an_estimate_under_a_tiny_budget(tmp_path):
    board = finished_run(made_up(tmp_path)[0], target="y", preset="best", budget=0.1, folds=3).leaderboard()
    assert board.winner
    assert board.expected
    assert any("budget ran out" in note.text for note in board.notes)
