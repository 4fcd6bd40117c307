import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

from spotcheck.api import improve
from spotcheck.api.improvements import PendingStep, read_improvements
from spotcheck.api.requests import TuneRequest
from spotcheck.execution.session import Session
from tests.support.runs import finished_run, stored
from tests.support.tables import noise

pytestmark = pytest.mark.usefixtures("inline_runner")


def tuned(run, values):
    improve.tune(run, TuneRequest(param=(f"knn.n_neighbors={values}",)))
    run.wait()
    return read_improvements(run).searches[0]


def test_a_real_gain_is_set_against_the_paired_standard_error_and_the_number_of_trials():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"x": random.normal(size=600)}).eval("y = x") + random.normal(size=(600, 2)) * [0, 1]
    run = finished_run(frame, target="y", models="knn-1", metric="mae", folds=5)
    search = tuned(run, "10,20,30,40")
    rows, _, predictions = stored(run)
    before, after = (
        np.concatenate(
            [abs(predictions[name][n].values - rows.target[s.test]) for n, s in enumerate(rows.splits)]
        )
        for name in ("knn-1", search.best.name)
    )
    by_rows, by_folds = (
        (before - after).std() / 600**0.5,
        (before - after).reshape(5, -1).mean(1).std(ddof=1) / 5**0.5,
    )
    assert search.gain.size == pytest.approx((before - after).mean(), rel=1e-5) and search.gain.is_clear
    assert search.gain.noise == pytest.approx(norm.ppf(1 - 0.05 / 4) * max(by_rows, by_folds), rel=0.1)


@pytest.mark.parametrize("seed", range(3))
def test_the_best_of_many_trials_on_random_labels_is_within_noise(seed):
    gain = tuned(finished_run(noise(150, seed), target="y", models="knn-5", folds=3), "1..12").gain
    assert gain.size >= 0 and not gain.is_clear


def test_a_search_shows_its_trials_as_they_end_and_counts_none_of_the_earlier_fits(monkeypatch):
    run = finished_run(noise(100), target="y", models="knn-5,cart,bayes", folds=2)
    seen, save = [], Session.save

    def watched(session, *arguments, **settings):
        save(session, *arguments, **settings)
        if session.stage.startswith("tuning"):
            [search] = PendingStep(run, run.steps()[-1].spec.token).so_far().searches
            progress = run.leaderboard().progress
            seen.append((len(search.trials), progress.done, progress.total, progress.unit))

    monkeypatch.setattr(Session, "save", watched)
    improve.tune(run, TuneRequest(("cart",), trials=8))
    run.wait()
    assert (4, 4, 8, "trials") in seen and (8, 8, 8, "trials") in seen
