"""The score to expect on new rows, corrected for having picked the winner.

Bootstrap bias correction (Tsamardinos, Greasidou and Borboudakis, 2018): pick the winner on drawn
rows, and score it on the rows not drawn.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from spotcheck.planning.plan import Plan, Rows
from spotcheck.ranking.board import Interval
from spotcheck.ranking.bootstrap import Bootstrap, Folds
from spotcheck.ranking.searched import Lineage, out_of_reach
from spotcheck.serialization import stored
from spotcheck.tasks.metric import Metric
from spotcheck.tasks.prediction import Prediction, concatenate

FOLDS_BEFORE_RACE = 3
PILOT_DRAWS = 30
SPREADS_TO_HOPELESS = 4.5
SHUFFLES = 20
PERCENTILES = (2.5, 97.5)
# The board's test for a tie, in spreads over draws: one-sided 95%, widened as folds share training rows.
SPREADS_OF_A_TIE = 1.645 * 2**0.5


@stored("expected no_signal")
@dataclass(frozen=True)
class Verdict:
    expected: Interval | None = None
    no_signal: bool = False


@dataclass(frozen=True, eq=False)
class Picking:
    """The winner picked anew on every draw. Scores are signed, so that greater is better."""

    leader: list[Prediction]  # the winner on all rows
    out_of_bag: np.ndarray  # by draw
    bias: float


def pick_on_draws(
    bootstrap: Bootstrap,
    metric: Metric,
    tried: Iterable[Folds],
    lineages: Sequence[Lineage] = (),
    favourite: int | None = None,
) -> Picking | None:
    """None where the rows do not define the metric. `favourite` is the winner's place, if it wins ties."""

    def signed(folds: list[Prediction], weights: np.ndarray) -> np.ndarray:
        return metric.sign * bootstrap.score(metric, folds, weights)

    candidates = [bootstrap.restrict(folds) for folds in tried]
    whole = np.array([signed(folds, bootstrap.once)[0] for folds in candidates])
    if np.isnan(whole).all():
        return None
    leader = int(np.nanargmax(whole)) if favourite is None else favourite
    pilot = np.array([signed(folds, bootstrap.drawn[:PILOT_DRAWS]) for folds in candidates])
    kept = _could_be_picked(pilot, leader)
    contenders = [candidates[index] for index in kept]
    in_bag = np.array([signed(folds, bootstrap.drawn) for folds in contenders])
    reachable = in_bag.copy()
    if lineages:
        reachable[out_of_reach([lineages[index] for index in kept], whole[kept], in_bag)] = np.nan
    picks = np.nan_to_num(reachable, nan=-np.inf).argmax(axis=0)
    if favourite is not None:
        picks = _ties_given_to(list(kept).index(favourite), picks, in_bag, metric.negligible(whole[leader]))
    undrawn, out_of_bag = bootstrap.undrawn, np.full(len(picks), np.nan)
    for pick in np.unique(picks):
        out_of_bag[picks == pick] = signed(contenders[pick], undrawn[picks == pick])
    if np.isnan(out_of_bag).mean() > 0.9:
        return None
    bias = max(0.0, whole[leader] - np.nanmean(out_of_bag)) * bootstrap.narrowing
    return Picking(candidates[leader], out_of_bag, float(bias))


def bias_before_race(plan: Plan, rows: Rows, metric: Metric, starters: Iterable[Folds]) -> float:
    """The bias of picking among all who started a race, from the folds that they all have.

    The survivors alone would understate it, since they were picked on the rows that judge them.
    """
    early = replace(rows, splits=rows.splits[:FOLDS_BEFORE_RACE])
    picking = pick_on_draws(Bootstrap(plan, early), metric, starters)
    tested = [len(np.unique(np.concatenate([split.test for split in part.splits]))) for part in (early, rows)]
    # Luck shrinks with the square root of the rows.
    return picking.bias * float(np.sqrt(tested[0] / tested[1])) if picking else 0.0


def expect(
    bootstrap: Bootstrap,
    metric: Metric,
    winner_mean: float,
    tried: Iterable[Folds],
    baselines: Iterable[Folds],
    least_bias: float = 0.0,
    lineages: Sequence[Lineage] = (),
    favourite: int | None = None,
) -> Verdict:
    """`tried` holds every candidate that has all its folds."""
    picking = pick_on_draws(bootstrap, metric, tried, lineages, favourite)
    if picking is None:
        return Verdict()
    bias = max(picking.bias, least_bias)
    out_of_bag = picking.out_of_bag - (bias - picking.bias)
    interval = _interval(metric, metric.sign * winner_mean - bias, _reach(out_of_bag, bootstrap))
    references = [_shuffled(bootstrap, metric, picking.leader)]
    references += [
        metric.sign * bootstrap.score(metric, bootstrap.restrict(folds), bootstrap.undrawn)
        for folds in baselines
    ]
    gains = [out_of_bag - reference for reference in references]
    lows = [np.nanmean(gain) + _reach(gain, bootstrap)[0] for gain in gains if np.isfinite(gain).any()]
    return Verdict(interval, no_signal=bool(min(lows, default=1) <= 1e-12))


def _ties_given_to(favourite: int, picks: np.ndarray, in_bag: np.ndarray, negligible: float) -> np.ndarray:
    leads = np.nan_to_num(in_bag - in_bag[favourite])
    is_clear = leads > negligible + SPREADS_OF_A_TIE * leads.std(axis=1, keepdims=True)
    return np.where(is_clear[picks, np.arange(len(picks))], picks, favourite)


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
