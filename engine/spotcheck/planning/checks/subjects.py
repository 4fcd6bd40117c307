"""The check for a column that identifies subjects, such as patients, that have several rows each."""

from dataclasses import dataclass, field, replace

import numpy as np

from spotcheck.data.finding import Finding
from spotcheck.data.identifiers import MEASUREMENT_NAME, SUBJECTS, name_words
from spotcheck.data.schema import Column
from spotcheck.planning.checks.table import AuditedTable, neighbours, pair_similarity, ranks
from spotcheck.planning.names import CLOCK_WORDS, format_option, typed, vocabulary, words
from spotcheck.planning.target import Target
from spotcheck.resampling.resampling import Resampling
from spotcheck.runtime.words import listed

SUBJECT_WORDS = vocabulary(
    SUBJECTS.replace("|", " ") + " subj pt cust individual volunteer donor pupil mouse rat"
)
KEY_WORDS = vocabulary("id uid uuid guid key")
NUMBERING_WORDS = vocabulary("no nr num number code name ref #")
CATEGORY_WORDS = vocabulary(
    "model make brand manufacturer species breed variety genus type kind class category subcategory genre "
    "status level grade state country region province county city district neighborhood neighbourhood zip "
    "zipcode postcode department occupation job industry sector language currency channel color colour "
    "month week weekday hour year age"
)
SCHOOL_SUBJECTS = vocabulary(
    "math maths mathematics algebra geometry calculus statistics physics chemistry biology science sciences "
    "history geography english french german spanish latin language languages literature reading writing art "
    "arts music drama economics business accounting law medicine engineering computing philosophy psychology "
    "sociology politics religion education studies sport sports"
)
MIN_SHARE_OF_SCHOOL_SUBJECTS = 0.25
MIN_SUBJECTS, MIN_KEYS, MIN_UNNAMED = 10, 30, 15
EXPLAINED = 0.9
SMOOTH = 0.5  # rows with neighbouring values are this alike in a measurement, not in a label
MAX_SUBJECT_SHARE = 0.25
MIN_PAIRS = 10
MAX_LABELS_READ = 200
MAX_ROWS, MAX_CELLS, MAX_REFERENCE_COLUMNS = 20_000, 2_000_000, 15

# From the surest sign to the weakest.
SHARES_AGGREGATES, NAMED_SUBJECT, NAMED_KEY, UNNAMED = range(4)


@dataclass(frozen=True)
class Suspect:
    """A column that may identify subjects, with the kind of evidence for it."""

    name: str
    sign: int
    may_be_category: bool
    explained: float = field(default=0.0, compare=False)  # the share of the target, once that is read


def suspected_subjects(table: AuditedTable, copy_ids: np.ndarray | None) -> list[Suspect]:
    """Return the columns that may identify subjects, the surest first.

    This half of the check does not read the target.
    """
    columns = [
        column
        for column in table.columns.values()
        if column.role not in ("target", "fold", "weight")
        and column.name not in table.keys
        and not table.is_aggregate(column.name)
        and column.name != table.choices.time
        and column.kind in ("number", "category", "text")
        and MIN_SUBJECTS <= column.distinct < len(table.frame) - column.missing
        and not _is_plain_feature(table, column)
    ]
    signs = {column.name: sign for column in columns if (sign := _named_sign(table, column)) is not None}
    unnamed = [column for column in columns if column.name not in signs and column.name not in table.joined]
    signs |= dict.fromkeys(_explaining_columns(table, unnamed, copy_ids), UNNAMED)
    suspects = [Suspect(name, sign, _may_be_category(name)) for name, sign in signs.items()]
    return sorted(suspects, key=lambda suspect: suspect.sign)


def confirmed_subjects(
    suspects: list[Suspect], table: AuditedTable, target: Target | None, rows: np.ndarray
) -> list[Suspect]:
    """Return the suspects that the target confirms in `rows`, the best first."""
    if target is None or not suspects:
        return [suspect for suspect in suspects if suspect.sign != UNNAMED]
    rows = table.sample(rows, MAX_ROWS, target)
    values = target.values[rows] if target.labels else ranks(target.values[rows])
    measured = []
    for suspect in suspects:
        first, second, equal = neighbours(table.numbers([table.columns[suspect.name]], rows)[:, 0])
        similarity = 0
        if equal.any():
            similarity = pair_similarity(values, first[equal], second[equal], bool(target.labels))[0]
        measured.append(replace(suspect, explained=round(float(np.nan_to_num(similarity)), 2)))
    confirmed = [s for s in measured if s.sign != UNNAMED or s.explained >= EXPLAINED]
    # A key that fixes the target is the one that leaks, whatever the others are called.
    return sorted(confirmed, key=lambda s: (s.sign == UNNAMED, s.explained < EXPLAINED, s.sign, -s.explained))


def _is_plain_feature(table: AuditedTable, column: Column) -> bool:
    """Return whether a column is a school subject, a time of measurement, or a sorted measurement."""
    parts = words(column.name)
    if not SUBJECT_WORDS.isdisjoint(parts) or not KEY_WORDS.isdisjoint(parts):
        if column.stored != "text":
            return False
        labels = table.frame[column.name].dropna().unique()[:MAX_LABELS_READ]
        taught = [not SCHOOL_SUBJECTS.isdisjoint(words(str(label))) for label in labels]
        return "subject" in parts and bool(np.mean(taught) >= MIN_SHARE_OF_SCHOOL_SUBJECTS)
    if not CLOCK_WORDS.isdisjoint(parts[:1]):
        return True
    if column.kind != "number" or not MEASUREMENT_NAME.search(name_words(column.name)):
        return False
    values = table.frame[column.name].dropna()
    return values.is_monotonic_increasing or values.is_monotonic_decreasing


def _named_sign(table: AuditedTable, column: Column) -> int | None:
    """Return the evidence in a column's name: NAMED_SUBJECT, NAMED_KEY or None."""
    parts = [part for part in words(column.name) if not part.isdigit()]
    if len(parts) == 1 and parts[0].endswith("id") and parts[0][:-2] in SUBJECT_WORDS:
        parts = [parts[0][:-2], "id"]
    if parts[:1] == ["id"]:
        parts = [*parts[1:], "id"]
    if not parts:
        return None
    numbered = len(parts) > 1 and parts[-1] in KEY_WORDS | NUMBERING_WORDS and parts[-2] in SUBJECT_WORDS
    bare = len(parts) == 1 and parts[0] in SUBJECT_WORDS and column.kind != "text"
    keyed = parts[-1] in KEY_WORDS and column.distinct >= MIN_KEYS
    if not (numbered or bare or keyed):
        return None
    if column.stored == "number":
        values = np.nan_to_num(table.frame[column.name].to_numpy(), posinf=0, neginf=0)
        if (values % 1).any():
            return None
    return NAMED_SUBJECT if numbered or bare else NAMED_KEY


def _may_be_category(name: str) -> bool:
    parts = [part for part in words(name) if part not in KEY_WORDS | NUMBERING_WORDS]
    return bool(parts) and parts[-1] in CATEGORY_WORDS


def _explaining_columns(table: AuditedTable, columns: list[Column], copy_ids: np.ndarray | None) -> list[str]:
    """Return the columns whose values each mark a cluster of near-identical rows, the tightest first."""
    # Among copies every column would pass, so one of each is looked at.
    rows = np.arange(len(table.frame)) if copy_ids is None else np.unique(copy_ids, return_index=True)[1]
    columns = [column for column in columns if MIN_UNNAMED <= column.distinct <= 0.6 * len(rows)]
    if not columns:
        return []
    rows = table.sample(rows, min(MAX_ROWS, max(500, MAX_CELLS // len(columns))))
    references, are_labels = _reference_columns(table)
    values = ranks(table.numbers(references, rows))
    values = np.where(np.isnan(values), len(rows) / 2, values)
    found = {}
    for column, cells in zip(columns, table.numbers(columns, rows).T, strict=True):
        others = values[:, [reference is not column for reference in references]]
        if (similarity := _cluster_similarity(column, cells, others, are_labels)) >= EXPLAINED:
            found[column.name] = (column.stored != "text", -round(similarity, 2), -column.distinct)
    return sorted(found, key=found.__getitem__)


def _reference_columns(table: AuditedTable) -> tuple[list[Column], bool]:
    """Choose the features on which rows are compared, and return whether they are categorical.

    They are numeric columns from across the table, unless it has too few.
    """
    features = [column for column in table.features if column.name not in table.joined]
    numbers = [column for column in features if column.kind == "number"]
    labels = [column for column in features if column.kind == "category"]
    are_labels = not numbers or (len(numbers) == 1 and len(labels) > 2)
    columns = labels if are_labels else numbers
    return columns[:: len(columns) // MAX_REFERENCE_COLUMNS + 1], are_labels


def _cluster_similarity(column: Column, cells: np.ndarray, others: np.ndarray, are_labels: bool) -> float:
    first, second, equal = neighbours(cells)
    if equal.sum() < MIN_PAIRS or equal.all() or others.shape[1] == 0:
        return 0.0
    within = float(np.median(np.nan_to_num(pair_similarity(others, first[equal], second[equal], are_labels))))
    if within < EXPLAINED:
        return 0.0
    if np.unique(cells[first], return_counts=True)[1].max() > MAX_SUBJECT_SHARE * len(first):
        return 0.0
    across = np.median(np.nan_to_num(pair_similarity(others, first[~equal], second[~equal], are_labels)))
    return 0.0 if column.kind == "number" and across >= SMOOTH else within


def subjects_finding(table: AuditedTable, suspect: Suspect, resampling: Resampling, override: str) -> Finding:
    name, column = suspect.name, table.columns[suspect.name]
    signs = {
        UNNAMED: "rows that share one are nearly identical",
        SHARES_AGGREGATES: "rows that share one share their related rows",
    }
    sign = signs.get(suspect.sign, "is named like a key")
    seen = f"{name} has {column.distinct:,} values over {len(table.frame):,} rows, and {sign}."
    kept = name in table.choices.keep
    unused = "is not used as a category" if column.stored == "text" else "is not used as a feature"
    role = "stays a feature, as --keep asks" if kept else unused
    keep = "" if kept else f" {typed('--keep', name)} makes it a feature."
    if resampling.grouped:
        headline = f"Folds keep each {name} together"
        done = f"Its rows share a fold, so the scores are for an unseen {name}."
        undo = "--group none undoes this."
    elif resampling.time and not resampling.groups_recur:
        headline = f"Folds keep each {name} together"
        done = f"Its rows share one time, and so a fold: the scores are for an unseen {name}."
        undo = "--time none --group none undoes this."
    elif resampling.time:
        headline = f"Scores are for a known {name} at later dates"
        done = f"The folds follow time, so a tested {name} is usually in training too, at earlier dates."
        if suspect.explained >= EXPLAINED:
            headline = f"Models may only be memorising each {name}"
            done += " The target hardly changes within one, so a model can score well by recall alone."
        undo = f"Add {format_option('--group', name)} to test only unseen ones."
    else:
        headline = f"Repeated {name} may inflate the scores"
        done = f"With {override}, one {name} can be in training and testing, so the scores may be too good."
        undo = f"Leave out {override} to keep its rows together."
    return Finding("repeated-subjects", (name,), headline, seen, f"{done} The column {role}.", undo + keep)


def possible_groups_finding(names: list[str]) -> Finding:
    return Finding(
        "possible-groups",
        tuple(names),
        f"Rows share values of {listed(names)}",
        f"Several rows share each value of {listed(names)}, which may be a group or an ordinary category.",
        "The folds do not keep those rows together, so the scores are for values seen in training.",
        f"If new rows will bring new values, use {format_option('--group', names[0])}.",
    )
