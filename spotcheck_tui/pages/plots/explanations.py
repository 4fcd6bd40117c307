"""Pages on how each column changes a prediction: over all rows, and for one."""

from collections.abc import Sequence
from dataclasses import replace

from spotcheck.api.inspection import Numbers, PlotResult
from spotcheck_tui.pages.plots import refits
from spotcheck_tui.render.blocks import (
    BARS,
    Bar,
    Beside,
    Block,
    Bullets,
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
from spotcheck_tui.render.text import count, decimals_for, listed, score, signed_score

MAX_DRAWN, MAX_SENTENCES, MAX_REASONS, MAX_CURVES_OF_A_ROW = 9, 4, 20, 6
MIN_POINTS_OF_A_CURVE = 4
MIN_SHARE_OF_IMPORTANCE = 0.02  # of the most important column's
AXES = {"probability": "chance", "vote": "votes", "value": "predicted"}
NO_EFFECTS = "No column of yours has values that enough rows share, so there is no effect to draw."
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
    return [Bullets(sentences) if sentences else Words("No column has a clear effect.")]


def importance(answer: PlotResult) -> list[Block]:
    drawn = main_effects(answer.parts["effect"])[:MAX_DRAWN] if "effect" in answer.parts else []
    return [*refits.importance(answer), *[effect_figures(drawn, stacks_tables=True)] * bool(drawn)]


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
    return [effect_figures(found[:MAX_DRAWN], stacks_tables=True)]


def effect_figures(shown: Sequence[Numbers], stacks_tables: bool = False) -> Beside:
    """Curves of the same quantity share a scale, so that a weak effect looks weak."""
    groups: list[list[Block]] = []
    with_room: list[Block] | None = None  # a group of one short table, under which another fits
    for effect in shown:
        group: list[Block] = [Words(effect["in_words"], STRONG), effect_figure(effect, shown)]
        is_short = stacks_tables and len(effect["points"]) < MIN_POINTS_OF_A_CURVE
        if is_short and with_room:
            with_room += group
            with_room = None
        else:
            groups.append(group)
            with_room = group if is_short else with_room
    return Beside(groups)


def effect_figure(effect: Numbers, others: Sequence[Numbers] = ()) -> Chart | Table:
    if not is_curve(effect):
        return _effect_table(effect, others)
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


def _effect_table(effect: Numbers, others: Sequence[Numbers] = ()) -> Table:
    """Bars run from the average prediction, on a scale that the other effects share."""
    points = effect["points"]
    points = sorted(points, key=lambda point: -point["mean"]) if effect["kind"] == "category" else points
    means = [point["mean"] for point in points]
    decimals = decimals_for([max(means, key=abs)], max(means) - min(means))
    alike = [
        p["mean"] - each["average"] for each in others if each["of"] == effect["of"] for p in each["points"]
    ]
    bars = signed_bars([mean - effect["average"] for mean in means] + alike)[: len(means)]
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
        Column(
            effect["column"] + " with" * (effect["kind"] == "text"), effect["kind"] == "number", clip_to=10
        ),
        Column("rows", True),
        Column(AXES.get(effect["of"]["kind"], effect["of"]["kind"]), True),
        BARS,
        Column("range of the folds", True, "spare" if others else "usual"),
    ]
    kept = [0, 1, 2] if is_curve(effect) else range(4 + any(p["low"] != p["high"] for p in points))
    return Table([columns[at] for at in kept], [[row[at] for at in kept] for row in rows])


def reasons(answer: PlotResult) -> list[Block]:
    numbers = answer.numbers
    ids = "".join(f" ({name} {value})" for name, value in numbers["ids"].items() if value)
    row = f"Row {numbers['row']:,}{ids}" + " is the worst mistake" * numbers["is_worst"]
    if "by_model" not in numbers:
        return [*_reasons_of_model(row, numbers), *_on_the_curves(answer)]
    parts = zip(answer.titles.values(), numbers["by_model"], strict=True)
    return [Beside([[Heading(title, 4), *_reasons_of_model(row, own)] for title, own in parts])]


def _on_the_curves(answer: PlotResult) -> list[Block]:
    """The effects over all rows of the row's main reasons, with its own values marked."""
    measured = answer.parts["effect"].numbers["effects"] if "effect" in answer.parts else []
    by_column = {each["column"]: each for each in measured if each["of"] == answer.numbers["of"]}
    main = [each for each in answer.numbers["reasons"] if each["column"] in by_column][:MAX_CURVES_OF_A_ROW]
    groups: list[list[Block]] = []
    for reason in main:
        figure = effect_figure(by_column[reason["column"]], list(by_column.values()))
        if isinstance(figure, Chart) and figure.y_limits and reason["x"] is not None:
            own = Series("", [reason["x"]] * 2, figure.y_limits, "line", "│")
            figure = replace(figure, series=[*figure.series, own])
        groups.append(
            [Heading(f"{reason['column']} {'has' if reason['words'] else 'is'} {_value(reason)}", 4), figure]
        )
    return [Beside(groups, is_cut=True)] * bool(groups)


def _reasons_of_model(row: str, numbers: Numbers) -> list[Block]:
    found, base, prediction = numbers["reasons"], numbers["base"], numbers["prediction"]
    decimals = reason_decimals(numbers)
    shown = [each for each in found[:MAX_REASONS] if round(each["effect"], decimals)]
    terms = [(each["column"], _value(each), each["effect"]) for each in shown]
    if rest := len(found) - len(shown):
        terms.append((count(rest, "other column"), "", prediction - base - sum(term[2] for term in terms)))
    rows: list[list[Cell]] = [
        [name, value, signed_score(effect, decimals), bar]
        for (name, value, effect), bar in zip(terms, signed_bars([term[2] for term in terms]), strict=True)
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
        Column("column", clip_to=36),
        Column("value", clip_to=10, max_width=30),
        Column("effect", True),
    ]
    return [Words(lead), Words(adding), Table([*columns, BARS], rows, is_private=True)]


def reason_decimals(numbers: Numbers) -> int:
    largest = max(numbers["base"], numbers["prediction"], key=abs)
    return 3 if numbers["of"]["kind"] == "probability" else decimals_for([largest])


def _value(reason: Numbers) -> str:
    return ", ".join(f"'{word}'" for word in reason["words"] or ()) or reason["value"] or "(missing)"


def signed_bars(values: Sequence[float]) -> list[Bar]:
    return [
        Bar(bar.start, bar.end, SELECTED if value < 0 else ACCENT)
        for bar, value in zip(bars_for(values), values, strict=True)
    ]
