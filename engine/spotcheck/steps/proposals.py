"""Which settings a search tries. They follow from the seed and the scores alone, never from the workers."""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

import numpy as np

from spotcheck.catalog.family import Choices, Domain, Params, multiply
from spotcheck.catalog.recipe import Search
from spotcheck.catalog.space import GRID, RANDOM, Space, size_of, value_at

TPE_BATCH = 4
RANDOM_TRIALS_BEFORE_TPE = 8
MAX_DRAWS_FOR_A_TRIAL = 20  # a small space keeps giving settings that were tried

Scorer = Callable[[Params], float | None]  # greater is better; None for a setting that failed


def batches(
    search: Search, seed: int, score_of: Scorer, largest: int | None = None
) -> Iterator[list[Params]]:
    """Each batch must be scored before the next one is asked for."""
    if search.method == GRID or size_of(search.space) <= search.trials:
        settings = iter(_every_setting(search.space))
    elif search.method == RANDOM:
        settings = _random_settings(search, seed)
    else:
        yield from _tpe_batches(search, seed, score_of)
        return
    while batch := list(islice(settings, largest)):
        yield batch


def _every_setting(space: Space) -> list[Params]:
    """In the order of scikit-learn's ParameterGrid, so that a tie goes to the same setting."""
    return multiply(
        {
            name: domain.values
            if isinstance(domain, Choices)
            else tuple(range(int(domain.low), int(domain.high) + 1))
            for name, domain in sorted(space.items())
        }
    )


def _random_settings(search: Search, seed: int) -> Iterator[Params]:
    rng, seen = np.random.default_rng(seed), set[str]()
    for _ in range(search.trials * MAX_DRAWS_FOR_A_TRIAL):
        setting = {name: _value(domain, rng.random()) for name, domain in search.space.items()}
        if len(seen) == search.trials:
            return
        if repr(setting) not in seen:
            seen.add(repr(setting))
            yield setting


def _value(domain: Domain, share: float) -> Any:
    if isinstance(domain, Choices):
        return domain.values[min(int(share * len(domain.values)), len(domain.values) - 1)]
    return value_at(domain, share)


def _tpe_batches(search: Search, seed: int, score_of: Scorer) -> Iterator[list[Params]]:
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=RANDOM_TRIALS_BEFORE_TPE)
    study = optuna.create_study(direction="maximize", sampler=sampler)
    seen: set[str] = set()
    spare = _random_settings(search, seed)  # for when TPE circles round what it has tried
    while len(seen) < search.trials:
        trials = [study.ask() for _ in range(min(TPE_BATCH, search.trials - len(seen)))]
        asked = [
            {name: _suggest(trial, name, domain) for name, domain in search.space.items()} for trial in trials
        ]
        fresh = list({repr(setting): setting for setting in asked if repr(setting) not in seen}.values())
        fresh = fresh or list(
            islice((setting for setting in spare if repr(setting) not in seen), len(trials))
        )
        if not fresh:
            return
        seen.update(map(repr, fresh))
        yield fresh
        for trial, setting in zip(trials, asked, strict=True):
            score = score_of(setting)
            study.tell(trial, score, optuna.trial.TrialState.FAIL if score is None else None)


def _suggest(trial: Any, name: str, domain: Domain) -> Any:
    if not isinstance(domain, Choices):
        return value_at(domain, trial.suggest_float(name, 0, 1))
    if all(type(value) in (int, float) for value in domain.values):  # neighbours say something of each other
        return sorted(domain.values)[trial.suggest_int(name, 0, len(domain.values) - 1)]
    return domain.values[trial.suggest_categorical(name, range(len(domain.values)))]
