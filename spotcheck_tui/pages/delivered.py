"""What an export or a prediction made, in sentences."""

import shlex

import pandas as pd

from spotcheck.api.deliver import Delivery
from spotcheck_tui.render.text import count, listed, number, size

MAX_LABELS = 6


def delivered_sentences(done: Delivery) -> list[str]:
    assert done.path is not None
    card = done.card
    chosen = f", chosen for {done.threshold_goal}" if done.threshold_goal else ""
    rule = f" It predicts {card.labels[1]!r} from {card.cut_off} up{chosen}." if card.threshold else ""
    rows = f"{'all ' * (card.output == 'column')}{card.rows:,} rows of {card.data}"
    model = f"The model is {done.title} ({card.model}), fitted on {rows}.{rule}"
    if done.frame is None:
        return [f"Wrote {done.path} ({size(done.path.stat().st_size)}).", model, _usage(str(done.path))]
    wrote = f"Wrote {count(len(done.frame), 'row')} of {listed(done.frame.columns)} to {done.path}."
    if len(card.targets) < 2:
        are_labels = bool(card.labels) or card.output != "column"
        return [wrote, model, f"Predicted: {_summed_up(done.frame[card.target], are_labels)}."]
    each = (
        f"{name}: {_summed_up(done.frame[name], name in card.schema.labels)}."
        for name in card.targets[:MAX_LABELS]
    )
    return [wrote, model, " ".join(each)]


def _usage(path: str) -> str:
    return {
        "skops": f"To use it: spotcheck predict {shlex.quote(path)} NEW.csv --out predictions.csv",
        "joblib": f"To use it: joblib.load({path!r}).predict(frame)",
        "py": f"To use it: python {shlex.quote(path)} NEW.csv predictions.csv",
    }[path.rpartition(".")[2].lower()]


def _summed_up(predicted: pd.Series, are_labels: bool) -> str:
    if not are_labels:
        low, middle, high = (number(value) for value in predicted.quantile([0, 0.5, 1]))
        return f"from {low} to {high}, median {middle}"
    return listed((f"{label!r} for {rows:,}" for label, rows in predicted.value_counts().items()), MAX_LABELS)
