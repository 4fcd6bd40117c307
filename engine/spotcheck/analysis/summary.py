"""The summary of one model: its scores, hyperparameters and preprocessing."""

from spotcheck.analysis.plot_data import Numbers, PlotData
from spotcheck.catalog.families import FAMILIES
from spotcheck.catalog.keys import fitted_view, is_given
from spotcheck.catalog.preprocessing import plan_preprocessing
from spotcheck.catalog.recipe import Recipe
from spotcheck.catalog.space import format_domain
from spotcheck.catalog.titles import titles_of
from spotcheck.catalog.values import format_value
from spotcheck.catalog.views import Stage, format_view
from spotcheck.errors import SpotcheckError
from spotcheck.planning.plan import Plan
from spotcheck.ranking.leaderboard import Leaderboard, Row
from spotcheck.runtime.words import counted

# An overview shows the first few of these that the task has.
KEY_METRICS = (
    *("silhouette", "adjusted_rand", "homogeneity", "completeness"),
    *("wape", "bias", "rmse", "rmsse", "mase", "mae", "r2", "mape", "median_error"),
    *("accuracy", "roc_auc", "precision", "recall", "f1", "balanced_accuracy", "f1_macro", "mcc", "log_loss"),
    *("f1_micro", "hamming_loss", "exact_match"),
)
MAX_KEY_METRICS = 6


def summary(data: PlotData) -> Numbers:
    """Summarize a model, with its scores at its threshold, on the folds or on the test set."""
    model, recipe = data.model, data.model.entry.recipe
    numbers: Numbers = _board_summary(data.board, model.row) | {
        "preparation": preprocessing_steps(recipe, data.plan),
        "wrappers": recipe.wrappers,
        "members": [member.family for member in recipe.members],
        "base_models": _base_models(recipe),
        "tunable": _tunable(recipe),
    }
    if data.question.on_holdout:
        scores = model.entry.summary.holdout
        numbers["metrics"] = {
            name: scores[name] for name in (*data.board.metrics, data.board.metric) if name in scores
        }
    if model.threshold:
        threshold_metrics = [name for name in numbers["metrics"] if data.task.metric(name).needs == "values"]
        numbers["metrics"] |= data.run_scores(threshold_metrics)
    if data.question.on_holdout:
        numbers["holdout_score"] = numbers["metrics"].get(data.board.metric)
    return numbers


def _board_summary(board: Leaderboard, row: Row) -> Numbers:
    """Return the part of a summary that comes from the leaderboard."""
    identity = ("name", "title", "description", "family", "params", "view")
    ranking = ("status", "reason", "rank", "standing", "tied", "mean", "std", "scores")
    fitting = ("fit_seconds", "predict_seconds", "warnings")
    return {name: getattr(row, name) for name in (*identity, *ranking, *fitting)} | {
        "ranked": len(board.ranked),
        "is_winner": row == board.winner,
        "metrics": {name: row.means[name] for name in board.metrics if name in row.means},
    }


def key_metrics(board: Leaderboard) -> list[str]:
    """Return the few metrics that an overview shows, starting with the leaderboard's own."""
    names = dict.fromkeys([board.metric, *(name for name in KEY_METRICS if name in board.metrics)])
    major = [name for name in names if name == board.metric or name not in board.task.minor_metrics]
    return major[:MAX_KEY_METRICS]


def _base_models(recipe: Recipe) -> list[Numbers]:
    names, weights = (recipe.params.get(key, ()) if recipe.members else () for key in ("members", "weights"))
    titles = titles_of((name, member, "") for name, member in zip(names, recipe.members, strict=True))
    models = [
        {"name": name, "weight": w, **titles[name]._asdict()} for name, w in zip(names, weights, strict=True)
    ]
    return sorted(models, key=lambda model: -model["weight"])


def _tunable(recipe: Recipe) -> list[Numbers]:
    """Return the hyperparameters that have a usual range, each with its value in this model."""
    if (family := FAMILIES.get(recipe.family)) is None or recipe.search:
        return []
    settings = family.settings(recipe.params)
    return [
        {"name": name, "value": format_value(settings[name]) if name in settings else "default"}
        | {"is_set": name in recipe.params, "range": format_domain(domain)}
        for name, domain in family.space.items()
    ]


def _stage_words(stage: Stage) -> str:
    text = format_view((stage,))
    return "standardize the numbers only" if text == "mixed" else text


def preprocessing_steps(recipe: Recipe, plan: Plan) -> list[str]:
    """Describe each step of a model's preprocessing in words."""
    if recipe.members:
        return ["each base model has its own"]
    if is_given(recipe):
        return ["only what the estimator itself does"]
    try:
        columns = plan_preprocessing(recipe, plan.problem)
    except SpotcheckError:  # a plugin's view, and the plugin is not loaded
        return [recipe.view]
    steps = [
        (recipe.dropped, f"exclude {', '.join(recipe.dropped)}"),
        (columns.missing, f"fill missing values in {counted(columns.missing, 'column')} ({columns.imputer})"),
        (columns.native is not None, "leave missing values and categories to the model"),
        (columns.knots and columns.numbers, f"add splines of {counted(len(columns.numbers), 'column')}"),
        (columns.onehot, f"one-hot encode {counted(len(columns.onehot), 'column')}"),
        (columns.coded, f"{columns.coding}-encode {counted(len(columns.coded), 'column')}"),
        (columns.texts, f"turn {counted(len(columns.texts), 'text column')} into numbers"),
        *((stage[0].name != "none" or len(stage) > 1, _stage_words(stage)) for stage in columns.stages),
        (fitted_view(recipe) != recipe.view, "no scaling, which changes nothing for trees"),
    ]
    return [words for applies, words in steps if applies]
