"""Giving new rows the columns of a model's related tables."""

import threading
from dataclasses import replace

from spotcheck.data.reading.convert import reraise_unreadable
from spotcheck.data.reading.table import FileTable, TrainingColumns
from spotcheck.data.related.sources import check_distinct_titles, read_related, table_title
from spotcheck.delivery.card import ModelCard
from spotcheck.errors import AmbiguousJoin, SpotcheckError
from spotcheck.join_syntax import NONE, JoinClauses, JoinText, parse_join
from spotcheck.options import Options
from spotcheck.runtime.related.join import Join
from spotcheck.runtime.related.new_rows import find_table, with_date, with_related


@reraise_unreadable()
def join_new_rows(
    card: ModelCard, table: FileTable, options: Options, is_labelled: bool, cancelled: threading.Event | None
) -> FileTable:
    """Return a table with the columns of the related tables that `options.join` names."""
    if options.join and not card.schema.joins:
        raise SpotcheckError(f"{card.model} learnt from no related table, so leave out --join.")
    check_distinct_titles(options.join)
    joins, tables, clauses = card.joins, dict[str, FileTable](), dict[str, JoinClauses]()
    for text in map(JoinText.of, options.join):
        title = table_title(text)
        meant = [join for join in joins if join.table == title] or joins
        as_text = {name for join in meant for name, column in join.columns.items() if column.type == "text"}
        names = tuple(meant[0].columns) if len({join.table for join in meant}) == 1 else ()
        related = read_related(text, options, TrainingColumns(names, as_text), cancelled)
        tables[title], clauses[title] = related, parse_join(text)
    dated = []
    for join in joins:
        if tables:
            chosen = find_table(join, joins, tables)
            join = _with_cutoff(
                join, next(clauses[name] for name in tables if tables[name] is chosen), is_labelled
            )
        dated.append(join)
    table, notes = with_related(dated, table, tables, options.allow_unmatched)
    paths = (*table.paths, *(path for related in tables.values() for path in related.paths))
    return replace(table, notes=(*table.notes, *notes), paths=paths)


def _with_cutoff(join: Join, typed: JoinClauses, is_labelled: bool) -> Join:
    """Return a join with the date that the new rows are predicted at, if training had one for all rows."""
    before = typed.before[0] if typed.before else None
    if not join.date:
        if before is not None and before.lower() != (join.cutoff.lower() or NONE):
            how = f"before each row's {join.cutoff}" if join.cutoff else "whatever their time"
            raise SpotcheckError(f"This model takes the rows of {join.table} {how}. Leave out `before`.")
        return join
    if before is None and is_labelled:
        cause = (
            f"{join.table} may hold the outcomes of these rows. Training took its rows before {join.date}."
        )
        raise AmbiguousJoin(cause, [str(typed._replace(before=("DATE",)))])
    return with_date([join], before)[0]
