"""The final model of a baseline that repeats earlier targets, in a run that has no horizon."""

from dataclasses import replace
from typing import Any

from spotcheck.catalog.recipe import SEASONAL
from spotcheck.data.schema import Input
from spotcheck.planning.plan import Plan
from spotcheck.runtime.history import Timeline
from spotcheck.tasks.registry import TASKS


def with_timeline_as_inputs(plan: Plan, timeline: Timeline) -> Plan:
    """Return the plan for a model that reads the series and the time, and no feature."""
    part = {"date": "days", "local date": "local days"}.get(timeline.clock, "")
    inputs = [Input(name, "category", name) for name in timeline.series]
    inputs.append(Input(timeline.time, "number", timeline.time, part=part))
    return replace(plan, schema=replace(plan.schema, inputs=tuple(inputs)))


def repeating_pipeline(family: str, plan: Plan, timeline: Timeline) -> Any:
    from sklearn.compose import ColumnTransformer
    from sklearn.pipeline import Pipeline

    from spotcheck.runtime.naive import SeasonalNaive

    columns = ColumnTransformer([("keys", "passthrough", [*timeline.series, timeline.time])])
    season = timeline.season if family == SEASONAL else 1
    model = SeasonalNaive(tuple(timeline.step), season, TASKS[plan.task].has_classes)
    return Pipeline([("prepare", Pipeline([("columns", columns)])), ("model", model)])
