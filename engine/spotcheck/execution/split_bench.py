"""A workbench for one split that is not the run's own."""

from spotcheck.catalog.keys import preprocessing_key
from spotcheck.catalog.recipe import Recipe
from spotcheck.execution.workbench import FoldCache, Prepared
from spotcheck.planning.plan import Split
from spotcheck.store.results import Fold


class SplitBench(FoldCache):
    """No other worker needs its prepared rows, so they stay in memory."""

    def __init__(self, bench: FoldCache, split: Split) -> None:
        super().__init__(bench.table, bench.scratch)
        self._split = split

    def split(self, fold: Fold) -> Split:
        return self._split

    def prepared(self, recipe: Recipe, fold: Fold) -> Prepared:
        key = (preprocessing_key(recipe), fold)
        if key not in self._open:
            self._open = {key: self._prepare(recipe, fold)}
        return self._open[key]
