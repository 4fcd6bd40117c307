"""Rewrites the tables of docs/catalog.md from the code: `python docs/generate/catalog.py`."""

import re
from collections.abc import Iterable
from itertools import groupby
from pathlib import Path

from spotcheck.catalog.families import FAMILIES
from spotcheck.catalog.family import Family
from spotcheck.catalog.groups.boosting import OPTIONAL
from spotcheck.catalog.presets import PRESETS
from spotcheck.catalog.values import format_values
from spotcheck.catalog.view import View
from spotcheck.catalog.views import VIEWS
from spotcheck.catalog.wrappers import WRAPPERS

PAGE = Path(__file__).parents[1] / "catalog.md"
BLOCK = re.compile(r"(<!-- generated: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)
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
    header = ["Family", "Title", "Good for", "Predicts", "`auto` view", "Hyperparameters", "Short name"]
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
    return table(["View", "What it does", "For", "Arguments"], map(view_row, VIEWS.values()))


def wrappers() -> str:
    rows = (
        [f"`{item.name}(…)`", item.description, predicts(item.learners), str(item.count or "")]
        for item in WRAPPERS.values()
    )
    return table(["Wrapper", "What it does", "For", "Copies"], rows)


def presets() -> str:
    rows = ([f"`{item.name}`", item.description, f"{item.max_fit_seconds:g} s"] for item in PRESETS.values())
    return table(["Preset", "Models", "Skips a fit estimated over"], rows)


def render(page: str) -> str:
    tables = {build.__name__: build for build in (families, views, wrappers, presets)}
    return BLOCK.sub(lambda match: f"{match[1]}{tables[match[2]]()}\n{match[3]}", page)


if __name__ == "__main__":
    PAGE.write_text(render(PAGE.read_text(encoding="utf-8")), encoding="utf-8")
