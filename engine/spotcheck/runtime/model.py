"""An estimator from a raw table to the user's labels."""

import io
import pickle
import warnings
from collections.abc import Mapping
from importlib import import_module
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, clone
from sklearn.utils.metaestimators import available_if

from spotcheck.runtime.bundle import runtime_source
from spotcheck.runtime.cells import Styled, parse
from spotcheck.runtime.class_weights import PriorCorrectedClassifier, VotingBalancedClassifier
from spotcheck.runtime.derive import with_derived
from spotcheck.runtime.fitting import fit_pipeline
from spotcheck.runtime.inner_folds import InnerFolds, one_each_if_missing
from spotcheck.runtime.inputs import apply_schema
from spotcheck.runtime.labels import match_names
from spotcheck.runtime.naive import SeasonalNaive
from spotcheck.runtime.new_table import differences, read_columns
from spotcheck.runtime.outputs import answer, encode_targets
from spotcheck.runtime.styles import RawTable, Unreadable
from spotcheck.runtime.weighting import Weights, weights_at

ROWS_AT_ONCE = 50_000
# A pickle carries this source, so that it loads without spotcheck and under another version of Python.
RESTORE = "exec(SOURCE, globals()) or restore(kind, about, state)"
ESTIMATORS = {
    kind.__name__: kind for kind in (PriorCorrectedClassifier, VotingBalancedClassifier, SeasonalNaive)
}


class TableModel(BaseEstimator):
    """`schema` holds JSON values: the `columns` that training saw, those `derived` from them, the `inputs`
    of `pipeline`, its `output`, the columns that its inner `splits` follow, and any `weight` column."""

    def __init__(self, pipeline: Any, schema: dict, about: dict | None = None) -> None:
        self.pipeline, self.schema, self.about = pipeline, schema, about

    def read(
        self, X: pd.DataFrame | RawTable, evaluate: Any = None, of_new_values: bool = True
    ) -> tuple[pd.DataFrame, list[str]]:
        """The table as `pipeline_` takes it, and a sentence for each way in which it is unlike training's."""
        derived, trained = self.schema["derived"], self.schema["columns"]
        made = {item["name"] for item in derived}
        needed = {name: known for name, known in trained.items() if name not in made}
        columns = read_columns(raw_table(X, list(needed)), needed)
        columns = with_derived(columns, derived, trained, evaluate) if derived else columns
        levels = {name: known.get("labels", ()) for name, known in trained.items()}
        inputs = apply_schema(columns, self.schema["inputs"], levels)
        notes = list(differences({name: columns[name] for name in trained}, trained, of_new_values))
        return (inputs.set_axis(X.index) if isinstance(X, pd.DataFrame) else inputs), notes

    def prepare(self, X: pd.DataFrame | RawTable) -> pd.DataFrame:
        """The table as `pipeline_` takes it."""
        inputs, notes = self.read(X)
        for note in notes:
            warnings.warn(note, stacklevel=3)
        return inputs

    def fit(self, X: pd.DataFrame | RawTable, y: Any = None, sample_weight: Any = None) -> Self:
        """`y` has a column for each target, in their order. What is not given is looked for in `X`."""
        inputs, target, folds, weights, self.output_ = self.training_set(X, y, sample_weight)
        self.pipeline_ = fit_pipeline(clone(self.pipeline), inputs, target, folds, weights)
        return self

    def training_set(
        self, X: pd.DataFrame | RawTable, y: Any = None, sample_weight: Any = None
    ) -> tuple[pd.DataFrame, np.ndarray, InnerFolds, Weights, dict]:
        """What the pipeline is fitted on, and the model's output with the classes that these rows hold."""
        output, inputs = self.schema["output"], self.read(X)[0]
        trained = {target["name"]: target["column"] for target in output["targets"]}
        given = X if y is None or not trained else pd.DataFrame(y).set_axis(list(trained), axis=1)
        columns: Mapping[str, Styled] = read_columns(raw_table(given, list(trained)), trained)
        known, target = encode_targets(columns, output, len(inputs))
        if output["kind"] == "column" and "labels" in (classes := output["targets"][0]):
            present = np.unique(target[target >= 0])
            target = np.where(target < 0, -1, np.searchsorted(present, target))
            own = {key: [classes[key][code] for code in present] for key in ("labels", "values")}
            output = output | {"targets": [classes | own]}
        weights = weights_at(
            self._weights(X) if sample_weight is None else np.asarray(sample_weight, float), known
        )
        if weights is not None:
            if not (np.isfinite(weights) & (weights >= 0)).all():
                raise ValueError("Every row needs a weight of 0 or more.")
            weights = weights / self.schema["weight_scale"]
        return inputs[known], target, self._inner_folds(X, inputs).take(known), weights, output

    def _weights(self, X: pd.DataFrame | RawTable) -> Weights:
        for name, known in self.schema.get("weight", {}).items():
            return np.asarray(
                parse(*read_columns(raw_table(X, [name]), {name: known})[name], "number"), float
            )
        return None

    def _inner_folds(self, X: pd.DataFrame | RawTable, inputs: pd.DataFrame) -> InnerFolds:
        rule, ids = self.schema.get("splits", {}), {}
        if rule.get("copies"):
            ids["group"] = pd.util.hash_pandas_object(inputs, index=False).to_numpy()
        for role in rule.keys() & {"time", "group", "fold"}:
            ((name, known),) = rule[role].items()
            try:
                column = read_columns(raw_table(X, [name]), rule[role])[name]
            except Unreadable as error:
                warnings.warn(f"The model's inner splits cannot follow {name!r}. {error}", stacklevel=4)
                continue
            values = pd.Series(np.asarray(parse(*column, known["type"])))
            codes = pd.factorize(values.mask(values.isin([-1] * (role == "fold"))), sort=True)[0]
            ids[role] = codes if role == "time" else one_each_if_missing(codes)
        return InnerFolds(
            ids.get("group", ids.get("fold")), ids.get("time"), rule.get("gap", 0), rule.get("seed", 0)
        )

    def answers(
        self, inputs: pd.DataFrame, probabilities: bool = False, as_written: bool = False
    ) -> pd.DataFrame:
        """The table that `spotcheck predict` writes, for the `inputs` that `prepare` gives."""
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Found unknown categories")  # `prepare` has named them
            parts = [
                pd.DataFrame(
                    answer(self.pipeline_, part, self.output_, probabilities, as_written), part.index
                )
                for part in _in_parts(inputs)
            ]
        return pd.concat(parts)

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        answers = self.answers(self.prepare(X))
        return (answers if self.output_["kind"] == "columns" else answers.iloc[:, 0]).to_numpy()

    def __repr__(self, N_CHAR_MAX: int = 700) -> str:
        targets = ", ".join(repr(target["name"]) for target in self.schema["output"]["targets"])
        return f"{type(self).__name__}({(self.about or {}).get('model')!r}, target={targets})"

    def __reduce__(self) -> tuple[Any, ...]:
        source = globals().get("SOURCE") or runtime_source(
            bool(self.schema["derived"]), "forecast" in self.schema
        )
        _Pickler(state := io.BytesIO()).dump(vars(self))
        names = {"kind": type(self).__name__, "about": self.about, "state": state.getvalue()}
        return eval, (RESTORE, {"__name__": "exported_model", "SOURCE": source} | names)


class TableRegressor(RegressorMixin, TableModel):
    pass


class TableClassifier(ClassifierMixin, TableModel):
    """The pipeline has the positive class last, while `classes_` and all outputs here are sorted."""

    @property
    def classes_(self) -> np.ndarray:
        return np.sort(self._labels())

    @available_if(lambda self: hasattr(getattr(self, "pipeline_", self.pipeline), "predict_proba"))
    def predict_proba(self, X: pd.DataFrame) -> np.ndarray:
        return self._scores("predict_proba", X)[:, np.argsort(self._labels())]

    @available_if(lambda self: hasattr(getattr(self, "pipeline_", self.pipeline), "decision_function"))
    def decision_function(self, X: pd.DataFrame) -> np.ndarray:
        scores, order = self._scores("decision_function", X), np.argsort(self._labels())
        return scores[:, order] if scores.ndim == 2 else scores if order[0] == 0 else -scores

    def _labels(self) -> np.ndarray:
        return pd.Series(self.output_["targets"][0]["values"]).to_numpy()

    def _scores(self, method: str, X: pd.DataFrame) -> np.ndarray:
        return np.concatenate([getattr(self.pipeline_, method)(part) for part in _in_parts(self.prepare(X))])


def _in_parts(inputs: pd.DataFrame) -> list[pd.DataFrame]:
    return [
        inputs.iloc[start : start + ROWS_AT_ONCE] for start in range(0, max(len(inputs), 1), ROWS_AT_ONCE)
    ]


def raw_table(X: pd.DataFrame | RawTable, needed: list[str]) -> RawTable:
    if isinstance(X, RawTable):
        return X
    if not isinstance(X, pd.DataFrame):
        raise TypeError(f"This model takes a pandas DataFrame, not a {type(X).__name__}.")
    if not set(needed) <= set(match_names([str(name) for name in X.columns], needed)):
        X = X.reset_index(allow_duplicates=True)
    names = match_names([str(name) for name in X.columns], needed)
    # Other columns of text can show how the table writes numbers and dates.
    telling = [name in needed or dtype == "str" for name, dtype in zip(names, X.dtypes, strict=True)]
    return RawTable.of(X.set_axis(names, axis=1).loc[:, telling])


class _Pickler(pickle.Pickler):
    """A pickler that stores our estimators' classes by name, since their source travels with the model."""

    def persistent_id(self, value: Any) -> str | None:
        is_ours = isinstance(value, type) and ESTIMATORS.get(value.__name__) is value
        return value.__name__ if is_ours else None


class _Unpickler(pickle.Unpickler):
    def persistent_load(self, name: str) -> type:
        return ESTIMATORS[name]


def restore(kind: str, about: dict | None, state: bytes) -> TableModel:
    """Other versions are named before the pipeline is unpickled, which they may break."""
    for package, module in (
        ("scikit-learn", "sklearn"),
        ("xgboost", "xgboost"),
        ("scipy", "scipy.interpolate"),
    ):
        then = about["versions"].get(package) if about and module.encode() in state else None
        if about and then and then != (now := import_module(module.partition(".")[0]).__version__):
            warnings.warn(
                f"This model was fitted with {package} {then}, and this is {now}, so it may fail or predict "
                f"wrongly. Install {package}=={then}, or export it again here: {about['export_command']}",
                stacklevel=2,
            )
    model = object.__new__(globals()[kind])
    try:
        vars(model).update(_Unpickler(io.BytesIO(state)).load())
    except ModuleNotFoundError as error:
        error.add_note(f"This model needs: pip install {' '.join((about or {}).get('requirements', ()))}")
        raise
    return model
