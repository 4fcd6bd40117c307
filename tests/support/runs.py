"""Making a run, and reading what it stored."""

from spotcheck.api.public import start
from spotcheck.store.opening import open_file
from spotcheck.store.plans import read_rows
from spotcheck.store.results import read_entries, read_predictions


def finished_run(data, **options):
    """With the `inline_runner` fixture it takes a fraction of a second; without, real processes."""
    run = start(data, **options)
    board = run.wait()
    assert board.state == "finished", run.log()
    return run


def by_name(board):
    return {row.name: row for row in board.rows}


def outcome(board):
    """All of a board that the seed decides."""
    rows = [(row.name, row.status, row.reason, row.rank, row.scores, row.tied) for row in board.rows]
    return rows, board.expected


def stored(run):
    """The rows, the entries by name, and their predictions by name."""
    with open_file(run.path) as file:
        entries = {entry.name: entry for entry in read_entries(file)}
        return read_rows(file), entries, {name: read_predictions(file, e.id) for name, e in entries.items()}


def model(result, name):
    return next(row for row in result["models"] if row["name"] == name)


def splits_of(run):
    with open_file(run.path) as file:
        return [(split.train, split.test) for split in read_rows(file).splits]
