"""What a model answers, as the JSON that the functions in `forms` take."""

from typing import Any

from spotcheck.data.schema import Input
from spotcheck.delivery.card import brief, target_input, typed_labels
from spotcheck.planning.plan import Plan
from spotcheck.tasks.registry import TASKS

CLUSTER = "cluster"


def form_of(plan: Plan, seen: Any) -> dict[str, Any] | None:
    """None for one column of classes or numbers. `seen` is what the task's `encode` gave."""
    task, schema = TASKS[plan.task], plan.schema
    if task.output == "column":
        return None
    if not task.predicts:
        return {"kind": task.output, "source": CLUSTER, "columns": []}
    form: dict[str, Any] = {"kind": task.output, "source": plan.targets[0]}
    if schema.tags:
        cells = brief(Input(plan.targets[0], "category", plan.targets[0], na_is_level="NA" in schema.tags))
        tags = {"tags": list(schema.tags), "separator": schema.separator}
        return form | tags | {"kind": "tags", "columns": [{"input": cells, "labels": []}]}
    columns = []
    for at, name in enumerate(plan.targets):
        labels = schema.labels.get(name, ())
        labels = labels if seen is None else tuple(labels[code] for code in seen[at])
        typed = typed_labels(labels, schema, name)
        columns.append({"input": target_input(schema, name, labels), "labels": typed})
    return form | {"columns": columns}
