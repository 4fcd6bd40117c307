"""Checks of --derive and --where, such as for columns that are derived from the target."""

from spotcheck.data.dataset import Dataset
from spotcheck.data.finding import Finding
from spotcheck.data.findings import sentences
from spotcheck.data.kinds import DISTINCT_TEXT
from spotcheck.data.schema import ancestry
from spotcheck.errors import SpotcheckError
from spotcheck.planning.checks.table import AuditedTable
from spotcheck.planning.names import typed
from spotcheck.planning.roles import with_role
from spotcheck.runtime.words import counted, listed


def refuse_deriving_from(target: str | None, dataset: Dataset) -> None:
    """Raise SpotcheckError if another column is derived from the target."""
    for item in dataset.derived:
        if item.name != target and target in ancestry([item.name], dataset.derived):
            raise SpotcheckError(
                f"{item.name!r} is derived from the target {target!r}, so it would give the answer away, and "
                f"new rows could not have it. Remove {item.name}={item.expression}, or change the target."
            )


def exclude_target_sources(table: AuditedTable, dataset: Dataset) -> Finding | None:
    """Exclude the sources of a derived target and any column made from them, since they leak it."""
    targets = table.choices.targets
    sources_of_target = ancestry(targets, dataset.derived) - set(targets) - table.choices.keep
    names = tuple(
        name
        for name, column in table.columns.items()
        if sources_of_target and name not in table.choices.keep
        if column.role == "feature" or column.reason == DISTINCT_TEXT  # which may yet be read as text
        if sources_of_target & ancestry([name], dataset.derived)
    )
    for name in names:
        reason = "goes into the target" if name in sources_of_target else "shares a source with the target"
        table.columns[name] = with_role(table.columns[name], "ignored", reason)
    if not names:
        return None
    return Finding(
        "derived-target",
        names,
        f"Excluded for sharing a source with the target: {listed(names)}",
        f"The target {listed(targets)} is derived from {listed(sorted(sources_of_target))}.",
        f"{listed(names)} would give it away, and {'is' if len(names) == 1 else 'are'} excluded.",
        f"If one is known before the outcome: {typed('--keep', names[0])}.",
    )


def derivation_findings(dataset: Dataset, targets: tuple[str, ...]) -> list[Finding]:
    """Report the rows that --where keeps, any filter on the target, and failed derivations."""
    findings = [_where_on_target(dataset, target) for target in targets]
    findings += [_rows_kept(dataset), _failures(dataset)]
    return [finding for finding in findings if finding]


def _where_on_target(dataset: Dataset, target: str) -> Finding | None:
    if dataset.where is None:
        return None
    read = ancestry([source.name for source in dataset.where.sources], dataset.derived)
    if not read & ancestry([target], dataset.derived):
        return None
    return Finding(
        "where-target",
        (target,),
        f"Rows were chosen by the target {target}, which changes the question",
        f"--where {dataset.where.expression} chooses rows by the answer.",
        "The scores hold only for rows whose answer meets it, and a new row's answer is not known. "
        "On all new rows the model may do much worse.",
        "Leave --where out to score on every row.",
    )


def _rows_kept(dataset: Dataset) -> Finding | None:
    if dataset.where is None or dataset.kept is None:
        return None
    where, rows = dataset.where, len(dataset.frame)
    kept = f"{int(dataset.kept.sum()):,} of {counted(rows, 'row')}"
    cause = f"a missing value, or because it failed ({where.error})" if where.error else "a missing value"
    unknown = f" In {where.missing:,} it cannot be told because of {cause}; they are left out too."
    return Finding(
        "where",
        tuple(source.name for source in where.sources),
        f"Only {kept}: {where.expression}",
        f"{kept} meet --where {where.expression}.{unknown if where.missing else ''}",
        "Models learn from those rows and are scored on them alone. `predict` still answers for every row.",
    )


def _failures(dataset: Dataset) -> Finding | None:
    facts = {
        item.name: f"has no value in {counted(item.missing, 'row')}. The first error: {item.error}"
        for item in dataset.derived
        if item.error
    }
    if not facts:
        return None
    return Finding(
        "derive-failed",
        tuple(facts),
        f"Some rows could not be derived: {listed(list(facts))}",
        sentences(facts),
        "They count as missing, in training and in prediction.",
        "Use CASE WHEN in the expression to give those rows a value.",
    )
