"""Pages on what new fits showed."""

import math
from collections.abc import Sequence
from itertools import accumulate

from spotcheck_tui.render.blocks import Beside, Block, Chart, Grid, Line, Words
from spotcheck_tui.render.detail_errors import Numbers, scores_alike
from spotcheck_tui.render.styles import MUTED, STRONG, WARNING
from spotcheck_tui.render.text import clip, count, decimals_for, listed, score

FITS = {
    "overfits": "It overfits: it does far better on rows that it has seen.",
    "underfits": "It underfits: the two scores are close, and other models do better.",
    "balanced": "It does not overfit: the two scores are close.",
}
MAX_ROWS = 100
MAX_BLENDS = 8


def learning(numbers: Numbers) -> list[Block]:
    sizes = [point["rows"] for point in numbers["points"]]
    more = "More rows should help." if numbers["still_improving"] else "More rows would add little."
    lead = f"{FITS[numbers['fit']]} {more}" if numbers["fit"] else "Too few sizes could be fitted to judge."
    return [Words(lead, STRONG), *_curve(numbers, "rows", sizes, [f"{size:,}" for size in sizes], False)]


def validation(numbers: Numbers) -> list[Block]:
    points, name, axis = numbers["points"], numbers["param"], numbers["axis"]
    places = [
        place if axis == "choices" else math.log10(point["value"]) if axis == "log" else point["value"]
        for place, point in enumerate(points)
    ]
    now = f"; this model has {numbers['current']}" if numbers["current"] else ""
    return [
        Words(f"The best validation score is at {name}={numbers['best']}{now}.", STRONG),
        *_curve(numbers, name, places, [point["label"] for point in points], True),
    ]


def importance(numbers: Numbers) -> list[Block]:
    columns, names = numbers["columns"][:MAX_ROWS], numbers["models"]
    means = [column["importance"] for column in columns]
    decimals = min(decimals_for(means[:1]), 4 if abs(means[0] or 0) > 1e-3 else 9)
    change = "falls" if numbers["greater_is_better"] else "rises"
    lead = Words(f"How far {numbers['metric']} {change} when a column is shuffled in held-out rows.", STRONG)
    if len(names) > 1:
        header = ["column", *(clip(name, 14) for name in names), "mean"]
        rows = [
            [c["column"], *(score(v, decimals) for v in (*c["by_model"], c["importance"]))] for c in columns
        ]
        return [lead, Grid(header, rows, bars=means), *_unmeasured(numbers)]
    header = ["column", change, "±"]
    rows = [[c["column"], score(c["importance"], decimals), score(c["std"], decimals)] for c in columns]
    if any(column["own"] is not None for column in columns):
        header.append(numbers["own_kind"])
        rows = [[*row, own] for row, own in zip(rows, scores_alike([c["own"] for c in columns]), strict=True)]
    if any(column["own_of"] for column in columns):
        header, rows = (
            [*header, "of"],
            [[*row, clip(c["own_of"] or "", 20)] for row, c in zip(rows, columns, strict=True)],
        )
    towards = numbers["towards"] and Words(
        f"A positive coefficient makes {numbers['towards']!r} more likely.", MUTED
    )
    table = Grid(header, rows, bars=means, bar_after=2)
    return [lead, table, *filter(None, [towards]), *_unmeasured(numbers), *_encoded(numbers)]


def selection(numbers: Numbers) -> list[Block]:
    blocks: list[Block] = []
    if kept := numbers["kept"]:
        always = sum(item["folds"] == numbers["folds"] for item in kept)
        lead = f"{count(len(kept), 'column')} kept in some fold, {always:,} in all {numbers['folds']:,}."
        rows = [[item["column"], f"{item['folds']} of {numbers['folds']}"] for item in kept[:MAX_ROWS]]
        bars = [item["folds"] for item in kept[:MAX_ROWS]]
        blocks += [Words(lead, STRONG), Grid(["column", "folds"], rows, bars=bars)]
        if numbers["never_kept"]:
            blocks.append(Words(f"Never kept: {listed(numbers['never_kept'], 30)}.", MUTED))
    if shares := numbers["explained_variance"]:
        totals = list(accumulate(shares))
        rows = [
            [f"{n + 1}", f"{shares[n]:.1%}", f"{totals[n]:.1%}"] for n in range(min(len(shares), MAX_ROWS))
        ]
        blocks += [
            Words(f"PCA's {count(len(shares), 'component')}: {totals[-1]:.1%} of the variance.", STRONG),
            Grid(["component", "explains", "so far"], rows, 0, shares[:MAX_ROWS]),
        ]
    return blocks or [Words("The view selects among blends of columns, not among your own.")]


def _curve(
    numbers: Numbers, name: str, places: Sequence[float], labels: Sequence[str], ticks: bool
) -> list[Block]:
    points = numbers["points"]
    lines = [Line(part, places, [point[part] for point in points]) for part in ("validation", "training")]
    for sign in (1, -1):
        edge = [p["validation_std"] and p["validation"] + sign * p["validation_std"] for p in points]
        edge = [point["validation"] if at == 0 else at for point, at in zip(points, edge, strict=True)]
        lines.append(Line("± spread" * (sign > 0 and numbers["folds"] > 1), places, edge, "guide"))
    decimals = decimals_for([next(p["validation"] for p in reversed(points) if p["validation"] is not None)])
    rows = [
        [
            clip(label, 14),
            *(score(point[key], decimals) for key in ("training", "validation", "validation_std")),
        ]
        for label, point in zip(labels, points, strict=True)
    ]
    across = f"{name} (log)" if numbers.get("axis") == "log" else name
    chart = Chart(lines, across, numbers["metric"], x_ticks=list(zip(places, labels, strict=True)) * ticks)
    failures = [
        Words(f"{name} {label} failed: {point['failure']}", WARNING)
        for label, point in zip(labels, points, strict=True)
        if point["failure"]
    ]
    return [Beside(chart, [Grid([clip(name, 12), "train", "valid.", "±"], rows, words=0)]), *failures]


def _unmeasured(numbers: Numbers) -> list[Block]:
    rest = numbers["unmeasured"] + max(len(numbers["columns"]) - MAX_ROWS, 0)
    words = f"Not listed: {count(rest, 'column')} that moved the predictions least, or went unused."
    return [Words(words, MUTED)] if rest else []


def _encoded(numbers: Numbers) -> list[Block]:
    """Needed only where the model's columns are not the user's own."""
    encoded = numbers["encoded"]
    if all(item["label"] == item["column"] for item in encoded):
        return []
    weights = [item["weight"] for item in encoded[:MAX_BLENDS]]
    rows = [[item["label"], spelt] for item, spelt in zip(encoded, scores_alike(weights), strict=False)]
    return [Grid(["largest, as the model sees them", numbers["own_kind"]], rows, bars=weights)]
