"""The encoding step of a pipeline, which turns numbers, categories and text into one array."""

from itertools import zip_longest
from typing import Any

import numpy as np
from sklearn.compose import ColumnTransformer, make_column_selector
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer
from sklearn.feature_selection import SelectKBest, chi2, f_regression
from sklearn.impute import KNNImputer, SimpleImputer
from sklearn.model_selection import KFold
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.preprocessing import (
    OneHotEncoder,
    OrdinalEncoder,
    QuantileTransformer,
    SplineTransformer,
    StandardScaler,
    TargetEncoder,
)

from spotcheck.catalog.family import Shape
from spotcheck.catalog.preprocessing import PreprocessingPlan
from spotcheck.data.schema import Input
from spotcheck.runtime.text.encoders import TextSummarizer, TextVectorizer

ROW_ORDER = "rows"  # the step after the encoding that makes the array row-major
FEATURES = "features"  # the prefix of the feature steps, which come before the encoding
MAX_ADDED_LEVELS = 50
EARLIER_HASHES, EARLIER_TOPICS, EARLIER_WORDS = 2**14, 24, 40


def build_columns(plan: PreprocessingPlan, imputes: bool) -> ColumnTransformer:
    """Return the `ColumnTransformer` that carries out a plan's imputation and encoding."""
    shape = plan.shapes[0]
    parts: list[tuple[str, Any, Any]] = []
    if plan.numbers:
        encoders = _number_encoders(plan, imputes)
        parts.append(("numbers", encoders["numbers"], list(plan.numbers)))
        free = [name for name, direction in zip_longest(plan.numbers, plan.directions) if not direction]
        if plan.knots and free:
            parts.append(("splines", encoders["splines"], free))
    if plan.native:
        codes = _ordinal(-1, dtype=object) if plan.has_integer_codes else _ordinal(np.nan)
        parts.append(("native", codes, list(plan.native)))
    if plan.onehot:
        onehot = _onehot(plan.max_categories, sparse=shape.sparse_zeros > 0)
        parts.append(("onehot", onehot, list(plan.onehot)))
    if plan.coded:
        parts.append((plan.coding, _category_encoder(plan.coding, shape), list(plan.coded)))
    for index, item in enumerate(plan.texts):
        parts.append((f"text{index}", _text_encoder(item, plan), item.name))
    if plan.features:  # their columns are known only once they are fitted
        added = f"^(?:{'|'.join(step.name for step in plan.features)}): "
        imputer = SimpleImputer(strategy="median", keep_empty_features=True)
        onehot = _onehot(MAX_ADDED_LEVELS, sparse=False)
        parts.append(("added", imputer, make_column_selector(added, dtype_include="number")))
        parts.append(("added_onehot", onehot, make_column_selector(added, dtype_exclude="number")))
    return ColumnTransformer(parts, sparse_threshold=int(shape.sparse_zeros > 0))


def _number_encoders(plan: PreprocessingPlan, imputes: bool) -> dict[str, Any]:
    def fill(indicator: bool) -> Any:
        return _imputer(plan, indicator) if imputes and plan.native is None else "passthrough"

    if not plan.knots:
        return {"numbers": fill(indicator=True)}
    shape = plan.shapes[0]
    ranks = QuantileTransformer(n_quantiles=min(200, max(2, shape.rows // 2)), random_state=shape.seed)
    # Even knots on ranks lie at the quantiles, and cannot coincide where values repeat.
    splines = SplineTransformer(plan.knots, include_bias=False)
    return {
        "numbers": Pipeline([("fill", fill(indicator=True)), ("scale", StandardScaler())]),
        "splines": Pipeline([("fill", fill(indicator=False)), ("ranks", ranks), ("splines", splines)]),
    }


def _imputer(plan: PreprocessingPlan, indicator: bool) -> Any:
    # Missingness is often informative, so each such column gets an indicator too.
    params = {"keep_empty_features": True, "add_indicator": indicator and plan.missing > 0}
    if plan.imputer == "knn":
        return KNNImputer(**params)
    return SimpleImputer(strategy="most_frequent" if plan.imputer == "mode" else plan.imputer, **params)


def _onehot(limit: int, sparse: bool) -> OneHotEncoder:
    return OneHotEncoder(handle_unknown="infrequent_if_exist", max_categories=limit, sparse_output=sparse)


def _ordinal(unknown: float, **kwargs: Any) -> OrdinalEncoder:
    return OrdinalEncoder(
        handle_unknown="use_encoded_value", unknown_value=unknown, encoded_missing_value=unknown, **kwargs
    )


def _category_encoder(coding: str, shape: Shape) -> Any:
    if coding == "ordinal":
        return _ordinal(-1)
    # Left to guess, it would take a target of whole numbers for classes.
    target_type = "continuous" if shape.learner == "regressor" else "auto"
    encoder = TargetEncoder(target_type=target_type, cv=KFold(5, shuffle=True, random_state=shape.seed))
    if not shape.dependent_rows:
        return encoder
    # Under time order each row is encoded from earlier ones. The first have none, and get the mean.
    return Pipeline([("encode", encoder), ("fill", SimpleImputer(keep_empty_features=True))])


def _text_encoder(item: Input, plan: PreprocessingPlan) -> Any:
    shape = plan.shapes[0]
    if plan.ngrams:
        return TextVectorizer(plan.embeddings, bayes=plan.ngrams == "bayes")
    if shape.is_before_format_3:
        return _earlier_text_encoder(item, shape)
    return TextSummarizer(
        shape.target_kind if shape.supervised else None, plan.topics, plan.embeddings, random_state=shape.seed
    )


def _earlier_text_encoder(item: Input, shape: Shape) -> Pipeline:
    """Return the topics and best words with which the models of formats 1 and 2 were scored."""
    summaries = [("topics", TruncatedSVD(EARLIER_TOPICS, n_iter=2, random_state=shape.seed))]
    if shape.supervised:
        score_func = chi2 if shape.learner == "classifier" else f_regression
        summaries.append(("words", SelectKBest(score_func, k=EARLIER_WORDS)))
    tokens = {"analyzer": "char", "ngram_range": (1, 3)} if item.by_characters else {"token_pattern": r"\w+"}
    counts = HashingVectorizer(n_features=EARLIER_HASHES, alternate_sign=False, norm=None, **tokens)
    weights = TfidfTransformer(sublinear_tf=True)
    return Pipeline([("counts", counts), ("weights", weights), ("summaries", FeatureUnion(summaries))])
