"""The values that a plot's settings can take in a run."""

import math

from spotcheck.analysis.forecast import series_labels
from spotcheck.analysis.plot_data import Numbers, PlotRequest
from spotcheck.analysis.refitted import tunable_parameters
from spotcheck.api.run import Run
from spotcheck.errors import SpotcheckError
from spotcheck.tasks.threshold import OWN, USUAL, parse_threshold

THRESHOLD_STEPS = 50


def series_names(run: Run) -> list[str]:
    """Return the names of a forecast's series, or raise if the table has only one."""
    if not (columns := run.plan.timeline and run.plan.timeline.series):
        raise SpotcheckError("This table has only one series.")
    return list(series_labels(run.dataset(columns).frame[list(columns)]).unique())


def variable_parameters(run: Run, request: PlotRequest) -> list[str]:
    """Return the hyperparameters that a validation curve of the request's model can vary."""
    return list(tunable_parameters(run.entries(request.models)[0].recipe, run.plan.task))


def moved_threshold(numbers: Numbers, typed: str | None, direction: int) -> str:
    """Return the next round threshold. `typed`, the latest one asked for, may be ahead of `numbers`."""
    low, *_, high = numbers["curve"]["threshold"]
    step = float(f"{(high - low) / THRESHOLD_STEPS or 1:.1g}")
    goal = parse_threshold(typed or "f1")
    value = goal.values[0] if goal.kind == "value" else numbers["threshold"]
    value = USUAL[numbers["scores"]] if goal == OWN else value
    moved = direction * (math.floor(direction * value / step + 1e-6) + 1) * step
    text = f"{min(max(moved, low), high):.10g}"
    # For decision scores, a plain 0.5 would mean 0.
    return "0.500000001" if text == OWN.typed and numbers["scores"] == "decisions" else text
