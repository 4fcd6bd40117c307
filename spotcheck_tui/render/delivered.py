"""What an export or a prediction made, in sentences."""

import shlex
from typing import TYPE_CHECKING

from spotcheck.tasks.threshold import OWN, parse_threshold
from spotcheck_tui.render.text import count, listed, number, size

if TYPE_CHECKING:
    import pandas as pd

    from spotcheck.api.deliver import Delivery

MAX_LABELS = 6


def delivered_lines(done: "Delivery") -> list[str]:
    assert done.path is not None
    card = done.card
    goal = parse_threshold(card.threshold_goal or OWN.typed)
    chosen = f", chosen for {goal}" if goal.is_searched else ""
    rule = f" It predicts {card.labels[1]!r} from {card.cut_off} up{chosen}." if card.threshold else ""
    every = "all " if card.output == "column" else ""
    model = f"{card.model}, fitted on {every}{card.rows:,} rows of {card.data}.{rule}"
    if done.frame is None:
        return [f"Wrote {done.path} ({size(done.path.stat().st_size)}): {model}", _usage(done)]
    wrote = f"Wrote {count(len(done.frame), 'row')} of {listed(done.frame.columns)} to {done.path}."
    return [wrote, f"Model: {model}", _spread(done)]


def _usage(done: "Delivery") -> str:
    assert done.path is not None
    path = shlex.quote(str(done.path))
    return {
        ".skops": f"To use it: spotcheck predict {path} NEW.csv --out predictions.csv",
        ".joblib": f"To use it: joblib.load({str(done.path)!r}).predict(frame)",
        ".py": f"To use it: python {path} NEW.csv predictions.csv",
    }[done.path.suffix.lower()]


def _spread(done: "Delivery") -> str:
    assert done.frame is not None
    card = done.card
    names = card.targets or [card.target]
    if len(names) == 1:
        return (
            f"Predicted: {_summed_up(done.frame[card.target], bool(card.labels) or card.output != 'column')}."
        )
    classes = card.schema.labels
    return " ".join(
        f"{name}: {_summed_up(done.frame[name], name in classes)}." for name in names[:MAX_LABELS]
    )


def _summed_up(predicted: "pd.Series", are_labels: bool) -> str:
    if not are_labels:
        low, middle, high = (number(value) for value in predicted.quantile([0, 0.5, 1]))
        return f"from {low} to {high}, median {middle}"
    counts = (f"{label!r} for {rows:,}" for label, rows in predicted.value_counts().items())
    return listed(counts, MAX_LABELS)
