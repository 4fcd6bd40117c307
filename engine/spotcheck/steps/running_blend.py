"""The greedy stack of the models that have finished so far, by which `best` decides what to fit next."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np

from spotcheck.catalog.families import FAMILIES
from spotcheck.catalog.groups.linear import GROUP as LINEAR
from spotcheck.execution.archive import Archive
from spotcheck.fitting.blend import BlendErrors, greedy_weights, with_ridge_penalty
from spotcheck.store.results import Entry, read_predictions
from spotcheck.tasks.metric import concatenate
from spotcheck.tasks.registry import TASKS

TRIES_FOR_A_KIND = 2
MAX_RATIO_TO_BEST = 1.1  # of squared errors


class RunningBlend:
    """Where the task has no stacks, the winner has all the weight."""

    def __init__(self, archive: Archive) -> None:
        self.archive = archive
        self.weights: dict[Entry, float] = {}
        self._errors: dict[Entry, np.ndarray] = {}
        self._products = np.zeros((0, 0))

    @cached_property
    def _measure(self) -> tuple[BlendErrors, np.ndarray]:
        """With the rows that it is taken on."""
        measure = BlendErrors(self.archive.plan, self.archive.rows)
        return measure, measure.sample(np.arange(len(self.archive.y_true)))

    def add(self, entries: Iterable[Entry]) -> None:
        """Their predictions must have been saved."""
        archive = self.archive
        if not TASKS[archive.plan.task].can_stack:
            self.weights = {archive.winner: 1.0} if archive.winner else {}
            return
        measure, rows = self._measure
        for entry in entries:
            if entry.status != "done" or entry.is_baseline or entry in self._errors:
                continue
            folds = read_predictions(archive.file, entry.id)
            whole = concatenate([folds[fold.split] for fold in archive.folds])
            if whole.scores is not None or not archive.plan.labels:
                own = self._errors[entry] = measure.errors(measure.output(whole, rows), rows)
                self._products = np.pad(self._products, (0, 1))
                self._products[-1] = self._products[:, -1] = [other @ own for other in self._errors.values()]
        if self._errors:
            weights = greedy_weights(with_ridge_penalty(self._products, len(rows)))
            self.weights = {entry: w for entry, w in zip(self._errors, weights.tolist(), strict=True) if w}

    @property
    def family_weights(self) -> dict[str, float]:
        totals: dict[str, float] = {}
        for entry, weight in self.weights.items():
            totals[entry.recipe.family] = totals.get(entry.recipe.family, 0.0) + weight
        return totals

    def is_unhelpful(self, entry: Entry) -> bool:
        """Whether models of its kind have had their tries, carry no weight, and are all well behind."""
        losses = dict(zip(self._errors, self._products.diagonal(), strict=True))
        limit = MAX_RATIO_TO_BEST * min(losses.values(), default=0)
        tries = ([other for other in losses if kind in _kinds(other)] for kind in _kinds(entry))
        return any(
            len(tried) >= TRIES_FOR_A_KIND and all(e not in self.weights and losses[e] > limit for e in tried)
            for tried in tries
        )


def _kinds(entry: Entry) -> list[tuple[str, ...]]:
    """A view can hold back every booster, and it makes a linear model quite another model."""
    recipe = entry.recipe
    group = FAMILIES[recipe.family].group if recipe.family in FAMILIES else recipe.family
    return [(group, recipe.view)] + ([] if group == LINEAR else [(recipe.family,)])
