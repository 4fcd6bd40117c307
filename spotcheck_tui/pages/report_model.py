"""The sections of a report on one model: how good it is, what drives it, and where it fails."""

from collections.abc import Iterator

from spotcheck.api.inspection import Numbers, PlotResult, key_metrics
from spotcheck.api.report import ModelReport
from spotcheck.api.table import in_prose
from spotcheck_tui.pages.plots import clusters, errors, explanations, model, refits
from spotcheck_tui.pages.plots.registry import how_to_read, plot_page
from spotcheck_tui.render.blocks import (
    Beside,
    Block,
    Cell,
    Chart,
    Heading,
    Inline,
    Series,
    Span,
    Words,
    number_table,
)
from spotcheck_tui.render.scales import limits_of
from spotcheck_tui.render.styles import MUTED, STRONG
from spotcheck_tui.render.text import count, number, percent, scores_alike

MAX_EFFECTS = 6


def model_sections(report: ModelReport, level: int) -> Iterator[Block]:
    sections = {
        "The forecast": _future(report),
        "How good the model is": _scores(report),
        "What drives the predictions": _drivers(report),
        "The clusters": _clusters(report),
        "Where the model fails": _failures(report),
        "The model itself": _description(report, level + 1),
    }
    for title, section in sections.items():
        if blocks := list(section):
            yield from (Heading(title, level), *blocks)


def error_sentence(report: ModelReport) -> str:
    """Say how the model does, in terms that need no metric."""
    if "confusion" in report.plots:
        return _classes_sentence(report.plots["confusion"])
    if "residuals" not in report.plots:
        return ""
    half, most = (
        number(report.plots["residuals"].numbers[key]) for key in ("half_within", "nine_tenths_within")
    )
    return f"Half of the predictions are off by at most {half}, and nine in ten by at most {most}."


def _classes_sentence(confusion: PlotResult) -> str:
    numbers, plan = confusion.numbers, confusion.board.plan
    classes = dict(zip(numbers["labels"], numbers["classes"], strict=True))
    if plan.positive is None:
        hardest = min(
            classes, key=lambda label: 1 if classes[label]["recall"] is None else classes[label]["recall"]
        )
        right, found = percent(numbers["right"] / numbers["rows"]), percent(classes[hardest]["recall"])
        return f"It gets {right} of the rows right, and finds {found} of the hardest class, '{hardest}'."
    own, which = classes[plan.positive], f"the rows where {plan.targets[0]} is '{plan.positive}'"
    if not own["recall"]:
        return f"It catches none of {which}."
    recall, precision = percent(own["recall"]), percent(own["precision"])
    return f"It catches {recall} of {which}, and {precision} of those that it flags are right."


def weak_group_words(group: Numbers, target: str, has_classes: bool) -> str:
    where = f"where {in_prose(group['column'])} is {group['value']} ({count(group['rows'], 'row')})"
    here, elsewhere = map(percent if has_classes else number, (group["error"], group["error_elsewhere"]))
    if has_classes:
        return f"The model is wrong for {here} of the rows {where}, and for {elsewhere} of the others."
    return f"The predicted {target} is off by {here} on average {where}, and by {elsewhere} elsewhere."


def _future(report: ModelReport) -> Iterator[Block]:
    if "future" in report.plots:
        yield from (*plot_page(report.plots["future"]), how_to_read(report.plots["future"]))


def _scores(report: ModelReport) -> Iterator[Block]:
    plots, summary = report.plots, report.plots["summary"]
    named: Inline = [Span(report.row.full_title, STRONG), " has these scores in cross-validation."]
    yield Words(named) if summary.numbers["is_winner"] else model.standing(summary)
    yield from (model.metric_table(summary, key_metrics(summary.board)), how_to_read(summary))
    if "horizon" in plots:
        yield from (*plot_page(plots["horizon"]), how_to_read(plots["horizon"]))
    if "targets" in plots:
        yield errors.target_table(plots["targets"])
    if "stability" in plots:
        yield clusters.stability_sentence(plots["stability"])
    ranking = "precision-recall" if summary.board.plan.imbalanced else "roc"
    figures = [_figure(plots[name]) for name in (ranking, "calibration") if name in plots]
    if "residuals" in plots and len(bands := plots["residuals"].numbers["bands"]) > 1:
        figures += _by_prediction(bands)
    yield from [Beside(figures)] * bool(figures)


def _figure(answer: PlotResult) -> list[Block]:
    lead, figure, *_ = plot_page(answer)
    return [lead, figure.groups[0][0] if isinstance(figure, Beside) else figure, how_to_read(answer)]


def _by_prediction(bands: list[Numbers]) -> list[list[Block]]:
    """In place of a scatter plot, whose points would be rows."""
    x, mean, low, high, error = (
        [b[key] for b in bands] for key in ("predicted", "actual", "low", "high", "error")
    )
    both = limits_of([*x, *low, *high])
    series = [
        Series("mean", x, mean),
        Series("8 in 10 rows", x + x[::-1], low + high[::-1], "band"),
        Series("perfect", both, both, "guide"),
    ]
    return [
        [
            Words("The actual values against the predicted ones", STRONG),
            Chart(series, "predicted", "actual", both, both),
            Words(
                "The rows are put in bands by their prediction. A good model keeps to the dotted line.",
                MUTED,
            ),
        ],
        [
            Words("The size of the errors", STRONG),
            Chart([Series("", x, error)], "predicted", "mean error", y_limits=limits_of([0, *error])),
            Words(
                "This is the mean distance between the actual and the predicted value in each band.", MUTED
            ),
        ],
    ]


def _drivers(report: ModelReport) -> Iterator[Block]:
    plots = report.plots
    if report.why_no_fits and "importance" in plots["summary"].board.task.report_fits:
        yield Words(f"This was not measured. {report.why_no_fits}", MUTED)
    if "importance" in plots:
        yield Words(
            refits.importance_sentence(plots["importance"])
            + " The longer its bar, the more the model relies on it."
        )
        yield refits.main_columns(plots["importance"])
    if "effect" in plots and (shown := explanations.main_effects(plots["effect"])[:MAX_EFFECTS]):
        for is_curve in dict.fromkeys(map(explanations.is_curve, shown)):  # tables beside tables
            yield explanations.effect_figures(
                [each for each in shown if explanations.is_curve(each) == is_curve]
            )
        yield how_to_read(plots["effect"])


def _clusters(report: ModelReport) -> Iterator[Block]:
    if "clusters" in report.plots:
        yield from (
            clusters.cluster_table(report.plots["clusters"].numbers),
            how_to_read(report.plots["clusters"]),
        )


def _failures(report: ModelReport) -> Iterator[Block]:
    if "confusion" in report.plots:
        yield from (*errors.confusion(report.plots["confusion"]), how_to_read(report.plots["confusion"]))
    if report.weak_groups is None:
        return
    has_classes, groups = report.plots["summary"].board.task.has_classes, report.weak_groups
    if not groups:
        yield Words("No value of an important column has clearly larger errors than the others.")
        return
    sizes = [group[key] for group in groups for key in ("error", "error_elsewhere")]
    spelt = list(map(percent, sizes)) if has_classes else scores_alike(sizes)
    rows: list[list[Cell]] = [
        [group["column"], group["value"], f"{group['rows']:,}", *spelt[2 * at : 2 * at + 2]]
        for at, group in enumerate(groups)
    ]
    header = ["column", "value", "rows", "wrong" if has_classes else "mean error", "elsewhere"]
    yield Words("These groups of rows have clearly larger errors than the rest.", STRONG)
    yield number_table(header, rows, 2, sizes[::2])


def _description(report: ModelReport, level: int) -> Iterator[Block]:
    summary = report.plots["summary"]
    yield model.facts(summary, with_warnings=False)  # which may quote a cell
    yield from [model.base_models(summary)] * bool(summary.numbers["base_models"])
    for answer in report.further:
        yield from (Heading(answer.plot.title, level), *plot_page(answer), how_to_read(answer))
