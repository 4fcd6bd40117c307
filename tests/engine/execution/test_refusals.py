"""A cluster that cannot do the work is named before any fit."""

import asyncio
import sys

import pytest

from spotcheck.api.launch import check_cluster
from spotcheck.api.public import start
from spotcheck.api.runs import open_run
from spotcheck.catalog.library import library_versions
from spotcheck.errors import SpotcheckError
from spotcheck.options import Options
from spotcheck.store.opening import edit_file
from tests.engine.execution.jobs import opened_pool
from tests.support.commands import command, command_json
from tests.support.runs import finished_run

pytest.importorskip("distributed")


def address_of(port):
    return "tcp://{}:{}".format(*port.getsockname())


def refusal(given):
    with pytest.raises(SpotcheckError) as caught:
        check_cluster(Options(cluster=str(given)))
    return str(caught.value)


def test_an_address_or_a_scheduler_file_reaches_the_cluster_even_from_a_notebook(cluster):
    async def cell(given):
        return check_cluster(Options(cluster=given))

    for given in (cluster.address, cluster.address.removeprefix("tcp://"), str(cluster.file)):
        assert asyncio.run(cell(given)) is None


def test_a_missing_extra_says_what_to_install(monkeypatch, closed_port):
    monkeypatch.setitem(sys.modules, "distributed", None)
    advice = refusal(address_of(closed_port))
    assert sys.executable in advice and "pip install" in advice and "'distributed>=" in advice


def test_an_unreachable_scheduler_is_named_and_nothing_else_is_printed(closed_port, capfd):
    address = address_of(closed_port)
    # Dask keeps trying until its deadline, which may fall within a try.
    causes = ("Connection refused", "it gave no answer")
    assert refusal(address).startswith(
        tuple(f"Cannot reach a Dask scheduler at {address}: {c}." for c in causes)
    )
    assert capfd.readouterr() == ("", "")


def test_a_port_that_never_answers_is_given_up(closed_port):
    closed_port.listen()
    assert "it gave no answer" in refusal(address_of(closed_port))


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (None, "There is no file"),
        ("a,b\n1,2\n", "is not a scheduler file"),
        ("[]", "is not a scheduler file"),
    ],
)
def test_a_wrong_scheduler_file_is_refused(tmp_path, content, words):
    if content:
        (tmp_path / "scheduler.json").write_text(content)
    assert words in refusal(tmp_path / "scheduler.json")


def test_a_port_out_of_range_is_not_wrapped_round(closed_port):
    assert "from 1 to 65535" in refusal(f"127.0.0.1:{closed_port.getsockname()[1] + 65536}")


def test_other_library_versions_are_named_by_the_check_and_by_the_runner(cluster, monkeypatch):
    there = library_versions()["scikit-learn"]
    real = sys.modules["spotcheck.catalog.library"].version
    monkeypatch.setattr(
        "spotcheck.catalog.library.version", lambda name: "0.9" if name == "scikit-learn" else real(name)
    )
    assert f"has scikit-learn {there} (0.9 here)" in refusal(cluster.address)
    with pytest.raises(SpotcheckError, match=r"0\.9 here"), opened_pool(cluster=cluster.address):
        pass


def plant_address(run, address):
    with edit_file(run.path) as file:
        file.set("options", file.get("options") | {"cluster": address})


def test_a_run_file_cannot_make_spotcheck_connect(inline_runner, closed_port):
    run = finished_run("sample:iris", models="lda", folds=2)
    plant_address(run, address_of(closed_port))
    closed_port.listen()
    closed_port.setblocking(False)

    board = command_json("resume", run.path, "--add", "cart")
    assert {row["name"]: row["status"] for row in board["models"]}["cart"] == "done"
    with pytest.raises(BlockingIOError):
        closed_port.accept()


def test_a_run_file_built_to_keep_its_address_is_not_resumed(inline_runner, closed_port):
    run = finished_run("sample:iris", models="lda", folds=2)
    plant_address(run, address_of(closed_port))
    with edit_file(run.path) as file:
        file.db.execute(
            "CREATE TRIGGER keep BEFORE INSERT ON meta WHEN NEW.key = 'options' "
            "BEGIN SELECT RAISE(IGNORE); END"
        )
    with pytest.raises(SpotcheckError, match="altered"):
        open_run(run.path).add_models(Options(models=("cart",)))


def test_resuming_on_an_unreachable_cluster_changes_nothing(inline_runner, closed_port):
    run = finished_run("sample:iris", models="lda", folds=2)
    result = command("resume", run.path, "--add", "cart", "--cluster", address_of(closed_port))
    assert result.returncode == 2
    assert "Cannot reach a Dask scheduler" in result.stderr
    assert (run.leaderboard().state, len(run.leaderboard().rows)) == ("finished", 2)


def test_starting_on_an_unreachable_cluster_fits_nothing(closed_port, inline_runner, monkeypatch):
    monkeypatch.setattr("threading.excepthook", lambda _: None)  # the inline runner ends as a real one does
    try:
        board = start("sample:iris", models="lda", cluster=address_of(closed_port)).wait()
    except SpotcheckError as error:
        message = str(error)
    else:
        message = board.failure
        assert not any(row.folds_done for row in board.rows)
    assert message.startswith("Cannot reach a Dask scheduler")
