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
from spotcheck.resampling.schemes import SCHEMES, options_used_by
from spotcheck.tasks.registry import TASKS

NEEDS = {
    "probabilities": "probabilities",
    "decisions": "decision scores",
    "scores": "probabilities or decision scores",
}
OVER_TARGETS = "the mean over targets"
PREDICTS = {"classifier": "classes", "regressor": "numbers", "detector": "outliers", "clusterer": "clusters"}


def table(header: list[str], rows: Iterable[list[str]]) -> str:
    first, *others = (f"| {' | '.join(row)} |\n" for row in [header, *rows])
    return "".join([first, "|---" * len(header) + "|\n", *others])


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
    rows = (row for group, members in groups for row in ([f"**{group}**"], *map(family_row, members)))
    return table(header, rows)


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
    tasks: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
    for task in (task for task in TASKS.values() if task.public_name != "semi-supervised"):
        for metric in task.all_metrics:
            name = f"`{metric.name}`{' ↓' * (not (metric.greater_is_better or metric.is_signed))}"
            needs = f". It needs {NEEDS[metric.needs]}" if metric.needs in NEEDS else ""
            tasks[name, metric.description + needs][task.public_name] = None
    sections: dict[str, list[list[str]]] = defaultdict(list)
    for row, names in tasks.items():
        sections[", ".join(names)].append(list(row))
    return "\n".join(f"## For {names}\n\n{metric_rows(rows)}" for names, rows in sections.items())


def metric_rows(rows: list[list[str]]) -> str:
    averaged = ", ".join(name for name, meaning in rows if OVER_TARGETS in meaning)
    own = [row for row in rows if OVER_TARGETS not in row[1]]
    return table(
        ["Metric", "Meaning"], own + [[averaged, "Each is the mean over the targets"]] * bool(averaged)
    )


def schemes() -> str:
    rows = (
        [
            f"`{scheme.name}`",
            scheme.description,
            " ".join(f"`{flag(name)}`" for name in options_used_by(scheme.name)),
        ]
        for scheme in SCHEMES.values()
    )
    return table(["`--cv`", "Splits", "Options"], rows)


def samples() -> str:
    rows = ([f"`sample:{name}`", item.description, f"`{item.target}`"] for name, item in SAMPLES.items())
    return table(["Sample", "Rows", "Target"], rows)
