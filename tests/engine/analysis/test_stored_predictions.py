import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats
from sklearn import metrics
from sklearn.calibration import calibration_curve
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import cross_val_predict, cross_val_score
from sklearn.naive_bayes import GaussianNB

from spotcheck.errors import SpotcheckError
from tests.support.inspecting import FEATURES, folds, logistic, numbers, rows_of, run_of, table


def out_of_fold(run, frame, method="predict", model=None):
    return cross_val_predict(model or logistic(), frame[FEATURES], frame.y, cv=folds(run), method=method)


def test_three_classes_agree_with_scikit_learn(tmp_path):
    frame = table(classes=3)
    run = run_of(tmp_path, frame)
    predicted, chances = out_of_fold(run, frame), out_of_fold(run, frame, "predict_proba")
    found = numbers(run, "confusion", cell=("yes", "no"), top=99)
    assert found["matrix"] == metrics.confusion_matrix(frame.y, predicted).tolist()
    by_class = metrics.precision_recall_fscore_support(frame.y, predicted, average=None)
    for key, expected in zip(("precision", "recall", "f1", "rows"), by_class, strict=True):
        assert [item[key] for item in found["classes"]] == approx(expected)
    behind = frame.assign(p=chances[:, 0])[(frame.y == "yes") & (predicted == "no")]
    assert len(behind) > 1
    assert [row[1] for row in found["listed"]["rows"]] == list(behind.sort_values("p", ascending=False).id)
    areas = [metrics.roc_auc_score(frame.y[test] == "zed", chances[test, 2]) for _, test in folds(run)]
    assert numbers(run, "roc", label="zed")["curves"][0]["areas"] == approx(areas)


@pytest.mark.parametrize("model", ["logistic", "knn-3"])
def test_areas_are_the_boards_own_scores_even_where_scores_tie(tmp_path, frame, model):
    run = run_of(tmp_path, frame, models="logistic-1.0" if model == "logistic" else model)
    for plot, metric in (("roc", "roc_auc"), ("precision-recall", "average_precision")):
        (curve,) = numbers(run, plot)["curves"]
        assert curve["areas"] == approx(run.leaderboard(metric).winner.scores)
        assert np.trapezoid(curve["mean"], dx=0.01) == approx(curve["area"], abs=0.02)


def test_roc_calibration_and_gains_agree_with_scikit_learn(run, frame):
    chances, is_yes = out_of_fold(run, frame, "predict_proba")[:, 1], (frame.y == "yes").to_numpy()
    tests = [test for _, test in folds(run)]
    across, up, _ = metrics.roc_curve(is_yes[tests[0]], chances[tests[0]])
    roc = numbers(run, "roc")
    assert roc["curves"][0]["folds"][0] == approx(np.interp(roc["x"], across, up))
    (curve,) = numbers(run, "calibration")["curves"]
    observed, predicted = calibration_curve(is_yes, chances, n_bins=10, strategy="uniform")
    assert [item["observed"] for item in curve["bins"]] == approx(observed)
    assert [item["predicted"] for item in curve["bins"]] == approx(predicted)
    assert curve["brier"] == approx(metrics.brier_score_loss(is_yes, chances))
    caught = sum(is_yes[test][np.argsort(-chances[test])[:8]].sum() for test in tests)  # 20% of 40
    assert numbers(run, "gains")["curves"][0]["top"][3]["caught"] == approx(caught / is_yes.sum())


def test_a_found_threshold_is_judged_without_the_rows_that_chose_it(run, frame):
    chances, is_yes = out_of_fold(run, frame, "predict_proba")[:, 1], (frame.y == "yes").to_numpy()

    def best_cut(rows):
        precision, recall, cuts = metrics.precision_recall_curve(is_yes[rows], chances[rows])
        f1 = (2 * precision * recall / np.maximum(precision + recall, 1e-12))[:-1]
        best = np.flatnonzero(np.isclose(f1, f1.max()))[-1]
        return cuts[best - 1 : best + 1].mean()

    flagged = np.zeros(len(frame), bool)
    for train, test in folds(run):
        flagged[test] = chances[test] >= best_cut(train)
    found = numbers(run, "threshold", threshold="f1")
    assert found["threshold"] == approx(best_cut(slice(None)))
    assert found["expected"]["matrix"] == metrics.confusion_matrix(is_yes, flagged).tolist()
    assert found["expected"]["f1"] < metrics.f1_score(is_yes, chances >= found["threshold"])

    def flagged_for(goal):
        return chances >= numbers(run, "threshold", threshold=goal)["threshold"]

    by_hand = numbers(run, "threshold", threshold="0.3")["expected"]
    assert by_hand["matrix"] == metrics.confusion_matrix(is_yes, chances >= 0.3).tolist()
    precision, recall, _ = metrics.precision_recall_curve(is_yes, chances)
    assert metrics.recall_score(is_yes, flagged_for("precision=90%")) == approx(
        recall[precision >= 0.9].max()
    )
    thorough = flagged_for("recall=0.95")
    assert metrics.precision_score(is_yes, thorough) == approx(precision[recall >= 0.95].max())
    costs = [((chances >= cut) & ~is_yes).sum() + 5 * ((chances < cut) & is_yes).sum() for cut in chances]
    cheap = flagged_for("costs=1:5")
    assert (cheap & ~is_yes).sum() + 5 * (~cheap & is_yes).sum() == min(costs)


def test_groups_are_scored_apart_and_auc_is_never_pooled(run, frame):
    frame = frame.assign(said=out_of_fold(run, frame), p=out_of_fold(run, frame, "predict_proba")[:, 1])
    expected = {
        name: (len(part), approx((part.y == part.said).mean())) for name, part in frame.groupby("region")
    }
    found = numbers(run, "groups", by="region")["groups"]
    assert {item["value"]: (item["rows"], item["score"]) for item in found} == expected
    parts = [frame.iloc[test].query("region == 'east'") for _, test in folds(run)]
    east = numbers(run, "groups", by="region", metric="roc_auc")["groups"][0]
    assert east["score"] == approx(np.mean([metrics.roc_auc_score(part.y, part.p) for part in parts]))
    assert [item["rows"] for item in numbers(run, "groups", by="a")["groups"]] == [20] * 8


def test_residuals_list_the_worst_rows_and_dates_group_by_month(tmp_path, frame):
    frame["y"] = 2 * frame.a - frame.b + frame.noise**2
    frame["day"] = pd.date_range("2020-01-01", periods=len(frame))
    run = run_of(tmp_path, frame, models="lr", cv="kfold")
    errors = frame.y - out_of_fold(run, frame, model=LinearRegression())
    found = numbers(run, "residuals")
    assert found["residuals"] == approx(errors.tolist())
    assert [row[1] for row in found["listed"]["rows"]] == list(frame.id[errors.abs().nlargest(10).index])
    february = numbers(run, "groups", by="day")["groups"][1]
    assert (february["value"], february["rows"]) == ("2020-02", 29)
    assert february["score"] == approx(np.sqrt((errors[31:60] ** 2).mean()))
    with pytest.raises(SpotcheckError, match=r"roc has no meaning.*residuals"):
        numbers(run, "roc")


def test_two_models_are_compared_fold_by_fold(tmp_path, frame):
    run = run_of(tmp_path, frame, models="logistic-1.0,bayes")
    models = (logistic(), GaussianNB())
    one, other = (cross_val_score(model, frame[FEATURES], frame.y, cv=folds(run)) for model in models)
    found = numbers(run, "difference", "logistic", "bayes", top=999)
    assert found["leads"] == approx(one - other)
    belief = stats.t(3, (one - other).mean(), np.sqrt((1 / 4 + 1 / 3) * (one - other).var(ddof=1)))
    assert (found["chances"]["worse"], found["chances"]["better"]) == approx(
        (belief.cdf(-0.01), belief.sf(0.01))
    )
    differ = out_of_fold(run, frame) != out_of_fold(run, frame, model=GaussianNB())
    assert [row[1] for row in found["listed"]["rows"]] == list(frame.id[differ])
    assert numbers(run, "alike")["matrix"][0] == approx([1, 1 - differ.mean()])


def test_repeated_folds_count_each_row_once(tmp_path, frame):
    found = numbers(run_of(tmp_path, frame, repeats=2), "confusion")
    assert (np.sum(found["matrix"]), found["predictions"]) == (len(frame), 2 * len(frame))


def test_the_holdout_is_fitted_when_needed_and_each_new_look_counts(tmp_path, frame):
    run = run_of(tmp_path, frame, models="logistic-1.0,bayes", holdout=0.25)
    board, split = run.leaderboard(), rows_of(run).holdout
    loser = next(row.name for row in board.ranked if row != board.winner)
    model = (logistic() if loser != "bayes" else GaussianNB()).fit(
        frame[FEATURES].iloc[split.train], frame.y[split.train]
    )
    expected = metrics.confusion_matrix(frame.y[split.test], model.predict(frame[FEATURES].iloc[split.test]))
    for _ in range(2):
        assert numbers(run, "confusion", loser, on_holdout=True)["matrix"] == expected.tolist()
        assert run.leaderboard().holdout.looks == 2
    on_folds, on_holdout = (numbers(run, "threshold", threshold="f1", on_holdout=on) for on in (False, True))
    assert on_holdout["threshold"] == on_folds["threshold"]
    assert sum(
        numbers(run, "difference", on_holdout=True)["chances"][k] for k in ("worse", "equal", "better")
    ) == approx(1)
    assert run.leaderboard().holdout.looks == 4
    listed = {row[0] - 1 for row in numbers(run, "mistakes", top=999)["listed"]["rows"]}
    assert listed and listed.isdisjoint(split.test)
