"""How typed options override those of an earlier run."""

import re
from collections.abc import Collection
from dataclasses import replace
from typing import Any

from spotcheck.catalog.plugins import loaded_plugins
from spotcheck.errors import SpotcheckError
from spotcheck.options import DEFAULTS, READING, SPECS, Options, flag, split_derivation
from spotcheck.planning.resampling import has_no_meaning
from spotcheck.planning.schemes import SCHEMES, asked_scheme
from spotcheck.tasks.registry import TASKS

# Files and addresses are never taken from a run file, and a new run needs a place of its own.
NEVER_COPIED = ("data", "plugin", "test", "cluster", "out", "name", "like", "splits_of")
SCHEME_SETTINGS = {name for scheme in SCHEMES.values() for name in scheme.uses}
# Typing the first makes the earlier choices of the others meaningless.
DISPLACES = {
    "target": ("task", "positive", "metric"),
    "task": ("positive", "metric"),
    "preset": ("models", "exclude"),
    "models": ("preset", "exclude"),
    "test": ("holdout",),
    "features": ("drop", "keep"),
    "group": ("cv", "fold_column"),
    "time": ("cv", "fold_column"),
    "fold_column": ("cv", *SCHEME_SETTINGS),
}


def filled_in(earlier: Options, typed: Options, given: Collection[str] | None = None) -> Options:
    if given is None:
        given = [name for name in SPECS if getattr(typed, name) != getattr(DEFAULTS, name)]
    changed = [name for name in given if getattr(typed, name) != getattr(earlier, name)]
    stale = {other for name in changed for other in DISPLACES.get(name, ())}
    if "cv" in changed and (kind := asked_scheme(typed)):
        stale |= SCHEME_SETTINGS.difference(SCHEMES[kind].uses)
    if "task" in changed and (task := TASKS.get(typed.task or "")) and not task.predicts:
        stale |= set(filter(has_no_meaning, SPECS))
    derive = _derivations(earlier, typed)
    values: dict[str, Any] = _column_lists(earlier, typed, derive) | {
        "param": _parameters(earlier, typed, changed)
    }
    values |= {name: getattr(DEFAULTS, name) for name in stale}
    values |= {
        name: getattr(typed, name) for name in (*given, *NEVER_COPIED) if name not in ("param", "kind")
    }
    values |= {"derive": derive, "plugin": typed.plugin or tuple(loaded_plugins())}
    if earlier.plugin and not values["plugin"] and not {"models", "preset"} & set(given):
        raise SpotcheckError(
            f"That run uses the plugin {earlier.plugin[0]}, and a run file never loads code. "
            "If you trust it, name it again with --plugin; or choose other --models."
        )
    values["where"] = (values.get("where", earlier.where) or "").strip() or None
    return replace(earlier, **values)


def with_reading_of(earlier: Options, options: Options) -> Options:
    """A run's copy of its table has been read already."""
    reading = {name: getattr(earlier, name) for name, spec in SPECS.items() if spec.group == READING}
    for name, value in reading.items():
        if getattr(options, name) not in (value, getattr(DEFAULTS, name)):
            raise SpotcheckError(
                f"{flag(name)} cannot change a run's copy of its table. Name the file as DATA."
            )
    return replace(options, **reading)


def _derivations(earlier: Options, typed: Options) -> tuple[str, ...]:
    """Typed ones are added. One with an earlier name takes its place, and `NAME=` removes it."""
    by_name = {split_derivation(text)[0]: text for text in earlier.derive}
    for text in typed.derive:
        if (name := text.strip().removesuffix("=").strip()) in by_name:
            del by_name[name]
        else:
            by_name[split_derivation(text)[0]] = text
    return tuple(by_name.values())


def _column_lists(earlier: Options, typed: Options, derive: tuple[str, ...]) -> dict[str, tuple[str, ...]]:
    before, now = ([split_derivation(text)[0] for text in texts] for texts in (earlier.derive, derive))
    removed = set(before) - set(now)
    named = {*typed.target, *typed.drop, *typed.keep, *removed}
    added = [name for name in now if name not in before] if earlier.features else []
    lists = {"features": (*earlier.features, *added), "drop": earlier.drop, "keep": earlier.keep}
    lists = {option: tuple(name for name in names if name not in named) for option, names in lists.items()}
    kinds = (setting for setting in earlier.kind if setting.rpartition("=")[0] not in removed)
    return lists | {"kind": (*kinds, *typed.kind), "features": lists["features"] or earlier.features}


def _parameters(earlier: Options, typed: Options, changed: Collection[str]) -> tuple[str, ...]:
    """A --param also switches its family on, so it goes when other models are chosen."""

    def family(text: str) -> str:
        return re.split(r"[.:@]", text.strip())[0]

    kept = [text for text in earlier.param if family(text) not in {*map(family, typed.param), *typed.exclude}]
    if "models" in changed or "preset" in changed:
        kept = [text for text in kept if family(text) in typed.models]
    return (*kept, *typed.param)
