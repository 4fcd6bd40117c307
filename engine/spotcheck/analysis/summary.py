"""One model at a glance."""

from dataclasses import asdict

from spotcheck.analysis.evidence import Evidence, Numbers
from spotcheck.catalog.keys import fitted_view
from spotcheck.catalog.layout import layout_of
from spotcheck.catalog.recipe import Recipe
from spotcheck.catalog.views import format_view
from spotcheck.errors import SpotcheckError
from spotcheck.planning.plan import Plan
from spotcheck.ranking.board import Board, Row
from spotcheck.runtime.changes import counted


def summary(evidence: Evidence) -> Numbers:
    model, recipe = evidence.model, evidence.model.entry.recipe
    numbers = board_summary(evidence.board, model.row) | {
        "preparation": preparation_steps(recipe, evidence.plan),
        "wrappers": recipe.wrappers,
        "members": [member.family for member in recipe.members],
        "threshold": model.kept and asdict(model.kept),
    }
    if evidence.question.on_holdout:
        scores = model.entry.standing.holdout
        numbers |= {
            "metrics": {name: scores[name] for name in evidence.board.metrics if name in scores},
            "holdout_score": scores.get(evidence.board.metric),
        }
    return numbers


def board_summary(board: Board, row: Row) -> Numbers:
    """The part that the board alone knows."""
    facts = ("family", "params", "view", "status", "reason", "rank", "tied", "mean", "std", "scores")
    return {name: getattr(row, name) for name in (*facts, "fit_seconds", "predict_seconds", "warnings")} | {
        "ranked": len(board.ranked),
        "is_winner": row == board.winner,
        "metrics": {name: row.means[name] for name in board.metrics if name in row.means},
    }


def preparation_steps(recipe: Recipe, plan: Plan) -> list[str]:
    if recipe.members:
        return ["each member prepares the columns in its own way"]
    try:
        layout = layout_of(recipe, plan.problem)
    except SpotcheckError:  # a plugin's view, and the plugin is not loaded
        return [recipe.view]
    steps = [
        (recipe.dropped, f"leave out {', '.join(recipe.dropped)}"),
        (layout.gaps, f"fill gaps in {counted(layout.gaps, 'column')} ({layout.imputer})"),
        (layout.onehot, f"one-hot encode {counted(len(layout.onehot), 'column')}"),
        (layout.coded, f"{layout.coding}-encode {counted(len(layout.coded), 'column')}"),
        (layout.texts, f"turn {counted(len(layout.texts), 'text column')} into numbers"),
        *((stage[0].name != "none" or len(stage) > 1, format_view((stage,))) for stage in layout.stages),
        (fitted_view(recipe) != recipe.view, "no scaling, which changes nothing for trees"),
    ]
    return [words for applies, words in steps if applies]
