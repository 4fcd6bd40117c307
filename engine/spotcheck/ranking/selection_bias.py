"""The score to expect on new rows, corrected for having picked the winner.

Bootstrap bias correction (Tsamardinos, Greasidou and Borboudakis, 2018): pick the winner on drawn
rows, and score it on the rows not drawn. benchmarks/calibration.py holds the result against real tables.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from spotcheck.planning.plan import Plan
from spotcheck.ranking.bootstrap import Bootstrap, Folds
from spotcheck.ranking.interval import interval_around
from spotcheck.ranking.leaderboard import Interval
from spotcheck.resampling.resampling import Rows
from spotcheck.serialization import stored
from spotcheck.store.results import Entry
from spotcheck.tasks.metric import Metric, Prediction, concatenate

FOLDS_BEFORE_RACE = 3
PILOT_DRAWS = 30
STDS_TO_DISCARD = 4.5
ERRORS_TO_BE_HOPELESS = 3  # standard errors of the winner's own score
SHUFFLES = 20
LOW_PERCENTILE = 2.5
# Drawing rows shows the noise of the test rows alone, but the fitted models vary with the table too.
ALLOWANCE_FOR_TRAINING = 1.25
SHARE_UNDRAWN = 1 / math.e
# The standings' test for a tie, in spreads over draws: one-sided 95%, widened as folds share training rows.
STDS_OF_A_TIE = 1.645 * 2**0.5


@dataclass(frozen=True)
class Lineage:
    family: str | None  # None for a stack, which belongs to no search
    is_trial: bool


def lineages(entries: Sequence[Entry]) -> list[Lineage]:
    """A model marked as tuned that is older than every trial was compared before it was found again."""
    first_trial = min((entry.id for entry in entries if entry.place == "trial"), default=np.inf)
    return [
        Lineage(
            None if entry.recipe.members else entry.recipe.family,
            entry.place == "trial" or (entry.origin in ("tuned", "nested") and entry.id > first_trial),
        )
        for entry in entries
    ]


def out_of_reach(candidates: Sequence[Lineage], whole: np.ndarray, in_bag: np.ndarray) -> np.ndarray:
    """Candidates x draws: True where that draw would never have tried it. Greater scores are better."""
    compared: dict[str | None, list[int]] = {}
    for index, candidate in enumerate(candidates):
        if candidate.family and not candidate.is_trial:
            compared.setdefault(candidate.family, []).append(index)
    barred = np.zeros(in_bag.shape, dtype=bool)
    trials = [index for index, c in enumerate(candidates) if c.is_trial and c.family in compared]
    if not trials:
        return barred
    scores = np.nan_to_num(np.column_stack([whole, in_bag]), nan=-np.inf)
    leaders = np.array([scores[own].max(axis=0) for own in compared.values()])
    ranks = dict(zip(compared, (leaders[None] > leaders[:, None]).sum(axis=1), strict=True))
    lowest_tuned = max(ranks[candidates[index].family][0] for index in trials)
    for index in trials:
        barred[index] = ranks[candidates[index].family][1:] > lowest_tuned
    return barred


@stored("expected no_signal holdout_disagrees baseline without_suspects pooled")
@dataclass(frozen=True)
class ExpectedScore:
    expected: Interval | None = None
    no_signal: bool = False
    holdout_disagrees: bool = False
    # These stand beside `expected`, so they are computed as it is. Files before format 3 have none.
    baseline: Interval | None = None
    without_suspects: Interval | None = None  # the winner's, without the suspected leaks
    pooled: float | None = None  # the winner's score on all its predictions together, if that is the start


@dataclass(frozen=True, eq=False)
class BootstrapSelection:
    """The winner picked anew on every draw. Scores are signed, so that greater is better."""

    leader: list[Prediction]  # the winner on all rows
    out_of_bag: np.ndarray  # by draw
    bias: float
    error: float  # the standard error of the leader's corrected score


def pick_on_draws(
    bootstrap: Bootstrap,
    metric: Metric,
    tried: Iterable[Folds],
    lineages: Sequence[Lineage] = (),
    winner: int | None = None,
    wins_ties: bool = False,
) -> BootstrapSelection | None:
    """None where the rows do not define the metric. `winner` is a place in `tried`, else the top one."""

    def signed(folds: list[Prediction], weights: np.ndarray) -> np.ndarray:
        return metric.sign * bootstrap.score(metric, folds, weights)

    candidates = [bootstrap.restrict(folds) for folds in tried]
    whole = np.array([signed(folds, bootstrap.once)[0] for folds in candidates])
    if np.isnan(whole).all():
        return None
    leader = int(np.nanargmax(whole)) if winner is None or np.isnan(whole[winner]) else winner
    # Luck flatters the winner by no more than its own noise. An erratic model far behind it would still be
    # picked on the draws that miss its worst rows, and then charge the winner for those rows.
    reach = ERRORS_TO_BE_HOPELESS * np.nanstd(signed(candidates[leader], bootstrap.drawn))
    near = np.flatnonzero((whole >= whole[leader] - reach) | (np.arange(len(whole)) == leader))
    pilot = np.array([signed(candidates[index], bootstrap.drawn[:PILOT_DRAWS]) for index in near])
    kept = near[_could_be_picked(pilot, near.tolist().index(leader))]
    contenders = [candidates[index] for index in kept]
    in_bag = np.array([signed(folds, bootstrap.drawn) for folds in contenders])
    reachable = in_bag.copy()
    if lineages:
        reachable[out_of_reach([lineages[index] for index in kept], whole[kept], in_bag)] = np.nan
    picks = np.nan_to_num(reachable, nan=-np.inf).argmax(axis=0)
    own = list(kept).index(leader)
    if wins_ties:
        picks = _ties_given_to(own, picks, in_bag, metric.negligible(whole[leader]))
    undrawn = bootstrap.undrawn
    of_leader = signed(candidates[leader], undrawn)
    out_of_bag = of_leader.copy()
    for pick in np.setdiff1d(picks, [own]):
        out_of_bag[picks == pick] = signed(contenders[pick], undrawn[picks == pick])
    # Both are scored on the same few rows, so what those do to the metric itself cancels out.
    luck = of_leader - out_of_bag
    if np.isnan(luck).mean() > 0.9:
        return None
    error = np.hypot(ALLOWANCE_FOR_TRAINING * np.nanstd(in_bag[own]), SHARE_UNDRAWN**0.5 * np.nanstd(luck))
    bias, narrowing = max(0.0, np.nanmean(luck)), bootstrap.narrowing
    return BootstrapSelection(
        candidates[leader], out_of_bag, float(bias * narrowing), float(error * narrowing)
    )


def bias_before_race(
    plan: Plan, rows: Rows, metric: Metric, survivors: Iterable[Folds], eliminated: Iterable[Folds]
) -> float:
    """Return the bias that the eliminated models add, judged on the folds that every model has.

    The survivors alone would understate the bias, since they were picked on the rows that judge them.
    """
    early = replace(rows, splits=rows.splits[:FOLDS_BEFORE_RACE])
    bootstrap = Bootstrap(plan, early)
    few, further = (
        [{split: folds[split] for split in range(len(early.splits))} for folds in models]
        for models in (survivors, eliminated)
    )
    among_few, among_all = (pick_on_draws(bootstrap, metric, models) for models in (few, few + further))
    if among_few is None or among_all is None:
        return 0.0
    tested = [len(np.unique(part.tested)) for part in (early, rows)]
    # Luck shrinks with the square root of the rows.
    return max(among_all.bias - among_few.bias, 0.0) * float(np.sqrt(tested[0] / tested[1]))


@dataclass(frozen=True)
class Winner:
    score: float  # before the correction for picking it
    place: int | None = None  # among the candidates tried; by default, the top one
    wins_ties: bool = False
    gain: float = 0.0  # from learning on all rows; a guess, so it counts as an error too
    least_error: float = 0.0


def expect(
    bootstrap: Bootstrap,
    metric: Metric,
    winner: Winner,
    tried: Iterable[Folds],
    baselines: Iterable[Folds],
    further_bias: float = 0.0,
    lineages: Sequence[Lineage] = (),
) -> ExpectedScore:
    """`tried` holds every candidate that has all its folds."""
    picking = pick_on_draws(bootstrap, metric, tried, lineages, winner.place, winner.wins_ties)
    if picking is None:
        return ExpectedScore()
    bias, out_of_bag = picking.bias + further_bias, picking.out_of_bag - further_bias
    score = winner.score + metric.sign * (winner.gain - bias)
    error = float(np.hypot(max(picking.error, winner.least_error), winner.gain))
    interval = interval_around(score, error, metric.bounds, bootstrap.size)
    others = [bootstrap.restrict(folds) for folds in baselines]
    references = [metric.sign * bootstrap.score(metric, folds, bootstrap.undrawn) for folds in others]
    chance = _shuffled(bootstrap, metric, picking.leader)
    if others and not bootstrap.plan.labels:  # an outlier in a draw hurts chance as much as a baseline
        chance = chance + references[0] - metric.sign * bootstrap.score(metric, others[0], bootstrap.once)
    gains = [out_of_bag - reference for reference in (chance, *references)]
    lows = [_lower_end(gain, bootstrap) for gain in gains if np.isfinite(gain).any()]
    return ExpectedScore(interval, no_signal=bool(min(lows, default=1) <= 1e-12))


def _ties_given_to(favourite: int, picks: np.ndarray, in_bag: np.ndarray, negligible: float) -> np.ndarray:
    leads = np.nan_to_num(in_bag - in_bag[favourite])
    is_clear = leads > negligible + STDS_OF_A_TIE * leads.std(axis=1, keepdims=True)
    return np.where(is_clear[picks, np.arange(len(picks))], picks, favourite)


def _could_be_picked(pilot: np.ndarray, leader: int) -> np.ndarray:
    """Candidates that no draw would pick need not be scored on all of them."""
    differences = np.nan_to_num(pilot[leader] - pilot)
    return np.flatnonzero(differences.mean(axis=1) <= STDS_TO_DISCARD * differences.std(axis=1))


def _lower_end(draws: np.ndarray, bootstrap: Bootstrap) -> float:
    mean = np.nanmean(draws)
    return float(mean + min(np.nanpercentile(draws, LOW_PERCENTILE) - mean, 0) * bootstrap.narrowing)


def _shuffled(bootstrap: Bootstrap, metric: Metric, folds: list[Prediction]) -> np.ndarray:
    """Chance for this metric: the leader's predictions dealt to other rows.

    The baseline alone will not do, since under F1 a coin beats always naming the largest class.
    """
    rng, whole = np.random.default_rng(bootstrap.plan.seed), concatenate(folds)
    ends = np.cumsum([len(fold.values) for fold in folds])
    deals = (np.split(rng.permutation(ends[-1]), ends[:-1]) for _ in range(SHUFFLES))
    scores = [bootstrap.score(metric, [whole.take(hand) for hand in deal], bootstrap.once) for deal in deals]
    return metric.sign * np.mean(scores, axis=0)
