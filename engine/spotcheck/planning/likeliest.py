"""Which column is probably the one to predict."""

from dataclasses import replace

from spotcheck.data.dataset import Dataset
from spotcheck.data.kinds import describe_columns
from spotcheck.data.schema import Column
from spotcheck.errors import SpotcheckError
from spotcheck.planning.names import vocabulary, words

SAYS_TARGET = vocabulary("target label class y outcome response")
OFTEN_PREDICTED = vocabulary(
    "survived churn churned diagnosis species fraud attrition exited spam defaulted result "
    "price saleprice quality sentiment"
)
WIDE = 200  # of more columns, only those at the ends or with a telling name are looked at
ENDS = 5
MANY_LABELS = 20


def likeliest_target(dataset: Dataset) -> str:
    if dataset.default_target:
        return dataset.default_target[0]
    names = list(dataset.frame.columns)[: dataset.frame.shape[1] - len(dataset.derived)]
    if not names:
        raise SpotcheckError(f"{dataset.name} has no columns.")
    if len(names) > WIDE:
        names = [name for at, name in enumerate(names) if min(at, len(names) - 1 - at) < ENDS or _hint(name)]
    columns = describe_columns(replace(dataset, frame=dataset.frame[names]))[0]
    usable = [column for column in columns if _can_be_learnt(column, len(dataset.frame))]
    if not usable:
        return str(names[-1])
    # Of equals the last wins, since most files end with their target.
    return max(reversed(usable), key=lambda column: _likelihood(column, usable, len(dataset.frame))).name


def _can_be_learnt(column: Column, rows: int) -> bool:
    if column.kind == "category":
        return 2 <= column.distinct <= max(MANY_LABELS, rows / 4)
    return column.kind == "number"


def _hint(name: str) -> float:
    parts = words(name)
    if len(parts) == 1 and parts[0] in SAYS_TARGET:
        return 6
    if parts and parts[-1] in ("target", "label", "outcome"):
        return 4
    if len(parts) == 1 and parts[0] in OFTEN_PREDICTED:
        return 4
    return 2 if OFTEN_PREDICTED.intersection(parts) or parts[:1] == ["target"] else 0


def _likelihood(column: Column, usable: list[Column], rows: int) -> float:
    name = column.name.casefold()
    others = [other for other in usable if other is not column]
    is_coordinate = name == "y" and any(other.name.casefold() == "x" for other in others)
    is_ticket_class = name == "class" and any(_hint(other.name) >= 4 for other in others)
    score = 0.0 if is_coordinate or is_ticket_class else _hint(column.name)
    score += 3 if column is usable[-1] else 1 if column is usable[0] else 0
    if column.distinct <= MANY_LABELS and len(others) >= 3:
        only_labels = column.kind == "category" and all(other.kind == "number" for other in others)
        only_classes = all(other.distinct > MANY_LABELS for other in others)
        # One column of classes ahead of many measurements.
        score += 2.5 if only_classes or (only_labels and len(others) >= 10) else 0
    return score - (4 if column.missing > rows / 2 else 0)
