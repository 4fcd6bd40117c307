"""What a join means for the folds and for the target, and the findings that say how it was made."""

import numpy as np

from spotcheck.data.dataset import Dataset
from spotcheck.data.finding import Finding
from spotcheck.data.related.link import full_clauses
from spotcheck.data.schema import ancestry
from spotcheck.errors import SpotcheckError
from spotcheck.join_syntax import JoinClauses
from spotcheck.planning.checks.subjects import MIN_SUBJECTS, SHARES_AGGREGATES, Suspect
from spotcheck.planning.checks.table import AuditedTable
from spotcheck.planning.checks.time_order import MIN_TIMES
from spotcheck.planning.names import format_option
from spotcheck.planning.roles import with_role
from spotcheck.resampling.resampling import Resampling
from spotcheck.runtime.related.join import Join
from spotcheck.runtime.words import counted, listed

MIN_SHARE_REPEATED = 0.05  # of the rows; where fewer share a key, groups are enough
PERIODS = {"M": "month", "Y": "year"}


def shared_history(table: AuditedTable) -> tuple[str, str] | None:
    """Return the time that the folds must follow, and why, if a row's aggregates may hold an outcome."""
    for join in table.joins:
        has_times = join.cutoff and table.columns[join.cutoff].distinct >= MIN_TIMES
        if has_times and (join.is_own_past or _share_repeated(table, join) >= MIN_SHARE_REPEATED):
            return join.cutoff, f"and each sees in {join.table} what came of earlier ones"
    return None


def shared_keys(table: AuditedTable) -> list[Suspect]:
    """Return the keys whose rows share their aggregates, and so belong in one fold."""
    repeated = [join for join in table.joins if not join.is_lookup and _share_repeated(table, join)]
    keys = (
        max((table.columns[mine] for mine, _ in join.keys), key=lambda c: c.distinct) for join in repeated
    )
    names = dict.fromkeys(key.name for key in keys if key.distinct >= MIN_SUBJECTS)
    return [Suspect(name, SHARES_AGGREGATES, may_be_category=False) for name in names]


def exclude_leaking_aggregates(table: AuditedTable, whole: Dataset, resampling: Resampling) -> list[Finding]:
    """Exclude the aggregates that may hold a tested row's target, and those of excluded columns."""
    targets, leaking = ancestry(table.choices.targets, whole.derived), set[str]()
    for join in table.joins:
        if linked := join.own_columns.keys() & table.choices.targets:
            raise SpotcheckError(
                f"The target {min(linked)!r} cannot link {join.table}, since new rows lack it."
            )
        if not (join.is_lookup or _hides_tested_targets(table, join, resampling)):
            leaking |= {each.name for each in join.features if targets.intersection(each.sources)}
        for each in join.features:
            if join.is_own_past and each.column in table.choices.drop and each.name not in table.choices.keep:
                table.columns[each.name] = with_role(
                    table.columns[each.name], "ignored", f"comes from {each.column}, which you exclude"
                )
    features = [column.name for column in table.features if column.name not in table.choices.keep]
    names = [name for name in features if leaking & ancestry([name], whole.derived)]
    if not names:
        return []
    table.columns |= {
        name: with_role(table.columns[name], "ignored", "may hold the target of a tested row")
        for name in names
    }
    target = listed(table.choices.targets)
    return [
        Finding(
            "joined-target",
            tuple(names),
            f"{counted(len(names), 'aggregate')} of {target} excluded",
            f"A related table has a column {target}, whose aggregates may hold the targets of tested rows.",
            "Those aggregates are excluded.",
            "They are used if each row has a cutoff of its own, and the folds follow that time.",
        )
    ]


def join_finding(join: Join) -> Finding:
    """Say how a related table was linked, and how many rows it matches."""
    keys = " and ".join(mine if mine == theirs else f"{mine} = {theirs}" for mine, theirs in join.keys)
    share = f"{np.clip(join.matched, 0.01, 0.99 if join.matched < 1 else 1):.0%}"
    kind = "has one row for each key" if join.is_lookup else "is aggregated for each key"
    seen = f"{join.table} is linked by {keys}, and {kind}."
    if join.time:
        cutoff = f"its {join.cutoff}" if join.cutoff else join.date
        seen += f" A row sees only related rows whose {join.time} is before {cutoff}"
        seen += f", in an earlier {PERIODS[join.unit]}." if join.unit in PERIODS else "."
    elif not join.is_lookup:
        seen += " All its rows count, whenever they were recorded."
    seen += f" {share} of the rows have a match."
    seen += f" {join.undated:.0%} of the related rows have no time, and are never seen." * (
        join.undated >= 0.01
    )
    seen += " Some keys fail to match only by leading zeros or case." * join.near_misses
    done = f"It adds {counted(len(join.features), 'column')}, so new rows need its current rows too."
    if join.is_own_past and join.cutoff:
        done += f" Every cell of an earlier row is taken to be known at its {join.time}."
    undo = f"In full: {format_option('--join', str(full_clauses(join, JoinClauses('FILE'))))}."
    before = f", before {join.cutoff or join.date}" if join.time else ""
    return Finding(
        "joined",
        tuple(join.own_columns),
        f"{join.table} joined on {keys}{before}: {share} match",
        seen,
        done,
        undo,
    )


def _share_repeated(table: AuditedTable, join: Join) -> float:
    keys = table.frame[[mine for mine, _ in join.keys]].dropna()
    return float(keys.duplicated().sum() / len(table.frame))


def _hides_tested_targets(table: AuditedTable, join: Join, resampling: Resampling) -> bool:
    """Return whether a related target column shows no row its own target, nor a tested row's."""
    if not join.cutoff:
        return bool(join.date) and join.time not in table.columns
    is_grouped = resampling.grouped and resampling.group in dict(join.keys)
    return resampling.time == join.cutoff or is_grouped or not _share_repeated(table, join)
