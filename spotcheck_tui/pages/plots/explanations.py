"""Pages on how each column changes a prediction: over all rows, and for one."""

from collections.abc import Sequence

from spotcheck.api.inspection import Numbers, PlotResult
from spotcheck_tui.render.blocks import (
    BARS,
    Bar,
    Beside,
    Block,
    Cell,
    Chart,
    Column,
    Heading,
    Inline,
    Series,
    Span,
    Table,
    Words,
    bars_for,
)
from spotcheck_tui.render.scales import limits_of
from spotcheck_tui.render.styles import ACCENT, MUTED, SELECTED, STRONG
from spotcheck_tui.render.text import count, decimals_for, listed, score

MAX_DRAWN, MAX_SENTENCES, MAX_REASONS = 9, 4, 30
MIN_POINTS_OF_A_CURVE = 4
MIN_SHARE_OF_IMPORTANCE = 0.02  # of the most important column's
AXES = {"probability": "chance", "vote": "votes", "value": "predicted"}
NO_EFFECTS = "No column has values that enough rows share, so there is no effect to draw."
FITS = {
    "other folds": "This is the fit that did not learn from the row.",
    "training rows": "The row is in the test set, so this is the fit on the training rows.",
    "all rows": "No fold tested the row, so this is the fit on all rows.",
}


def main_effects(answer: PlotResult) -> list[Numbers]:
    """Those of the columns that help the score, as far as the folds agree on them."""
    found = answer.numbers["effects"]
    least = MIN_SHARE_OF_IMPORTANCE * max([0, *(each["importance"] or 0 for each in found)])
    return [each for each in found if each["is_clear"] and (each["importance"] or 0) > least]


def effects_in_words(answer: PlotResult) -> list[Block]:
    sentences = [each["in_words"] for each in main_effects(answer)[:MAX_SENTENCES]]
    return [*map(Words, sentences or ["No column has a clear effect."])]


def effects(answer: PlotResult) -> list[Block]:
    found = answer.numbers["effects"]
    if not found:
        return [Words(NO_EFFECTS)]
    if answer.question.by:
        figure, table = effect_figure(found[0]), _effect_table(found[0])
        return [
            Words(found[0]["in_words"], STRONG),
            Beside([[figure], [table]]) if is_curve(found[0]) else table,
        ]
    return [effect_figures((main_effects(answer) or found)[:MAX_DRAWN])]


def effect_figures(shown: Sequence[Numbers]) -> Beside:
    """Curves of the same quantity share a scale, so that a weak effect looks weak."""
    return Beside([[Words(each["in_words"], STRONG), effect_figure(each, shown)] for each in shown])


def effect_figure(effect: Numbers, others: Sequence[Numbers] = ()) -> Chart | Table:
    if not is_curve(effect):
        return _effect_table(effect, is_brief=bool(others))
    points = [point for point in effect["points"] if point["x"] is not None]
    x, mean, low, high = ([point[key] for point in points] for key in ("x", "mean", "low", "high"))
    alike = [each for each in others if each["of"] == effect["of"] and is_curve(each)] or [effect]
    ends = [p[key] for each in alike for p in each["points"] if p["x"] is not None for key in ("low", "high")]
    series = [
        Series("mean" * (not others), x, mean),
        Series("range of the folds" * (not others and low != high), x + x[::-1], low + high[::-1], "band"),
        Series("deciles" * (not others), [at for at in effect["deciles"] if x[0] <= at <= x[-1]], (), "rug"),
    ]
    dates = [(point["x"], point["label"]) for point in points[1::4] if effect["kind"] == "date"]
    axis = AXES.get(effect["of"]["kind"], effect["of"]["kind"])
    return Chart(series, effect["column"], axis, y_limits=limits_of(ends), x_ticks=dates)


def is_curve(effect: Numbers) -> bool:
    return sum(point["x"] is not None for point in effect["points"]) >= MIN_POINTS_OF_A_CURVE


def _effect_table(effect: Numbers, is_brief: bool = False) -> Table:
    """Bars run from the average prediction."""
    points = effect["points"]
    points = sorted(points, key=lambda point: -point["mean"]) if effect["kind"] == "category" else points
    means = [point["mean"] for point in points]
    decimals = decimals_for([max(means, key=abs)], max(means) - min(means))
    bars = _signed_bars([mean - effect["average"] for mean in means])
    rows: list[list[Cell]] = [
        [
            point["label"],
            f"{point['rows']:,}",
            score(point["mean"], decimals),
            bar,
            Span(f"{score(point['low'], decimals)} to {score(point['high'], decimals)}", MUTED),
        ]
        for point, bar in zip(points, bars, strict=True)
    ]
    columns = [
        Column(effect["column"], effect["kind"] == "number", clip_to=10),
        Column("rows", True),
        Column(AXES.get(effect["of"]["kind"], effect["of"]["kind"]), True),
        BARS,
        Column("range of the folds", True, "spare" if is_brief else "usual"),
    ]
    kept = [0, 1, 2] if is_curve(effect) else range(4 + any(p["low"] != p["high"] for p in points))
    return Table([columns[at] for at in kept], [[row[at] for at in kept] for row in rows])


def reasons(answer: PlotResult) -> list[Block]:
    numbers = answer.numbers
    ids = "".join(f" ({name} {value})" for name, value in numbers["ids"].items() if value)
    row = f"Row {numbers['row']:,}{ids}" + " is the worst mistake" * numbers["is_worst"]
    if "by_model" not in numbers:
        return _reasons_of_model(row, numbers)
    parts = zip(answer.titles.values(), numbers["by_model"], strict=True)
    return [Beside([[Heading(title, 4), *_reasons_of_model(row, own)] for title, own in parts])]


def _reasons_of_model(row: str, numbers: Numbers) -> list[Block]:
    found, base, prediction = numbers["reasons"], numbers["base"], numbers["prediction"]
    decimals = 3 if numbers["of"]["kind"] == "probability" else decimals_for([max(base, prediction, key=abs)])
    shown = [each for each in found[:MAX_REASONS] if round(each["effect"], decimals)]
    terms = [(each["column"], each["value"] or "(missing)", each["effect"]) for each in shown]
    if rest := len(found) - len(shown):
        terms.append((count(rest, "other column"), "", prediction - base - sum(term[2] for term in terms)))
    rows: list[list[Cell]] = [
        [name, value, "+" * (round(effect, decimals) > 0) + score(effect, decimals), bar]
        for (name, value, effect), bar in zip(terms, _signed_bars([term[2] for term in terms]), strict=True)
    ]
    of = numbers["of"]["in_words"]
    of = f"the predicted {of}" if numbers["of"]["kind"] == "value" else of
    outcome = [
        f"{name} {score(value, decimals) if isinstance(value, float) else repr(value)}"
        for name, value in numbers["outcome"].items()
        if name.startswith("actual") or isinstance(value, str)
    ]
    lead: Inline = [
        Span(f"{row}: {of} is {score(prediction, decimals)}", STRONG),
        f" ({listed(outcome)})" * bool(outcome),
        ".",
    ]
    adding = (
        f"That is the base value, {score(base, decimals)}, plus these effects. {FITS[numbers['fitted_on']]}"
    )
    columns = [
        Column("column", clip_to=14),
        Column("value", clip_to=10, max_width=30),
        Column("effect", True),
    ]
    return [Words(lead), Words(adding), Table([*columns, BARS], rows, is_private=True)]


def _signed_bars(values: Sequence[float]) -> list[Bar]:
    return [
        Bar(bar.start, bar.end, SELECTED if value < 0 else ACCENT)
        for bar, value in zip(bars_for(values), values, strict=True)
    ]
