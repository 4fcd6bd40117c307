"""Recipe to estimator: the one way, for scoring and for export alike."""

from typing import Any

from sklearn.pipeline import FeatureUnion, Pipeline

from spotcheck.catalog.encoding import build_columns
from spotcheck.catalog.families import family_named
from spotcheck.catalog.family import Family, Params
from spotcheck.catalog.layout import layout_of
from spotcheck.catalog.library import make
from spotcheck.catalog.recipe import Problem, Recipe
from spotcheck.catalog.shape import Shape
from spotcheck.catalog.views import Stage, Step
from spotcheck.catalog.wrappers import BALANCED, parse_wrapper


def build(recipe: Recipe, problem: Problem) -> Pipeline:
    return Pipeline(
        [("prepare", build_preparation(recipe, problem)), ("model", build_model(recipe, problem))]
    )


def build_preparation(recipe: Recipe, problem: Problem) -> Pipeline:
    """Call `fit_transform(X, y)` on training rows: `fit` then `transform` would undo the cross-fitting."""
    layout = layout_of(recipe, problem)
    steps = [("columns", build_columns(layout))]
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
