"""The options of requests to a run, declared once for the commands and the app's forms."""

from dataclasses import dataclass

from spotcheck.options import OUTPUT, TRYING, Fact, option

TUNING, STACKING, PLOTTING = "How to tune", "How to stack", "For some plots"


@dataclass(frozen=True)
class TuneRequest:
    models: tuple[str, ...] = option(
        TRYING, "Models", "list", "NAMES", "The models or families to tune (default: the best single model)."
    )
    param: tuple[str, ...] = option(
        TUNING,
        "Search space",
        "repeated",
        "FAMILY.NAME=VALUES",
        "The values to search, such as logistic.C=1e-4..1e3:log or pca.components=2,5.",
        flags=("--vary",),
    )
    search: str | None = option(
        TUNING,
        "Method",
        "text",
        "grid|random|tpe",
        "The search method (default: grid for your own values, and otherwise tpe).",
    )
    trials: int | None = option(
        TUNING,
        "Trials",
        "integer",
        "N",
        "How many combinations to try for each model (default: 30, or a whole grid).",
        minimum=1,
    )
    budget: float | None = option(
        TUNING, "Time budget", "number", "SECONDS", "The most seconds that tuning may take.", minimum=0.1
    )
    nested: bool = option(
        TUNING,
        "Nested",
        "flag",
        "",
        "Also score the whole search by nested cross-validation, which is unbiased.",
    )
    outer: int | None = option(
        TUNING,
        "Outer folds",
        "integer",
        "N",
        "The folds that score the search (default: the run's own, or 5 if it has one or over ten).",
        minimum=2,
    )
    inner: int | None = option(
        TUNING,
        "Inner folds",
        "integer",
        "N",
        "The folds of the search within each outer fold (default: 5).",
        minimum=2,
    )


@dataclass(frozen=True)
class StackRequest:
    models: tuple[str, ...] = option(
        TRYING,
        "Base models",
        "list",
        "NAMES",
        "The models or families to combine (default: good models of several families).",
    )
    meta_model: str | None = option(
        STACKING,
        "Meta-model",
        "text",
        "greedy|vote|linear|xgb",
        "The meta-model that combines the predictions (default: a weighted average).",
        flags=("--with",),
    )
    param: tuple[str, ...] = option(
        STACKING,
        "Hyperparameters",
        "repeated",
        "NAME=VALUE",
        "A hyperparameter of the meta-model, such as xgb.max_depth=3.",
    )
    budget: float | None = option(
        STACKING, "Time budget", "number", "SECONDS", "The most seconds that stacking may take.", minimum=0.1
    )


@dataclass(frozen=True)
class ModelRequest:
    model: str | None = option(
        TRYING,
        "Model",
        "text",
        "NAME",
        "A model, or a family for its best model (default: the winner).",
        flags=("--models", "--model"),
    )


@dataclass(frozen=True)
class ExportRequest(ModelRequest):
    out: str | None = option(OUTPUT, "File", "text", "FILE", "The file to write. Its suffix sets the format.")
    threshold: str | None = option(
        OUTPUT,
        "Threshold",
        "text",
        "GOAL",
        "When to predict the positive class: 0.3, f1 or recall=0.9. own keeps the model's own predictions.",
        needs=Fact.THRESHOLD,
    )


@dataclass(frozen=True)
class PredictRequest(ExportRequest):
    id: tuple[str, ...] = option(
        OUTPUT,
        "Columns to copy",
        "list",
        "COLUMNS",
        "Copy these columns of the table to the output, such as an identifier.",
        needs=Fact.NO_HORIZON,
    )
    probabilities: bool = option(
        OUTPUT,
        "Probabilities",
        "flag",
        "",
        "Add a column p(LABEL) with the probability of each class.",
        needs=Fact.PROBABILITIES,
    )
    interval: float | None = option(
        OUTPUT,
        "Interval",
        "number",
        "SHARE",
        "Add low(TARGET) and high(TARGET), between which this share of the true values lies, such as 0.9.",
        needs=Fact.INTERVALS,
    )
    reasons: int | None = option(
        OUTPUT,
        "Reasons",
        "integer",
        "N",
        "Add the N columns that moved each prediction most, as reason(1), value(1), effect(1) and so on.",
        minimum=1,
        needs=Fact.PREDICTS,
    )
    label: str | None = option(
        OUTPUT,
        "Reasons for",
        "text",
        "LABEL",
        "The class or target to give reasons for (default: the positive class, or else the likeliest).",
        flags=("--class",),
    )
    toward: str | None = option(
        OUTPUT,
        "Reasons toward",
        "text",
        "LABEL",
        "Give only the reasons that push toward this class, or that push the prediction up or down.",
        needs=Fact.PREDICTS,
    )


@dataclass(frozen=True)
class PlotOptions:
    """The options of plots. Each is read by the plots that list it among their settings."""

    label: str | None = option(
        PLOTTING,
        "Class",
        "text",
        "LABEL",
        "The class to set against the rest, or the class or target to explain.",
        flags=("--class",),
    )
    by: str | None = option(
        PLOTTING, "Column", "text", "COLUMN", "The column to split the score by, or whose effect to show."
    )
    series: str | None = option(
        PLOTTING, "Series", "text", "NAME", "The series whose forecasts to draw (default: the largest)."
    )
    row: int | None = option(
        PLOTTING,
        "Row",
        "integer",
        "N",
        "The row to explain, counted from 1 (default: the worst mistake).",
        minimum=1,
    )
    changes: tuple[str, ...] = option(
        PLOTTING,
        "Changes",
        "repeated",
        "COLUMN=VALUE",
        "Explain the row as if it had this value, or a missing one after COLUMN=. It may be repeated.",
        flags=("--set",),
    )
    flip: bool = option(
        PLOTTING, "Flip", "flag", "", "Find the smallest change to one column that flips the row's decision."
    )
    param: str | None = option(
        PLOTTING,
        "Hyperparameter",
        "text",
        "NAME[=VALUES]",
        "The hyperparameter that the validation curve varies, such as max_depth=2,4,8.",
        flags=("--vary",),
    )
    threshold: str | None = option(
        PLOTTING,
        "Threshold",
        "text",
        "GOAL",
        "A number, or a goal: f1, precision=0.9, recall=0.9 or costs=1:5.",
    )
    cell: str | None = option(
        PLOTTING, "Cell", "text", "ACTUAL,PREDICTED", "List the rows behind a cell of the confusion matrix."
    )
    shares: bool = option(
        PLOTTING, "Shares", "flag", "", "Show the confusion matrix in shares of each actual class."
    )
