"""Pages on how a model ranks rows, and on the threshold."""

from collections.abc import Sequence

from spotcheck.api.inspection import Numbers, PlotResult
from spotcheck_tui.pages.plots.errors import count_heatmap
from spotcheck_tui.render.blocks import Beside, Block, Chart, Series, Words, number_table
from spotcheck_tui.render.styles import MUTED, STRONG
from spotcheck_tui.render.text import clip, number, percent, score, with_spread

UNIT, PERCENTS = (0.0, 1.0), (0.0, 100.0)
ORIGINS = {
    None: " (not kept)",
    "default": " (the default)",
    "costs": "",
    "option": " (the run's)",
    "kept": " (kept)",
}


def ranking_chart(answer: PlotResult, with_folds: bool = True) -> Chart:
    """The ROC curve, or precision against recall."""
    numbers, is_roc = answer.numbers, answer.plot.name == "roc"
    curves, start = numbers["curves"], [0.0] * is_roc

    def series(name: str, heights: Sequence[float], is_faint: bool = False) -> Series:
        return Series(name, start + numbers["x"], [*start, *heights], "faint" if is_faint else "line")

    lines = [series(answer.titles[curve["name"]] * with_folds, curve["mean"]) for curve in curves]
    if with_folds and len(curves) == 1 < len(curves[0]["folds"]):
        by_place = list(zip(*curves[0]["folds"], strict=True))
        lines += [
            series(name, [*map(end, by_place)], True)
            for name, end in (("range of the folds", min), ("", max))
        ]
    guessing = Series(
        "guessing" * with_folds, UNIT, UNIT if is_roc else [numbers["class_share"]] * 2, "guide"
    )
    rates = ("false positive rate", "true positive rate") if with_folds else ("FPR", "TPR")
    labels = rates if is_roc else ("recall", "precision")
    return Chart([*lines, guessing], *labels, UNIT, UNIT)


def roc(answer: PlotResult) -> list[Block]:
    return _with_areas(answer, "AUC")


def precision_recall(answer: PlotResult) -> list[Block]:
    return _with_areas(answer, "average precision")


def calibration(answer: PlotResult) -> list[Block]:
    curves, lead = answer.numbers["curves"], f"The probabilities of {answer.numbers['class']!r}"
    series = [
        Series(
            answer.titles[c["name"]], [b["predicted"] for b in c["bins"]], [b["observed"] for b in c["bins"]]
        )
        for c in curves
    ]
    chart = Chart([*series, Series("perfect", UNIT, UNIT, "guide")], "predicted", "observed", UNIT, UNIT)
    if len(curves) > 1:
        rows = [[answer.titles[c["name"]], score(c["gap"], 3), score(c["brier"], 3)] for c in curves]
        return _page(
            f"{lead} should lie on the diagonal.", chart, number_table(["model", "off by", "Brier"], rows)
        )
    (curve,) = curves
    rows = [[score(b["predicted"], 2), score(b["observed"], 2), f"{b['rows']:,}"] for b in curve["bins"]]
    lead += f" are off by {curve['gap']:.3f} on average (Brier score {curve['brier']:.3f})."
    return _page(lead, chart, number_table(["predicted", "observed", "rows"], rows, words=0))


def gains(answer: PlotResult) -> list[Block]:
    numbers, titles = answer.numbers, answer.titles
    curves, across, tops = (
        numbers["curves"],
        [100 * share for share in numbers["x"]],
        numbers["curves"][0]["top"],
    )
    series = [
        Series(titles[curve["name"]], across, [100 * share for share in curve["mean"]]) for curve in curves
    ]
    chart = Chart(
        [*series, Series("at random", PERCENTS, PERCENTS, "guide")],
        "% of rows",
        "% found",
        PERCENTS,
        PERCENTS,
    )
    if len(curves) > 1:
        rows = [[titles[c["name"]], *(percent(top["caught"]) for top in c["top"][1:4])] for c in curves]
        table = number_table(["model", *(f"{top['percent']}%" for top in tops[1:4])], rows)
        return _page(f"This is how much of {numbers['class']!r} the top rows hold.", chart, table)
    rows = [[f"{top['percent']}%", percent(top["caught"]), f"{top['lift']:.1f}×"] for top in tops]
    possible = percent(min(tops[1]["percent"] / 100 / numbers["class_share"], 1))
    found = f"{percent(tops[1]['caught'])} of the {numbers['class']!r} rows"
    lead = f"The top {tops[1]['percent']}% of rows hold {found}, out of a possible {possible}."
    return _page(lead, chart, number_table(["top", "found", "lift"], rows, words=0))


def threshold(answer: PlotResult) -> list[Block]:
    numbers = answer.numbers
    value, curve, expected, usual = (numbers[key] for key in ("threshold", "curve", "expected", "usual"))
    series = [Series(key, curve["threshold"], curve[key]) for key in ("precision", "recall")]
    chart = Chart(
        [*series, Series("", (value, value), UNIT, "guide", "│")],
        "threshold",
        "score",
        y_limits=UNIT,
    )
    name = "probability" if numbers["scores"] == "probabilities" else "decision score"
    lead = f"Predict {numbers['class']!r} when its {name} is {number(value)} or more"
    lead += f"{', for ' + numbers['goal'] if numbers['goal'] else ''}{ORIGINS[numbers['origin']]}."
    columns = {
        "expect" if numbers["goal"] else f"at {number(value)}": expected,
        f"at {usual['threshold']:g}": usual,
    }
    names = {"precision": "precision", "recall": "recall", "f1": "F1", "cost_per_row": "cost per row"}
    rates = [
        [name, *(score(each[key], 3) for each in columns.values())]
        for key, name in names.items()
        if key in expected
    ]
    others = [label for label in answer.board.plan.labels if label != numbers["class"]]
    sides = [others[0] if len(others) == 1 else "other", numbers["class"]]
    matrix = count_heatmap([clip(side, 8) for side in sides], expected["matrix"])
    return [*_page(lead, chart, number_table(["", *columns], rates), matrix), *_how_found(numbers)]


def kept_sentence(answer: PlotResult) -> str:
    numbers = answer.numbers
    if numbers["typed"] in ("0.5", "own"):
        return "Every model now makes its own decisions."
    kept = f"Kept the threshold {number(numbers['threshold'])} for {answer.rows[0].full_title}."
    return f"{kept} Any other model gets its own, for {numbers['goal']}." if numbers["goal"] else kept


def _page(lead: str, chart: Chart, *beside: Block) -> list[Block]:
    return [Words(lead, STRONG), Beside([[chart], beside]) if beside else chart]


def _how_found(numbers: Numbers) -> list[Block]:
    if numbers["goal"] and numbers["on"] == "holdout":
        return [Words("It was found on the folds, and is judged here on the test set.", MUTED)]
    if numbers["goal"]:
        return [Words("Each fold is judged at a threshold that was found without its rows.", MUTED)]
    is_moved = numbers["threshold"] != numbers["usual"]["threshold"]
    return [
        Words("A threshold picked by looking at these rows does a little worse on new ones.", MUTED)
    ] * is_moved


def _with_areas(answer: PlotResult, area: str) -> list[Block]:
    numbers, chart = answer.numbers, ranking_chart(answer)
    areas = [[answer.titles[c["name"]], with_spread(c["area"], c["area_std"], 3)] for c in numbers["curves"]]
    against = f"the class {numbers['class']!r}" + " against the rest" * (len(answer.board.plan.labels) > 2)
    if len(areas) > 1:
        return _page(
            f"These are the mean curves for {against}.", chart, number_table(["model", "area"], areas)
        )
    by_class = [[clip(item["label"], 16), score(item["area"], 3)] for item in numbers.get("classes", ())]
    return _page(
        f"The {area} is {areas[0][1]} for {against}.",
        chart,
        *[number_table(["class", "area"], by_class)] * bool(by_class),
    )
