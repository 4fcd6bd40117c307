"""A row's prediction and reasons under changed values, for the What if screen and `inspect --set`."""

from collections.abc import Sequence
from dataclasses import replace

from spotcheck.api.inspection import Numbers
from spotcheck_tui.pages.plots.explanations import (
    AXES,
    FITS,
    MIN_POINTS_OF_A_CURVE,
    reason_decimals,
    signed_bars,
)
from spotcheck_tui.pages.rows import shortened
from spotcheck_tui.render.blocks import (
    BARS,
    Beside,
    Block,
    Cell,
    Chart,
    Column,
    Gauge,
    Heading,
    Series,
    Span,
    Table,
    Words,
)
from spotcheck_tui.render.scales import limits_of
from spotcheck_tui.render.styles import BEST, CHANGED, COMPUTED, MUTED, STRONG, WARNING
from spotcheck_tui.render.text import capitalised, clip, count, listed, percent, score, signed_score

MISSING, UNSEEN = "(missing)", "!"
MAX_REASONS, MAX_QUOTED, MAX_LEVELS = 20, 30, 16
COLUMNS = (
    Column("column", clip_to=30, max_width=48),
    Column("value", clip_to=12, min_width=12, max_width=50),
    Column("effect", True, min_width=7),
    replace(BARS, max_width=60),
    Column("flips at", clip_to=10, max_width=18, min_width=10, need="usual"),
)


def what_if_page(numbers: Numbers) -> list[Block]:
    """Return the whole answer, from numbers that include those of the sweep."""
    reasons = numbers["reasons"]
    shown = [each for at, each in enumerate(reasons) if at < MAX_REASONS or each["is_changed"]]
    cells = reason_cells(numbers, numbers)
    rows = [cells[each["column"]] for each in shown]
    unseen = (f"{UNSEEN} {each['column']}: {each['unseen']}" for each in shown if each["unseen"])
    return [
        Words([Span(row_title(numbers), STRONG), Span(f"  {actual_words(numbers)}", MUTED)]),
        *headline(numbers),
        *flip_sentence(numbers, numbers),
        Table(columns_for(numbers), rows, is_private=True),
        *[Words(f"Not listed: {count(len(reasons) - len(shown), 'column')}.", MUTED)]
        * (len(reasons) > len(shown)),
        *(Words(line, WARNING) for line in unseen),
        Words(f"{base_words(numbers)}. {FITS[numbers['fitted_on']]}", MUTED),
    ]


def row_title(answer: Numbers) -> str:
    return f"Row {answer['row']:,}" + "".join(
        f" ({name} {value})" for name, value in answer["ids"].items() if value
    )


def actual_words(answer: Numbers) -> str:
    actual = answer["actual"].get(answer["of"]["target"])
    return f"actual {clip(actual, MAX_QUOTED)}" if isinstance(actual, str) else ""


def base_words(answer: Numbers) -> str:
    return f"The effects add up from a base value of {score(answer['base'], reason_decimals(answer))}"


def headline(answer: Numbers) -> list[Block]:
    """Return the prediction and how it has moved, with a gauge and its interval."""
    of, before, decimals = answer["of"], answer["before"], reason_decimals(answer)
    subject = f"the predicted {of['in_words']}" if of["kind"] == "value" else of["in_words"]
    said: list[str | Span] = [
        f"{capitalised(subject)} is ",
        Span(score(answer["prediction"], decimals), BEST),
    ]
    if before:
        said += [" (was ", Span(score(before["prediction"], decimals), CHANGED), ")"]
    said.append(".")
    if answer["decision"] is not None:
        has_flipped = before and before["decision"] != answer["decision"]
        said += [
            " It now predicts " if has_flipped else " It predicts ",
            Span(_quoted(answer["decision"]), BEST),
            ".",
        ]
    return [Words(said), _gauge(answer), *_interval_sentence(answer)]


def flip_sentence(answer: Numbers, sweep: Numbers | None, hint: str = "") -> list[Block]:
    if answer["decision"] is None or (sweep and not sweep["columns_tried"]):
        return []
    if sweep is None:
        return [Words("Looking for the smallest change that flips the decision…", MUTED)]
    if not sweep["flips"]:
        return [
            Words(f"No change to just one of {count(sweep['columns_tried'], 'column')} flips the decision.")
        ]
    flip = sweep["flips"][0]
    reason = next(each for each in answer["reasons"] if each["column"] == flip["column"])
    now, then = (clip(_shown(reason, value), MAX_QUOTED) for value in (reason["value"], flip["value"]))
    return [
        Words(
            [
                f"The smallest change that makes it {_quoted(flip['decision'])} takes ",
                Span(flip["column"], STRONG),
                f" from {now} to ",
                Span(then, STRONG),
                ".",
                Span(hint, MUTED),
            ]
        )
    ]


def columns_for(answer: Numbers) -> Sequence[Column]:
    can_flip = answer["decision"] is not None and any(each["can_vary"] for each in answer["reasons"])
    return COLUMNS if can_flip else (*COLUMNS[:-1], Column())


def reason_cells(answer: Numbers, sweep: Numbers | None) -> dict[str, list[Cell]]:
    """Return a line for each column. The scale of the bars takes in the unchanged row's effects too."""
    reasons, decimals = answer["reasons"], reason_decimals(answer)
    bars = signed_bars([each[key] or 0.0 for key in ("effect", "effect_before") for each in reasons])
    flips = {flip["column"]: flip["value"] for flip in sweep["flips"]} if sweep else {}
    return {
        each["column"]: [
            each["column"],
            _value(each),
            "" if each["effect"] is None else signed_score(each["effect"], decimals),
            bar,
            Span(flips.get(each["column"], ""), COMPUTED),
        ]
        for each, bar in zip(reasons, bars, strict=False)
    }


def about_column(reason: Numbers, words: Sequence[str] | None, why_fixed: str | None) -> Words:
    """Say what the column's line has no room for."""
    was = f", and was {clip(reason['was'] or MISSING, MAX_QUOTED)}" * reason["is_changed"]
    said = f" is {clip(reason['value'] or MISSING, 2 * MAX_QUOTED)}{was}."
    return Words(
        [
            Span(reason["column"], STRONG),
            f" has the deciding words {listed(map(_quoted, words))}." if words else said,
            Span(f" {reason['unseen']}" if reason["unseen"] else "", WARNING),
            Span(f" {why_fixed}" if why_fixed else "", MUTED),
        ]
    )


def along_columns(answer: Numbers, sweep: Numbers, current: str, at_once: int) -> list[Block]:
    """Return the row's prediction along a few columns, among them the current one. A text is given whole."""
    curves, names = sweep["curves"], [each["column"] for each in answer["reasons"]]
    first = names.index(current) // at_once * at_once
    groups: list[list[Block]] = [
        [
            Heading(f"By {each['column']}", 4),
            *_along_column(answer, each, curves[each["column"]]),
        ]
        if each["column"] in curves
        else [Heading(each["column"], 4), Words(each["value"] or MISSING)]
        for each in answer["reasons"][max(min(first, len(names) - at_once), 0) :][:at_once]
    ]
    return [Beside(groups, is_cut=True)]


def _along_column(answer: Numbers, reason: Numbers, curve: Numbers) -> list[Block]:
    reach = 0.5 if answer["of"]["kind"] == "probability" else 0.0
    axis, y = AXES.get(answer["of"]["kind"], answer["of"]["kind"]), curve["predictions"]
    if curve["x"] is None or len(y) < MIN_POINTS_OF_A_CURVE:
        rows = [
            [
                Span(text, BEST if value == reason["value"] else "")
                for text in (value, score(own, reason_decimals(answer)))
            ]
            for value, own in list(zip(curve["values"], y, strict=True))[:MAX_LEVELS]
        ]
        bars = signed_bars(
            [round(own - answer["prediction"], reason_decimals(answer)) for own in y[:MAX_LEVELS]]
            + [reach, -reach]
        )
        columns = [Column(reason["column"], clip_to=12), Column(axis, True), BARS]
        return [Table(columns, [[*row, bar] for row, bar in zip(rows, bars, strict=False)], is_cut=True)]
    x, own = curve["x"], [(reason["x"], answer["prediction"])] * (reason["x"] is not None)
    line_x, line_y = zip(*sorted([*zip(x, y, strict=True), *own]), strict=True)
    series = [Series("", line_x, line_y), *(Series("", [at], [height], "points", "●") for at, height in own)]
    if (threshold := _threshold(answer)) is not None:
        series.append(Series("", limits_of([*x, reason["x"]]), [threshold] * 2, "guide"))
    dates = list(zip(x, (value[:10] for value in curve["values"]), strict=True))[::8] * curve["is_date"]
    limits = (0.0, 1.0) if answer["of"]["kind"] == "probability" else None
    return [Chart(series, reason["column"], axis, y_limits=limits, x_ticks=dates)]


def _value(reason: Numbers) -> list[str | Span]:
    words = reason.get("words") and not reason["is_changed"] and listed(map(_quoted, reason["words"]))
    value = Span(
        words or _shown(reason, reason["value"]),
        CHANGED if reason["is_changed"] else MUTED * (not reason["value"]),
    )
    was = Span(f" ← {_shown(reason, reason['was'])}" * reason["is_changed"], MUTED)
    return [Span(f"{UNSEEN} " * bool(reason["unseen"]), WARNING), value, was]


def _shown(reason: Numbers, value: str | None) -> str:
    return (value if reason["x"] is None else shortened(value)) or MISSING


def _quoted(label: str) -> str:
    return f"'{label}'"


def _threshold(answer: Numbers) -> float | None:
    """Return the threshold, if it is on the scale of the prediction."""
    threshold = answer["threshold"]
    if threshold and answer["is_positive_class"]:
        return threshold["value"]
    return 1 - threshold["value"] if threshold and answer["of"]["kind"] == "probability" else None


def _gauge(answer: Numbers) -> Gauge:
    now, before, interval = (
        answer["prediction"],
        (answer["before"] or {}).get("prediction"),
        answer["interval"],
    )
    if answer["of"]["kind"] in ("probability", "vote"):
        return Gauge((0.0, 1.0), now, (0.0, now), before, _threshold(answer))
    band = (interval["low"], interval["high"]) if interval else (now, now)
    low, high = limits_of([*band, before, answer["base"], _threshold(answer)])
    return Gauge((low - (high - low) / 4, high + (high - low) / 4), now, band, before, _threshold(answer))


def _interval_sentence(answer: Numbers) -> list[Block]:
    if interval := answer["interval"]:
        ends = (score(interval[end], reason_decimals(answer)) for end in ("low", "high"))
        return [Words([f"The {interval['level']:.0%} interval is ", Span(" to ".join(ends), STRONG), "."])]
    if observed := answer["observed"]:
        reach = f"{observed['low'] * 100:.0f} to {observed['high']:.0%}"
        rows = f"Of {count(observed['rows'], 'tested row')} with a similar chance, "
        return [
            Words(
                [
                    rows,
                    Span(percent(observed["share"]), STRONG),
                    f" were {_quoted(answer['of']['class'])} ({reach}).",
                ]
            )
        ]
    if answer["of"]["kind"] == "probability":
        return [Words("Too few tested rows had a similar chance to check it by.", MUTED)]
    return []
