"""Which columns the user's choices and the target's task make labels, so that they stay as written."""

from spotcheck.data.dataset import Dataset
from spotcheck.data.derive import kept_rows, shape_table, without_derived
from spotcheck.data.kinds import natural_kind, parse_kinds
from spotcheck.data.written import as_labels, with_kinds
from spotcheck.options import Options
from spotcheck.planning.question import read_question
from spotcheck.planning.roles import read_choices


def table_for_roles(dataset: Dataset, options: Options) -> Dataset:
    """With its derived columns, and each column in the form that its role calls for."""
    shaped = shape_table(dataset, options)
    choices, kinds = read_choices(shaped, options), parse_kinds(options.kind, shaped)
    table = with_kinds(shaped, kinds, options)
    if any(shaped.style(name).sentinels != table.style(name).sentinels for name in kinds):
        table = shape_table(without_derived(table), options)
    features = [name for name in table.written if name not in choices.targets]
    labels = [
        name
        for name in features
        if name in (choices.group, choices.fold)
        or kinds.get(name, natural_kind(table.frame[name])) in ("category", "text", "identifier")
    ]
    if table.written.keys() & choices.targets:
        target = read_question(kept_rows(table).frame, choices.targets, options, kinds)
        labels += [part.name for part in (target.parts or (target,) if target else ()) if part.labels]
    return as_labels(table, labels, choices.targets)
