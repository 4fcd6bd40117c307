"""The numbers that go into a report."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import pandas as pd

from spotcheck.analysis.plot_data import PlotRequest
from spotcheck.analysis.plots import Plot
from spotcheck.api.as_json import board_json
from spotcheck.api.inspection import MAX_MODELS, Inspection, PlotResult, named_rows
from spotcheck.data.write import new_file, write_table
from spotcheck.errors import SpotcheckError
from spotcheck.ranking.leaderboard import Leaderboard
from spotcheck.store.specs import ValidationSpec

# A report holds none of the user's rows, which a small group could give away, and has boxplots already.
LEFT_OUT = ("mistakes", "groups", "boxplots")


def report_answers(
    inspection: Inspection, board: Leaderboard, models: Sequence[str]
) -> Iterator[tuple[str, list[PlotResult]]]:
    """Titled groups of every plot that needs no new fit and no look at the holdout."""
    if not (models or board.winner):
        return
    rows = named_rows(board, models)
    names = tuple(row.name for row in rows)
    for row in rows:
        yield row.full_title, _answers(inspection, board, inspection.plots_for([row.name]), (row.name,))
    compared = names[: MAX_MODELS["several"]] if len(names) > 1 else ()
    if answers := _answers(inspection, board, inspection.plots_for(compared), compared):
        yield "Models side by side", answers


def write_csv(board: Leaderboard, path: str | Path, overwrite: bool) -> None:
    write_table(_board_table(board), path, overwrite, private=False)


def _board_table(board: Leaderboard) -> pd.DataFrame:
    facts = (
        "rank",
        "name",
        "family",
        "view",
        "status",
        "tied",
        "mean",
        "std",
        "fit_seconds",
        "predict_seconds",
    )
    return pd.DataFrame(
        {name: getattr(row, name) for name in facts}
        | {"tied": "yes" if row.tied else "no", "params": json.dumps(row.params), "reason": row.reason}
        | {name: row.means.get(name) for name in (board.metric, *board.metrics)}
        | {"standing": row.standing}
        | {f"fold_{number}": score for number, score in enumerate(row.scores, 1)}
        | {"title": row.title, "description": row.description}
        for row in board.rows
    )


def write_json(board: Leaderboard, path: str | Path, overwrite: bool) -> None:
    write_text(json.dumps(board_json(board), allow_nan=False, indent=2, default=str) + "\n", path, overwrite)


def write_text(text: str, path: str | Path, overwrite: bool) -> None:
    with new_file(path, overwrite) as scratch:
        scratch.write_text(text, encoding="utf-8")


def _answers(
    inspection: Inspection, board: Leaderboard, plots: Sequence[Plot], names: tuple[str, ...]
) -> list[PlotResult]:
    answers = []
    for plot in plots:
        for param in _varied(inspection, plot, names) if plot.name not in LEFT_OUT else ():
            with suppress(SpotcheckError):  # this model lacks the output, or the fits were never asked for
                answers.append(
                    inspection.answer(PlotRequest(plot.name, names, metric=board.metric, param=param))
                )
    return [answer for answer in answers if answer.numbers.get("has_choice", True)]


def _varied(inspection: Inspection, plot: Plot, names: tuple[str, ...]) -> list[str | None]:
    """Each parameter and values that a curve was fitted for."""
    if "param" not in plot.settings:
        return [None]
    from spotcheck.catalog.values import format_values

    specs = (step.spec for step in inspection.run.steps())
    own = (spec for spec in specs if isinstance(spec, ValidationSpec) and spec.model == names[0])
    return list(dict.fromkeys(f"{spec.param}={format_values(spec.values)}" for spec in own))
