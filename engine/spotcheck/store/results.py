"""Storing a run's results: candidates, fold scores, predictions, saved thresholds and test set uses."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

from spotcheck.catalog.families import FAMILIES
from spotcheck.catalog.keys import stops_early
from spotcheck.catalog.recipe import BASELINES, Recipe
from spotcheck.resampling.resampling import Rows
from spotcheck.serialization import dump, load, stored
from spotcheck.store.arrays import pack, unpack
from spotcheck.store.runfile import RunFile
from spotcheck.tasks.metric import Prediction, over_folds
from spotcheck.tasks.threshold import Threshold

HOLDOUT, FINAL = -1, -2  # in place of a split's number; the final fit learns from every row
ALL_ROWS = 0
SKIPPED_BY_USER = "you skipped it"

Status = Literal["waiting", "running", "done", "dropped", "skipped", "timeout", "failed"]
# A trial is off the leaderboard but could have won, so the expected score counts it. A probe could not,
# and nor could an optional candidate that has not had its turn.
Place = Literal["board", "trial", "probe"]


class Fold(NamedTuple):
    """The rows that one fit learns from: a split's training rows, or a sample of them."""

    split: int
    size: int = ALL_ROWS  # training rows, where a sample of them was used


@stored("scores fit_seconds predict_seconds warnings rounds")
@dataclass(frozen=True)
class FoldResult:
    """The scores, times and warnings of one candidate on one fold."""

    scores: dict[str, float | None]
    fit_seconds: float
    predict_seconds: float
    warnings: list[str]
    rounds: int | None = None  # the boosting rounds that early stopping suggests for a fit on all rows


@stored("scores pooled draws holdout folds_done fit_seconds predict_seconds warnings rounds")
@dataclass
class ScoreSummary:
    """A candidate's scores, cached so that viewers need not read predictions. Keys are metrics."""

    scores: dict[str, list[float | None]] = field(default_factory=dict)
    pooled: dict[str, float | None] = field(default_factory=dict)
    draws: dict[str, list[float | None]] = field(default_factory=dict)  # where folds give no spread
    holdout: dict[str, float | None] = field(default_factory=dict)
    folds_done: int = 0
    fit_seconds: float | None = None
    predict_seconds: float | None = None
    warnings: list[str] = field(default_factory=list)
    rounds: int | None = None  # the median of the folds'

    def mean(self, metric: str) -> float | None:
        if self.pooled:
            return self.pooled.get(metric)
        return over_folds(metric, self.scores.get(metric, ()))


@stored("id name recipe step place origin status cause raced_to reason error wins_ties", standing="summary")
@dataclass(eq=False)
class Entry:
    """A candidate model in a run, with its status and scores."""

    id: int
    name: str
    recipe: Recipe
    step: int  # the step that fits it
    place: Place = "board"
    origin: str = ""
    status: Status = "waiting"
    # Why it ended early: race, screen, unhelpful, cost, budget, user, timeout, memory, crash or error.
    cause: str = ""
    raced_to: int = 0  # the folds on which it was dropped; any that were fitted ahead do not count
    reason: str | None = None
    error: str | None = None
    summary: ScoreSummary = field(default_factory=ScoreSummary)
    wins_ties: bool = False  # it is the winner unless the top model is clearly ahead of it

    @property
    def is_open(self) -> bool:
        """Whether the candidate is still waiting or running."""
        return self.status in ("waiting", "running")

    @property
    def is_baseline(self) -> bool:
        return self.recipe.family in BASELINES


def split_that_tests(position: int, rows: Rows) -> int:
    """Return the first split that tests a row, or else FINAL."""
    splits = {**dict(enumerate(rows.splits)), HOLDOUT: rows.holdout}
    return next((number for number, split in splits.items() if split and position in split.test), FINAL)


def final_recipe(entry: Entry, entries: Mapping[str, Entry]) -> Recipe:
    """Return a candidate's recipe for a fit that no fold scores.

    A booster gets the folds' number of rounds, so that it needs no validation rows for early stopping.
    """
    recipe = entry.recipe
    if recipe.members:
        members = (final_recipe(entries[name], entries) for name in recipe.params["members"])
        return replace(recipe, members=tuple(members))
    if entry.summary.rounds and stops_early(recipe) and not recipe.search:
        return replace(recipe, params=recipe.params | {FAMILIES[recipe.family].rounds: entry.summary.rounds})
    return recipe


def write_entries(file: RunFile, entries: list[Entry]) -> None:
    revision = latest_revision(file) + 1
    rows = [(entry.id, entry.name, revision, json.dumps(dump(entry))) for entry in entries]
    file.db.executemany("INSERT OR REPLACE INTO candidates VALUES (?, ?, ?, ?)", rows)


def latest_revision(file: RunFile) -> int:
    """Return the counter that grows whenever candidates are written, so viewers read only changes."""
    return file.query("SELECT coalesce(max(revision), 0) FROM candidates")[0][0]


def read_entries(file: RunFile, after_revision: int = 0) -> list[Entry]:
    rows = file.query("SELECT entry FROM candidates WHERE revision > ? ORDER BY id", (after_revision,))
    return [load(Entry, json.loads(entry)) for (entry,) in rows]


def write_fold(file: RunFile, candidate: int, fold: Fold, result: FoldResult, prediction: Prediction) -> None:
    key = (candidate, *fold)
    file.db.execute("INSERT OR REPLACE INTO folds VALUES (?, ?, ?, ?)", (*key, json.dumps(dump(result))))
    blobs = [None if array is None else pack(array) for array in prediction.arrays]
    file.db.execute("INSERT OR REPLACE INTO predictions VALUES (?, ?, ?, ?, ?, ?)", (*key, *blobs))


def read_folds(file: RunFile) -> dict[int, dict[Fold, FoldResult]]:
    folds: dict[int, dict[Fold, FoldResult]] = {}
    for candidate, split, size, result in file.query("SELECT * FROM folds"):
        folds.setdefault(candidate, {})[Fold(split, size)] = load(FoldResult, json.loads(result))
    return folds


def read_predictions(file: RunFile, candidate: int) -> dict[int, Prediction]:
    """Return a candidate's predictions by split, from the fits on all of each split's training rows."""
    where, predictions = "FROM predictions WHERE candidate = ? AND size = ?", {}
    # One by one, since a viewer's query must fit between two of the runner's writes.
    for (split,) in file.query(f"SELECT split {where} ORDER BY split", (candidate, ALL_ROWS)):
        query = f"SELECT predicted, probabilities, decisions {where} AND split = ?"
        [(values, probabilities, decisions)] = file.query(query, (candidate, ALL_ROWS, split))
        predictions[split] = Prediction(
            unpack(values), probabilities and unpack(probabilities), decisions and unpack(decisions)
        )
    return predictions


def nested_key(recipe_key: str, outer_folds: int, uses_run_folds: bool) -> str:
    """Return the key in `meta` under which a nested search keeps its finished outer folds."""
    return (
        "nested:" + hashlib.sha256(f"{recipe_key} {outer_folds} {uses_run_folds}".encode()).hexdigest()[:24]
    )


def count_test_set_use(file: RunFile, occasion: str) -> None:
    """Record a use of the test set. The same occasion counts once."""
    uses = file.get("looks", [])
    if occasion not in uses:
        file.set("looks", [*uses, occasion])


def read_test_set_uses(file: RunFile) -> int:
    """Return the number of times that the test set has been used."""
    return len(file.get("looks", []))


def read_threshold(file: RunFile, model: str) -> Threshold | None:
    """Return the threshold that the user saved for this model, or None."""
    saved = file.get(f"threshold:{model}")
    return load(Threshold, saved) if saved else None


def read_goal(file: RunFile) -> str | None:
    """Return the goal that the user saved for every model's threshold, as it is typed, or None."""
    return file.get("threshold_goal")


def threshold_meta(model: str, threshold: Threshold | None) -> dict[str, Any]:
    """Return the `meta` item that saves a model's threshold, or with None, clears it."""
    return {f"threshold:{model}": dump(threshold)}


def goal_meta(typed: str | None) -> dict[str, Any]:
    """Return the `meta` item that saves the goal for every model's threshold, or with None, clears it."""
    return {"threshold_goal": typed}
