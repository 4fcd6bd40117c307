"""The answers of models that do not predict one column. Exports carry a copy, so it needs pandas alone.

For each form, `*_lesson` gives the rows to learn from and their target, and `*_answers` the output table.
"""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

if TYPE_CHECKING:
    from spotcheck.data.standalone import apply_schema


def read_targets(table: pd.DataFrame, form: dict) -> pd.DataFrame:
    """Numbers, or the codes of classes; NaN where a cell is blank."""
    targets = apply_schema(table, [column["input"] for column in form["columns"]])
    for column in form["columns"]:
        if column["labels"]:
            name = column["input"]["name"]
            labels = apply_schema(pd.DataFrame({name: column["labels"]}), [column["input"]])[name]
            targets[name] = targets[name].map({label: code for code, label in enumerate(labels)})
    return targets.astype(float)


def columns_lesson(table: pd.DataFrame, form: dict) -> tuple[np.ndarray, np.ndarray]:
    targets = read_targets(table, form)
    known = targets.notna().all(axis=1).to_numpy()
    return known, targets[known].to_numpy(dtype=int if form["columns"][0]["labels"] else float)


def chances_of(model: Any, X: pd.DataFrame, codes: list[list[int]]) -> list[list[np.ndarray]]:
    """For each target, the probabilities of the classes with these codes."""
    tables = model.predict_proba(X)
    if not isinstance(tables, list):  # yes/no targets, each with the probability of yes
        return [[chances.astype(float)] for chances in tables.T]
    parts = zip(tables, model.classes_, codes, strict=True)
    return [[table @ (known == code) for code in wanted] for table, known, wanted in parts]


def columns_answers(model: Any, X: pd.DataFrame, form: dict, probabilities: bool) -> pd.DataFrame:
    labels = {column["input"]["name"]: column["labels"] for column in form["columns"]}
    answers = {
        name: pd.Series(known).to_numpy()[values.astype(int)] if known else values.astype(float)
        for (name, known), values in zip(labels.items(), np.asarray(model.predict(X)).T, strict=True)
    }
    if probabilities:
        codes = [[1] if len(known) == 2 else list(range(len(known))) for known in labels.values()]
        for name, wanted, chances in zip(labels, codes, chances_of(model, X, codes), strict=True):
            answers |= {f"p({name}={labels[name][c]})": p for c, p in zip(wanted, chances, strict=True)}
    return pd.DataFrame(answers, index=X.index)


def tags_lesson(table: pd.DataFrame, form: dict) -> tuple[np.ndarray, np.ndarray]:
    item = form["columns"][0]["input"]

    def spelt(words: Any) -> pd.Series:
        return apply_schema(pd.DataFrame({item["source"]: words}, dtype=object), [item]).iloc[:, 0]

    cells = spelt(table[item["source"]].to_numpy())
    tags = cells.dropna().str.split(form["separator"], regex=False).explode()
    found = spelt(tags.to_numpy()).set_axis(tags.index)
    flags = [(found == tag).groupby(level=0).any() for tag in spelt(form["tags"])]
    return cells.notna().to_numpy(), np.column_stack(flags).astype(int)


def tags_answers(model: Any, X: pd.DataFrame, form: dict, probabilities: bool) -> pd.DataFrame:
    tags = np.array(form["tags"], dtype=object)
    answers: dict = {form["source"]: [form["separator"].join(tags[row == 1]) for row in model.predict(X)]}
    if probabilities:
        chances = chances_of(model, X, [[1]] * len(tags))
        answers |= {f"p({tag})": own[0] for tag, own in zip(tags, chances, strict=True)}
    return pd.DataFrame(answers, index=X.index)


def outliers_lesson(table: pd.DataFrame, form: dict) -> tuple[np.ndarray, np.ndarray]:
    normal = (read_targets(table, form).iloc[:, 0] == 0).to_numpy()
    return normal, np.zeros(normal.sum(), int)


def outliers_answers(model: Any, X: pd.DataFrame, form: dict, probabilities: bool) -> pd.DataFrame:
    """The higher the score, the odder the row. Above 0 the model calls it an outlier."""
    labels = pd.Series(form["columns"][0]["labels"]).to_numpy()
    scores = -model.decision_function(X) if hasattr(model, "decision_function") else 0.0
    called = labels[(model.predict(X) == -1).astype(int)]
    return pd.DataFrame({form["source"]: called, "outlier_score": scores}, index=X.index)


def clusters_lesson(table: pd.DataFrame, form: dict) -> tuple[np.ndarray, np.ndarray]:
    return np.ones(len(table), bool), np.zeros(len(table), int)


def clusters_answers(model: Any, X: pd.DataFrame, form: dict, probabilities: bool) -> pd.DataFrame:
    answers = {form["source"]: model.predict(X) + 1}
    if probabilities:
        answers |= {f"p({number})": p for number, p in enumerate(model.predict_proba(X).T, 1)}
    return pd.DataFrame(answers, index=X.index)
