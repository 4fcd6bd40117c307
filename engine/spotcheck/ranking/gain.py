"""The gain from tuning, and whether it is more than the luck of picking the best of many trials."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from spotcheck.ranking.bootstrap import Bootstrap, Folds
from spotcheck.ranking.rank import CONFIDENCE, paired_differences
from spotcheck.ranking.threshold import as_scored
from spotcheck.store.results import Entry
from spotcheck.tasks.metric import Metric


@dataclass(frozen=True)
class Gain:
    """How far a tuned model is ahead of the untuned one, which is above zero for a smaller error too."""

    size: float
    noise: float  # the most that the best of so many trials gains by luck, 19 times in 20
    is_clear: bool


def tuning_gain(
    models: tuple[Entry, Entry], folds: tuple[Folds, Folds], trials: int, metric: Metric, bootstrap: Bootstrap
) -> Gain:
    """Compare the tuned model, which comes first, with the untuned one on the same rows.

    The standard error is that of a paired bootstrap or of the folds, whichever is larger. The test is
    one-sided, with Bonferroni's correction for the number of trials.
    """
    scored = (as_scored(each, metric, bootstrap.plan, bootstrap.rows, False) for each in folds)
    tuned, untuned = (bootstrap.score(metric, bootstrap.restrict(each), bootstrap.drawn) for each in scored)
    error = bootstrap.narrowing * float(np.nanstd(tuned - untuned))
    first, second = (model.summary for model in models)
    by_fold = paired_differences(first.scores[metric.name], second.scores[metric.name], metric.sign)
    if bootstrap.plan.scheme.has_scorable_folds and len(by_fold) > 1:
        error = max(error, float(by_fold.std(ddof=1)) / bootstrap.plan.scheme.folds**0.5)
    size = metric.sign * ((first.mean(metric.name) or 0.0) - (second.mean(metric.name) or 0.0))
    noise = NormalDist().inv_cdf(1 - (1 - CONFIDENCE) / trials) * error
    return Gain(size, noise, size > noise)
