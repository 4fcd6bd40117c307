"""Learns the portfolio of the presets `standard` and `best`, and writes it to catalog/portfolio.json.

    python -m benchmarks.portfolio PRACTICE_FOLDER CACHE_FOLDER

Every setting is scored once on each practice table that is not held out, which takes about half an hour of
processor time and needs CatBoost. The predictions stay in CACHE_FOLDER, so a stopped run goes on. Then, for
each of several shapes of table, settings are added in the order of their gain to the blend for each second,
as in TabRepo (Salinas and Erickson, 2024) and Auto-sklearn 2 (Feurer and others, 2022).
"""

import argparse
import json
import os
import sys
import tempfile
import time
import zlib
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import cache
from multiprocessing import get_context
from pathlib import Path

import numpy as np

from benchmarks.portfolio_settings import DRAWN, SETTINGS, Setting
from benchmarks.practice import list_tables, read_shuffled
from spotcheck.catalog import portfolio
from spotcheck.catalog.choose import choose_candidates
from spotcheck.catalog.cost import why_skipped
from spotcheck.catalog.family import SUPERVISED, learner_of
from spotcheck.catalog.names import full_name, parse_name
from spotcheck.catalog.portfolio import TableShape
from spotcheck.catalog.preprocessing import table_shape
from spotcheck.catalog.recipe import Recipe
from spotcheck.data.read import read_table
from spotcheck.fitting.blend import BlendObjective
from spotcheck.fitting.blend_weights import RIDGE_PENALTY_ROWS, BlendLoss, greedy_weights
from spotcheck.fitting.cache import FoldCache, WorkerData
from spotcheck.fitting.jobs import Failure, FitJob, Scores
from spotcheck.options import Options
from spotcheck.planning.plan import Plan
from spotcheck.planning.planner import make_plan
from spotcheck.runner.process import ONE_THREAD
from spotcheck.store.results import Fold
from spotcheck.tasks.metric import concatenate

SAMPLE_ROWS, SAMPLE_TEST_ROWS = 700, 2_000
MAX_FIT_SECONDS = 4  # estimated
FEW_ROWS = 2_000
SECONDS_FOR_ANY_FIT = 0.03
OVERHEAD = 0.3  # of scoring and saving a fold, as a share of the median fit
SHAPES = [
    *(TableShape(learner, rows, 12, 1) for learner in SUPERVISED for rows in (600, 5_000, 25_000)),
    *(TableShape(learner, 200, 150, 1) for learner in SUPERVISED),
    *(TableShape("classifier", rows, 20, 10) for rows in (700, 6_000)),
]
WEIGHT_OF_OTHER_LEARNER = 0.4
LENGTH, LENGTH_FOR_FEW_ROWS = 45, 60
TIMES = ("fit", "predict", "elapsed")
VIEWS = np.array([setting.classifier.partition("@")[2] for setting in SETTINGS])
# Every order starts with the strongest of the main models of `standard`, which its other models follow.
FIRST = ("logistic", "lgbm-p39", "mlpavg-p37", "xgb-p12")
FIRST_FOR_SEVERAL_CLASSES = ("logistic", "lgbm-p41", "mlpavg-p36")
POWER_OF_COST = 0.7  # under 1, since a cheap model's gain is often taken over by a later and better one
MAX_NAME_LENGTH = 22  # a longer one is replaced by a number


@dataclass(frozen=True)
class Case:
    """A table, or a few of its rows: a large one shows more surely what works on few."""

    folder: Path
    table: str
    task: str
    is_sample: bool

    @property
    def name(self) -> str:
        return self.table + "-sample" * self.is_sample


def list_cases(folder: Path) -> list[Case]:
    tables = list_tables(folder).query("not held_out")
    sampled = tables.query(f"rows > {SAMPLE_ROWS + SAMPLE_TEST_ROWS}")
    return [
        Case(folder, str(name), task, part is sampled)
        for part in (tables, sampled)
        for name, task in part.task.items()
    ]


@cache
def prepared(case: Case, scratch: Path) -> FoldCache:
    frame = read_shuffled(case.folder, case.table)
    splits: dict = {"cv": "single", "test_size": 0.3} if len(frame) > 1_000 else {"folds": 3}
    if case.is_sample:
        frame = frame[: SAMPLE_ROWS + SAMPLE_TEST_ROWS]
        splits["test_size"] = SAMPLE_TEST_ROWS / len(frame)
    own = Path(tempfile.mkdtemp(dir=scratch))
    frame.to_csv(own / "table.csv", index=False)
    options = Options(data=str(own / "table.csv"), target=("y",), task=case.task, time="none", **splits)
    dataset, plan, rows = make_plan(read_table(options), options)
    return FoldCache(WorkerData.of(plan, rows, dataset), own)


def name_in(setting: Setting, task: str) -> str:
    return getattr(setting, learner_of(task))


def cached(folder: Path, case: Case, setting: Setting) -> Path:
    return folder / f"{case.name}-{zlib.crc32(name_in(setting, case.task).encode()):08x}.npz"


def score(name: str, data: FoldCache) -> dict[str, np.ndarray]:
    """The errors of the out-of-fold predictions, and a fold's seconds. Empty if it is too slow or fails."""
    recipe = choose_candidates(Options(models=(name,)), data.problem)[-1].recipe
    if why_skipped(recipe, data.problem, MAX_FIT_SECONDS):
        return {}
    began = time.perf_counter()
    folds = [FitJob((recipe,), Fold(n), Scores(())).run(data)[0] for n in range(len(data.rows.splits))]
    elapsed = (time.perf_counter() - began) / len(folds)
    if failure := next((fold for fold in folds if isinstance(fold, Failure)), None):
        print(f"{name} failed: {failure.reason}", file=sys.stderr)
        return {}
    whole, measure = concatenate([fold.prediction for fold in folds]), BlendObjective(data.plan, data.rows)
    errors = measure.output(whole, np.arange(len(measure.y_true))) - measure.targets
    if not data.plan.labels:
        errors /= measure.y_true.std()
    results = [fold.result for fold in folds]
    return {
        "errors": errors.astype(np.float32),
        "fit": np.mean([result.fit_seconds for result in results]),
        "predict": np.mean([result.predict_seconds for result in results]),
        "elapsed": np.array(elapsed),
        "rounds": np.mean([result.rounds or 0 for result in results]),
    }


def score_everywhere(setting: Setting, cases: list[Case], folder: Path, scratch: Path) -> float:
    began = time.process_time()
    for case in cases:
        name, data = name_in(setting, case.task), prepared(case, scratch)
        if not (path := cached(folder, case, setting)).exists():
            is_suited = not setting.is_for_few_rows or data.problem.rows < FEW_ROWS
            np.savez(path, **(score(name, data) if is_suited else {}))
    return time.process_time() - began


class Results:
    """All settings on one case. Losses are scaled to 0 for the blend of all, and 1 for a middling one."""

    def __init__(self, case: Case, folder: Path, plan: Plan) -> None:
        self.shape, rows = table_shape(plan.problem), plan.train_rows
        paths = (cached(folder, case, setting) for setting in SETTINGS)
        files = [dict(np.load(path)) if path.exists() else {} for path in paths]
        self.has = np.array([bool(file) for file in files])
        # One that did not finish is never a member: it gets the largest errors of any.
        worst = 2 * max((file["errors"] for file in files if file), key=lambda e: np.square(e).sum())
        errors = np.array([file.get("errors", worst).ravel() for file in files], dtype=float)
        fit, predict, elapsed = (np.array([f.get(key, np.nan) for f in files]) for key in TIMES)
        seconds = fit + predict * 0.25 / plan.scheme.test_over_train + SECONDS_FOR_ANY_FIT  # as in five folds
        self.seconds = np.nan_to_num(seconds, nan=np.nanmax(seconds)) / np.nanmedian(seconds) + OVERHEAD
        # Only the first setting with each view has paid for its preprocessing.
        preparing = np.nan_to_num(elapsed - fit - predict) / np.nanmedian(seconds)
        self.preparing = np.array([preparing[view == VIEWS].max() for view in VIEWS])
        products = errors @ errors.T / len(worst)
        penalty = products.diagonal().min() * RIDGE_PENALTY_ROWS / rows
        self.products = products + penalty * np.eye(len(products))
        self.least = self.blend(list(range(len(SETTINGS))))[1]
        self.unit = np.median(self.products.diagonal()[self.has]) - self.least

    def blend(self, members: list[int]) -> tuple[np.ndarray, float]:
        weights = np.zeros(len(SETTINGS))
        weights[members] = greedy_weights(BlendLoss.squared(self.products[np.ix_(members, members)]))
        return weights, weights @ self.products @ weights

    def gains(self, members: list[int]) -> np.ndarray:
        """What each setting adds, at its best share beside the members' blend."""
        weights, loss = self.blend(members)
        shared = self.products @ weights
        distance = np.maximum(loss - 2 * shared + self.products.diagonal(), 1e-12)
        share = np.clip((loss - shared) / distance, 0, 1)
        after = loss - share * (2 * (loss - shared) - share * distance)
        # On this scale, a table where a blend is far behind does not outweigh all the others.
        return np.arctan((loss - self.least) / self.unit) - np.arctan((after - self.least) / self.unit)


def choose_order(results: list[Results], shape: TableShape) -> list[Setting]:
    """Cases count the more, the nearer they are in shape and kind."""
    weights = np.array([np.exp(-shape.distance(each.shape) / 2) for each in results])
    weights *= [1 if each.shape.learner == shape.learner else WEIGHT_OF_OTHER_LEARNER for each in results]
    seconds, finishes = weights @ [each.seconds for each in results], weights @ [each.has for each in results]
    preparing = weights @ [each.preparing for each in results]
    numbered = short_names("classifier")
    names = [numbered.get(setting.classifier, [setting.classifier])[0] for setting in SETTINGS]
    members = [names.index(name) for name in (FIRST if shape.outputs == 1 else FIRST_FOR_SEVERAL_CLASSES)]
    while len(members) < (LENGTH_FOR_FEW_ROWS if shape.rows < FEW_ROWS else LENGTH):
        costs = seconds + preparing * ~np.isin(VIEWS, VIEWS[members])
        rates = weights @ [each.gains(members) for each in results] / costs**POWER_OF_COST
        rates[members] = rates[finishes < weights.sum() / 2] = -np.inf
        members.append(int(rates.argmax()))
    return [SETTINGS[member] for member in members]


def short_names(learner: str) -> dict[str, tuple[str, str, str]]:
    """For each setting that needs one: its numbered name, that in its wrapper, and what it stands for."""
    counts, found = Counter[str](), {}
    for name in (getattr(setting, learner) for setting in SETTINGS):
        parsed = parse_name(name)
        counts[parsed.family.name] += 1
        meaning = f"{full_name(Recipe(parsed.family.name, parsed.params))}@{parsed.view}"
        if len(meaning) > MAX_NAME_LENGTH and parsed.params and parsed.view:
            short = f"{parsed.family.name}-p{counts[parsed.family.name]}"
            found[name] = (short, f"{parsed.wrappers[0]}({short})" if parsed.wrappers else short, meaning)
    return found


def list_settings() -> list[Setting]:
    """Of the settings that were drawn at random, only those that have once been chosen are scored again."""
    numbered, known = short_names("classifier"), portfolio.numbered_models()
    return [each for each in SETTINGS if each not in DRAWN or numbered[each.classifier][0] in known]


def write_portfolio(results: list[Results]) -> None:
    orders, settings = [], dict(portfolio.numbered_models())  # presets and users may name the earlier ones
    for shape in SHAPES:
        numbered = short_names(shape.learner)
        names = [getattr(setting, shape.learner) for setting in choose_order(results, shape)]
        orders.append({"shape": shape, "models": " ".join(numbered.get(n, [n] * 2)[1] for n in names)})
        settings |= {numbered[name][0]: numbered[name][2] for name in names if name in numbered}
    text = json.dumps({"settings": dict(sorted(settings.items())), "orders": orders}, indent=1)
    Path(portfolio.__file__).with_suffix(".json").write_text(text + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("practice", type=Path)
    parser.add_argument("cache", type=Path)
    given = parser.parse_args()
    given.cache.mkdir(exist_ok=True)
    os.environ.update(ONE_THREAD)
    cases = list_cases(given.practice)
    with tempfile.TemporaryDirectory() as scratch, ProcessPoolExecutor(None, get_context("spawn")) as pool:
        # Families take turns, so that a fault in any of them shows early.
        settings = list_settings()
        order = [settings[n] for n in np.random.default_rng(0).permutation(len(settings))]
        jobs = [pool.submit(score_everywhere, s, cases, given.cache, Path(scratch)) for s in order]
        for number, (setting, job) in enumerate(zip(order, jobs, strict=True), 1):
            print(f"{number} of {len(jobs)}: {setting.classifier}, {job.result():.0f} s", flush=True)
        plans = [prepared(case, Path(scratch)).plan for case in cases]
    write_portfolio([Results(case, given.cache, plan) for case, plan in zip(cases, plans, strict=True)])


if __name__ == "__main__":
    main()
