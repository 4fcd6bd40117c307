"""The tracing of preprocessed columns back to the table's own columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import OneToOneFeatureMixin
from sklearn.compose import ColumnTransformer
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectorMixin
from sklearn.pipeline import FeatureUnion, Pipeline

from spotcheck.catalog.encoding import ROW_ORDER
from spotcheck.data.schema import Input
from spotcheck.runtime.text.encoders import TextSummarizer, TextVectorizer


@dataclass(frozen=True)
class Origin:
    """The label and the source of one preprocessed column."""

    label: str  # "Age", "Sex=male", "Age missing", "pca 1"; empty for a hashed n-gram
    source: str | None  # the table's column; None for a combination of several


def prepared_columns(preprocessing: Pipeline, inputs: Sequence[Input]) -> list[Origin]:
    """Return the origin of each output column of a fitted preprocessing, in order."""
    origins = _encoded_origins(preprocessing, inputs)
    for name, step in _after_encoding(preprocessing):
        origins = _origins_after(name, step, origins)
    return origins


def selected_columns(preprocessing: Pipeline, inputs: Sequence[Input]) -> list[str] | None:
    """Return the table's columns of which the last selector kept some part, or None with no selector."""
    origins, kept = _encoded_origins(preprocessing, inputs), None
    for name, step in _after_encoding(preprocessing):
        selectors = [part for _, part in _parts(name, step) if isinstance(part, SelectorMixin)]
        if selectors and any(origin.source is not None for origin in origins):
            passed = [
                origin.source for selector in selectors for origin in _origins_after(name, selector, origins)
            ]
            kept = [source for source in dict.fromkeys(passed) if source is not None]
        origins = _origins_after(name, step, origins)
    return kept


def explained_variance(preprocessing: Pipeline) -> list[float] | None:
    """Return each principal component's share of the variance, or None if the view has no PCA."""
    parts = (part for name, step in _after_encoding(preprocessing) for _, part in _parts(name, step))
    return next((part.explained_variance_ratio_.tolist() for part in parts if isinstance(part, PCA)), None)


def _after_encoding(preprocessing: Pipeline) -> list[tuple[str, Any]]:
    return preprocessing.steps[list(preprocessing.named_steps).index("columns") + 1 :]


def _parts(name: str, step: Any) -> list[tuple[str, Any]]:
    return step.transformer_list if isinstance(step, FeatureUnion) else [(name, step)]


def _origins_after(name: str, step: Any, origins: list[Origin]) -> list[Origin]:
    if isinstance(step, FeatureUnion):
        return [
            origin for key, part in step.transformer_list for origin in _origins_after(key, part, origins)
        ]
    if name == ROW_ORDER:
        return origins
    name = name.rpartition("-")[0]
    if name == "none" or isinstance(step, OneToOneFeatureMixin | ColumnTransformer):
        return origins
    if isinstance(step, SelectorMixin):
        return [origins[index] for index in step.get_support(indices=True)]
    if hasattr(step, "powers_"):
        return [_product(powers, origins) for powers in step.powers_]
    width = step.transform(np.ones((1, len(origins)))).shape[1]
    return [Origin(f"{name} {index + 1}", None) for index in range(width)]


def _product(powers: np.ndarray, origins: list[Origin]) -> Origin:
    factors = [(origins[index], powers[index]) for index in np.flatnonzero(powers)]
    label = " * ".join(origin.label + (f"^{power}" if power > 1 else "") for origin, power in factors)
    sources = {origin.source for origin, _ in factors}
    return Origin(label, sources.pop() if len(sources) == 1 else None)


def _encoded_origins(preprocessing: Pipeline, inputs: Sequence[Input]) -> list[Origin]:
    by_name = {item.name: item for item in inputs}
    columns = preprocessing["columns"]
    origins: list[Origin] = []
    for part, _, names in columns.transformers:
        span = columns.output_indices_[part]
        encoder, width = columns.named_transformers_[part], span.stop - span.start
        if callable(names):  # a selector of the columns that feature steps have added
            labels = encoder.get_feature_names_out() if width > 0 else ()
            origins += [Origin(label, None) for label in labels]
            continue
        if isinstance(encoder, TextVectorizer):
            origins += [Origin("", by_name[names].source)] * width
            continue
        part_inputs = [by_name[name] for name in ([names] if isinstance(names, str) else names)]
        labelled = _labels(part, encoder, part_inputs, width)
        origins += [Origin(item.name + suffix, item.source) for item, suffix in labelled]
    return origins


def _labels(part: str, fitted: Any, inputs: list[Input], width: int) -> list[tuple[Input, str]]:
    if part == "numbers":
        indicator = getattr(fitted["fill"] if isinstance(fitted, Pipeline) else fitted, "indicator_", None)
        with_missing = indicator.features_ if indicator else []
        return [(item, "") for item in inputs] + [(inputs[index], " missing") for index in with_missing]
    if part == "onehot":
        levels = map(_levels, fitted.categories_, fitted.infrequent_categories_)
        return [(item, level) for item, suffixes in zip(inputs, levels, strict=True) for level in suffixes]
    if isinstance(fitted, TextSummarizer):
        return [(inputs[0], f" {name}") for name in fitted.get_feature_names_out()]
    per_input = width // len(inputs)
    return [(item, f" {index + 1}" if per_input > 1 else "") for item in inputs for index in range(per_input)]


def _levels(categories: np.ndarray, infrequent: np.ndarray | None) -> list[str]:
    def suffix(level: Any) -> str:
        return f"={level}" if isinstance(level, str) else " missing"

    rare = set() if infrequent is None else set(map(suffix, infrequent))
    return [text for text in map(suffix, categories) if text not in rare] + ([" other"] if rare else [])
