"""An answer about some models becomes a page."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from rich.text import Text

from spotcheck.ranking.leaderboard import Progress
from spotcheck_tui.render import (
    detail_comparisons,
    detail_curves,
    detail_errors,
    detail_refits,
    detail_tasks,
    model_summary,
)
from spotcheck_tui.render.blocks import Block, Words
from spotcheck_tui.render.detail_errors import Numbers
from spotcheck_tui.render.styles import ACCENT, MUTED, WARNING
from spotcheck_tui.render.text import clip, count, number, plain, rough_duration

if TYPE_CHECKING:
    from spotcheck.api.inspection import PlotResult

BAR = 16
# By the names in spotcheck.analysis.plots, which declares all else about a plot.
PAGES: dict[str, Callable[[Numbers], list[Block]]] = {
    "summary": model_summary.summary,
    "targets": detail_tasks.by_target,
    "stability": detail_tasks.stability,
    "clusters": detail_tasks.clusters,
    "map": detail_tasks.cluster_map,
    "confusion": detail_errors.confusion,
    "roc": detail_curves.roc,
    "precision-recall": detail_curves.precision_recall,
    "calibration": detail_curves.calibration,
    "gains": detail_curves.gains,
    "threshold": detail_curves.threshold,
    "residuals": detail_errors.residuals,
    "mistakes": detail_errors.mistakes,
    "groups": detail_errors.groups,
    "difference": detail_comparisons.difference,
    "importance": detail_refits.importance,
    "learning": detail_refits.learning,
    "validation": detail_refits.validation,
    "selection": detail_refits.selection,
    "time": detail_comparisons.score_against_time,
    "views": detail_comparisons.views,
    "alike": detail_comparisons.alike,
}


def answer_blocks(answer: "PlotResult", cursor: tuple[int, int] | None = None) -> list[Block]:
    """Without the line on how to read it."""
    numbers = answer.numbers
    if "shares" in answer.plot.settings:
        blocks = detail_errors.confusion(numbers, answer.question.shares, cursor)
    else:
        blocks = PAGES[answer.plot.name](numbers)
    if answer.plot.needs and numbers["folds_done"] < numbers["folds_planned"]:
        blocks.insert(0, Words(f"From {numbers['folds_done']} of {numbers['folds_planned']} folds.", WARNING))
    return blocks


def how_to_read(answer: "PlotResult") -> Words:
    numbers = answer.numbers
    if numbers["on"] == "resamples" and answer.plot.name == "summary":
        return Words("Each fold is a resample, clustered afresh and scored on its own rows.", MUTED)
    counts_rows = answer.plot.listing or "threshold" in answer.plot.settings
    repeats = counts_rows and not answer.plot.spec and numbers["predictions"] > numbers["rows"]
    words = answer.plot.how_to_read + " Each row counts once, by its first fold." * bool(repeats)
    if numbers["threshold"] and answer.plot.name in ("confusion", "mistakes", "groups"):
        words = (
            f"Predictions follow the model's threshold of {number(numbers['threshold']['value'])}. {words}"
        )
    return Words(words, MUTED)


def source_words(numbers: Numbers) -> str:
    """Which rows the numbers come from."""
    rows = f" · {count(numbers['rows'], 'row')}" if numbers["rows"] else ""
    if numbers["on"] not in ("folds", "holdout"):
        return f"on {numbers['on']}"
    return (
        f"HOLDOUT{rows} · look {numbers['looks']:,}" if numbers["on"] == "holdout" else f"out of fold{rows}"
    )


def fits_line(progress: Progress, width: int) -> Text:
    words = f" {clip(plain(progress.stage), width // 2)}"
    if progress.done < progress.total:
        words += f" · {progress.done:,}/{progress.total:,} fits"
        words += "" if progress.seconds_left is None else f" · {rough_duration(progress.seconds_left)} left"
    filled = BAR * progress.done // progress.total if progress.done < progress.total else 0
    return Text.assemble(("━" * filled, ACCENT), ("─" * (BAR - filled), MUTED), words, no_wrap=True)
