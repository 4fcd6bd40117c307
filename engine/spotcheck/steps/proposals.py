"""The settings that a search tries. They depend on the seed and the scores, never on the workers."""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

import numpy as np

from spotcheck.catalog.family import Choices, Domain, Params, expand_grid
from spotcheck.catalog.recipe import Search
from spotcheck.catalog.space import GRID, RANDOM, Space, size_of, value_at

TPE_BATCH = 4
RANDOM_TRIALS_BEFORE_TPE = 8
MAX_DRAWS_FOR_A_TRIAL = 20  # a small space keeps giving settings that were tried

Scorer = Callable[[Params], float | None]  # greater is better; None for a setting that failed


def batches(
    search: Search, seed: int, score_of: Scorer, max_size: int | None = None
) -> Iterator[list[Params]]:
    """Yield the settings of a search in batches. Each batch must be scored before the next is requested."""
    if search.method == GRID or size_of(search.space) <= search.trials:
        settings = iter(_every_setting(search.space))
    elif search.method == RANDOM:
        settings = _random_settings(search, seed)
    else:
        yield from _tpe_batches(search, seed, score_of)
        return
    while batch := list(islice(settings, max_size)):
        yield batch


def _every_setting(space: Space) -> list[Params]:
    """Return the whole grid in the order of scikit-learn's ParameterGrid, so that ties break alike."""
    return expand_grid({name: _grid_values(domain) for name, domain in sorted(space.items())})


def _grid_values(domain: Domain) -> tuple[Any, ...]:
    if isinstance(domain, Choices):
        return domain.values
    return tuple(range(int(domain.low), int(domain.high) + 1))


def _random_settings(search: Search, seed: int) -> Iterator[Params]:
    rng, seen = np.random.default_rng(seed), set[str]()
    for _ in range(search.trials * MAX_DRAWS_FOR_A_TRIAL):
        setting = {name: _value(domain, rng.random()) for name, domain in search.space.items()}
        if len(seen) == search.trials:
            return
        if repr(setting) not in seen:
            seen.add(repr(setting))
            yield setting


def _value(domain: Domain, quantile: float) -> Any:
    if isinstance(domain, Choices):
        return domain.values[min(int(quantile * len(domain.values)), len(domain.values) - 1)]
    return value_at(domain, quantile)


def _tpe_batches(search: Search, seed: int, score_of: Scorer) -> Iterator[list[Params]]:
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=RANDOM_TRIALS_BEFORE_TPE)
    study = optuna.create_study(direction="maximize", sampler=sampler)
    seen: set[str] = set()
    # Random settings take over whenever TPE suggests only those that were tried.
    fallback = (setting for setting in _random_settings(search, seed) if repr(setting) not in seen)
    while len(seen) < search.trials:
        trials = [study.ask() for _ in range(min(TPE_BATCH, search.trials - len(seen)))]
        asked = [{name: _suggest(t, name, domain) for name, domain in search.space.items()} for t in trials]
        untried = list({repr(setting): setting for setting in asked if repr(setting) not in seen}.values())
        untried = untried or list(islice(fallback, len(trials)))
        if not untried:
            return
        seen.update(map(repr, untried))
        yield untried
        for trial, setting in zip(trials, asked, strict=True):
            score = score_of(setting)
            study.tell(trial, score, optuna.trial.TrialState.FAIL if score is None else None)


def _suggest(trial: Any, name: str, domain: Domain) -> Any:
    if not isinstance(domain, Choices):
        return value_at(domain, trial.suggest_float(name, 0, 1))
    if all(type(value) in (int, float) for value in domain.values):  # ordered, so neighbours score alike
        return sorted(domain.values)[trial.suggest_int(name, 0, len(domain.values) - 1)]
    return domain.values[trial.suggest_categorical(name, range(len(domain.values)))]
