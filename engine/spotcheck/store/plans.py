"""The stored Plan, with its target and splits."""

from spotcheck.planning.plan import Plan, Rows, Split
from spotcheck.serialization import dump, load
from spotcheck.store.format_1 import upgrade_schema
from spotcheck.store.results import HOLDOUT, count_look
from spotcheck.store.runfile import RunFile, pack_positions, read_array, unpack_positions, write_array

OPTIONAL_ARRAYS = ("units", "untargeted", "groups", "steps")


def write_plan(file: RunFile, plan: Plan, rows: Rows) -> None:
    file.set("plan", dump(plan))
    for number in range(plan.earlier_looks):
        count_look(file, f"look {number + 1}, in an earlier run")
    for name in ("target", *OPTIONAL_ARRAYS):
        write_array(file, name, getattr(rows, name))
    splits = dict(enumerate(rows.splits)) | ({HOLDOUT: rows.holdout} if rows.holdout else {})
    file.db.executemany(
        "INSERT INTO splits VALUES (?, ?, ?)",
        (
            (number, pack_positions(split.train), pack_positions(split.test))
            for number, split in splits.items()
        ),
    )


def read_plan(file: RunFile) -> Plan:
    plan = file.get("plan")
    if file.version == 1:
        plan["schema"] = upgrade_schema(plan["schema"], file.get("options")["na"])
    return load(Plan, plan)


def read_rows(file: RunFile) -> Rows:
    splits = {
        number: Split(unpack_positions(train), unpack_positions(test))
        for number, train, test in file.db.execute("SELECT split, train, test FROM splits ORDER BY split")
    }
    holdout = splits.pop(HOLDOUT, None)
    return Rows(
        read_array(file, "target"),
        tuple(splits.values()),
        holdout,
        *(read_array(file, n) for n in OPTIONAL_ARRAYS),
    )
