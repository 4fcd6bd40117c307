"""The score to expect on new rows, corrected for having picked the winner.

Bootstrap bias correction (Tsamardinos, Greasidou and Borboudakis, 2018): pick the winner on drawn
rows, and score it on the rows not drawn.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from spotcheck.ranking.board import Interval
from spotcheck.ranking.bootstrap import Bootstrap, Folds
from spotcheck.tasks.metric import Metric
from spotcheck.tasks.prediction import Prediction, concatenate

PILOT_DRAWS = 30
SPREADS_TO_HOPELESS = 4.5
SHUFFLES = 20
PERCENTILES = (2.5, 97.5)


@dataclass(frozen=True)
class Verdict:
    expected: Interval | None = None
    no_signal: bool = False


def expect(
    bootstrap: Bootstrap,
    metric: Metric,
    winner_mean: float,
    tried: Iterable[Folds],
    baselines: Iterable[Folds],
) -> Verdict:
    """`tried` holds every candidate that could have won."""

    # Signed scores throughout: greater is better.
    def signed(folds: list[Prediction], weights: np.ndarray) -> np.ndarray:
        return metric.sign * bootstrap.score(metric, folds, weights)

    candidates = [bootstrap.restrict(folds) for folds in tried]
    whole = np.array([signed(folds, bootstrap.once)[0] for folds in candidates])
    if np.isnan(whole).all():
        return Verdict()
    leader = int(np.nanargmax(whole))
    pilot = np.array([signed(folds, bootstrap.drawn[:PILOT_DRAWS]) for folds in candidates])
    contenders = [candidates[index] for index in _could_be_picked(pilot, leader)]
    in_bag = np.array([signed(folds, bootstrap.drawn) for folds in contenders])
    picks = np.nan_to_num(in_bag, nan=-np.inf).argmax(axis=0)
    undrawn, out_of_bag = bootstrap.undrawn, np.full(len(picks), np.nan)
    for pick in np.unique(picks):
        out_of_bag[picks == pick] = signed(contenders[pick], undrawn[picks == pick])
    if np.isnan(out_of_bag).mean() > 0.9:
        return Verdict()

    bias = max(0.0, whole[leader] - np.nanmean(out_of_bag)) * bootstrap.narrowing
    centre = metric.sign * winner_mean - bias
    interval = _interval(metric, centre, _reach(out_of_bag, bootstrap))
    references = [_shuffled(bootstrap, metric, candidates[leader])]
    references += [signed(bootstrap.restrict(folds), undrawn) for folds in baselines]
    gains = [out_of_bag - reference for reference in references]
    lows = [np.nanmean(gain) + _reach(gain, bootstrap)[0] for gain in gains if np.isfinite(gain).any()]
    return Verdict(interval, no_signal=bool(min(lows, default=1) <= 1e-12))


def _could_be_picked(pilot: np.ndarray, leader: int) -> np.ndarray:
    """Candidates that no draw would pick need not be scored on all of them."""
    gaps = np.nan_to_num(pilot[leader] - pilot)
    return np.flatnonzero(gaps.mean(axis=1) <= SPREADS_TO_HOPELESS * gaps.std(axis=1))


def _reach(draws: np.ndarray, bootstrap: Bootstrap) -> np.ndarray:
    """How far the 95% interval lies below and above the draws' mean."""
    reach = (np.nanpercentile(draws, PERCENTILES) - np.nanmean(draws)) * bootstrap.narrowing
    return np.array([min(reach[0], 0), max(reach[1], 0)])


def _interval(metric: Metric, centre: float, reach: np.ndarray) -> Interval:
    ends = np.sort(metric.sign * (centre + reach))
    ends = np.minimum(ends, 1) if metric.greater_is_better else np.maximum(ends, 0)
    return Interval(float(metric.sign * centre), float(ends[0]), float(ends[1]))


def _shuffled(bootstrap: Bootstrap, metric: Metric, folds: list[Prediction]) -> np.ndarray:
    """Chance for this metric: the leader's predictions dealt to other rows.

    The baseline alone will not do, since under F1 a coin beats always naming the largest class.
    """
    rng, whole = np.random.default_rng(bootstrap.plan.seed), concatenate(folds)
    ends = np.cumsum([len(fold.values) for fold in folds])
    deals = (np.split(rng.permutation(ends[-1]), ends[:-1]) for _ in range(SHUFFLES))
    scores = [bootstrap.score(metric, [whole.take(hand) for hand in deal], bootstrap.once) for deal in deals]
    return metric.sign * np.mean(scores, axis=0)
