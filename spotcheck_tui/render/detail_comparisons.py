"""Pages that set models side by side."""

import math
from string import ascii_lowercase

from spotcheck.ranking.rank import CONFIDENCE
from spotcheck_tui.render.blocks import Beside, Block, Chart, Grid, Line, Matrix, UsersRows, Words
from spotcheck_tui.render.detail_errors import Numbers, percent
from spotcheck_tui.render.plots import limits_of
from spotcheck_tui.render.styles import MUTED, STRONG
from spotcheck_tui.render.text import clip, count, decimals_for, duration, number, score

MAX_FOLDS_LISTED = 30
MIN_TIME = 1e-4
TIME_TICKS = (
    (-3, "1 ms"),
    (-2, "10 ms"),
    (-1, "0.1 s"),
    (0, "1 s"),
    (1, "10 s"),
    (2, "100 s"),
    (3, "1000 s"),
)


def difference(numbers: Numbers) -> list[Block]:
    (first, second), odds = numbers["models"], numbers["chances"]
    if max(odds["better"], odds["worse"]) >= CONFIDENCE:
        lead = f"{first if odds['better'] >= CONFIDENCE else second} is clearly better."
    else:
        lead = (
            "They are practically equal."
            if odds["equal"] >= CONFIDENCE
            else "This data cannot say which wins."
        )
    chances = (
        f"Chances: {first} better {percent(odds['better'])}, equal (within {number(numbers['negligible'])})"
        f" {percent(odds['equal'])}, {second} better {percent(odds['worse'])}."
    )
    decimals, leads = decimals_for(numbers["means"][:1]), numbers["leads"]
    by_fold = zip(*numbers["scores"], leads, strict=True) if 1 < len(leads) <= MAX_FOLDS_LISTED else ()
    one, other = numbers["means"]
    ahead = None if None in (one, other) else (one - other) * (1 if numbers["greater_is_better"] else -1)
    table = {str(fold): values for fold, values in enumerate(by_fold, 1)} | {"all": (one, other, ahead)}
    rows = [[name, *(score(value, decimals) for value in values)] for name, values in table.items()]
    header = ["fold", clip(first, 18), clip(second, 18), "first ahead by"]
    blocks: list[Block] = [Words(f"{lead} {chances}", STRONG)]
    blocks.append(
        Grid(header, rows, bars=[values[2] for values in table.values()] if len(rows) > 1 else None)
    )
    if only := numbers.get("only_right"):
        blocks.append(
            Words(f"Only {first} is right on {count(only[0], 'row')}, only {second} on {only[1]:,}.")
        )
    return [*blocks, UsersRows(numbers["listed"])]


def score_against_time(numbers: Numbers) -> list[Block]:
    points = numbers["points"]
    places = [math.log10(max(point["seconds"], MIN_TIME)) for point in points]
    limits = (math.floor(min(places)), math.floor(max(places)) + 1)
    marked = list(zip(ascii_lowercase, points, places, strict=False))
    lines = [Line("", [place], [point["score"]], "points", mark) for mark, point, place in marked]
    decimals = decimals_for([point["score"] for point in points])
    rows = [
        [
            f"{mark} {p['name']}",
            score(p["score"], decimals),
            duration(p["seconds"]),
            "*" * p["unbeaten"],
        ]
        for mark, p, _ in marked
    ]
    low, high = limits_of([point["score"] for point in points])
    margin = (high - low) / 20
    chart = Chart(lines, "time (log)", numbers["metric"], limits, (low - margin, high + margin), TIME_TICKS)
    unbeaten = ", ".join(point["name"] for point in points if point["unbeaten"])
    return [
        Words(f"Unbeaten (*): {unbeaten}", STRONG),
        Beside(chart, [Grid(["model", "score", "time", ""], rows)]),
    ]


def views(numbers: Numbers) -> list[Block]:
    families, choose = numbers["families"], max if numbers["greater_is_better"] else min
    decimals = decimals_for([value for family in families for value in family["scores"]])
    rows = []
    for family in families:
        known = [value for value in family["scores"] if value is not None]
        best = choose(known) if len(set(known)) > 1 else None
        cells = ("" if v is None else "*" * (v == best) + score(v, decimals) for v in family["scores"])
        rows.append([family["family"], *cells])
    blocks: list[Block] = [
        Words(f"{numbers['metric']} by family and view.", STRONG),
        Grid(["family", *numbers["views"]], rows),
    ]
    hint = "Each family has one view here. To compare some, run with --views none,standardize,pca:0.95."
    return blocks if numbers["has_choice"] else [*blocks, Words(hint, MUTED)]


def alike(numbers: Numbers) -> list[Block]:
    table = numbers["matrix"] if len(numbers["models"]) > 1 else [[1.0]]
    low = min((value for row in table for value in row if value is not None), default=0.0)
    shades = [[0 if v is None else max((v - low) / ((1 - low) or 1), 0.01) for v in row] for row in table]
    cells = [["n/a" if v is None else f"{100 * v:.0f}" for v in row] for row in table]
    measure = (
        "Rows given the same class" if numbers["measure"] == "agreement" else "Correlation of predictions"
    )
    lead = f"{measure}, in percent; the least is {100 * low:.0f}."
    return [Words(lead, STRONG), Matrix("", numbers["models"], cells, shades)]
