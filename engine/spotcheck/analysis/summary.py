"""One model at a glance."""

from spotcheck.analysis.plot_data import Numbers, PlotData
from spotcheck.catalog.keys import fitted_view
from spotcheck.catalog.preprocessing import plan_preprocessing
from spotcheck.catalog.recipe import Recipe
from spotcheck.catalog.views import format_view
from spotcheck.errors import SpotcheckError
from spotcheck.planning.plan import Plan
from spotcheck.ranking.leaderboard import Leaderboard, Row
from spotcheck.runtime.changes import counted


def summary(data: PlotData) -> Numbers:
    model, recipe = data.model, data.model.entry.recipe
    numbers: Numbers = board_summary(data.board, model.row) | {
        "preparation": preprocessing_steps(recipe, data.plan),
        "wrappers": recipe.wrappers,
        "members": [member.family for member in recipe.members],
    }
    if data.question.on_holdout:
        scores = model.entry.summary.holdout
        numbers["metrics"] = {
            name: scores[name] for name in (*data.board.metrics, data.board.metric) if name in scores
        }
    if model.threshold:
        of_decisions = [name for name in numbers["metrics"] if data.task.metric(name).needs == "values"]
        numbers["metrics"] |= data.plan.score(
            of_decisions, data.rows, model.once.positions, model.once.prediction
        )
    return numbers | (
        {"holdout_score": numbers["metrics"].get(data.board.metric)} if data.question.on_holdout else {}
    )


def board_summary(board: Leaderboard, row: Row) -> Numbers:
    """The part that the board alone knows."""
    facts = (
        "family",
        "params",
        "view",
        "status",
        "reason",
        "rank",
        "standing",
        "tied",
        "mean",
        "std",
        "scores",
    )
    return {name: getattr(row, name) for name in (*facts, "fit_seconds", "predict_seconds", "warnings")} | {
        "ranked": len(board.ranked),
        "is_winner": row == board.winner,
        "metrics": {name: row.means[name] for name in board.metrics if name in row.means},
    }


def preprocessing_steps(recipe: Recipe, plan: Plan) -> list[str]:
    if recipe.members:
        return ["each member prepares the columns in its own way"]
    try:
        columns = plan_preprocessing(recipe, plan.problem)
    except SpotcheckError:  # a plugin's view, and the plugin is not loaded
        return [recipe.view]
    steps = [
        (recipe.dropped, f"leave out {', '.join(recipe.dropped)}"),
        (columns.missing, f"fill missing values in {counted(columns.missing, 'column')} ({columns.imputer})"),
        (columns.native is not None, "leave missing values and categories to the model"),
        (columns.knots and columns.numbers, f"add splines of {counted(len(columns.numbers), 'column')}"),
        (columns.onehot, f"one-hot encode {counted(len(columns.onehot), 'column')}"),
        (columns.coded, f"{columns.coding}-encode {counted(len(columns.coded), 'column')}"),
        (columns.texts, f"turn {counted(len(columns.texts), 'text column')} into numbers"),
        *((stage[0].name != "none" or len(stage) > 1, format_view((stage,))) for stage in columns.stages),
        (fitted_view(recipe) != recipe.view, "no scaling, which changes nothing for trees"),
    ]
    return [words for applies, words in steps if applies]
