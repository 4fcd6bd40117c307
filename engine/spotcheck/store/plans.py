"""The stored Plan, with its target and splits."""

import numpy as np

from spotcheck.planning.plan import Plan, Rows, Split
from spotcheck.serialization import dump, load
from spotcheck.store.arrays import pack, pack_positions, unpack, unpack_positions
from spotcheck.store.looks import count_look
from spotcheck.store.results import HOLDOUT
from spotcheck.store.runfile import RunFile

OPTIONAL_ARRAYS = ("units", "untargeted", "groups", "steps")


def write_plan(file: RunFile, plan: Plan, rows: Rows) -> None:
    file.set("plan", dump(plan))
    for number in range(plan.earlier_looks):
        count_look(file, f"look {number + 1}, in an earlier run")
    for name in ("target", *OPTIONAL_ARRAYS):
        if (array := getattr(rows, name)) is not None:
            file.db.execute("INSERT INTO arrays VALUES (?, ?)", (name, pack(array)))
    splits = dict(enumerate(rows.splits)) | ({HOLDOUT: rows.holdout} if rows.holdout else {})
    file.db.executemany(
        "INSERT INTO splits VALUES (?, ?, ?)",
        (
            (number, pack_positions(split.train), pack_positions(split.test))
            for number, split in splits.items()
        ),
    )


def read_plan(file: RunFile) -> Plan:
    return load(Plan, file.get("plan"))


def read_rows(file: RunFile) -> Rows:
    arrays: dict[str, np.ndarray] = {
        name: unpack(value) for name, value in file.db.execute("SELECT name, value FROM arrays")
    }
    splits = {
        number: Split(unpack_positions(train), unpack_positions(test))
        for number, train, test in file.db.execute("SELECT split, train, test FROM splits ORDER BY split")
    }
    holdout = splits.pop(HOLDOUT, None)
    return Rows(arrays["target"], tuple(splits.values()), holdout, *map(arrays.get, OPTIONAL_ARRAYS))
