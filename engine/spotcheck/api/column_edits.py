"""Edits of a run's options that change the roles and types of columns.

Each result can be typed after `spotcheck run`.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

from spotcheck.data.dataset import Dataset
from spotcheck.data.expressions import as_written
from spotcheck.data.schema import Column
from spotcheck.data.values import resolve_names
from spotcheck.errors import SpotcheckError
from spotcheck.options import LEARNING, OF_ONE_TASK, Fact, Options, inapplicable, options_in, split_derivation
from spotcheck.resampling.schemes import NONE
from spotcheck.tasks.registry import requested_task

Edit = Callable[[Options], Options]

FEATURE_ROLES = ("feature", "lagged")
COLUMN_LISTS = ("features", "drop", "keep")
OPTION_OF_ROLE = {"group": "group", "time": "time", "fold": "fold_column"}
# Options of the splits that assume the present group, time or fold column.
COLUMN_SPLIT_OPTIONS = ("cv", "gap", "leave_out")


def rejoin_names(options: Options, names: Sequence[str]) -> Options:
    """Rejoin the names that the list syntax split at their commas, so that edits can find them."""
    for option in ("target", *COLUMN_LISTS):
        try:
            changes: dict = {option: resolve_names(getattr(options, option), names, "")}
            options = replace(options, **changes)
        except SpotcheckError:
            continue  # the audit reports the unknown name
    return options


def with_target(options: Options, *names: str) -> Options:
    """Set the target columns, and clear the options that were chosen for the previous target."""
    task = requested_task(options.task)
    if options.target == names:  # where a target is optional, choosing it again removes it
        return replace(options.without("metric"), target=()) if task and not task.predicts else options
    # The task, the positive class and a metric chosen for the old target say nothing about the new one.
    stale = list(OF_ONE_TASK) if options.target else []
    if len(names) > 1 or (options.target and (task is None or task.is_guessed)):
        stale.append("task")
    return replace(_without_columns(options, set(names)).without(*stale), target=names)


def with_task(options: Options, task: str | None) -> Options:
    """Set the task, and clear the options that were chosen for the previous one."""
    if task == options.task:
        return options
    before, after = requested_task(options.task), requested_task(task)
    stale = list(OF_ONE_TASK)
    if any(each and not each.is_guessed for each in (before, after)):  # these have models of their own
        stale += ["models", "exclude", "param"]
    if after and not after.predicts:
        stale += ["target", *inapplicable({Fact.PREDICTS: False})]
    return replace(options.without(*stale), task=task)


def with_kind(options: Options, names: Sequence[str], kind: str | None) -> Options:
    """Set the type of these columns, or with None, have it inferred again."""
    picked = set(names)
    others = tuple(setting for setting in options.kind if setting.rpartition("=")[0] not in picked)
    return replace(options, kind=others + tuple(f"{name}={kind}" for name in names if kind))


def usable_names(dataset: Dataset, options: Options, is_derivation: bool) -> list[str]:
    """Return the columns as an expression names them. A derived column may not read the target."""
    forbidden = (options.target or dataset.default_target) if is_derivation else ()
    return [as_written(name) for name in dataset.frame.columns if name not in forbidden]


def derived_name(text: str) -> str:
    """Return the name of the column that a `--derive` text defines, or "" if the text is invalid."""
    try:
        return split_derivation(text)[0]
    except SpotcheckError:
        return ""  # the audit reports the error


def with_derivation(options: Options, text: str, replacing: str = "") -> Options:
    """Add a derived column, or put it in place of `replacing`, which an empty text removes."""
    name, old = split_derivation(text)[0] if text.strip() else "", derived_name(replacing)
    if old and old != name:
        if old in options.target:
            raise SpotcheckError(f"{old!r} is the target. Choose another target first.")
        options = with_kind(_without_columns(options, {old}), [old], None)
    if options.features and name and name != old:
        options = replace(options, features=(*options.features, name))
    texts = [text if other == replacing else other for other in options.derive]
    if not replacing:
        texts.append(text)
    return replace(options, derive=tuple(text.strip() for text in texts if text.strip()))


def with_join(options: Options, text: str, replacing: str = "", columns: Collection[str] = ()) -> Options:
    """Add a related table, or put it in place of `replacing`, whose `columns` no option names any more."""
    texts = [text if other == replacing else other for other in options.join] + [text] * (not replacing)
    options = with_kind(_without_columns(options, columns), list(columns), None)
    return replace(options, join=tuple(text for text in texts if text.strip()))


def with_condition(options: Options, text: str) -> Options:
    """Set the `--where` filter. An empty text removes it."""
    return replace(options, where=text.strip() or None)


def left_out(options: Options, columns: Sequence[Column]) -> Options:
    """Exclude columns. A group or time column still shapes the splits, or scores would be optimistic."""
    names = [column.name for column in columns]
    if options.features and set(options.features) <= set(names):
        raise SpotcheckError("That would leave no feature to learn from.")
    splitting = {OPTION_OF_ROLE[c.role]: c.name for c in columns if c.role in OPTION_OF_ROLE}
    options = replace(_without_columns(options, set(names) - set(splitting.values())), **splitting)  # type: ignore[arg-type]
    names = [name for name in names if name not in options.drop]
    return replace(options, drop=(*options.drop, *names))


def used(options: Options, columns: Sequence[Column]) -> Options:
    """Make columns features, by undoing the user's --drop or else by overriding the data check."""
    columns = [column for column in columns if column.role not in FEATURE_ROLES]
    assigned = {*options.drop, options.weight, options.exposure} | {
        getattr(options, option) for option in OPTION_OF_ROLE.values()
    }
    listed = set(options.features)
    unlisted = [column.name for column in columns if listed and column.name not in listed]
    released = assigned.union(unlisted)
    kept = [c.name for c in columns if c.name not in released or c.kind in ("identifier", "constant")]
    features = (*options.features, *unlisted)
    options = _without_columns(options, {column.name for column in columns}, columns)
    return replace(options, features=features, keep=(*options.keep, *kept))


def toggled(options: Options, columns: Sequence[Column]) -> Options:
    """Exclude columns if any is in use, or else use them. Those that shape the splits stay as they are."""
    columns = _without_target(columns)
    ordinary = [column for column in columns if column.role not in (*OPTION_OF_ROLE, "series")]
    if not ordinary:
        name, role = columns[0].name, columns[0].role
        raise SpotcheckError(
            f"{name!r} is the {role} column, which shapes the splits. Change its role instead."
        )
    return (left_out if any(column.role in FEATURE_ROLES for column in ordinary) else used)(options, ordinary)


def only(options: Options, columns: Sequence[Column]) -> Options:
    """Make these columns the only features."""
    names = dict.fromkeys(column.name for column in _without_target(columns))
    keep = tuple(name for name in options.keep if name in names)
    return replace(options, features=tuple(names), drop=(), keep=keep)


def with_role(options: Options, column: Column, role: str) -> Options:
    """Make a column the group, time, fold, weight or exposure column."""
    if role in ("weight", "exposure"):
        return replace(_without_columns(options, {column.name}), **{role: column.name})  # type: ignore[arg-type]
    options = _without_columns(options, {column.name}).without(*COLUMN_SPLIT_OPTIONS, "fold_column")
    if role == "fold":
        options = options.without("group", "time", "folds", "repeats", "test_size")
    return replace(options, **{OPTION_OF_ROLE[role]: column.name})  # type: ignore[arg-type]


def with_direction(options: Options, names: Sequence[str], way: str | None) -> Options:
    """Let the prediction move only "up" or "down" with these columns, or with None either way."""
    others = (text for text in options.monotone if text.rpartition("=")[0] not in names)
    return replace(options, monotone=(*others, *(f"{name}={way}" for name in names if way)))


def automatic(options: Options, columns: Sequence[Column]) -> Options:
    """Clear the user's choices for these columns, so that their roles and types are inferred."""
    names = [column.name for column in columns]
    features = tuple(dict.fromkeys((*options.features, *names))) if options.features else ()
    return replace(with_kind(_without_columns(options, set(names)), names, None), features=features)


def afresh(options: Options, target: str) -> Options:
    """Clear every choice about columns, and set the target."""
    learning = (*options_in(LEARNING), "weight", "costs", "threshold", "horizon", "series", "known")
    splitting = (*OPTION_OF_ROLE.values(), *COLUMN_SPLIT_OPTIONS)
    return replace(options.without(*learning, *splitting), target=(target,))


def _without_target(columns: Sequence[Column]) -> list[Column]:
    if others := [column for column in columns if column.role != "target"]:
        return others
    raise SpotcheckError("That column is the target. Choose another target first.")


def _without_columns(options: Options, names: Collection[str], columns: Sequence[Column] = ()) -> Options:
    """Remove these columns from every option, and switch off a guessed group or time among `columns`."""
    changes: dict = {
        option: tuple(n for n in getattr(options, option) if n not in names) for option in COLUMN_LISTS
    }
    changes |= {option: None for option in ("weight", "exposure") if getattr(options, option) in names}
    changes["monotone"] = tuple(text for text in options.monotone if text.rpartition("=")[0] not in names)
    guessed = {column.role for column in columns}
    for role, option in OPTION_OF_ROLE.items():
        if getattr(options, option) in names or role in guessed:
            changes[option] = None if getattr(options, option) in names else NONE
            options = options.without(*COLUMN_SPLIT_OPTIONS)
    return replace(options, **changes)
