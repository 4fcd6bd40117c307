"""A worker's vectors of the table's texts, which are computed once for all models and all workers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from spotcheck.data.schema import Input
from spotcheck.fitting.scratch import shared
from spotcheck.planning.plan import Plan
from spotcheck.runtime.text.cache import KnownVectors, TextCache, Vectorize
from spotcheck.runtime.text.embeddings import embed
from spotcheck.store.arrays import read_array
from spotcheck.store.runfile import RunFile

EMBEDDINGS = "embeddings"  # the name of their array in a run's file


def share_embeddings(file: RunFile, plan: Plan, scratch: Path) -> None:
    """Give any embeddings that the run has stored to the workers on this machine."""
    if plan.embeddings and (vectors := read_array(file, EMBEDDINGS)) is not None:
        shared(scratch, plan.embeddings, lambda: vectors, maps=False)


def distinct_texts(inputs: pd.DataFrame, items: Sequence[Input]) -> np.ndarray:
    """Return the empty text and each other that the table holds, always in the same order."""
    columns = [inputs[item.name].dropna().to_numpy(object) for item in items if item.has_words]
    return pd.unique(np.concatenate([np.array([""], object), *columns]))


class TableTexts:
    """The distinct texts of a run's table, with their vectors of each kind."""

    def __init__(self, inputs: pd.DataFrame, items: Sequence[Input], scratch: Path) -> None:
        self.inputs, self.items, self.scratch = inputs, items, scratch
        self._vectors: dict[str, Any] = {}

    @cached_property
    def index(self) -> pd.Index:
        return pd.Index(distinct_texts(self.inputs, self.items), dtype=object)

    def vectors(self, kind: str, vectorize: Vectorize) -> Any:
        if kind not in self._vectors:
            self._vectors[kind] = shared(self.scratch, kind, lambda: vectorize(self.index.to_numpy()))
        return self._vectors[kind]


class WorkerTextCache(TextCache):
    """The cache of one job, which knows the table's texts and shares its fits with the other workers."""

    def __init__(self, table: TableTexts) -> None:
        super().__init__()
        self.table = table

    def known(self, kind: str, vectorize: Vectorize) -> list[KnownVectors]:
        return [(self.table.index, self.table.vectors(kind, vectorize))]

    def fitted(self, key: str, fit: Callable[[], Any]) -> Any:
        return shared(self.table.scratch, key, fit, maps=False)


@dataclass(frozen=True)
class EmbedJob:
    """A job that embeds a range of the table's distinct texts."""

    start: int
    stop: int

    def run(self, cache: Any) -> np.ndarray:
        return embed(cache.plan.embeddings, cache.texts.index.to_numpy()[self.start : self.stop], threads=1)
