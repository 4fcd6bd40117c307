"""Basing a new run on an earlier one: its options, its copy of the table and its splits."""

import re
import threading
from collections.abc import Collection
from dataclasses import replace
from typing import Any

from spotcheck.api.run import Run
from spotcheck.api.runs import open_run
from spotcheck.catalog.plugins import loaded_plugins
from spotcheck.data.dataset import Dataset, EarlierRun
from spotcheck.data.derive import without_derived
from spotcheck.data.read import read_table
from spotcheck.data.reading.source import Progress
from spotcheck.data.related.apply import without_joins
from spotcheck.data.related.sources import table_title
from spotcheck.data.schema import Join, ancestry
from spotcheck.data.values import as_text
from spotcheck.data.written import as_read
from spotcheck.errors import SpotcheckError
from spotcheck.join_syntax import JoinText, parse_join
from spotcheck.options import (
    DEFAULTS,
    OF_ONE_TASK,
    READING,
    SPECS,
    SPLITTING,
    TEST_SOURCE,
    Fact,
    Options,
    flag,
    inapplicable,
    split_derivation,
    unused_by,
)
from spotcheck.planning.order import NO_ORDER
from spotcheck.planning.plan import Plan
from spotcheck.resampling.schemes import SCHEME_SETTINGS, is_none, requested_scheme
from spotcheck.store.opening import open_file
from spotcheck.store.table import read_source
from spotcheck.tasks.registry import TASKS

SPLIT_FINDINGS = ("time-order", "missing-time", "repeated-subjects", "copied-rows")
# Files, addresses and queries are never taken from a run file, and a new run needs a place of its own.
DATA_SOURCE = ("data", "table", "query")
NEVER_COPIED = (*DATA_SOURCE, *TEST_SOURCE, "join", "plugin", "cluster", "out", "name", "like", "splits_of")
# Changing the option that is a key resets the earlier run's values of the options listed for it.
RESETS = {
    "target": ("task", *OF_ONE_TASK),
    "task": OF_ONE_TASK,
    "costs": ("metric", "threshold"),
    "preset": ("models", "exclude"),
    "models": ("preset", "exclude"),
    **dict.fromkeys(TEST_SOURCE, ("holdout", "shuffle_holdout")),
    "features": ("drop", "keep"),
    "group": ("cv", "fold_column"),
    "time": ("cv", "fold_column"),
    "fold_column": ("cv", *SCHEME_SETTINGS),
    "horizon": ("cv", "repeats", "test_size"),
}


def resolve_like(options: Options, given: Collection[str] | None = None) -> Options:
    """Replace --like with the earlier run's options and --splits-of. `given` names the typed options."""
    if options.like and options.splits_of:
        raise SpotcheckError("--like takes the splits of its run already. Leave out --splits-of.")
    reference = options.like or options.splits_of
    if reference is None:
        return options
    run = open_run(reference)
    if options.like:
        earlier = replace(run.options, target=run.plan.targets)
        if earlier.threshold == "0.5" and run.plan.is_before_format_3:  # as formats 1 and 2 meant it
            earlier = replace(earlier, threshold="own")
        if run.plan.task == "multiclass" and run.plan.is_before_format_3:  # they guessed no order
            earlier = replace(earlier, order=(NO_ORDER,))
        options = merge_options(earlier, options, given)
        if is_none(",".join(options.join)):
            options = options.without("join")
        elif not options.data:  # the run's copy of the table has the joined columns
            joins = run.dataset(()).joins
            kept = [
                text for text in joins if not any(_replaces(typed, joins[text]) for typed in options.join)
            ]
            saved = [JoinText.of(text, is_saved=True) for text in kept]
            options = replace(options, join=(*saved, *options.join))
    elif all(getattr(options, name) == getattr(DEFAULTS, name) for name in SPLITTING):
        options = replace(options, **{name: getattr(run.options, name) for name in SPLITTING})
    options = replace(options, like=None, splits_of=run.reference)
    return options if options.data else _with_reading_of(run.options, options)


def _replaces(typed: str, join: Join) -> bool:
    """Return whether a --join names an earlier join's table, and no other key."""
    return table_title(typed) == join.table and parse_join(typed).keys in ((), join.keys)


def not_carried_over(options: Options) -> list[str]:
    """Return a warning for each plugin, cluster, query or join option of the earlier run that this one lacks.

    They are never copied, since a run file is not trusted to name them.
    """
    earlier = open_run(options.splits_of).options if options.splits_of else Options()
    return [
        f"The earlier run used --{name}, which is never taken from a run file. Give it again to use it."
        for name in ("plugin", "cluster", "query", *["join"] * bool(options.data))
        if getattr(earlier, name) and not getattr(options, name)
    ]


def load_table(
    options: Options,
    progress: Progress | None = None,
    cancelled: threading.Event | None = None,
    dataset: Dataset | None = None,
) -> Dataset:
    """Return a new run's table: `dataset`, or else DATA, or else the earlier run's copy.

    If the options name an earlier run, the table carries that run's splits.
    """
    if dataset is None and (options.data or not options.splits_of):
        dataset = read_table(options, progress, cancelled)
    if not options.splits_of:
        assert dataset is not None
        return dataset
    run = open_run(options.splits_of)
    stored = run.dataset()
    with open_file(run.path) as file:
        source = read_source(file)
    saved_table = source or as_read(without_derived(stored.take(slice(stored.test_from))))
    saved_joins = [text for text in options.join if JoinText.of(text).is_saved]
    saved_table = replace(without_joins(saved_table, saved_joins), test_from=None, test_name="")
    dataset = saved_table if dataset is None else dataset
    return replace(dataset, earlier_run=_earlier_run(run, stored, saved_table, dataset))


def _earlier_run(run: Run, stored: Dataset, saved_table: Dataset, dataset: Dataset) -> EarlierRun:
    plan, options, rows = run.plan, run.options, run.rows
    named = [*plan.targets, rows.resampling.time, rows.resampling.group, options.fold_column]
    shaping = ancestry([name for name in named if name], stored.derived)
    same_rows = dataset is saved_table or all(
        name in dataset.frame and as_text(dataset.frame[name]).equals(as_text(saved_table.frame[name]))
        for name in shaping.intersection(saved_table.frame.columns)
    )
    same_rows &= len(saved_table.frame) == (stored.test_from or len(stored.frame))  # unless they were summed
    board = run.leaderboard()
    return EarlierRun(
        name=board.name,
        looks=board.holdout.looks if board.holdout else 0,
        options=options,
        targets=plan.targets,
        task=plan.task,
        metric=plan.metric,
        folds=plan.scheme.folds,
        repeats=plan.scheme.repeats,
        table_rows=len(saved_table.frame),
        same_rows=same_rows,
        shaping=tuple(text for text in options.derive if split_derivation(text)[0] in shaping),
        rows=rows,
        holdout=rows.holdout.test if rows.holdout and stored.test_from is None else None,
        findings=tuple(finding for finding in plan.findings if finding.code in SPLIT_FINDINGS),
        test=_test_rows(stored, plan, options) if same_rows else None,
    )


def _test_rows(stored: Dataset, plan: Plan, options: Options) -> Dataset | None:
    """Return the run's copy of its --test file, less the columns it lacked, which were saved as blanks."""
    if stored.test_from is None:
        return None
    test, needed = without_derived(stored).take(slice(stored.test_from, None)), plan.schema.needed
    present = [name for name in test.frame.columns if name in needed or test.frame[name].notna().any()]
    name = stored.test_name or options.test or "the test file"
    present += [name for name in plan.schema.joined if name not in present]
    return replace(test, name=name, frame=test.frame[present], changes=(), paths=())


def merge_options(earlier: Options, typed: Options, given: Collection[str] | None = None) -> Options:
    """Merge the typed options into those of an earlier run, and reset any that they make meaningless."""
    if given is None:
        given = [name for name in SPECS if getattr(typed, name) != getattr(DEFAULTS, name)]
    changed = [name for name in given if getattr(typed, name) != getattr(earlier, name)]
    stale = {other for name in changed for other in RESETS.get(name, ())}
    if "cv" in changed and (kind := requested_scheme(typed)):
        stale |= set(unused_by(kind))
    if "task" in changed and (task := TASKS.get(typed.task or "")):
        stale |= set(inapplicable({Fact.PREDICTS: task.predicts}))
    if typed.horizon == 0:
        stale |= set(inapplicable({Fact.HORIZON: False}))
    derive = _merge_derivations(earlier, typed)
    values: dict[str, Any] = _merge_column_lists(earlier, typed, derive)
    values["param"] = _merge_params(earlier, typed, changed)
    values |= {name: getattr(DEFAULTS, name) for name in stale}
    values |= {
        name: getattr(typed, name) for name in (*given, *NEVER_COPIED) if name not in ("param", "kind")
    }
    if typed.data == earlier.data and not (typed.table or typed.query):
        values["table"] = earlier.table
    values |= {"derive": derive, "plugin": typed.plugin or tuple(loaded_plugins())}
    if earlier.plugin and not values["plugin"] and not {"models", "preset"} & set(given):
        raise SpotcheckError(
            f"That run uses the plugin {earlier.plugin[0]}, and a run file never loads code. "
            "If you trust it, name it again with --plugin; or choose other --models."
        )
    values |= {
        name: None for name in ("weight", "exposure", "costs", "threshold") if is_none(getattr(typed, name))
    }
    values |= {"monotone": ()} if is_none(",".join(typed.monotone)) else {}
    values["where"] = (values.get("where", earlier.where) or "").strip() or None
    return replace(earlier, **values)


def _with_reading_of(earlier: Options, options: Options) -> Options:
    """Take the earlier run's reading options, which cannot change since its copy is parsed already."""
    reading = {name: getattr(earlier, name) for name, spec in SPECS.items() if spec.group == READING}
    for name, value in reading.items():
        if getattr(options, name) not in (value, getattr(DEFAULTS, name)):
            raise SpotcheckError(
                f"{flag(name)} cannot change a run's copy of its table. Name its source as DATA."
            )
    return replace(options, **reading)


def _merge_derivations(earlier: Options, typed: Options) -> tuple[str, ...]:
    """Add the typed derivations to the earlier ones. A repeated name replaces, and `NAME=` removes."""
    by_name = {split_derivation(text)[0]: text for text in earlier.derive}
    for text in typed.derive:
        if (name := text.strip().removesuffix("=").strip()) in by_name:
            del by_name[name]
        else:
            by_name[split_derivation(text)[0]] = text
    return tuple(by_name.values())


def _merge_column_lists(
    earlier: Options, typed: Options, derive: tuple[str, ...]
) -> dict[str, tuple[str, ...]]:
    before, now = ([split_derivation(text)[0] for text in texts] for texts in (earlier.derive, derive))
    removed = set(before) - set(now)
    named = {*typed.target, *typed.drop, *typed.keep, *removed}
    added = [name for name in now if name not in before] if earlier.features else []
    lists = {"features": (*earlier.features, *added), "drop": earlier.drop, "keep": earlier.keep}
    lists = {option: tuple(name for name in names if name not in named) for option, names in lists.items()}
    kinds = (setting for setting in earlier.kind if setting.rpartition("=")[0] not in removed)
    return lists | {"kind": (*kinds, *typed.kind), "features": lists["features"] or earlier.features}


def _merge_params(earlier: Options, typed: Options, changed: Collection[str]) -> tuple[str, ...]:
    """Merge the --param options. Each switches its family on, so it is dropped if other models are chosen."""

    def family(text: str) -> str:
        return re.split(r"[.:@]", text.strip())[0]

    kept = [text for text in earlier.param if family(text) not in {*map(family, typed.param), *typed.exclude}]
    if "models" in changed or "preset" in changed:
        kept = [text for text in kept if family(text) in typed.models]
    return (*kept, *typed.param)
