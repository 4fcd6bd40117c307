"""The manual's examples run, its generated pages are current, and its links lead somewhere."""

import re
import shlex
import sys

import pytest

from docs.generate import commands, metrics
from spotcheck.catalog import build
from spotcheck.catalog.portfolio import portfolio_for
from tests.support.commands import command
from tests.support.paths import ROOT
from tests.support.tables import passengers, shops, tumours

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
NEEDS_A_CLUSTER = "cluster.md"
# The run that a page takes for granted, where its first example names one.
EARLIER_RUN = (
    "run train.csv --target Survived --models "
    "rf,et,ada,gbm,svml,svmr-1.0,xgb-0.1-50-0.8-3,logistic,knn-7@standardize+pca:2"
)
SMALL = {
    "spotcheck.resampling.schemes.FOLDS_FROM_ROWS": ((0, 2),),
    "spotcheck.resampling.schemes.FEWER_FOLDS_FROM_ROWS": ((0, 2),),
    "spotcheck.resampling.schemes.REPEATS_WHEN_SMALL": 1,
    "spotcheck.api.improve.DEFAULT_TRIALS": 2,
    "spotcheck.api.improve.TRIALS_UNDER_A_BUDGET": 2,
    "spotcheck.catalog.presets.portfolio_for": lambda learner, rows: portfolio_for(learner, rows)[:3],
    "spotcheck.steps.best.TRIALS_FOR_A_FAMILY": 1,
}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


def examples(page):
    lines = [line for block in blocks(page, "sh") for line in block.replace("\\\n", " ").splitlines()]
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("spotcheck ")]


@pytest.fixture
def small_world(tmp_path, monkeypatch, inline_runner):
    """Stand-ins for the tables that the manual names, and fewer folds, trials and trees."""
    for name in ("train.csv", "titanic_train.csv"):
        passengers(200).to_csv(name, index=False)
    for name in ("new.csv", "titanic_test.csv"):
        passengers(40, seed=1).drop(columns="Survived").to_csv(name, index=False)
    shops(70).to_csv("sales.csv", index=False)
    tumours()[::3].to_csv("wdbc.data", index=False, header=False)
    (tmp_path / "my_models.py").write_text(blocks(ROOT / "docs" / "plugins.md", "python")[0])
    for name, value in SMALL.items():
        monkeypatch.setattr(name, value)
    make = build.make

    def with_few_trees(*arguments, **params):
        estimator = make(*arguments, **params)
        return estimator.set_params(n_estimators=4) if hasattr(estimator, "n_estimators") else estimator

    monkeypatch.setattr(build, "make", with_few_trees)
    yield
    sys.modules.pop("my_models", None)


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if examples(page) and page.name != NEEDS_A_CLUSTER],
    ids=lambda page: page.name,
)
def test_the_example_commands_run(page, small_world):
    lines = examples(page)
    if "last" in lines[0]:
        lines.insert(0, EARLIER_RUN.split())
    for words in lines:
        result = command(*words)
        assert result.returncode == 0, f"spotcheck {shlex.join(words)}\n{result.stderr}"


@pytest.mark.parametrize("generator", [commands, metrics], ids=["commands", "metrics"])
def test_a_generated_page_is_current(generator):
    assert generator.PAGE.read_text(encoding="utf-8") == generator.page(), f"run {generator.__file__}"


def test_links_lead_somewhere_and_the_readme_lists_every_page():
    links = {page: re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8")) for page in PAGES}
    assert [
        (page.name, link) for page in PAGES for link in links[page] if not (page.parent / link).exists()
    ] == []
    assert {ROOT / link for link in links[PAGES[0]]} >= set(PAGES[1:])


def test_the_path_of_a_fold_names_ten_files_at_most_and_what_they_define():
    stops = re.findall(
        r"^\d+\. `(\w+)` in `([\w/.]+)`", (ROOT / "docs/architecture.md").read_text(), re.MULTILINE
    )
    assert 0 < len(stops) <= 10
    for name, path in stops:
        assert re.search(rf"(def|class) {name}\b", (ROOT / "engine/spotcheck" / path).read_text()), name
