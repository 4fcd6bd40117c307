"""A row's prediction, interval and Shapley values, if some of its values were different."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field
from functools import cached_property, partial
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from spotcheck.analysis.plot_data import Numbers
from spotcheck.data.dataset import Dataset
from spotcheck.data.derive import evaluate_limited
from spotcheck.data.schema import ancestry
from spotcheck.data.values import resolve_names
from spotcheck.delivery.final_model import FinalModel
from spotcheck.delivery.intervals import ObservedShares
from spotcheck.delivery.predict import wrap_model_errors
from spotcheck.delivery.reasons import cells_as_text
from spotcheck.delivery.unknown_cells import UnknownCells, find_unknown_cells
from spotcheck.errors import SpotcheckError
from spotcheck.explaining.counterfactuals import smallest_flips
from spotcheck.explaining.response import Response
from spotcheck.explaining.seen_values import SeenCategories, SeenDates, SeenNumbers, SeenValues, Value
from spotcheck.runtime.inputs import make_inputs
from spotcheck.runtime.parsing.cells import Styled
from spotcheck.runtime.text.cache import sharing_texts

LEVEL = 0.9
MAX_COLUMNS_SWEPT = 100  # those with the largest effects
FORECASTS_ARE_FIXED = "A forecast's columns are made from its scaled history, so they cannot be changed."

Changes = Mapping[str, Value]


class ExplainedFit:
    """A fitted model with what its rows share: an explainer, and the values that it saw in training."""

    def __init__(
        self, model: FinalModel, response: Response, background: pd.DataFrame, training: Dataset
    ) -> None:
        from spotcheck.explaining.reasons import ShapleyExplainer  # watching a run needs no scikit-learn

        self.card, self.response, self._training = model.card, response, training
        self.schema = model.card.delivery.schema(model.card)
        with wrap_model_errors(self.card, f"the rows of {self.card.data}"):
            self.explainer = ShapleyExplainer(response, background)

    @cached_property
    def seen(self) -> dict[str, SeenValues]:
        """The training values of each column that the model reads or derives. A forecast has none."""
        categories = {column.name for column in self.card.schema.columns if column.kind == "category"}
        columns, seen = {} if self.card.schema.forecast else self.schema.derive.columns, {}
        for name, cells in self._training.styled(columns).items():
            usual = SeenCategories if name in categories else SeenValues
            kind = {"number": SeenNumbers, "date": SeenDates}.get(columns[name].type, usual)
            seen[name] = kind(name, cells, columns[name].style)
        return seen


@dataclass(frozen=True, eq=False)
class WhatIf:
    """One row and the fit that predicts it. Each method takes the changes to make to the row."""

    fit: ExplainedFit
    about: Numbers  # the row's number, identifiers and any outcome
    inputs: pd.DataFrame  # of the unchanged row, under the index that the response's encoding needs
    cells: Mapping[str, Styled]  # for each of `fit.seen`
    label: str | None = None  # the class or target to explain
    observed: Mapping[int, ObservedShares] = field(default_factory=dict)  # for each probability
    ahead_and_noise: tuple[Any, Any] = (None, 1.0)  # of a forecast, for its interval
    _unknown: dict[tuple, pd.DataFrame] = field(default_factory=dict, init=False)

    @cached_property
    def original(self) -> dict[str, Value]:
        return {name: seen.of(self.cells[name]) for name, seen in self.fit.seen.items()}

    def why_fixed(self, name: str) -> str | None:
        """Return why a column cannot be changed, or None if it can."""
        if self.fit.card.schema.forecast:
            return FORECASTS_ARE_FIXED
        for item in self.fit.schema.derive.derived:
            if item.name == name:
                sources = " or ".join(source.name for source in item.sources)
                return f"{name} is derived from other columns. Change {sources} instead."
        return None if name in self.cells else f"The model does not read {name}, so it would change nothing."

    def read_changes(self, assignments: Iterable[str]) -> dict[str, Value]:
        """Parse changes that are written as COLUMN=VALUE. An empty value is a missing one."""
        known, changes = [column.name for column in self.fit.card.schema.columns], {}
        for text in assignments:
            if "=" not in text:
                raise SpotcheckError(f"Write a change as COLUMN=VALUE, not {text!r}.")
            name = max(
                (n for n in known if text.startswith(f"{n}=")), key=len, default=text.partition("=")[0]
            )
            value, (name,) = text[len(name) + 1 :], resolve_names([name.strip()], known, self.fit.card.data)
            if reason := self.why_fixed(name):
                raise SpotcheckError(reason)
            changes[name] = self.fit.seen[name].read(value)
        return changes

    def answer(self, changes: Changes) -> Numbers:
        """Return the prediction and its reasons, beside those of the unchanged row."""
        before = self._unchanged
        now = self._explain(changes) if changes else before
        reasons = [
            {"column": name, **now["reasons"][name], "was": was["value"], "effect_before": was["effect"]}
            | {"is_changed": now["reasons"][name]["value"] != was["value"]}
            for name, was in sorted(before["reasons"].items(), key=lambda item: -abs(item[1]["effect"] or 0))
        ]
        earlier = {key: before[key] for key in ("prediction", "decision")} if changes else None
        return self.about | now | {"reasons": reasons, "before": earlier}

    def sweep(self, changes: Changes) -> Numbers:
        """Vary each column alone, and return the predictions along its values and the smallest flips."""
        seen, reasons = self.fit.seen, self._unchanged["reasons"]
        row, names = self.original | dict(changes), [name for name in seen if not self.why_fixed(name)]
        names.sort(key=lambda name: -abs(reasons[name]["effect"] or 0))
        offered = ((name, grid) for name in names if (grid := seen[name].grid(row[name])))
        if not (grids := dict(islice(offered, MAX_COLUMNS_SWEPT))):
            return {"curves": {}, "flips": [], "columns_tried": 0}
        with wrap_model_errors(self.fit.card, "this row"), sharing_texts():
            inputs = self._inputs(self._columns(changes, grids))
            predictions = _by_column(self.fit.response(inputs)[:, self._quantity], grids)
            flips = self._flips(changes, grids, inputs) if self._unchanged["decision"] is not None else []
        curves = {
            name: {"values": [*map(seen[name].text, grid)], "predictions": predictions[name].tolist()}
            | {"x": None if seen[name].kind == "category" else grid, "is_date": seen[name].kind == "date"}
            for name, grid in grids.items()
        }
        return {"curves": curves, "flips": flips, "columns_tried": len(grids)}

    def words(self, changes: Changes, answer: Numbers) -> dict[str, list[str]]:
        """Return the deciding words of each text, for the `answer` to these changes."""
        from spotcheck.explaining.words import deciding_words

        inputs = self._inputs(self._columns(changes)) if changes else self.inputs
        effects, quantity = {each["column"]: each["effect"] for each in answer["reasons"]}, self._quantity
        with wrap_model_errors(self.fit.card, "this row"):
            return {
                item.source: deciding_words(
                    self.fit.response,
                    inputs,
                    item.name,
                    np.array([quantity]),
                    np.array([effects[item.source]]),
                )[0]
                for item in self.fit.card.schema.inputs
                if item.kind == "text"
            }

    @cached_property
    def _quantity(self) -> int:
        """The output to explain. It stays the same as the row changes, so that it can be watched."""
        with wrap_model_errors(self.fit.card, "this row"):
            return int(self.fit.explainer.likeliest(self.inputs, self.label)[0])

    @cached_property
    def _unchanged(self) -> Numbers:
        return self._explain({})

    def _explain(self, changes: Changes) -> Numbers:
        fit, columns = self.fit, self._columns(changes)
        inputs, quantity = (
            self._inputs(columns) if changes else self.inputs,
            fit.response.quantities[self._quantity],
        )
        cells = {name: self._cell(name, columns, inputs) for name in (*fit.card.schema.features, *fit.seen)}
        for name in fit.card.schema.named("exposure"):
            if name in changes and (changes[name] is None or changes[name] < 0):
                raise SpotcheckError(f"{name} is the exposure, so it cannot be missing or negative.")
        with wrap_model_errors(fit.card, "this row"), sharing_texts():
            shap = fit.explainer(inputs, np.array([self._quantity]))
            prediction = float(shap.base[0] + shap.effects[0].sum())
            decision, interval = (
                self._decisions(inputs)[0],
                self._interval(columns, cells, inputs, prediction),
            )
        if not np.isfinite(prediction):
            raise SpotcheckError(f"{fit.card.title} has no answer for a row so unlike its training rows.")
        effects = dict(zip(fit.card.schema.features, shap.effects[0].tolist(), strict=True))
        observed = self.observed.get(self._quantity)
        return {
            "of": quantity.as_json,
            "base": float(shap.base[0]),
            "prediction": prediction,
            "decision": decision,
            "threshold": fit.card.threshold and asdict(fit.card.threshold),
            "is_positive_class": fit.card.labels[1:] == (quantity.label,),
            "interval": interval,
            "observed": observed and observed.near(prediction, LEVEL),
            "reasons": {name: cell | {"effect": effects.get(name)} for name, cell in cells.items()},
        }

    def _cell(self, name: str, columns: Mapping[str, Styled], inputs: pd.DataFrame) -> Numbers:
        if (seen := self.fit.seen.get(name)) is None:
            item = next(item for item in self.fit.card.schema.inputs if item.source == name)
            return {"value": cells_as_text(item, inputs, {})[0], "x": None, "unseen": None, "can_vary": False}
        value = self.original[name] if columns[name] is self.cells[name] else seen.of(columns[name])
        x = value if isinstance(value, float) else None
        return {
            "value": seen.text(value),
            "x": x,
            "unseen": seen.why_unseen(value),
            "can_vary": seen.kind != "text",
        }

    def _columns(self, changes: Changes, tried: Mapping[str, list[Value]] | None = None) -> dict[str, Styled]:
        """Return the changed row, or a copy of it for each of the `tried` values, column after column."""
        tried, row = tried or {}, self.original | dict(changes)
        count, start, columns = sum(map(len, tried.values())) or 1, 0, dict(self.cells)
        if tried:
            columns = {n: Styled(c.cells.take(np.zeros(count, int)), c.style) for n, c in columns.items()}
        for name in (changed := dict.fromkeys([*tried, *changes])):
            values, own = [row[name]] * count, tried.get(name, [])
            values[start : start + len(own)], start = own, start + len(own)
            columns[name] = self.fit.seen[name].cells(values, self.cells[name])
        derive = self.fit.schema.derive
        stale = [item for item in derive.derived if changed.keys() & ancestry([item.name], derive.derived)]
        return derive.with_derived(columns, stale, evaluate_limited)

    def _inputs(self, columns: Mapping[str, Styled]) -> pd.DataFrame:
        return make_inputs(columns, self.fit.schema.inputs, self.fit.schema.levels)

    def _decisions(self, inputs: pd.DataFrame) -> np.ndarray:
        """Return the classes that `predict` would write, or None for each row of a numeric target."""
        quantity = self.fit.response.quantities[self._quantity]
        if quantity.kind == "value":
            return np.full(len(inputs), None)
        written = self.fit.schema.output.predict(self.fit.response.pipeline, inputs, False, True)
        return np.array(written[quantity.target], object)

    def _flips(self, changes: Changes, grids: dict[str, list[Value]], inputs: pd.DataFrame) -> list[Numbers]:
        [decision], seen = self._decisions(self._inputs(self._columns(changes))), self.fit.seen

        def try_values(tried: dict[str, list[Value]]) -> dict[str, np.ndarray]:
            return _by_column(self._decisions(self._inputs(self._columns(changes, tried))) != decision, tried)

        on_grid = _by_column(self._decisions(inputs) != decision, grids)
        if not (flips := smallest_flips(self.original | dict(changes), seen, grids, on_grid, try_values)):
            return []
        decisions = self._decisions(
            self._inputs(self._columns(changes, {f.column: [f.value] for f in flips}))
        )
        return [
            flip._asdict() | {"value": seen[flip.column].text(flip.value), "decision": other}
            for flip, other in zip(flips, decisions, strict=True)
        ]

    def _interval(
        self, columns: Mapping[str, Styled], cells: Numbers, inputs: pd.DataFrame, y_pred: float
    ) -> Numbers | None:
        """Return the interval that `predict --interval` would write, if the run tested enough rows."""
        card, reference = self.fit.card, self.fit.card.reference
        intervals = reference.intervals[card.targets[self._quantity]] if reference else None
        if not (reference and intervals and intervals.levels and intervals.levels[-1].level >= LEVEL):
            return None
        # Which cells count as unknown changes only when a value becomes missing or new, or ceases to be.
        odd = tuple(
            (name, cell["value"] is None)
            for name, cell in cells.items()
            if cell["unseen"] or not cell["value"]
        )
        if columns and odd and odd not in self._unknown:
            read = partial(make_inputs, columns, levels=self.fit.schema.levels)
            self._unknown[odd] = find_unknown_cells(card, reference, inputs, read)
        least = 0.0
        if (marks := self._unknown.get(odd)) is not None and marks.to_numpy().any():
            unknown = UnknownCells(card, reference, inputs, marks)
            least = unknown.widths(self.fit.response, np.ones(1, bool), LEVEL)[0, self._quantity]
        [low], [high] = intervals.around(np.array([y_pred]), LEVEL, *self.ahead_and_noise, least)
        return {"level": LEVEL, "low": float(low), "high": float(high)} if np.isfinite(low) else None


def _by_column(results: np.ndarray, tried: Mapping[str, list[Value]]) -> dict[str, np.ndarray]:
    ends = np.cumsum([len(values) for values in tried.values()])
    return dict(zip(tried, np.split(results, ends[:-1]), strict=True))
