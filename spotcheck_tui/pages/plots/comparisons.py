"""Pages that set models side by side."""

import math
from string import ascii_lowercase

from spotcheck.api.inspection import CONFIDENCE, PlotResult
from spotcheck_tui.pages.leaderboard import boxplots
from spotcheck_tui.pages.rows import listed_rows
from spotcheck_tui.render.blocks import (
    Beside,
    Block,
    Cell,
    Chart,
    Heatmap,
    Inline,
    Series,
    Span,
    Words,
    number_table,
)
from spotcheck_tui.render.scales import limits_of
from spotcheck_tui.render.styles import COLOURS, MUTED, STRONG
from spotcheck_tui.render.text import clip, count, decimals_for, duration, listed, number, percent, score

MAX_FOLDS_LISTED = 30
MIN_TIME = 1e-4
TIME_TICKS = tuple(enumerate(("1 ms", "10 ms", "0.1 s", "1 s", "10 s", "100 s", "1000 s"), -3))


def difference(answer: PlotResult) -> list[Block]:
    numbers, (first, second) = answer.numbers, answer.titles.values()
    odds, leads, (one, other) = numbers["chances"], numbers["leads"], numbers["means"]
    if max(odds["better"], odds["worse"]) >= CONFIDENCE:
        lead = f"{first if odds['better'] >= CONFIDENCE else second} is clearly better."
    else:
        lead = (
            "They are practically equal."
            if odds["equal"] >= CONFIDENCE
            else "This data cannot say which is better."
        )
    chances = (
        f"The chances are {percent(odds['better'])} that {first} is better, {percent(odds['worse'])} that"
        f" {second} is, and {percent(odds['equal'])} that they are within {number(numbers['negligible'])}."
    )
    if only := numbers.get("only_right"):
        chances += f" Only the first is right on {count(only[0], 'row')}, and only the second on {only[1]:,}."
    by_fold = zip(*numbers["scores"], leads, strict=True) if 1 < len(leads) <= MAX_FOLDS_LISTED else ()
    ahead = None if None in (one, other) else (one - other) * (1 if numbers["greater_is_better"] else -1)
    table = {str(fold): values for fold, values in enumerate(by_fold, 1)} | {"all": (one, other, ahead)}
    rows = [
        [name, *(score(value, decimals_for([one])) for value in values)] for name, values in table.items()
    ]
    bars = [values[2] for values in table.values()] if len(rows) > 1 else []
    header = ["fold", clip(first, 20), clip(second, 20), "first ahead by"]
    return [
        Words(lead, STRONG),
        Words(chances),
        number_table(header, rows, bars=bars),
        *listed_rows(numbers["listed"]),
    ]


def score_spreads(answer: PlotResult) -> list[Block]:
    return [boxplots(answer.board, [row for row in answer.rows if row.rank])]


def score_against_time(answer: PlotResult) -> list[Block]:
    points, titles = answer.numbers["points"], answer.titles
    places = [math.log10(max(point["seconds"], MIN_TIME)) for point in points]
    decimals, (low, high) = (
        decimals_for([points[0]["score"]]),
        limits_of([point["score"] for point in points]),
    )
    series, rows = [], list[list[Cell]]()
    for at, (mark, point, place) in enumerate(zip(ascii_lowercase, points, places, strict=False)):
        series.append(Series("", [place], [point["score"]], "points", mark))
        name: Inline = [Span(mark, COLOURS[at % len(COLOURS)]), f" {titles[point['name']]}"]
        rows.append([name, score(point["score"], decimals), duration(point["seconds"])])
    limits = (
        (math.floor(min(places)), math.floor(max(places)) + 1),
        (low - (high - low) / 20, high + (high - low) / 20),
    )
    chart = Chart(series, "time (log)", answer.board.ranked_by.title, *limits, TIME_TICKS)
    unbeaten = listed((titles[point["name"]] for point in points if point["unbeaten"]), 6)
    return [
        Words(f"No model is both better and faster than {unbeaten}.", STRONG),
        Beside([[chart], [number_table(["model", "score", "time"], rows)]]),
    ]


def by_preprocessing(answer: PlotResult) -> list[Block]:
    numbers = answer.numbers
    families, choose = numbers["families"], max if numbers["greater_is_better"] else min
    every = [value for family in families for value in family["scores"] if value is not None]
    decimals, best_of_all, spread = decimals_for(every), choose(every), (max(every) - min(every)) or 1
    cells, shades = [], []
    for scores in (family["scores"] for family in families):
        known = [value for value in scores if value is not None]
        best = choose(known) if len(set(known)) > 1 else None
        cells.append(["" if v is None else "*" * (v == best) + score(v, decimals) for v in scores])
        shades.append([0 if v is None else max(1 - abs(v - best_of_all) / spread, 0.01) for v in scores])
    hint = Words("Each family has one preprocessing here. Add models with another to compare them.", MUTED)
    return [
        Words(f"This is each family's {answer.board.ranked_by.title} under each preprocessing.", STRONG),
        Heatmap("", [family["title"] for family in families], numbers["views"], cells, shades),
        *[hint] * (not numbers["has_choice"]),
    ]


def similarity(answer: PlotResult) -> list[Block]:
    numbers, titles = answer.numbers, list(answer.titles.values())
    table = numbers["matrix"]
    low = min((value for row in table for value in row if value is not None), default=0.0)
    shades = [[0 if v is None else max((v - low) / ((1 - low) or 1), 0.01) for v in row] for row in table]
    cells = [["n/a" if v is None else f"{100 * v:.0f}" for v in row] for row in table]
    measure = (
        "share of rows given the same class"
        if numbers["measure"] == "agreement"
        else "correlation of the predictions"
    )
    lead = f"This is the {measure}, in percent. The least is {100 * low:.0f}."
    return [Words(lead, STRONG), Heatmap("", titles, titles, cells, shades)]
