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
MAX_ERRORS_BEHIND = 3  # standard errors of the winner's own score
SHUFFLES = 20
LOW_PERCENTILE = 2.5
# Drawing rows shows the noise of the test rows alone, but the fitted models vary with the table too.
ALLOWANCE_FOR_TRAINING = 1.25
SHARE_UNDRAWN = 1 / math.e
# The standings' test for a tie, in spreads over draws: one-sided 95%, widened as folds share training rows.
STDS_OF_A_TIE = 1.645 * 2**0.5


@dataclass(frozen=True)
class Lineage:
    """A candidate's family, and whether tuning produced it."""

    family: str | None  # None for a stack, which belongs to no search
    is_trial: bool


def lineages(entries: Sequence[Entry]) -> list[Lineage]:
    """Return the lineage of each entry.

    A model marked as tuned that is older than every trial was compared before it was found again.
    """
    first_trial = min((entry.id for entry in entries if entry.place == "trial"), default=np.inf)
    return [
        Lineage(
            None if entry.recipe.members else entry.recipe.family,
            entry.place == "trial" or (entry.origin in ("tuned", "nested") and entry.id > first_trial),
        )
        for entry in entries
    ]


def untried_mask(candidates: Sequence[Lineage], overall: np.ndarray, in_bag: np.ndarray) -> np.ndarray:
    """Return a mask, as candidates x draws, of the trials that a draw would never have tried.

    Greater scores are better.
    """
    compared: dict[str | None, list[int]] = {}
    for index, candidate in enumerate(candidates):
        if candidate.family and not candidate.is_trial:
            compared.setdefault(candidate.family, []).append(index)
    mask = np.zeros(in_bag.shape, dtype=bool)
    trials = [index for index, c in enumerate(candidates) if c.is_trial and c.family in compared]
    if not trials:
        return mask
    scores = np.nan_to_num(np.column_stack([overall, in_bag]), nan=-np.inf)
    leaders = np.array([scores[indices].max(axis=0) for indices in compared.values()])
    ranks = dict(zip(compared, (leaders[None] > leaders[:, None]).sum(axis=1), strict=True))
    lowest_tuned = max(ranks[candidates[index].family][0] for index in trials)
    for index in trials:
        mask[index] = ranks[candidates[index].family][1:] > lowest_tuned
    return mask


@stored("expected no_signal holdout_disagrees baseline without_suspects pooled")
@dataclass(frozen=True)
class ExpectedScore:
    """The winner's expected score, with the comparisons that are computed along with it."""

    expected: Interval | None = None
    no_signal: bool = False
    holdout_disagrees: bool = False
    # These stand beside `expected`, so they are computed as it is. Files before format 3 have none.
    baseline: Interval | None = None
    without_suspects: Interval | None = None  # the winner's, without the suspected leaks
    pooled: float | None = None  # the winner's score on all its predictions together, if that is the start


@dataclass(frozen=True, eq=False)
class BootstrapSelection:
    """The result of picking the winner anew on every draw. Scores are signed so that greater is better."""

    leader: list[Prediction]  # the winner on all rows
    out_of_bag: np.ndarray  # by draw
    bias: float
    error: float  # the standard error of the leader's corrected score


def _select_on_draws(
    bootstrap: Bootstrap,
    metric: Metric,
    tried: Iterable[Folds],
    lineages: Sequence[Lineage] = (),
    winner: int | None = None,
    wins_ties: bool = False,
) -> BootstrapSelection | None:
    """Pick the winner on each draw and score it out of bag, or return None if the metric is undefined.

    `winner` is an index into `tried`. By default it is the top candidate.
    """

    def signed(folds: list[Prediction], weights: np.ndarray) -> np.ndarray:
        return metric.sign * bootstrap.score(metric, folds, weights)

    candidates = [bootstrap.restrict(folds) for folds in tried]
    overall = np.array([signed(folds, bootstrap.once)[0] for folds in candidates])
    if np.isnan(overall).all():
        return None
    leader = int(np.nanargmax(overall)) if winner is None or np.isnan(overall[winner]) else winner
    # The winner's optimism is at most its own noise. An erratic model far behind it would still be
    # picked on the draws that miss its worst rows, and then charge the winner for those rows.
    margin = MAX_ERRORS_BEHIND * np.nanstd(signed(candidates[leader], bootstrap.drawn))
    near = np.flatnonzero((overall >= overall[leader] - margin) | (np.arange(len(overall)) == leader))
    pilot = np.array([signed(candidates[index], bootstrap.drawn[:PILOT_DRAWS]) for index in near])
    kept = near[_could_be_picked(pilot, near.tolist().index(leader))]
    contenders = [candidates[index] for index in kept]
    in_bag = np.array([signed(folds, bootstrap.drawn) for folds in contenders])
    reachable = in_bag.copy()
    if lineages:
        reachable[untried_mask([lineages[index] for index in kept], overall[kept], in_bag)] = np.nan
    picks = np.nan_to_num(reachable, nan=-np.inf).argmax(axis=0)
    top = list(kept).index(leader)
    if wins_ties:
        picks = _break_ties(top, picks, in_bag, metric.negligible(overall[leader]))
    oob_mask = bootstrap.oob_mask
    leader_oob = signed(candidates[leader], oob_mask)
    out_of_bag = leader_oob.copy()
    for pick in np.setdiff1d(picks, [top]):
        out_of_bag[picks == pick] = signed(contenders[pick], oob_mask[picks == pick])
    # Both are scored on the same few rows, so what those do to the metric itself cancels out.
    excess = leader_oob - out_of_bag
    if np.isnan(excess).mean() > 0.9:
        return None
    error = np.hypot(ALLOWANCE_FOR_TRAINING * np.nanstd(in_bag[top]), SHARE_UNDRAWN**0.5 * np.nanstd(excess))
    narrowing = bootstrap.narrowing
    bias = max(0.0, np.nanmean(excess)) * narrowing
    return BootstrapSelection(candidates[leader], out_of_bag, float(bias), float(error * narrowing))


def bias_before_race(
    plan: Plan,
    rows: Rows,
    metric: Metric,
    survivors: Iterable[Folds],
    eliminated: Iterable[Folds],
    folds_of_all: int = FOLDS_BEFORE_RACE,
) -> float:
    """Return the bias that the eliminated models add, judged on the folds that every model has.

    The survivors alone would understate the bias, since they were picked on the rows that judge them.
    """
    early = replace(rows, splits=rows.splits[:folds_of_all])
    bootstrap = Bootstrap(plan, early)
    kept, dropped = (
        [{split: folds[split] for split in range(len(early.splits))} for folds in models]
        for models in (survivors, eliminated)
    )
    among_kept, among_all = (_select_on_draws(bootstrap, metric, models) for models in (kept, kept + dropped))
    if among_kept is None or among_all is None:
        return 0.0
    tested = [len(np.unique(part.tested)) for part in (early, rows)]
    # The bias shrinks with the square root of the rows.
    return max(among_all.bias - among_kept.bias, 0.0) * float(np.sqrt(tested[0] / tested[1]))


@dataclass(frozen=True)
class Winner:
    """The winner's uncorrected score, and the adjustments to make to it."""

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
    """Correct the winner's score for selection bias, and test whether it beats chance and the baselines.

    `tried` holds every candidate that has all its folds.
    """
    selection = _select_on_draws(bootstrap, metric, tried, lineages, winner.place, winner.wins_ties)
    if selection is None:
        return ExpectedScore()
    bias, out_of_bag = selection.bias + further_bias, selection.out_of_bag - further_bias
    score = winner.score + metric.sign * (winner.gain - bias)
    error = float(np.hypot(max(selection.error, winner.least_error), winner.gain))
    interval = interval_around(score, error, metric.bounds, bootstrap.size)
    others = [bootstrap.restrict(folds) for folds in baselines]
    references = [metric.sign * bootstrap.score(metric, folds, bootstrap.oob_mask) for folds in others]
    chance = _chance_score(bootstrap, metric, selection.leader)
    if others and not bootstrap.plan.labels:  # an outlier in a draw hurts chance as much as a baseline
        chance = chance + references[0] - metric.sign * bootstrap.score(metric, others[0], bootstrap.once)
    gains = [out_of_bag - reference for reference in (chance, *references)]
    lows = [_lower_end(gain, bootstrap) for gain in gains if np.isfinite(gain).any()]
    return ExpectedScore(interval, no_signal=bool(min(lows, default=1) <= 1e-12))


def _break_ties(favourite: int, picks: np.ndarray, in_bag: np.ndarray, negligible: float) -> np.ndarray:
    """Return the picks, with `favourite` in place of each that does not clearly beat it."""
    leads = np.nan_to_num(in_bag - in_bag[favourite])
    is_clear = leads > negligible + STDS_OF_A_TIE * leads.std(axis=1, keepdims=True)
    return np.where(is_clear[picks, np.arange(len(picks))], picks, favourite)


def _could_be_picked(pilot: np.ndarray, leader: int) -> np.ndarray:
    """Return the candidates that some draw might pick. The others need not be scored on every draw."""
    differences = np.nan_to_num(pilot[leader] - pilot)
    return np.flatnonzero(differences.mean(axis=1) <= STDS_TO_DISCARD * differences.std(axis=1))


def _lower_end(draws: np.ndarray, bootstrap: Bootstrap) -> float:
    mean = np.nanmean(draws)
    return float(mean + min(np.nanpercentile(draws, LOW_PERCENTILE) - mean, 0) * bootstrap.narrowing)


def _chance_score(bootstrap: Bootstrap, metric: Metric, folds: list[Prediction]) -> np.ndarray:
    """Return the chance level of a metric: the mean score of the leader's predictions, permuted.

    The baseline alone will not do, since under F1 a coin beats always predicting the largest class.
    """
    rng, pooled = np.random.default_rng(bootstrap.plan.seed), concatenate(folds)
    ends = np.cumsum([len(fold.values) for fold in folds])
    orders = (np.split(rng.permutation(ends[-1]), ends[:-1]) for _ in range(SHUFFLES))
    scores = [bootstrap.score(metric, [pooled.take(at) for at in order], bootstrap.once) for order in orders]
    return metric.sign * np.mean(scores, axis=0)
