"""The tables of models, preprocessing, presets, metrics, schemes and samples."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import groupby

from spotcheck.catalog.families import FAMILIES
from spotcheck.catalog.family import Family
from spotcheck.catalog.groups.boosting import OPTIONAL
from spotcheck.catalog.presets import PRESETS
from spotcheck.catalog.values import format_values
from spotcheck.catalog.view import View
from spotcheck.catalog.views import VIEWS
from spotcheck.catalog.wrappers import WRAPPERS
from spotcheck.data.samples import SAMPLES
from spotcheck.options import flag
from spotcheck.resampling.schemes import SCHEMES
from spotcheck.tasks.registry import TASKS

NEEDS = {"values": "", "scores": "probabilities or decision scores", "decisions": "decision scores"}
PREDICTS = {"classifier": "classes", "regressor": "numbers", "detector": "outliers", "clusterer": "clusters"}


def table(header: list[str], rows: Iterable[list[str]]) -> str:
    return "".join(f"| {' | '.join(row)} |\n" for row in [header, ["---"] * len(header), *rows])


def predicts(learners: Iterable[str]) -> str:
    return ", ".join(PREDICTS.get(learner, learner) for learner in learners) or "any"


def family_row(family: Family) -> list[str]:
    values = [f"`{name}={format_values(values)}`" for name, values in family.parameters.items()]
    spelling = f"`{'-'.join([family.name, *family.named_by])}`" if family.named_by else ""
    return [
        f"`{family.name}`",
        family.title,
        family.description,
        predicts(family.estimators),
        f"`{family.view}`",
        " ".join(values),
        spelling,
    ]


def families() -> str:
    # The page is the same whichever optional packages are installed.
    optional = {family.name: family for family, _, _ in OPTIONAL}
    everything = [*(item for item in FAMILIES.values() if item.name not in optional), *optional.values()]
    header = [
        "Family",
        "Title",
        "Good for",
        "Predicts",
        "Preprocessing",
        "Hyperparameters",
        "Short form",
    ]
    order = [family.group for family in everything]
    everything.sort(key=lambda family: order.index(family.group))
    groups = groupby(everything, key=lambda family: family.group)
    return "\n".join(f"### {group}\n\n{table(header, map(family_row, members))}" for group, members in groups)


def view_row(view: View) -> list[str]:
    spelling = ":".join([view.name, *(item.name.upper() for item in view.arguments)])
    arguments = [
        f"{item.name.upper()}: {item.expects}"
        + ("" if item.default is None else f" (default {item.default})")
        for item in view.arguments
    ]
    return [f"`{spelling}`", view.description, predicts(view.learners), "; ".join(arguments)]


def views() -> str:
    return table(["Step", "What it does", "For", "Arguments"], map(view_row, VIEWS.values()))


def wrappers() -> str:
    rows = (
        [f"`{item.name}(…)`", item.description, predicts(item.learners), str(item.count or "")]
        for item in WRAPPERS.values()
    )
    return table(["Wrapper", "What it does", "For", "Copies"], rows)


def presets() -> str:
    rows = ([f"`{item.name}`", item.description, f"{item.max_fit_seconds:g} s"] for item in PRESETS.values())
    return table(["Preset", "Models", "Skips a fit estimated over"], rows)


def metrics() -> str:
    tasks: dict[tuple[str, ...], dict[str, None]] = defaultdict(dict)
    for task in (task for task in TASKS.values() if task.called != "semi-supervised"):
        for metric in (*task.metrics, *task.further_metrics):
            needs = [NEEDS.get(metric.needs, metric.needs), "a positive class" * metric.uses_positive]
            wins = "higher" if metric.greater_is_better else "lower"
            row = f"`{metric.name}`", metric.description, wins, "; ".join(filter(None, needs))
            tasks[row][task.called] = None
    rows = ([*row, ", ".join(names)] for row, names in tasks.items())
    return table(["Metric", "Meaning", "Wins", "Needs", "Tasks"], rows)


def schemes() -> str:
    rows = (
        [f"`{scheme.name}`", scheme.description, " ".join(f"`{flag(name)}`" for name in scheme.uses)]
        for scheme in SCHEMES.values()
    )
    return table(["`--cv`", "Splits", "Options"], rows)


def samples() -> str:
    rows = ([f"`sample:{name}`", item.description, f"`{item.target}`"] for name, item in SAMPLES.items())
    return table(["Sample", "Rows", "Target"], rows)
