"""Recipe to estimator: the one way, for scoring and for export alike."""

from typing import Any

import numpy as np
from sklearn.compose import TransformedTargetRegressor
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.preprocessing import FunctionTransformer

from spotcheck.catalog.build_stack import stacked, weighted
from spotcheck.catalog.encoding import ROW_ORDER, build_columns
from spotcheck.catalog.families import family_named
from spotcheck.catalog.family import Family, Params
from spotcheck.catalog.layout import layout_of
from spotcheck.catalog.library import make
from spotcheck.catalog.recipe import Problem, Recipe
from spotcheck.catalog.several import copies_needed
from spotcheck.catalog.shape import Shape, task_named
from spotcheck.catalog.stacks import XGB, XGB_ON_TOP, is_refitted, members_of
from spotcheck.catalog.views import Stage, Step
from spotcheck.catalog.wrappers import BALANCED, parse_wrapper


def build(recipe: Recipe, problem: Problem) -> Pipeline:
    return build_for_rows(recipe, problem, None)


def build_for_rows(recipe: Recipe, problem: Problem, units: np.ndarray | None) -> Pipeline:
    """`units` are those of the training rows, in their order. A stack's inner folds keep each one whole."""
    if recipe.members:  # each member prepares the inputs in its own way
        return Pipeline([("prepare", "passthrough"), ("model", _build_stack(recipe, problem, units))])
    return Pipeline(
        [("prepare", build_preparation(recipe, problem)), ("model", build_model(recipe, problem))]
    )


def _build_stack(recipe: Recipe, problem: Problem, units: np.ndarray | None) -> Any:
    members = [
        (f"{m.family}-{n}", _clipped(build(m, problem), problem))
        for n, m in enumerate(members_of(recipe), start=1)
    ]
    if not is_refitted(recipe):
        return weighted(members, recipe.params["weights"], problem)
    shape = layout_of(recipe, problem).shapes[-1]
    top = build_estimator(family_named(XGB, problem.task), XGB_ON_TOP | recipe.params["top"], shape)
    return stacked(members, top, problem, units)


def _clipped(member: Pipeline, problem: Problem) -> Pipeline:
    """A stack is scored from its members' stored predictions, which are within the target's bounds."""
    if problem.bounds == (None, None):
        return member
    bounds = dict(zip(("a_min", "a_max"), problem.bounds, strict=True))
    clip = FunctionTransformer(inverse_func=np.clip, inv_kw_args=bounds, check_inverse=False)
    return member.set_params(
        model=TransformedTargetRegressor(member["model"], transformer=clip, check_inverse=False)
    )


def build_preparation(recipe: Recipe, problem: Problem) -> Pipeline:
    """Call `fit_transform(X, y)` on training rows: `fit` then `transform` would undo the cross-fitting."""
    layout = layout_of(recipe, problem)
    # A frame comes out column by column. Row order, as in a plain array, changes the last digit of sums,
    # which a solver that stops early carries into its scores.
    steps = [("columns", build_columns(layout)), (ROW_ORDER, FunctionTransformer(np.ascontiguousarray))]
    for position, (stage, shape) in enumerate(zip(layout.stages, layout.shapes, strict=False), start=1):
        name = stage[0].name if len(stage) == 1 else "union"
        steps.append((f"{name}-{position}", _build_stage(stage, shape)))
    return Pipeline(steps)


def build_model(recipe: Recipe, problem: Problem) -> Any:
    shape = layout_of(recipe, problem).shapes[-1]
    weights = {"class_weight": "balanced"} if BALANCED in recipe.wrappers else {}
    model = build_estimator(family_named(recipe.family, problem.task), recipe.params | weights, shape)
    for text in recipe.wrappers:
        wrapper, count = parse_wrapper(text)
        model = wrapper.wrap(model, count, shape)
    if copies_needed(recipe, problem) > 1:
        return make(task_named(problem.task).one_per_target, shape.seed, estimator=model)
    return model


def build_estimator(family: Family, params: Params, shape: Shape) -> Any:
    ours = {
        name: tuple(value) if isinstance(value, list) else value
        for name, value in (family.fixed | params).items()
    }
    theirs = family.adapt(ours, shape) if family.adapt else ours
    return make(family.estimators[shape.learner], shape.seed, **theirs)


def _build_stage(stage: Stage, shape: Shape) -> Any:
    if len(stage) == 1:
        return _build_step(stage[0], shape)
    return FeatureUnion(
        [(f"{step.name}-{n}", _build_step(step, shape)) for n, step in enumerate(stage, start=1)]
    )


def _build_step(step: Step, shape: Shape) -> Any:
    return step.view.build(step.arguments, shape) if step.view.build else "passthrough"
