"""Pages on what new fits showed."""

import math
from collections.abc import Sequence
from itertools import accumulate

from spotcheck.api.inspection import Numbers, PlotResult
from spotcheck_tui.render.blocks import Beside, Block, Chart, Series, Table, Words, number_table
from spotcheck_tui.render.styles import MUTED, STRONG, WARNING
from spotcheck_tui.render.text import clip, count, decimals_for, listed, score, scores_alike

FITS = {
    "overfits": "It overfits: it does far better on rows that it has seen.",
    "underfits": "It underfits: the two scores are close, and other models do better.",
    "balanced": "It does not overfit: the two scores are close.",
}
MAX_ROWS, MAX_MAIN_COLUMNS, MAX_ENCODED = 100, 12, 8


def learning(answer: PlotResult) -> list[Block]:
    numbers = answer.numbers
    sizes = [point["rows"] for point in numbers["points"]]
    more = "More rows should help." if numbers["still_improving"] else "More rows would add little."
    if last := numbers["last_gain"]:
        size = score(abs(last["gain"]), _decimals([last["gain"]]))
        gain = f"{'gained' if last['gain'] >= 0 else 'lost'} {size}"
        more += f" Going from {last['from']:,} to {last['to']:,} rows {gain} on the same folds."
    lead = f"{FITS[numbers['fit']]} {more}" if numbers["fit"] else "Too few sizes could be fitted to judge."
    return [Words(lead, STRONG), *_curve(answer, "rows", sizes, [f"{size:,}" for size in sizes])]


def validation(answer: PlotResult) -> list[Block]:
    numbers = answer.numbers
    points, name, axis = numbers["points"], numbers["param"], numbers["axis"]
    places = [
        at if axis == "choices" else math.log10(point["value"]) if axis == "log" else point["value"]
        for at, point in enumerate(points)
    ]
    now = f", and this model has {numbers['current']}" if numbers["current"] else ""
    lead = Words(f"The best validation score is at {name}={numbers['best']}{now}.", STRONG)
    return [lead, *_curve(answer, name, places, [point["label"] for point in points])]


def main_columns(answer: PlotResult) -> Table:
    columns = answer.numbers["columns"][:MAX_MAIN_COLUMNS]
    means = [column["importance"] for column in columns]
    rows = [[column["column"], score(column["importance"], _decimals(means))] for column in columns]
    return number_table(["column", "importance"], rows, bars=means)


def name_width(answer: PlotResult) -> int:
    """How far a column's name may be clipped. Those of joined columns differ only in their ends."""
    return 40 if answer.board.plan.schema.joins else 14


def importance_sentence(answer: PlotResult) -> str:
    return f"This is how far {answer.board.ranked_by.title} {_change(answer)} when a column is shuffled."


def importance(answer: PlotResult) -> list[Block]:
    numbers = answer.numbers
    columns = numbers["columns"][:MAX_ROWS]
    means = [column["importance"] for column in columns]
    decimals, rest = _decimals(means), numbers["unmeasured"] + len(numbers["columns"]) - len(columns)
    lead = importance_sentence(answer)
    notes = [
        f"Not listed: {count(rest, 'column')} that changed the predictions least, or went unused."
    ] * bool(rest)
    if len(answer.rows) > 1:
        rows = [
            [c["column"], *(score(v, decimals) for v in (*c["by_model"], c["importance"]))] for c in columns
        ]
        table = number_table(
            ["column", *(clip(title, 20) for title in answer.titles.values()), "mean"], rows, bars=means
        )
        return [Words(lead, STRONG), *_by_table(numbers), table, *(Words(note, MUTED) for note in notes)]
    cells = {
        "column": [column["column"] for column in columns],
        _change(answer): [score(mean, decimals) for mean in means],
        "±": [score(column["std"], decimals) for column in columns],
    }
    if any(column["own"] is not None for column in columns):
        cells[numbers["own_kind"]] = scores_alike([column["own"] for column in columns])
    if any(column["own_of"] for column in columns) and not numbers["tables"]:
        cells["of"] = [clip(column["own_of"] or "", 20) for column in columns]
    if numbers["towards"]:
        notes.insert(0, f"A positive coefficient makes {numbers['towards']!r} more likely.")
    table = number_table(
        list(cells),
        list(zip(*cells.values(), strict=True)),
        bars=means,
        bars_at=3,
        clip_to=name_width(answer),
    )
    return [
        Words(lead, STRONG),
        *_by_table(numbers),
        table,
        *(Words(note, MUTED) for note in notes),
        *_encoded(numbers),
    ]


def _by_table(numbers: Numbers) -> list[Block]:
    if len(tables := numbers["tables"]) < 2:
        return []
    sums = [each["importance"] for each in tables]
    rows = [
        [each["table"], f"{each['columns']:,}", score(each["importance"], _decimals(sums))] for each in tables
    ]
    return [number_table(["table", "columns", "sum"], rows, bars=sums)]


def selection(answer: PlotResult) -> list[Block]:
    numbers, page = answer.numbers, list[Block]()
    if kept := numbers["kept"]:
        always = sum(item["folds"] == numbers["folds"] for item in kept)
        lead = f"The selection kept {count(len(kept), 'column')} in some fold, and {always:,} in every fold."
        rows = [[item["column"], f"{item['folds']} of {numbers['folds']}"] for item in kept[:MAX_ROWS]]
        page += [
            Words(lead, STRONG),
            number_table(["column", "folds"], rows, bars=[i["folds"] for i in kept[:MAX_ROWS]]),
        ]
        page += [Words(f"Never kept: {listed(numbers['never_kept'], 30)}.", MUTED)] * bool(
            numbers["never_kept"]
        )
    if shares := numbers["explained_variance"]:
        totals = list(accumulate(shares))
        rows = [
            [f"{n + 1}", f"{shares[n]:.1%}", f"{totals[n]:.1%}"] for n in range(min(len(shares), MAX_ROWS))
        ]
        lead = f"PCA keeps {totals[-1]:.1%} of the variance in {count(len(shares), 'component')}."
        page += [
            Words(lead, STRONG),
            number_table(["component", "explains", "so far"], rows, 0, shares[:MAX_ROWS]),
        ]
    return page or [Words("This model selects among transformed columns, not among your own.")]


def _change(answer: PlotResult) -> str:
    return "falls" if answer.numbers["greater_is_better"] else "rises"


def _decimals(means: Sequence[float | None]) -> int:
    return min(decimals_for(means[:1]), 3 if abs(means[0] or 0) > 0.01 else 9)


def _curve(answer: PlotResult, name: str, places: Sequence[float], labels: Sequence[str]) -> list[Block]:
    numbers = answer.numbers
    points, labelled = numbers["points"], list(zip(labels, numbers["points"], strict=True))
    series = [Series(part, places, [point[part] for point in points]) for part in ("validation", "training")]
    for sign in (1, -1):
        edge = [
            None if p["validation_std"] is None else p["validation"] + sign * p["validation_std"]
            for p in points
        ]
        series.append(Series("± spread" * (sign > 0 and numbers["folds"] > 1), places, edge, "guide"))
    last = next(point for point in reversed(points) if point["validation"] is not None)
    decimals = decimals_for([last["validation"]], last["validation_std"])
    rows = [
        [clip(label, 14), *(score(p[key], decimals) for key in ("training", "validation"))]
        for label, p in labelled
    ]
    ticks = list(zip(places, labels, strict=True)) * ("axis" in numbers)
    chart = Chart(
        series, name + " (log)" * (numbers.get("axis") == "log"), answer.board.ranked_by.title, x_ticks=ticks
    )
    failures = [
        Words(f"{name} {label} failed: {point['failure']}", WARNING)
        for label, point in labelled
        if point["failure"]
    ]
    return [
        Beside([[chart], [number_table([clip(name, 18), "training", "validation"], rows, words=0)]]),
        *failures,
    ]


def _encoded(numbers: Numbers) -> list[Block]:
    """It is needed only where the model's columns are not the user's own."""
    encoded = numbers["encoded"]
    if all(item["label"] == item["column"] for item in encoded):
        return []
    weights = [item["weight"] for item in encoded[:MAX_ENCODED]]
    rows = [[item["label"], spelt] for item, spelt in zip(encoded, scores_alike(weights), strict=False)]
    return [number_table(["largest, after encoding", numbers["own_kind"]], rows, bars=weights)]
