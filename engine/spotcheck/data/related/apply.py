"""Adding the columns of related tables (--join) to a Dataset."""

from collections.abc import Collection
from dataclasses import replace

import pandas as pd

from spotcheck.data.dataset import Dataset
from spotcheck.data.derive import without_derived
from spotcheck.data.reading.convert import reraise_unreadable
from spotcheck.data.reading.table import FileTable
from spotcheck.data.related.features import with_features
from spotcheck.data.related.link import Linker
from spotcheck.data.related.sources import RelatedTable, check_distinct_titles
from spotcheck.data.values import merge_spellings
from spotcheck.data.written import written_column
from spotcheck.errors import AmbiguousJoin, SpotcheckError
from spotcheck.join_syntax import JoinText, parse_join
from spotcheck.options import Options, split_derivation
from spotcheck.runtime.parsing.cells import Style, categorical
from spotcheck.runtime.related.new_rows import with_related


def apply_joins(dataset: Dataset, options: Options) -> Dataset:
    """Add the columns of the options' related tables, reusing those that are already there."""
    if options.join and options.horizon:
        raise SpotcheckError(
            "A forecast cannot take --join, since a related row may fall within its horizon. "
            "With --horizon 0, each row is predicted from what came before it."
        )
    if set(options.join) == set(dataset.joins):
        return dataset
    check_distinct_titles(options.join)
    dataset = without_joins(dataset, options.join)
    for text in options.join:
        if text not in dataset.joins:
            dataset = _with_join(dataset, JoinText.of(text), options)
    return dataset


def without_joins(dataset: Dataset, keep: Collection[str] = ()) -> Dataset:
    """Drop the derived columns, and those of every join whose text is not in `keep`."""
    dataset = without_derived(dataset)
    joins = {text: join for text, join in dataset.joins.items() if text in keep}
    dropped = [join for text, join in dataset.joins.items() if text not in keep]
    gone = [each.name for join in dropped for each in join.features]
    if needy := [join.table for join in joins.values() if join.own_columns.keys() & gone]:
        raise SpotcheckError(
            f"The key of {needy[0]} comes from another related table, so remove {needy[0]} first."
        )
    lost = {name for join in dropped for name in join.shown_columns.values()}
    changes = tuple(change for change in dataset.changes if change.column not in lost)
    return replace(dataset, frame=dataset.frame.drop(columns=gone), joins=joins, changes=changes)


def related_table(dataset: Dataset, text: JoinText, options: Options) -> RelatedTable:
    """Return the table that a --join names, which is read only once."""
    if text.is_saved:
        raise SpotcheckError(f"A file is never opened because a run names it. Give --join again for {text}.")
    place = (*parse_join(text)[:2], id(text.held) if text.holds_frame else 0)
    if place not in dataset.related:
        dataset.related[place] = RelatedTable.read(text, options)
    return dataset.related[place]


@reraise_unreadable()
def with_test_joins(dataset: Dataset, test: FileTable | Dataset, options: Options) -> FileTable | Dataset:
    """Return a test table with the training table's joined columns, which a run's copy may have."""
    for text in map(JoinText.of, options.join):
        join = dataset.joins[text]
        if isinstance(test, Dataset) and test.joins.get(text) == join:
            continue
        related = {join.table: related_table(dataset, text, options).raw}
        if isinstance(test, Dataset):
            own = pd.DataFrame(
                {
                    name: written_column(test, name).cells.as_written()
                    for name in join.own_columns
                    if name in test.frame
                }
            )
            joined = with_related([join], own, related, options.allow_unmatched)[0]
            test = replace(
                test, frame=test.frame.assign(**_as_stored({f.name: joined[f.name] for f in join.features}))
            )
        else:
            test = with_related([join], test, related, options.allow_unmatched)[0]
    return test


def _as_stored(columns: dict[str, pd.Series]) -> dict[str, pd.Series]:
    return {
        n: cells.mask(cells == "").astype("category") if cells.dtype == "str" else cells
        for n, cells in columns.items()
    }


@reraise_unreadable()
def _with_join(dataset: Dataset, text: JoinText, options: Options) -> Dataset:
    related = related_table(dataset, text, options)
    clauses = parse_join(text)
    named = {*(mine for mine, _ in clauses.keys), *clauses.before[:1]}
    if derived := named.intersection(split_derivation(each)[0] for each in options.derive):
        raise SpotcheckError(
            f"Tables are joined before columns are derived, so {min(derived)!r} cannot link them."
        )
    try:
        rows, typed = Linker(dataset, related, clauses, options).link()
    except AmbiguousJoin as error:
        if text.holds_frame:
            error.args = (f"{error}\nFor a DataFrame, make that text its key in a dict.",)
        raise
    taken, title = {join.name for join in dataset.joins.values()}, related.title
    by_key = f"{title} by {' and '.join(mine for mine, _ in rows.join.keys)}"
    names = [title] * (not rows.join.is_own_past) + [by_key, f"{by_key} {len(taken) + 1}"]
    rows = rows.under(replace(rows.join, name=next(name for name in names if name not in taken)))
    join, columns = with_features(rows, typed)
    if clashes := [name for name in columns if name in dataset.frame]:
        raise SpotcheckError(f"{dataset.name} has a column {clashes[0]!r} already. Rename it, or {title}.")
    texts = {
        name: merge_spellings(name, categorical(cells.codes.astype("int32"), cells.categories.tolist()))[0]
        for name, cells in columns.items()
        if isinstance(cells, pd.Categorical)
    }
    shown = join.shown_columns
    changes = [
        each._replace(column=shown[each.column])
        for each in typed.changes
        if each.column in shown and each.kind != "spelling"
    ]
    return replace(
        dataset,
        changes=(*dataset.changes, *changes),
        frame=pd.concat([dataset.frame, pd.DataFrame(columns | texts)], axis=1),
        joins=dataset.joins | {str(text): join},
        styles=dataset.styles | dict.fromkeys(texts, Style(na_is_label=True)),
        paths=tuple(dict.fromkeys([*dataset.paths, *related.raw.paths])),
    )
