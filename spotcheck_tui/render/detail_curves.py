"""Pages on how a model ranks rows, and on the threshold."""

from collections.abc import Sequence

from spotcheck.tasks.threshold import OWN
from spotcheck_tui.render.blocks import Beside, Block, Chart, Grid, Line, Matrix, Words
from spotcheck_tui.render.detail_errors import Numbers, percent
from spotcheck_tui.render.styles import MUTED, STRONG
from spotcheck_tui.render.text import clip, number, score

UNIT = (0.0, 1.0)
MAX_FOLDS_DRAWN = 10
ORIGINS = {
    None: " (not kept).",
    "default": " (the default).",
    "costs": ".",
    "option": " (from --threshold).",
    "kept": " (kept).",
}
GUESSING = Line("guessing", UNIT, UNIT, "guide")


def roc(numbers: Numbers) -> list[Block]:
    return _by_fold(numbers, "AUC", GUESSING, "false alarms", "positives found", starts_at_zero=True)


def precision_recall(numbers: Numbers) -> list[Block]:
    guide = Line("guessing", UNIT, [numbers["class_share"]] * 2, "guide")
    return _by_fold(numbers, "average precision", guide, "recall", "precision")


def calibration(numbers: Numbers) -> list[Block]:
    curves = numbers["curves"]
    lines = [
        Line(curve["name"], [b["predicted"] for b in curve["bins"]], [b["observed"] for b in curve["bins"]])
        for curve in curves
    ]
    chart = Chart([*lines, Line("perfect", UNIT, UNIT, "guide")], "it said", "came true", UNIT, UNIT)
    lead = f"Probabilities of {numbers['class']!r}"
    if len(curves) > 1:
        rows = [[c["name"], score(c["gap"], 3), score(c["brier"], 3)] for c in curves]
        return [Words(f"{lead}.", STRONG), Beside(chart, [Grid(["model", "off by", "Brier"], rows)])]
    (curve,) = curves
    rows = [[score(b["predicted"], 2), score(b["observed"], 2), f"{b['rows']:,}"] for b in curve["bins"]]
    return [
        Words(f"{lead} are off by {curve['gap']:.3f} on average. Brier score {curve['brier']:.3f}.", STRONG),
        Beside(chart, [Grid(["it said", "came true", "rows"], rows, words=0)]),
    ]


def gains(numbers: Numbers) -> list[Block]:
    curves, across = numbers["curves"], [100 * share for share in numbers["x"]]
    lines = [Line(curve["name"], across, [100 * share for share in curve["mean"]]) for curve in curves]
    whole = (0.0, 100.0)
    chart = Chart([*lines, Line("at random", whole, whole, "guide")], "% of rows", "% caught", whole, whole)
    tops = curves[0]["top"]
    if len(curves) > 1:
        header = ["model", *(f"{top['percent']}%" for top in tops[1:4])]
        rows = [[c["name"], *(percent(top["caught"]) for top in c["top"][1:4])] for c in curves]
        return [
            Words(f"How much of {numbers['class']!r} the top rows catch.", STRONG),
            Beside(chart, [Grid(header, rows)]),
        ]
    rows = [[f"{top['percent']}%", percent(top["caught"]), f"{top['lift']:.1f}×"] for top in tops]
    possible = min(tops[1]["percent"] / 100 / numbers["class_share"], 1)
    lead = (
        f"The top {tops[1]['percent']}% of rows catch {percent(tops[1]['caught'])} of the"
        f" {numbers['class']!r} rows, out of a possible {percent(possible)}."
    )
    return [Words(lead, STRONG), Beside(chart, [Grid(["top", "caught", "lift"], rows, words=0)])]


def threshold(numbers: Numbers) -> list[Block]:
    value, curve, expected = numbers["threshold"], numbers["curve"], numbers["expected"]
    lines = [Line(key, curve["threshold"], curve[key]) for key in ("precision", "recall")]
    chart = Chart([*lines, Line("", (value, value), UNIT, "guide", "|")], "threshold", "score", y_limits=UNIT)
    name = "probability" if numbers["scores"] == "probabilities" else "decision score"
    lead = f"{numbers['class']!r} when its {name} is {number(value)} or more"
    lead += (f", for {numbers['goal']}" if numbers["goal"] else "") + ORIGINS[numbers["origin"]]
    usual = numbers["usual"]
    keys = [key for key in ("precision", "recall", "f1", "cost_per_row") if key in expected]
    columns = {
        "expect" if numbers["goal"] else f"at {number(value)}": expected,
        f"at {usual['threshold']:g}": usual,
    }
    rates = [[key.replace("_", " "), *(score(each[key], 3) for each in columns.values())] for key in keys]
    counts = expected["matrix"]
    matrix = Matrix(
        "↓ actual   → predicted",
        ["other", clip(numbers["class"], 8)],
        [[f"{cell:,}" for cell in row] for row in counts],
        [[cell / max(sum(row), 1) for cell in row] for row in counts],
    )
    return [
        Words(lead, STRONG),
        Beside(chart, [Grid(["", *columns], rates), matrix]),
        *(Words(note, MUTED) for note in _how_found(numbers)),
    ]


def kept_words(numbers: Numbers) -> str:
    kept = f"Kept the threshold {number(numbers['threshold'])} for {numbers['models'][0]}."
    if numbers["typed"] == OWN.typed:
        return "Every model now makes its own decisions."
    return f"{kept} Any other model gets its own, for {numbers['goal']}." if numbers["goal"] else kept


def _how_found(numbers: Numbers) -> list[str]:
    if numbers["goal"] and numbers["on"] == "holdout":
        return ["It was found on the folds, and is judged here on the holdout."]
    if numbers["goal"]:
        return ["Each fold is judged at a threshold that was found without its rows."]
    is_usual = numbers["threshold"] == numbers["usual"]["threshold"]
    return (
        [] if is_usual else ["A threshold picked by looking at these rows does a little worse on new ones."]
    )


def _by_fold(
    numbers: Numbers, area: str, guide: Line, across: str, up: str, starts_at_zero: bool = False
) -> list[Block]:
    curves, start = numbers["curves"], [0.0] * starts_at_zero

    def line(name: str, heights: Sequence[float], is_faint: bool = False) -> Line:
        return Line(name, start + numbers["x"], [*start, *heights], "faint" if is_faint else "main")

    against = f"{numbers['class']!r} against the rest"
    if len(curves) > 1:
        chart = Chart([*(line(c["name"], c["mean"]) for c in curves), guide], across, up, UNIT, UNIT)
        table = Grid(["model", area.replace("average", "avg.")], [[c["name"], _area(c)] for c in curves])
        return [Words(f"Mean curves for {against}.", STRONG), Beside(chart, [table])]
    (curve,) = curves
    folds = curve["folds"][:MAX_FOLDS_DRAWN] if len(curve["folds"]) > 1 else []
    faint = [line("" if place else "each fold", heights, True) for place, heights in enumerate(folds)]
    chart = Chart(
        [line("mean" if folds else curve["name"], curve["mean"]), *faint, guide], across, up, UNIT, UNIT
    )
    lead = Words(f"{area[0].upper()}{area[1:]} {_area(curve)} for {against}.", STRONG)
    if "classes" not in numbers:
        return [lead, chart]
    rows = [[clip(item["label"], 16), score(item["area"], 3)] for item in numbers["classes"]]
    return [lead, Beside(chart, [Grid(["class", "area"], rows)])]


def _area(curve: Numbers) -> str:
    return score(curve["area"], 3) + ("" if curve["area_std"] is None else f" ± {curve['area_std']:.3f}")
