"""Results from public tutorials, by the commands that docs/benchmarks.md gives."""

import pytest

from tests.support.commands import command_json
from tests.support.tables import tumours

pytestmark = pytest.mark.usefixtures("inline_runner")
PLAIN = "--no-stratify --cv single"
GRID = "--vary logistic.C=1e-4..1e3:log --vary logistic.penalty=l1,l2 --vary logistic.solver=liblinear"
# At the two largest C, liblinear's L1 solver would otherwise stall for seconds a fit.
GRID += " --vary logistic.max_iter=20"


@pytest.fixture
def wdbc():
    tumours().to_csv("wdbc.data", index=False, header=False)
    return "wdbc.data"


def ask(name, subject, words):
    return command_json(name, subject, *words.split())


def test_two_components_of_the_cancer_table(wdbc):
    words = f"--target 1 {PLAIN} --test-size 0.2 --seed 1"
    words += " --views standardize+pca:2 --models logistic:solver=liblinear"
    assert round(ask("run", wdbc, words)["models"][0]["mean"], 3) == 0.947


@pytest.mark.slow
def test_a_grid_and_its_holdout(wdbc):
    words = "--target 1 --models logistic --metric f1 --seed 1"
    words += " --holdout 0.2 --shuffle-holdout --no-stratify --no-shuffle"
    run = ask("run", wdbc, words)["run"]
    result = ask("tune", run, GRID)
    best = result["searches"][0]["best"]
    assert (best["params"]["C"], best["params"]["penalty"], round(best["mean"], 3)) == (0.1, "l2", 0.970)
    assert result["holdout"]["model"] == best["name"]
    assert result["holdout"]["score"] == pytest.approx(2 * 39 / (2 * 39 + 0 + 3))


@pytest.mark.slow
def test_the_grid_nested(wdbc):
    words = "--target 1 --models logistic --metric f1 --no-shuffle --folds 5"
    run = ask("run", wdbc, words)["run"]
    nested = ask("tune", run, f"{GRID} --nested --outer 5 --inner 10")["searches"][0]["nested"]
    assert (round(nested["mean"], 3), round(nested["std"], 3)) == (0.969, 0.012)


@pytest.mark.parametrize(
    ("words", "expected"),
    [("--cv kfold --no-shuffle", 0.933), ("--cv stratified --no-shuffle", 0.960), ("--cv loo", 0.953)],
)
@pytest.mark.slow
def test_a_tree_on_iris(words, expected):
    assert round(ask("run", "sample:iris", f"--models cart {words}")["models"][0]["mean"], 3) == expected
