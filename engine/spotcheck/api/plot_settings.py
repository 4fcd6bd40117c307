"""What can be changed about a plot, as settings of a form."""

import math

from spotcheck.analysis.forecast import series_labels
from spotcheck.analysis.plot_data import Numbers, PlotRequest
from spotcheck.analysis.refitted import parameters_of
from spotcheck.api.forms import Choice, Setting
from spotcheck.api.requests import PlotOptions
from spotcheck.api.run import Run
from spotcheck.errors import SpotcheckError
from spotcheck.runtime.words import counted
from spotcheck.tasks.threshold import OWN, USUAL, parse_threshold

STEPS_ACROSS = 50
GOALS = (
    Choice("f1", "f1", "The highest F1"),
    Choice("precision=0.9", "precision=0.9", "The highest recall at that precision"),
    Choice("recall=0.9", "recall=0.9", "The highest precision at that recall"),
    Choice("costs=1:5", "costs=1:5", "The least cost, where a false alarm costs 1 and a miss 5"),
)


def plot_setting(run: Run, question: PlotRequest, name: str) -> Setting:
    plan, choices = run.plan, list(GOALS)
    if name == "label":
        choices = [Choice(label, label) for label in plan.labels or plan.outputs]
    elif name == "series":
        if not (plan.timeline and plan.timeline.series):
            raise SpotcheckError("This table has only one series.")
        labels = series_labels(run.dataset(plan.timeline.series).frame[list(plan.timeline.series)])
        choices = [Choice(label, label) for label in labels.unique()]
    elif name == "row":
        choices = []
    elif name == "by":
        columns = sorted(plan.schema.columns, key=lambda column: column.kind not in ("category", "date"))
        if question.plot == "effect":
            columns = [c for c in plan.schema.columns if c.name in plan.schema.features and c.kind != "text"]
        choices = [Choice(c.name, c.name, f"{c.kind}, {counted(c.distinct, 'value')}") for c in columns]
        choices.insert(0, Choice(None, "Several columns", "the usual ones, side by side"))
    elif name == "param":
        recipe = run.entries(question.models)[0].recipe
        choices = [Choice(name, name, "over its usual range") for name in parameters_of(recipe, plan.task)]
    options = PlotOptions(**{name: getattr(question, name)})
    return Setting.of(options, name, choices=choices, is_open=name in ("param", "threshold"))


def moved_threshold(numbers: Numbers, typed: str | None, direction: int) -> str:
    """The next round threshold. `typed` is the latest one asked for, which may be ahead of `numbers`."""
    low, *_, high = numbers["curve"]["threshold"]
    step = float(f"{(high - low) / STEPS_ACROSS or 1:.1g}")
    goal = parse_threshold(typed or "f1")
    value = goal.values[0] if goal.kind == "value" else numbers["threshold"]
    value = USUAL[numbers["scores"]] if goal == OWN else value
    moved = direction * (math.floor(direction * value / step + 1e-6) + 1) * step
    text = f"{min(max(moved, low), high):.10g}"
    # For decision scores, a plain 0.5 would mean 0.
    return "0.500000001" if text == OWN.typed and numbers["scores"] == "decisions" else text
