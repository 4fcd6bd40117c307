"""The page of each plot. The engine declares all else about a plot, under the same name."""

from collections.abc import Callable

from spotcheck.api.inspection import Numbers, PlotResult
from spotcheck_tui.pages.plots import (
    clusters,
    comparisons,
    curves,
    errors,
    explanations,
    forecasts,
    model,
    overview,
    refits,
)
from spotcheck_tui.pages.plots.what_if import what_if_page
from spotcheck_tui.render.blocks import Block, Span, Words
from spotcheck_tui.render.styles import MUTED, STRONG, WARNING
from spotcheck_tui.render.text import count, number

PAGES: dict[str, Callable[[PlotResult], list[Block]]] = {
    "summary": overview.overview,
    "metrics": model.metrics,
    "model": model.description,
    "future": forecasts.future,
    "forecast": forecasts.course,
    "horizon": forecasts.by_step,
    "targets": errors.by_target,
    "stability": clusters.stability,
    "clusters": clusters.clusters,
    "map": clusters.cluster_map,
    "confusion": errors.confusion,
    "roc": curves.roc,
    "precision-recall": curves.precision_recall,
    "calibration": curves.calibration,
    "gains": curves.gains,
    "threshold": curves.threshold,
    "residuals": errors.residuals,
    "mistakes": errors.mistakes,
    "groups": errors.groups,
    "difference": comparisons.difference,
    "importance": explanations.importance,
    "effect": explanations.effects,
    "reasons": explanations.reasons,
    "learning": refits.learning,
    "validation": refits.validation,
    "selection": refits.selection,
    "boxplots": comparisons.score_spreads,
    "time": comparisons.score_against_time,
    "views": comparisons.by_preprocessing,
    "alike": comparisons.similarity,
}
POOLED = ("confusion", "threshold", "groups", "horizon", "forecast")


def plot_page(answer: PlotResult) -> list[Block]:
    if answer.question.changes or answer.question.flip:
        return what_if_page(answer.numbers)
    done, planned = answer.numbers["folds_done"], answer.numbers["folds_planned"]
    is_partial = answer.plot.needs and done < planned
    return [Words(f"Only {done} of {planned} folds have finished.", WARNING)] * bool(is_partial) + PAGES[
        answer.plot.name
    ](answer)


def how_to_read(answer: PlotResult) -> Words:
    numbers, plot = answer.numbers, answer.plot
    if numbers["on"] == "resamples" and plot.name in ("summary", "metrics"):
        return Words("Each fold is a resample, which is clustered afresh and scored on its own rows.", MUTED)
    has_means = numbers["on"] == "folds" and not answer.board.plan.scheme.pooled
    counts_rows = (plot.listing or "threshold" in plot.settings) and not plot.spec
    words = plot.how_to_read
    if has_means and plot.name in ("summary", "metrics"):
        shown = numbers["metrics"] if plot.name == "metrics" else [answer.board.metric]
        words = f"{words.rstrip('.')}, averaged over folds."
        words += " The max error is the largest of any fold." * ("max_error" in shown)
    if has_means and plot.name in POOLED and not numbers.get("by_fold"):
        words += " Unlike the leaderboard, these scores take all folds' rows together."
    if counts_rows and numbers["predictions"] > numbers["rows"]:
        words += " Each row counts once, by its first fold."
    plan = answer.board.plan
    if plot.name == "horizon" and plan.timeline and plan.horizon % plan.timeline.season == 0:
        words += "".join(f" A step is always at one time of the {s}." for s in [*plan.timeline.seasons][:1])
    if plot.name in ("importance", "effect", "reasons"):
        words += plan.wording.about_explanations
    if numbers["threshold"] and plot.name in ("summary", "metrics", "confusion", "mistakes", "groups"):
        words = (
            f"Predictions follow the model's threshold of {number(numbers['threshold']['value'])}. {words}"
        )
    return Words(words, MUTED)


def source_words(numbers: Numbers) -> str:
    """Which rows the numbers come from."""
    rows = f" · {count(numbers['rows'], 'row')}" if numbers["rows"] else ""
    if numbers["plot"] == "future":
        return "fitted on all rows"
    if numbers["on"] == "holdout":
        return f"TEST SET{rows} · use {numbers['looks']:,}"
    return f"cross-validated{rows}" if numbers["on"] == "folds" else f"on {numbers['on']}"


def titled_plot_page(answer: PlotResult) -> list[Block]:
    """Return a plot with its title and its explanation, to stand by itself."""
    title: list[str | Span] = [
        Span(answer.plot.title, STRONG),
        Span(f" · {source_words(answer.numbers)}", MUTED),
    ]
    return [Words(title), *plot_page(answer), how_to_read(answer)]
