"""Steps that fit again to explain a model. Each result is kept with its step, or holds a `failure`."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from spotcheck.execution.fitter import Fitter
from spotcheck.execution.job import Failure, Job
from spotcheck.steps.analysis_jobs import Block, CurveJob, SelectionJob, blocks_for, joined
from spotcheck.steps.cluster_job import ClusterJob
from spotcheck.steps.importance_jobs import MAX_COLUMNS, ImportanceJob, ShortlistJob
from spotcheck.steps.kind import StepKind
from spotcheck.store.agenda import Step, unfinished_steps
from spotcheck.store.results import HOLDOUT, Entry, Fold

HOLDOUT_STEP = "holdout-fit"
SHARES_OF_ROWS = (0.1, 0.25, 0.5, 0.75, 1.0)
MIN_ROWS = 10
MAX_FOLDS_OF_A_SELECTION = 30

Result = dict[str, Any]


class _Failed(Exception):
    pass


def stage_of(kind: str, model: str) -> str:
    """What the run's progress says meanwhile."""
    return f"{kind} for {model}"


def _learning(fitter: Fitter, entry: Entry, spec: Result) -> Result:
    plan, blocks = fitter.ledger.plan, blocks_for(fitter.ledger.plan)
    if plan.time_ordered:
        blocks = blocks[len(blocks) // 2 :]  # the earliest folds have few rows to learn from
    most = min(len(joined(fitter.ledger.rows, block).train) for block in blocks)
    fewest = min(most, max(MIN_ROWS, 2 * len(plan.labels)))
    sizes = sorted({max(fewest, round(share * most)) for share in SHARES_OF_ROWS})
    jobs = [CurveJob(entry.recipe, block, spec["metric"], size) for size in sizes for block in blocks]
    return _curve(fitter, entry, sizes, jobs)


def _validation(fitter: Fitter, entry: Entry, spec: Result) -> Result:
    recipes = [replace(entry.recipe, params=entry.recipe.params | {spec["param"]: v}) for v in spec["values"]]
    blocks = blocks_for(fitter.ledger.plan)
    jobs = [CurveJob(recipe, block, spec["metric"]) for recipe in recipes for block in blocks]
    return _curve(fitter, entry, spec["values"], jobs) | {"param": spec["param"]}


def _curve(fitter: Fitter, entry: Entry, places: Sequence[Any], jobs: Sequence[CurveJob]) -> Result:
    """A point whose fits fail keeps its place, with the reason."""
    outcomes, folds = _compute(fitter, entry, jobs), len(jobs) // len(places)
    points = []
    for position, place in enumerate(places):
        own = outcomes[position * folds : (position + 1) * folds]
        pairs = [(None, None) if isinstance(outcome, Failure) else outcome for outcome in own]
        failure = next((outcome.reason for outcome in own if isinstance(outcome, Failure)), None)
        if not failure and all(pair[1] is None for pair in pairs):
            failure = f"these rows give no {jobs[0].metric}"
        training, validation = zip(*pairs, strict=True)
        points.append({"at": place, "training": training, "validation": validation, "failure": failure})
    if all(point["failure"] for point in points):
        raise _Failed(points[-1]["failure"])
    return {"points": points, "folds": folds}


def _importance(fitter: Fitter, entry: Entry, spec: Result) -> Result:
    plan, recipe = fitter.ledger.plan, entry.recipe
    blocks, columns = blocks_for(plan), tuple(n for n in plan.schema.features if n not in recipe.dropped)
    if len(columns) > MAX_COLUMNS:
        blocks = blocks[-5:]
        columns = tuple(_all(fitter, entry, [ShortlistJob(recipe, blocks[-1], columns)])[0])
    folds = _all(fitter, entry, [ImportanceJob(recipe, block, spec["metric"], columns) for block in blocks])
    drops = np.array([fold["drops"] for fold in folds], object).T.tolist()
    if all(drop is None for by_fold in drops for drop in by_fold):
        raise _Failed(f"it has no {spec['metric']} on these folds")
    return {
        "folds": len(folds),
        "drops": dict(zip(columns, drops, strict=True)),
        "own_kind": folds[0]["kind"],
        "own": [fold["own"] for fold in folds],
    }


def _selection(fitter: Fitter, entry: Entry, spec: Result) -> Result:
    count = fitter.ledger.plan.scheme.count
    splits = np.linspace(0, count - 1, min(count, MAX_FOLDS_OF_A_SELECTION)).round().astype(int)
    blocks: list[Block] = [(split,) for split in splits.tolist()]
    return {"folds": _all(fitter, entry, [SelectionJob(entry.recipe, block) for block in blocks])}


def _clusters(fitter: Fitter, entry: Entry, spec: Result) -> Result:
    return _all(fitter, entry, [ClusterJob(entry.recipe)])[0]


def _holdout(fitter: Fitter, entry: Entry, spec: Result) -> Result:
    if fitter.ledger.rows.holdout:
        fitter.fit(fitter.work([entry], [Fold(HOLDOUT)]))
    if Fold(HOLDOUT) not in fitter.ledger.results(entry):
        raise _Failed("its fit on the unlocked rows did not finish; the run's log says why")
    return {}


def _compute(fitter: Fitter, entry: Entry, jobs: Sequence[Job]) -> list[Any]:
    ended = dict(fitter.session.compute((job, entry, f"fit {n}") for n, job in enumerate(jobs, 1)))
    return [ended[position] for position in range(len(jobs))]


def _all(fitter: Fitter, entry: Entry, jobs: Sequence[Job]) -> list[Any]:
    outcomes = _compute(fitter, entry, jobs)
    if failure := next((outcome for outcome in outcomes if isinstance(outcome, Failure)), None):
        raise _Failed(failure.reason)
    return outcomes


def _stop_if_asked(fitter: Fitter, step: Step) -> None:
    """Fits for a stopped run leave it stopped, once the last of them has ended."""
    session = fitter.session
    if step.spec.get("then_stop"):
        others = (other for other in unfinished_steps(session.file) if other.id != step.id)
        if not any(other.spec.get("then_stop") or other.id > step.id for other in others):
            session.stop_requested = True


def _about_one_model(work: Callable[[Fitter, Entry, Result], Result]) -> StepKind:
    def run(fitter: Fitter, step: Step) -> Result:
        entry = fitter.ledger.entries[step.spec["model"]]
        session, file = fitter.session, fitter.session.file
        is_resumed = file.get(f"begun:{step.id}")  # then the user wants the run to go on after all
        session.save(lambda: file.set(f"begun:{step.id}", True))
        session.stage = stage_of(step.kind, entry.name)
        try:
            return work(fitter, entry, step.spec)
        except _Failed as failure:
            return {"failure": str(failure)}
        finally:
            if not is_resumed:
                _stop_if_asked(fitter, step)

    return StepKind(run, changes_board=False)


STEPS: dict[str, StepKind] = {
    "learning": _about_one_model(_learning),
    "validation": _about_one_model(_validation),
    "importance": _about_one_model(_importance),
    "selection": _about_one_model(_selection),
    "clusters": _about_one_model(_clusters),
    HOLDOUT_STEP: _about_one_model(_holdout),
}
