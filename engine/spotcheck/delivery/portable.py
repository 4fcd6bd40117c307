"""An estimator from a raw table to the user's labels.

It is run from its source, after that of `apply_schema`, and its pickles carry that source. So they load
where spotcheck is not installed, and under another Python. See `Model.estimator`.
"""

import pickle
import warnings
from importlib import import_module
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, clone
from sklearn.utils.metaestimators import available_if

if TYPE_CHECKING:
    from spotcheck.data.standalone_derive import derive_columns
    from spotcheck.delivery.unread import prepare

    SOURCE = ""

ROWS_AT_ONCE = 50_000
RESTORE = "exec(SOURCE, globals()) or restore(kind, about, state)"


class TableModel(BaseEstimator):
    """`pipeline` takes what `apply_schema` makes of `inputs`. Cells in `na` count as missing."""

    def __init__(
        self,
        pipeline: Any,
        inputs: list[dict],
        target: dict,
        na: tuple[str, ...] = (),
        labels: tuple[Any, ...] = (),
        threshold: tuple[str, float] | None = None,
        about: dict | None = None,
        derived: list[dict] | None = None,
    ) -> None:
        self.pipeline, self.inputs, self.target, self.na = pipeline, inputs, target, na
        self.labels, self.threshold, self.about, self.derived = labels, threshold, about, derived

    def prepare(self, X: pd.DataFrame) -> pd.DataFrame:
        """The table as `pipeline_` takes it."""
        if not isinstance(X, pd.DataFrame):
            raise TypeError(f"This model takes a pandas DataFrame, not a {type(X).__name__}.")
        derived = self.derived or []
        needed = {item["source"] for item in self.inputs} | {s["name"] for d in derived for s in d["sources"]}
        if not needed - {item["name"] for item in derived} <= set(map(str, X.columns)):
            X = X.reset_index(allow_duplicates=True)
        return self._apply(X.loc[:, ~X.columns.duplicated(keep="last")], self.inputs, derived)

    def _masked(self, frame: pd.DataFrame) -> pd.DataFrame:
        if self.na:
            numbers = pd.to_numeric(pd.Series(self.na), errors="coerce").dropna().tolist()
            frame = frame.mask(frame.astype(object).isin([*self.na, *numbers]))
        return frame

    def _apply(
        self, frame: pd.DataFrame, inputs: list[dict], derived: list[dict] | None = None
    ) -> pd.DataFrame:
        frame = self._masked(frame)
        return prepare(derive_columns(frame, derived) if derived else frame, inputs)

    def _read_target(self, y: Any) -> pd.Series:
        cells = pd.Series(y).reset_index(drop=True).to_frame(self.target["source"])
        return self._apply(cells, [self.target]).iloc[:, 0]

    def _fit(self, X: pd.DataFrame, y: pd.Series) -> Any:
        known = y.notna().to_numpy()
        self.pipeline_ = clone(self.pipeline).fit(self.prepare(X)[known], y[known].to_numpy())
        return self

    def _call(self, method: str, X: pd.DataFrame) -> np.ndarray:
        inputs, call = self.prepare(X), getattr(self.pipeline_, method)
        starts = range(0, max(len(inputs), 1), ROWS_AT_ONCE)
        return np.concatenate([call(inputs.iloc[start : start + ROWS_AT_ONCE]) for start in starts])

    def __repr__(self, N_CHAR_MAX: int = 700) -> str:
        return f"{type(self).__name__}({(self.about or {}).get('model')!r}, target={self.target['source']!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        names = {"kind": type(self).__name__, "about": self.about, "state": pickle.dumps(vars(self))}
        return eval, (RESTORE, {"__name__": __name__, "SOURCE": SOURCE} | names)


class TableRegressor(RegressorMixin, TableModel):
    def fit(self, X: pd.DataFrame, y: Any) -> Any:
        return self._fit(X, self._read_target(y))

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        return self._call("predict", X).astype(float).ravel()


class TableClassifier(ClassifierMixin, TableModel):
    """`labels_` are in the pipeline's order, the positive one last. `classes_` and all outputs are sorted."""

    @property
    def classes_(self) -> np.ndarray:
        return np.sort(self.labels_)

    def fit(self, X: pd.DataFrame, y: Any) -> Any:
        given, known = self._read_target(y), self._read_target(self.labels)
        if strays := set(given.dropna()) - set(known):
            raise ValueError(f"{min(strays)!r} is none of this model's labels: {list(self.labels)}")
        present = known.isin(given).to_numpy()
        self.labels_: np.ndarray = pd.Series(self.labels).to_numpy()[present]
        codes = given.map({label: code for code, label in enumerate(known[present])})
        if (self.about or {}).get("unlabelled"):
            codes = codes.fillna(-1)
        return self._fit(X[codes.notna().to_numpy()], codes.dropna().astype(int))

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        if self.threshold is None:
            return self.labels_[self._call("predict", X).astype(int).ravel()]
        method, value = self.threshold
        scores = self._call(method, X)
        return self.labels_[((scores[:, 1] if scores.ndim == 2 else scores) >= value).astype(int)]

    @available_if(lambda self: hasattr(getattr(self, "pipeline_", self.pipeline), "predict_proba"))
    def predict_proba(self, X: pd.DataFrame) -> np.ndarray:
        return self._call("predict_proba", X)[:, np.argsort(self.labels_)]

    @available_if(lambda self: hasattr(getattr(self, "pipeline_", self.pipeline), "decision_function"))
    def decision_function(self, X: pd.DataFrame) -> np.ndarray:
        scores, order = self._call("decision_function", X), np.argsort(self.labels_)
        return scores[:, order] if scores.ndim == 2 else scores if order[0] == 0 else -scores


class TableAnswers(TableModel):
    """Several targets, tags, outliers or clusters. `target` describes them, for the functions of `forms`."""

    def fit(self, X: pd.DataFrame, y: Any = None) -> Any:
        """`y` has a column for each target, in their order."""
        names = [column["input"]["source"] for column in self.target["columns"]]
        given = pd.DataFrame(y).set_axis(names, axis=1) if names else X
        known, target = globals()[f"{self.target['kind']}_lesson"](self._masked(given), self.target)
        self.pipeline_ = clone(self.pipeline).fit(self.prepare(X)[known], target)
        return self

    def answers(self, X: pd.DataFrame, probabilities: bool = False) -> pd.DataFrame:
        """The table that `spotcheck predict` writes."""
        inputs, answer = self.prepare(X), globals()[f"{self.target['kind']}_answers"]
        parts = (inputs.iloc[at : at + ROWS_AT_ONCE] for at in range(0, max(len(inputs), 1), ROWS_AT_ONCE))
        return pd.concat([answer(self.pipeline_, part, self.target, probabilities) for part in parts])

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        answers = self.answers(X)
        return (answers if len(self.target["columns"]) > 1 else answers.iloc[:, 0]).to_numpy()


def restore(kind: str, about: dict | None, state: bytes) -> TableModel:
    """Other versions are named before the pipeline is unpickled, which they may break."""
    for package, module in (("scikit-learn", "sklearn"), ("xgboost", "xgboost")):
        then = about["versions"].get(package) if about and module.encode() in state else None
        if about and then and then != (now := import_module(module).__version__):
            warnings.warn(
                f"This model was fitted with {package} {then}, and this is {now}, so it may fail or predict "
                f"wrongly. Install {package}=={then}, or export it again here: {about['export_command']}",
                stacklevel=2,
            )
    model = object.__new__(globals()[kind])
    vars(model).update(pickle.loads(state))
    return model
