"""What an export or a prediction made, in sentences."""

import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path
from platform import python_version

import pandas as pd

from spotcheck.api.deliver import SUPPORT_SUFFIX, Delivery, ModelCard
from spotcheck.api.table import as_text
from spotcheck_tui.render.text import count, listed, number, size

MAX_LABELS = 6


def delivered_sentences(done: Delivery) -> list[str]:
    assert done.path is not None
    card = done.card
    chosen = f", chosen for {done.threshold_goal}" if done.threshold_goal else ""
    rule = f" It predicts {card.labels[1]!r} from {card.cut_off} up{chosen}." if card.threshold else ""
    rows = f"{'all ' * (card.output == 'column')}{card.rows:,} rows of {card.data}"
    model = f"The model is {card.title} ({card.model}), fitted on {rows}.{rule}"
    if done.frame is None:
        return [
            _exported(done.path),
            model,
            _needs(done.path, done.requirements),
            _usage(str(done.path), not card.delivery.predicts_each_row, done.related_tables),
        ]
    columns = f"the column{'s' * (done.frame.shape[1] > 1)} {listed(done.frame.columns, MAX_LABELS)}"
    wrote = f"Wrote {count(len(done.frame), 'row')} to {done.path}, with {columns}."
    if forecast := card.schema.forecast:
        times = as_text(done.frame[forecast.timeline.time].sort_values()).tolist()
        model += f" The forecast runs from {times[0]} to {times[-1]}."
    return [wrote, model, _predicted(done.frame, card), *_extras(done, done.frame)]


def _predicted(frame: pd.DataFrame, card: ModelCard) -> str:
    if len(card.targets) < 2:
        are_labels = bool(card.labels) or card.output != "column"
        return f"Predicted: {_summed_up(frame[card.target], are_labels)}."
    each = (
        f"{name}: {_summed_up(frame[name], name in card.schema.labels)}."
        for name in card.targets[:MAX_LABELS]
    )
    return " ".join(each)


def _extras(done: Delivery, frame: pd.DataFrame) -> Iterator[str]:
    if done.interval and frame[f"low({(target := done.card.target)})"].notna().any():
        width = number((frame[f"high({target})"] - frame[f"low({target})"]).median())
        yield f"About {done.interval * 100:g}% of the true values should lie in their intervals."
        yield f"The intervals' median width is {width}."
    if done.base_values:
        (first, base), *others = done.base_values.items()
        each = (f"{number(value)} for {quantity.label!r}" for quantity, value in done.base_values.items())
        of = f"the {first.kind} of each row's likeliest class" if others else first.in_words
        bases = listed(each, MAX_LABELS) if others else number(base)
        yield f"The effects are on {of}. Those of all columns add up to it, from a base value of {bases}."


def _exported(path: Path) -> str:
    if path.suffix.lower() == ".py":
        support = path.with_suffix(SUPPORT_SUFFIX).name
        return f"Wrote {path}, and {support}, which lists your categories and must stay beside it."
    return f"Wrote {path} ({size(path.stat().st_size)})."


def _needs(path: Path, requirements: Sequence[str]) -> str:
    tool = "spotcheck, in an environment with" if path.suffix.lower() == ".skops" else "these packages:"
    return f"It was made with Python {python_version()}, and needs {tool} {' '.join(requirements)}"


def _usage(path: str, forecasts: bool, related: Sequence[str]) -> str:
    table, frame, out = ("", "", "forecast.csv") if forecasts else (" NEW.csv", "frame", "predictions.csv")
    table += "".join(f" --join {shlex.quote(f'{name}.csv')}" for name in related)
    frame += ", join=related_frames" * bool(related)
    return {
        "skops": f"To use it: spotcheck predict {shlex.quote(path)}{table} --out {out}",
        "joblib": f"To use it: joblib.load({path!r}).predict({frame})",
        "py": f"To use it: python {shlex.quote(path)}{table} {out} [--train FILE]",
    }[path.rpartition(".")[2].lower()]


def _summed_up(predicted: pd.Series, are_labels: bool) -> str:
    if not are_labels:
        low, middle, high = (number(value) for value in predicted.quantile([0, 0.5, 1]))
        return f"from {low} to {high}, median {middle}"
    return listed((f"{label!r} for {rows:,}" for label, rows in predicted.value_counts().items()), MAX_LABELS)
