"""What export and predict have a meaning for. It loads no library, so the first screens can ask."""

from spotcheck.options import READING, SPECS

# Every row gets a prediction, so there is no --sample.
READING_OPTIONS = [name for name, spec in SPECS.items() if spec.group == READING and name != "sample"]
# Their models predict one column for new rows.
DELIVERABLE = ("binary", "multiclass", "regression")


def why_undeliverable(task: str) -> str | None:
    return None if task in DELIVERABLE else f"The models of a {task} run cannot be exported, or predict."
