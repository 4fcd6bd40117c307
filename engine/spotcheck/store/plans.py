"""Storing a run's Plan, with its target, its Resampling and its splits."""

from dataclasses import replace

import numpy as np

from spotcheck.planning.plan import Plan
from spotcheck.resampling.resampling import Resampling, Rows
from spotcheck.resampling.splitters import Split
from spotcheck.runtime.targets import Anchors
from spotcheck.serialization import dump, load
from spotcheck.store.arrays import pack_positions, read_array, unpack_positions, write_array
from spotcheck.store.results import HOLDOUT, count_test_set_use
from spotcheck.store.runfile import RunFile
from spotcheck.tasks.registry import TASKS


def write_plan(file: RunFile, plan: Plan, rows: Rows) -> None:
    file.set("plan", dump(plan))
    write_resampling(file, rows.resampling)
    for number in range(plan.earlier_looks):
        count_test_set_use(file, f"look {number + 1}, in an earlier run")
    arrays = {
        "target": rows.target,
        "units": rows.units,
        "unlabelled": rows.unlabelled,
        "weights": rows.weights,
        "anchors": None if rows.anchors is None else np.array(rows.anchors),
    } | {f"by_row {name}": array for name, array in rows.by_row.items()}
    file.set("by_row", list(rows.by_row))
    for name, array in arrays.items():
        write_array(file, name, array)
    splits = dict(enumerate(rows.splits)) | ({HOLDOUT: rows.holdout} if rows.holdout else {})
    packed = ((n, pack_positions(split.train), pack_positions(split.test)) for n, split in splits.items())
    file.db.executemany("INSERT INTO splits VALUES (?, ?, ?)", packed)


def write_resampling(file: RunFile, resampling: Resampling) -> None:
    file.set("resampling", dump(resampling))
    write_array(file, "time_index", resampling.time_index)
    write_array(file, "group_ids", resampling.group_ids)
    write_array(file, "fold_ids", resampling.fold_ids)


def read_plan(file: RunFile) -> Plan:
    return load(Plan, file.get("plan"))


def read_rows(file: RunFile) -> Rows:
    target, units, unlabelled = (read_array(file, name) for name in ("target", "units", "unlabelled"))
    resampling = replace(
        load(Resampling, file.get("resampling")),
        time_index=read_array(file, "time_index"),
        group_ids=read_array(file, "group_ids"),
        fold_ids=read_array(file, "fold_ids"),
        strata=target if TASKS[file.get("plan")["task"]].has_classes else None,
    )
    splits = {
        number: Split(unpack_positions(train), unpack_positions(test))
        for number, train, test in file.query("SELECT * FROM splits ORDER BY split", fixed=True)
    }
    holdout = splits.pop(HOLDOUT, None)
    weights, anchors = (read_array(file, name) for name in ("weights", "anchors"))
    rows = Rows(target, resampling, tuple(splits.values()), holdout, units, unlabelled, weights)
    by_row = {name: read_array(file, f"by_row {name}") for name in file.get("by_row", ())}
    return replace(rows, anchors=None if anchors is None else Anchors(*anchors), by_row=by_row)
