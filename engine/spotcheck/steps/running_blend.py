"""The greedy stack of the models that have finished so far, which decides what to fit next."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np

from spotcheck.catalog.groups.linear import GROUP as LINEAR
from spotcheck.catalog.keys import group_of
from spotcheck.execution.archive import ResultStore
from spotcheck.fitting.blend import BlendObjective
from spotcheck.fitting.blend_weights import greedy_weights
from spotcheck.ranking.bootstrap import join_folds
from spotcheck.store.results import Entry, read_predictions
from spotcheck.tasks.metric import concatenate
from spotcheck.tasks.registry import TASKS

TRIES_FOR_A_KIND = 2
MAX_RATIO_TO_BEST = 1.1  # of losses
MAX_RESERVES = 12  # the best models without weight, which a later blend may still take


class RunningBlend:
    """The greedy weights of the finished models. If the task has no stacks, the winner has all the weight."""

    def __init__(self, archive: ResultStore, params: dict[str, int]) -> None:
        self.archive, self.params = archive, params  # of `greedy_weights`
        self.weights: dict[Entry, float] = {}
        self._losses: dict[Entry, float] = {}
        self._eliminated: dict[Entry, float] = {}  # the losses that all their folds would probably show
        self._outputs: dict[Entry, np.ndarray] = {}

    @cached_property
    def _objective(self) -> tuple[BlendObjective, np.ndarray]:
        """The objective, and the rows on which it is evaluated."""
        objective = BlendObjective(self.archive.plan, self.archive.rows)
        return objective, objective.sample(np.arange(len(self.archive.y_true)))

    def add(self, entries: Iterable[Entry]) -> None:
        """Add any finished models, whose predictions must have been saved, and update the weights."""
        archive = self.archive
        if not TASKS[archive.plan.task].can_stack:
            self.weights = {archive.winner: 1.0} if archive.winner else {}
            return
        objective, rows = self._objective
        for entry in entries:
            if entry.status != "done" or entry.is_baseline or entry in self._losses:
                continue
            prediction = join_folds(read_predictions(archive.file, entry.id), archive.rows)
            if prediction.scores is not None or not archive.plan.labels:
                self._outputs[entry] = objective.output(prediction, rows)
        if self._outputs.keys() <= self._losses.keys():
            return
        loss = objective.loss(list(self._outputs.values()), rows)
        self._losses |= zip(self._outputs, loss.by_model.tolist(), strict=True)
        weights = greedy_weights(loss, len(rows), **self.params).tolist()
        self.weights = {entry: w for entry, w in zip(self._outputs, weights, strict=True) if w}
        unused = [entry for entry in self._outputs if entry not in self.weights]
        for entry in sorted(unused, key=self._losses.__getitem__)[MAX_RESERVES:]:
            del self._outputs[entry]

    def is_helped_by(self, entry: Entry, folds: int, share: float, min_gain: float) -> bool:
        """Return whether a model's `share` lowers the loss on its first folds, which must have been saved."""
        predictions = read_predictions(self.archive.file, entry.id)
        if any(split not in predictions for split in range(folds)):
            return False
        prediction = concatenate([predictions[split] for split in range(folds)])
        if prediction.scores is None and self.archive.plan.labels:
            return True  # it cannot be a member, so it is only compared
        objective, sample = self._objective
        rows = sample[sample < len(prediction.values)]
        blended = np.sum([weight * self._outputs[member] for member, weight in self.weights.items()], axis=0)
        leader = min(self.weights, key=self._losses.__getitem__)
        loss = objective.loss([blended, objective.output(prediction, rows), self._outputs[leader]], rows)
        of_blend, own, of_leader = loss.by_model
        if loss.of(np.array([1 - share, share, 0]) @ loss.outputs) < of_blend * (1 - min_gain):
            return True
        self._eliminated[entry] = self._losses[leader] * own / max(of_leader, 1e-300)
        return False

    @property
    def family_weights(self) -> dict[str, float]:
        totals: dict[str, float] = {}
        for entry, weight in self.weights.items():
            totals[entry.recipe.family] = totals.get(entry.recipe.family, 0.0) + weight
        return totals

    def is_unhelpful(self, entry: Entry) -> bool:
        """Return whether enough models of its kind were tried, all without weight and well behind."""
        losses = self._losses | self._eliminated
        limit = MAX_RATIO_TO_BEST * min(losses.values(), default=0)
        tries = ([other for other in losses if kind in _kinds(other)] for kind in _kinds(entry))
        return any(
            len(tried) >= TRIES_FOR_A_KIND and all(e not in self.weights and losses[e] > limit for e in tried)
            for tried in tries
        )


def _kinds(entry: Entry) -> list[tuple[str, ...]]:
    """Return the keys under which a model counts as similar to others.

    Poor preprocessing can hold back every booster, so a group is a kind under each view. A view changes a
    linear model so much that its family is not a kind.
    """
    recipe = entry.recipe
    group = group_of(recipe)
    return [(group, recipe.view)] + ([] if group == LINEAR else [(recipe.family,)])
