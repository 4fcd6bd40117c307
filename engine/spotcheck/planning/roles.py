"""The roles that the user's options give to columns."""

from dataclasses import dataclass, replace

from spotcheck.data.dataset import Dataset
from spotcheck.data.kinds import natural_kind
from spotcheck.data.schema import Column, Role
from spotcheck.data.values import resolve_columns, resolve_names
from spotcheck.errors import SpotcheckError
from spotcheck.options import Options
from spotcheck.planning.target import target_names
from spotcheck.resampling.schemes import named_column
from spotcheck.runtime.words import listed

REASONS: dict[Role, str] = {
    "target": "is the target",
    "group": "keeps its rows together in the splits",
    "fold": "names each row's fold",
    "series": "tells the series apart",
    "lagged": "is not known in advance",
    "weight": "says how much each row counts",
    "exposure": "is the exposure, to which predictions are proportional",
}


@dataclass(frozen=True)
class ColumnRoles:
    """The columns that the options name, checked against the table and each other."""

    targets: tuple[str, ...] = ()
    group: str | None = None
    time: str | None = None
    fold: str | None = None
    weight: str | None = None
    features: frozenset[str] = frozenset()
    drop: frozenset[str] = frozenset()
    keep: frozenset[str] = frozenset()
    series: tuple[str, ...] = ()
    known: tuple[str, ...] = ()
    exposure: str | None = None

    def left_out(self, name: str) -> str:
        """Return why the user's options exclude a column, or "" if they do not."""
        if name in self.drop:
            return "is excluded by you"
        if self.features and name not in self.features and name not in self.keep:
            return "is not among the features that you chose"
        return ""


def read_roles(dataset: Dataset, options: Options) -> ColumnRoles:
    """Resolve the columns that the options name, and refuse conflicting roles."""

    def resolve(name: str | None) -> str | None:
        return None if name is None else resolve_columns([name], dataset)[0]

    choices = ColumnRoles(
        target_names(dataset, options),
        resolve(named_column(options.group)),
        resolve(named_column(options.time)),
        resolve(options.fold_column),
        resolve(options.weight),
        frozenset(resolve_columns(options.features, dataset)),
        _dropped(dataset, options),
        frozenset(resolve_columns(options.keep, dataset)),
        resolve_columns(options.series, dataset),
        resolve_columns(options.known, dataset),
        resolve(options.exposure),
    )
    _refuse_clashes(choices)
    if options.layout is None:
        return choices
    others = {*choices.targets, choices.group, choices.fold, choices.weight, choices.exposure}
    given = (name for name in dataset.file_columns if name not in others and not choices.left_out(name))
    return replace(choices, keep=choices.keep.union(given))


def _dropped(dataset: Dataset, options: Options) -> frozenset[str]:
    """Resolve --drop, in which `purchases: dollars` stands for all the aggregates of that column."""
    aggregates: dict[str, list[str]] = {}
    for join in dataset.joins.values():
        for feature in join.features:
            for source in feature.sources:
                aggregates.setdefault(join.shown_columns[source], []).append(feature.name)
    names = resolve_names(options.drop, [*dataset.frame.columns, *aggregates], dataset.name)
    return frozenset(each for name in names for each in aggregates.get(name, [name]))


def _refuse_clashes(choices: ColumnRoles) -> None:
    named: dict[str, set[str | None]] = {
        "--target": set(choices.targets),
        "--group": {choices.group},
        "--time": {choices.time},
        "--fold-column": {choices.fold},
        "--weight": {choices.weight},
        "--exposure": {choices.exposure},
        "--features": set(choices.features),
        "--drop": set(choices.drop),
        "--keep": set(choices.keep),
    }
    clashes = [("--target", other) for other in named if other != "--target"]
    clashes += [("--drop", "--keep"), ("--group", "--time")]
    clashes += [("--weight", other) for other in ("--group", "--time", "--fold-column", "--keep")]
    clashes += [
        ("--exposure", other) for other in ("--weight", "--group", "--time", "--fold-column", "--drop")
    ]
    for first, second in clashes:
        if both := sorted(repr(name) for name in named[first] & named[second] if name is not None):
            raise SpotcheckError(f"Both {first} and {second} name {listed(both)}. Take it out of one.")


def chosen_role(dataset: Dataset, column: Column, choices: ColumnRoles) -> Column:
    """Return the column with the role that the options alone give it."""
    name = column.name
    if name in choices.targets:
        return with_role(replace(column, kind=natural_kind(dataset.frame[name])), "target")
    if name in (choices.weight, choices.exposure):
        return with_role(replace(column, kind="number"), "weight" if name == choices.weight else "exposure")
    if name in choices.keep and column.distinct > 0:
        kind = natural_kind(dataset.frame[name]) if column.role == "ignored" else column.kind
        return replace(column, kind=kind, role="feature", reason="")
    if name in (choices.group, choices.fold):
        return with_role(column, "group" if name == choices.group else "fold")
    if reason := choices.left_out(name):
        return with_role(column, "ignored", reason)
    return column


def with_role(column: Column, role: Role, reason: str = "") -> Column:
    """Return the column with another role, and by default with that role's usual reason."""
    return replace(column, role=role, reason=reason or REASONS.get(role, ""))
