"""A new run from an earlier one: its choices, its copy of the table and its splits."""

import threading
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from spotcheck.api.like_options import filled_in, with_reading_of
from spotcheck.api.run import Run
from spotcheck.api.runs import open_run
from spotcheck.data.dataset import Dataset, Outline, Precedent
from spotcheck.data.derive import without_derived
from spotcheck.data.read import read_table
from spotcheck.data.reading.source import Progress
from spotcheck.data.schema import ancestry
from spotcheck.data.values import as_text
from spotcheck.data.written import as_read
from spotcheck.errors import SpotcheckError
from spotcheck.options import Options, split_derivation
from spotcheck.planning.plan import Plan, Rows, known_rows
from spotcheck.planning.schemes import named_column
from spotcheck.store.plans import read_rows
from spotcheck.store.runfile import open_file
from spotcheck.store.table import read_dataset

ABOUT_SPLITS = ("time-order", "missing-time", "repeated-subjects", "copied-rows")


def resolve_like(options: Options, given: Collection[str] | None = None) -> Options:
    """With --like spelt out as every choice and --splits-of. `given` names the options that were typed."""
    if options.like and options.splits_of:
        raise SpotcheckError("--like takes the splits of its run already. Leave out --splits-of.")
    reference = options.like or options.splits_of
    if reference is None:
        return options
    run = open_run(reference)
    if options.like:
        options = filled_in(replace(run.options, target=run.plan.targets), options, given)
    options = replace(options, like=None, splits_of=run.reference)
    return options if options.data else with_reading_of(run.options, options)


def not_carried_over(options: Options) -> list[str]:
    """What the earlier run used and this one does not, since a run file is not trusted to name it."""
    earlier = open_run(options.splits_of).options if options.splits_of else Options()
    return [
        f"The earlier run used --{name}, which is never taken from a run file. Give it again to use it."
        for name in ("plugin", "cluster")
        if getattr(earlier, name) and not getattr(options, name)
    ]


def load_table(
    options: Options,
    progress: Progress | None = None,
    cancelled: threading.Event | None = None,
    dataset: Dataset | None = None,
) -> Dataset:
    """`dataset`, or else DATA, or else the earlier run's copy; with that run's splits, if one is named."""
    if dataset is None and (options.data or not options.splits_of):
        dataset = read_table(options, progress, cancelled)
    if not options.splits_of:
        assert dataset is not None
        return dataset
    run = open_run(options.splits_of)
    with open_file(run.path) as file:
        stored, rows = read_dataset(file), read_rows(file)
    if run.options.test and stored.test_from is None and rows.holdout:  # saved before that was noted
        stored = replace(stored, test_from=int(rows.holdout.test.min()))
    own = as_read(without_derived(stored.take(slice(stored.test_from))))
    own = replace(own, test_from=None, test_name="", outline=None)
    dataset = own if dataset is None else dataset
    return replace(dataset, precedent=_precedent(run, stored, rows, own, dataset))


def _precedent(run: Run, stored: Dataset, rows: Rows, own: Dataset, dataset: Dataset) -> Precedent:
    plan, options = run.plan, run.options
    outline = stored.outline or _outline(plan, options, rows, stored)
    named = [*plan.targets, outline.time, outline.subject, options.fold_column]
    shaping = ancestry([name for name in named if name], stored.derived)
    same_rows = dataset is own or all(
        name in dataset.frame and as_text(dataset.frame[name]).equals(as_text(own.frame[name]))
        for name in shaping.intersection(own.frame.columns)
    )
    board = run.board()
    return Precedent(
        name=board.name,
        looks=board.holdout.looks if board.holdout else 0,
        options=options,
        targets=plan.targets,
        task=plan.task,
        metric=plan.metric,
        kind=plan.scheme.kind,
        folds=plan.scheme.folds,
        repeats=plan.scheme.repeats,
        table_rows=len(own.frame),
        same_rows=same_rows,
        shaping=tuple(text for text in options.derive if split_derivation(text)[0] in shaping),
        outline=outline,
        splits=tuple((split.train, split.test) for split in rows.splits),
        findings=tuple(finding for finding in plan.findings if finding.code in ABOUT_SPLITS),
        test=_test_rows(stored, plan, options) if same_rows else None,
    )


def _outline(plan: Plan, options: Options, rows: Rows, stored: Dataset) -> Outline:
    noticed = [finding.columns[0] for finding in plan.findings if finding.code == "repeated-subjects"]
    subject = named_column(options.group) or next(iter(noticed), None)
    time = next(iter(plan.schema.named("time")), None)
    known = known_rows(rows.target)
    used = rows.holdout.train if rows.holdout else np.flatnonzero(known)
    if time and not rows.holdout:
        used = used[stored.frame[time].notna().to_numpy()[used]]
    locked = rows.holdout.test if rows.holdout and stored.test_from is None else None
    copies = None
    if rows.units is not None and not (time or subject):
        copies = np.where(known, rows.units, len(known) + np.arange(len(known)))
    grouped = bool(named_column(options.group)) if time else bool(plan.scheme.question)
    return Outline(time, subject if rows.units is not None else None, grouped, used, locked, copies)


def _test_rows(stored: Dataset, plan: Plan, options: Options) -> Dataset | None:
    """The run's own copy of its --test file. A column that the file lacked was saved as blanks."""
    if stored.test_from is None:
        return None
    test, needed = without_derived(stored).take(slice(stored.test_from, None)), plan.schema.needed
    present = [name for name in test.frame.columns if name in needed or test.frame[name].notna().any()]
    name = stored.test_name or options.test or "the test file"
    return replace(test, name=name, frame=test.frame[present], changes=(), paths=())
