"""The building of an unfitted pipeline from a recipe, for both scoring and export."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.compose import ColumnTransformer
from sklearn.model_selection import KFold, StratifiedKFold
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.preprocessing import FunctionTransformer

from spotcheck.catalog.cost import copies_needed, is_copied
from spotcheck.catalog.encoding import FEATURES, ROW_ORDER, build_columns
from spotcheck.catalog.families import FAMILIES, family_named
from spotcheck.catalog.family import COEFFICIENTS, Family, Params, Shape, task_named
from spotcheck.catalog.groups.baselines import reads_timeline, timeline_params
from spotcheck.catalog.keys import distorts_priors, is_given
from spotcheck.catalog.library import make
from spotcheck.catalog.monotone import why_not_monotone
from spotcheck.catalog.preprocessing import model_shape, plan_preprocessing
from spotcheck.catalog.recipe import (
    XGB,
    XGB_META_PARAMS,
    Problem,
    Recipe,
    has_meta_model,
    is_weighted_stack,
    members_of,
)
from spotcheck.catalog.views import Stage, ViewStep
from spotcheck.catalog.wrappers import BALANCED, ROUNDED, parse_wrapper
from spotcheck.errors import SpotcheckError
from spotcheck.layout import GivenColumn, Layout
from spotcheck.runtime.estimators.calibration import Calibrated
from spotcheck.runtime.estimators.class_weights import PriorCorrectedClassifier
from spotcheck.runtime.estimators.ensembles import (
    BlendClassifier,
    BlendRegressor,
    StackClassifier,
    StackRegressor,
)
from spotcheck.runtime.estimators.given import GivenEstimator
from spotcheck.runtime.estimators.monotone import Monotone
from spotcheck.runtime.estimators.pipeline import ModelPipeline, TransformedTarget
from spotcheck.runtime.estimators.targets import PerExposure
from spotcheck.runtime.features.step import FeatureStep
from spotcheck.runtime.inner_folds import INNER_FOLDS


def build(recipe: Recipe, problem: Problem) -> ModelPipeline:
    """Return the unfitted pipeline of a recipe: its preprocessing, and then its model."""
    return ModelPipeline(
        [("prepare", build_preprocessing(recipe, problem)), ("model", build_model(recipe, problem))]
    )


def _build_stack(recipe: Recipe, problem: Problem) -> Any:
    members = [
        (f"{m.family}-{n}", _clipped(build(m, problem), problem))
        for n, m in enumerate(members_of(recipe), start=1)
    ]
    if has_meta_model(recipe):
        shape = plan_preprocessing(recipe, problem).shapes[-1]
        top = build_estimator(family_named(XGB, problem.task), XGB_META_PARAMS | recipe.params["top"], shape)
        if problem.is_monotone:
            top = Monotone(top, [1] * len(members), FAMILIES[XGB].monotone)
        stack, splitter = (StackClassifier, StratifiedKFold) if problem.n_classes else (StackRegressor, KFold)
        cv = splitter(INNER_FOLDS, shuffle=True, random_state=problem.seed)
        return stack(members, final_estimator=top, cv=cv)
    weights = recipe.params["weights"]
    if not problem.n_classes:
        return BlendRegressor(members, weights=weights)
    calibrated = [(name, _calibrated(member)) for name, member in members]
    decision = {name: recipe.params.get(name, 0.0) for name in ("balance", "stretch")}
    return BlendClassifier(calibrated, weights=weights, **decision)


def _clipped(member: Pipeline, problem: Problem) -> Pipeline:
    # A stack is scored from its members' stored predictions, which are clipped to the target's bounds.
    if problem.bounds == (None, None):
        return member
    bounds = dict(zip(("a_min", "a_max"), problem.bounds, strict=True))
    clip = FunctionTransformer(inverse_func=np.clip, inv_kw_args=bounds, check_inverse=False)
    return member.set_params(model=TransformedTarget(member["model"], clip))


def prepares_inputs(recipe: Recipe, problem: Problem) -> bool:
    """Return whether a model takes the inputs as they are, since it holds whole pipelines."""
    return bool(recipe.members or problem.exposure or is_given(recipe))


def build_preprocessing(recipe: Recipe, problem: Problem, imputes: bool = True) -> Any:
    """Return the unfitted preprocessing of a recipe.

    Finding medians is slow, so turn `imputes` off where the steps will never meet a missing number.
    """
    if prepares_inputs(recipe, problem):
        return "passthrough"
    if names := _own_inputs(recipe, problem):
        return Pipeline([("columns", ColumnTransformer([("keys", "passthrough", names)]))])
    plan = plan_preprocessing(recipe, problem)
    excluded = [item.name for item in problem.inputs if item.source in recipe.dropped or item.is_exposure]
    steps = [
        (f"{FEATURES}-{n}", FeatureStep(_build_step(step, plan.shapes[0]), step.name, excluded or ()))
        for n, step in enumerate(plan.features, start=1)
    ]
    steps.append(("columns", build_columns(plan, imputes or bool(plan.features))))
    if not plan.shapes[0].sparse_zeros:
        # A frame gives a column-major array. Its sums differ in the last digit from those of a row-major
        # one, and a solver that stops early carries that into its scores.
        steps.append((ROW_ORDER, FunctionTransformer(np.ascontiguousarray)))
    for position, (stage, shape) in enumerate(zip(plan.stages, plan.shapes, strict=False), start=1):
        name = stage[0].name if len(stage) == 1 else "union"
        steps.append((f"{name}-{position}", _build_stage(stage, shape)))
    return Pipeline(steps)


def _own_inputs(recipe: Recipe, problem: Problem) -> list[str]:
    """Return the inputs of a model that takes them as they are, and otherwise an empty list."""
    names = [item.name for item in problem.inputs]
    if not (wanted := recipe.family in FAMILIES and FAMILIES[recipe.family].reads):
        return names if reads_timeline(recipe, problem) else []
    if not (matches := [name for name in names if name.rstrip("_") == wanted]):
        raise SpotcheckError(f"This run is older than {recipe.family}. Start another with --like.")
    return matches[-1:]  # a column of the user's may have the plain name


def build_model(recipe: Recipe, problem: Problem) -> Any:
    """Return the unfitted model of a recipe, inside its wrappers and without its preprocessing."""
    if problem.exposure and not is_weighted_stack(recipe):  # a blend is proportional if its members are
        return PerExposure(build(recipe, replace(problem, exposure="")), problem.exposure)
    if recipe.members:
        return _build_stack(recipe, problem)
    if reason := why_not_monotone(recipe, problem):
        raise SpotcheckError(f"--monotone rules it out: {reason}.")
    shape = model_shape(recipe, problem)
    family, params = family_named(recipe.family, problem.task), dict(recipe.params)
    if BALANCED in recipe.wrappers:
        params["class_weight"] = "balanced"
    if reads_timeline(recipe, problem):
        params |= timeline_params(recipe, problem)
    if problem.is_before_format_3:
        params = family.earlier_defaults | params
    model = build_estimator(family, params, shape)
    if family.given_name:
        model = _with_table_as_given(model, recipe, problem, shape)
    if family.meta_estimator and not is_copied(recipe, problem):
        model = family.meta_estimator(model)
    if family.monotone and any(directions := plan_preprocessing(recipe, problem).directions):
        model = Monotone(model, directions, "" if family.monotone == COEFFICIENTS else family.monotone)
    for depth, text in enumerate(recipe.wrappers, start=1):
        wrapper, count = parse_wrapper(text)
        wrap = wrapper.wrap_copy if wrapper.wrap_copy and is_copied(recipe, problem, depth) else wrapper.wrap
        model = wrap(model, count, shape)
        if text == ROUNDED:
            shape = plan_preprocessing(recipe, problem).shapes[-1]
    if copies_needed(recipe, problem) > 1:
        model = make(task_named(problem.task).one_per_target, shape.seed, estimator=model)
    if (
        not problem.is_before_format_3
        and distorts_priors(recipe)
        and not family.given_name
        and hasattr(model, "predict_proba")
    ):
        return PriorCorrectedClassifier(model)
    return model


def _with_table_as_given(estimator: Any, recipe: Recipe, problem: Problem, shape: Shape) -> GivenEstimator:
    """Wrap an estimator so that it gets the user's columns, followed by any that the run has added."""
    layout = problem.layout or Layout()
    # A date's first input holds all of it.
    inputs = {item.source: item for item in reversed(problem.inputs) if not item.is_exposure}
    given = {column.name: column for column in layout.columns if column.name in inputs or column.is_empty}
    for name, item in reversed(inputs.items()):
        dtype = "str" if item.kind != "number" else "datetime64[us]" if item.part else "float64"
        given.setdefault(name, GivenColumn(name, name, dtype))
    columns = []
    for name, column in given.items():
        own = {"label": column.label, "dtype": column.dtype}
        if column.dtype == "category":
            own |= {"categories": list(column.categories), "ordered": column.is_ordered}
        if name not in inputs:
            own["fill"] = None if column.dtype == "object" else np.nan
        elif name in recipe.dropped:  # a pipeline may ask for it by name, so it becomes a constant
            own["fill"] = 0 if inputs[name].kind == "number" else "0"
        else:
            own["input"] = inputs[name].name
        columns.append(own)
    labels = list(problem.labels) if problem.labels and shape.learner == "classifier" else None
    return GivenEstimator(estimator, columns, layout.container, labels)


def build_estimator(family: Family, params: Params, shape: Shape) -> Any:
    """Return a family's bare estimator, with the parameters translated for the installed library."""
    return make(family.estimators[shape.learner], shape.seed, **family.library_params(params, shape))


def _build_stage(stage: Stage, shape: Shape) -> Any:
    if len(stage) == 1:
        return _build_step(stage[0], shape)
    parts = [(f"{step.name}-{n}", _build_step(step, shape)) for n, step in enumerate(stage, start=1)]
    return FeatureUnion(parts)


def _build_step(step: ViewStep, shape: Shape) -> Any:
    return step.view.build(step.arguments, shape) if step.view.build else "passthrough"


def _calibrated(member: Pipeline) -> Pipeline:
    if hasattr(member["model"], "predict_proba"):
        return member
    return member.set_params(model=Calibrated(member["model"]))
