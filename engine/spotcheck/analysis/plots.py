"""Every plot, declared once for the Details screen, `inspect`, the report and the docs."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from spotcheck.analysis import (
    clusters,
    comparing,
    curves,
    effects,
    errors,
    forecast,
    listing,
    reasons,
    refitted,
    summary,
    threshold,
)
from spotcheck.analysis.listing import Listing
from spotcheck.analysis.plot_data import InspectedModel, Numbers, PlotData
from spotcheck.catalog.recipe import Recipe
from spotcheck.errors import SpotcheckError, unknown_name
from spotcheck.planning.plan import Plan
from spotcheck.store.specs import (
    ClustersSpec,
    FinalFitSpec,
    ImportanceSpec,
    InspectSpec,
    LearningSpec,
    SelectionSpec,
)
from spotcheck.tasks.metric import Needs
from spotcheck.tasks.registry import TASKS

CLASSES = tuple(name for name, task in TASKS.items() if task.has_classes)
CLASSIFIERS = tuple(name for name in CLASSES if TASKS[name].learner == "classifier")
FORECASTS = ("forecasting",)
REGRESSION = ("regression", *(name for name, task in TASKS.items() if task.extends == "regression"))
ONE_TARGET = (*CLASSES, *REGRESSION)
SEVERAL_TARGETS = tuple(name for name, task in TASKS.items() if task.has_several_targets)
SUPERVISED = (*ONE_TARGET, *SEVERAL_TARGETS)
CLUSTERS = ("clustering",)
QUESTIONS = OVERVIEW, WHICH, WHAT_FOUND, HOW_GOOD, WHERE_FAILS, HOW_WORKS, BETTER = (
    "",
    "Which is better?",
    "What did it find?",
    "How good is it?",
    "Where does it fail?",
    "How does it work?",
    "Can it do better?",
)


@dataclass(frozen=True)
class Plot:
    """The declaration of a plot: its texts, what it applies to, and how its numbers are computed.

    To add a plot, append one to `DECLARED`. Drawing its numbers is left to the front end.

    Parameters
    ----------
    name : str
        The name by which commands ask for it.
    title : str
        Its heading.
    question : str
        The one of `QUESTIONS` that it answers, under which it is listed.
    shows : str
        What it shows, in one line.
    how_to_read : str
        Advice on interpreting it.
    numbers : callable
        Computes the plot's numbers, as a dict, from a `PlotData`.
    tasks : tuple of str or None, default=SUPERVISED
        The names of the tasks that it applies to, or None for all.
    needs : {"values", "scores", "probabilities", "decisions"} or None, default="values"
        The part of the stored predictions that it reads, if any.
    models : {"one", "several", "two", "board"}, default="one"
        How many models it shows. "board" takes each family's best, unless models are named.
    settings : tuple of str, default=()
        The fields of a `PlotRequest` that it reads.
    listing : callable, optional
        Returns the `Listing` of the user's rows behind the plot, from a `PlotData`.
    spec : callable, optional
        Returns the spec of the new fits that it needs, from a `PlotData` and one of its models. Their result
        becomes that model's `refits`.
    suits : callable, optional
        Returns whether it applies to a model's `Recipe`. By default it applies to all.
    unsuited : str, default=""
        The error message for a model to which it does not apply. It follows the model's name.
    """

    name: str
    title: str
    question: str
    shows: str
    how_to_read: str
    numbers: Callable[[PlotData], Numbers]
    tasks: tuple[str, ...] | None = SUPERVISED
    needs: Needs | None = "values"
    models: Literal["one", "several", "two", "board"] = "one"
    settings: tuple[str, ...] = ()
    listing: Callable[[PlotData], Listing] | None = None
    spec: Callable[[PlotData, InspectedModel], InspectSpec] | None = None
    suits: Callable[[Recipe], bool] = lambda recipe: True
    unsuited: str = ""

    @property
    def describes_model(self) -> bool:
        """True for a plot whose numbers are those of the model's summary."""
        return self.numbers is summary.summary

    @property
    def supports_holdout(self) -> bool:
        """True for a plot that can be computed on the test set."""
        return self.spec is None and self.models != "board"

    def check_lists_rows(self) -> None:
        """Raise an error unless the plot has a listing of rows to save."""
        if self.listing is None:
            others = ", ".join(other.name for other in DECLARED if other.listing)
            raise SpotcheckError(f"{self.name} lists no rows to save. These plots do: {others}.")

    def applies_to_task(self, task: str) -> bool:
        """Return whether the plot applies to a task.

        Parameters
        ----------
        task : str
            The name of the task, a key of `TASKS`.

        Returns
        -------
        bool
            True if the plot is declared for this task or for all.
        """
        return self.tasks is None or task in self.tasks


DECLARED = (
    Plot(
        "summary",
        "Overview",
        OVERVIEW,
        "The main metrics, the mistakes and the columns that matter",
        "Every score is on rows that the model was not fitted on.",
        summary.summary,
        tasks=None,
        needs=None,
    ),
    Plot(
        "metrics",
        "Metrics",
        HOW_GOOD,
        "Every metric that suits the task, and the score in each fold",
        "Every score is on rows that the model was not fitted on.",
        summary.summary,
        tasks=None,
        needs=None,
    ),
    Plot(
        "model",
        "Hyperparameters",
        HOW_WORKS,
        "The hyperparameters, preprocessing, times and warnings, and any base models",
        "The name is what commands take after --models.",
        summary.summary,
        tasks=None,
        needs=None,
    ),
    Plot(
        "future",
        "Next steps",
        OVERVIEW,
        "A series' history, its forecast, and the band that should hold 90% of the values",
        "The model is fitted on all rows, and the band follows its errors in the folds.",
        forecast.future,
        FORECASTS,
        needs=None,
        settings=("series",),
        spec=lambda data, model: FinalFitSpec(model.name),
    ),
    Plot(
        "forecast",
        "Past forecasts",
        HOW_GOOD,
        "The folds' forecasts beside what happened",
        "Each forecast uses only what was known when it began.",
        forecast.course,
        FORECASTS,
        settings=("series",),
    ),
    Plot(
        "horizon",
        "Error by step",
        HOW_GOOD,
        "A forecast's error and MASE at each step ahead, beside a baseline's",
        "A MASE below 1 beats the past error of repeating the last season.",
        forecast.by_step,
        FORECASTS,
    ),
    Plot(
        "targets",
        "By target",
        HOW_GOOD,
        "The scores of each of several targets, or of each tag",
        "A good overall score can hide one target that the model cannot predict.",
        errors.by_target,
        SEVERAL_TARGETS,
    ),
    Plot(
        "stability",
        "Stability",
        HOW_GOOD,
        "Whether a clustering finds the same groups in other samples of the rows",
        "Agreement is the adjusted Rand index on the rows that two resamples share: 1 is the same"
        " clusters, 0 is chance.",
        clusters.stability,
        CLUSTERS,
    ),
    Plot(
        "clusters",
        "Clusters",
        WHAT_FOUND,
        "Each cluster's size and what sets it apart, and every row with its cluster",
        "A cluster recurs at 1 if every resample finds it again. Under 0.6, do not rely on it.",
        clusters.clusters,
        CLUSTERS,
        listing=clusters.clustered_rows,
        spec=lambda data, model: ClustersSpec(model.name),
    ),
    Plot(
        "map",
        "Cluster map",
        WHAT_FOUND,
        "The rows in two dimensions, marked by cluster",
        "Each mark is a row's cluster. Clusters that overlap here may lie apart in other directions.",
        clusters.cluster_map,
        CLUSTERS,
        listing=clusters.clustered_rows,
        spec=lambda data, model: ClustersSpec(model.name),
    ),
    Plot(
        "confusion",
        "Confusion matrix",
        WHERE_FAILS,
        "Which classes are taken for which, with precision, recall and F1",
        "The diagonal holds the right predictions. Recall is the share of a class that is found, and"
        " precision the share of its predictions that are right.",
        errors.confusion,
        CLASSES,
        settings=("cell", "shares"),
        listing=listing.mistakes,
    ),
    Plot(
        "roc",
        "ROC curve",
        HOW_GOOD,
        "The true positive rate against the false positive rate, in each fold and on average",
        "The nearer the top left corner, the better. Guessing gives the diagonal, with an area of 0.5.",
        curves.roc,
        CLASSES,
        "scores",
        "several",
        ("label",),
    ),
    Plot(
        "precision-recall",
        "Precision-recall",
        HOW_GOOD,
        "Precision against recall, which says more than ROC where a class is rare",
        "The nearer the top right corner, the better. Guessing gives the flat line.",
        curves.precision_recall,
        CLASSES,
        "scores",
        "several",
        ("label",),
    ),
    Plot(
        "calibration",
        "Calibration",
        HOW_GOOD,
        "Whether the predicted probabilities match how often a class occurs",
        "On the diagonal, a probability comes true as often as it says. Points with few rows are noisy.",
        curves.calibration,
        CLASSIFIERS,
        "probabilities",
        "several",
        ("label",),
    ),
    Plot(
        "gains",
        "Gains",
        HOW_GOOD,
        "How many positives the highest-scored rows catch",
        "Work down the rows from the highest score: the steeper the start, the better. Lift is the gain"
        " over picking at random.",
        curves.gains,
        CLASSES,
        "scores",
        "several",
        ("label",),
    ),
    Plot(
        "threshold",
        "Threshold",
        BETTER,
        "Precision, recall and the matrix at any threshold, or the threshold for a goal",
        "A lower threshold finds more positives (recall) but raises more false alarms (precision).",
        threshold.threshold,
        CLASSIFIERS,
        "scores",
        settings=("label", "threshold"),
    ),
    Plot(
        "residuals",
        "Residuals",
        WHERE_FAILS,
        "Predicted against actual, the residuals, and the worst rows",
        "Accurate points lie near the dotted line. A bend is a missed pattern, and a fan is a growing error.",
        errors.residuals,
        REGRESSION,
        listing=listing.mistakes,
    ),
    Plot(
        "mistakes",
        "Worst rows",
        WHERE_FAILS,
        "Your own rows that the model gets most wrong, with their identifiers",
        "Look for what these rows share. The worst mistakes are often wrong labels or typing errors.",
        errors.worst_rows,
        settings=("cell",),
        listing=listing.mistakes,
    ),
    Plot(
        "groups",
        "Score by group",
        WHERE_FAILS,
        "The score and row count for each value of a column: a region, a batch, a month",
        "Look for a group of many rows that scores far worse than the rest. Small groups vary by chance.",
        errors.groups,
        settings=("by",),
    ),
    Plot(
        "difference",
        "Fold by fold",
        WHICH,
        "Two models fold by fold, the chances that one is better, and the rows on which they disagree",
        "Both were tested on the same rows. One is clearly better only if that chance is 95% or more.",
        comparing.difference,
        ONE_TARGET,
        models="two",
        listing=comparing.disagreements,
    ),
    Plot(
        "importance",
        "Importance",
        HOW_WORKS,
        "How much the score suffers when each of your columns is shuffled",
        "A long bar means that the model relies on the column, not that it causes the target."
        " Columns that say the same thing hide each other.",
        refitted.importance,
        needs=None,
        models="several",
        spec=lambda data, model: ImportanceSpec(model.name, data.board.metric),
    ),
    Plot(
        "effect",
        "Effects",
        HOW_WORKS,
        "How the prediction changes with each important column (partial dependence)",
        "Each value or word has the mean prediction if all rows had it, and the range over the folds. Ticks"
        " mark the deciles. An effect is no proof of a cause.",
        effects.effects,
        tuple(name for name in SUPERVISED if name not in FORECASTS),  # there, a model is only a correction
        needs=None,
        settings=("by", "label"),
        spec=effects.effect_spec,
    ),
    Plot(
        "reasons",
        "Reasons for a row",
        HOW_WORKS,
        "Why one row got its prediction: what each of your columns added (Shapley values)",
        "An effect is what the row's value adds, compared with typical values. It is no proof of a cause.",
        reasons.reasons,
        models="several",
        settings=("row", "label", "changes", "flip"),
        spec=reasons.reasons_spec,
    ),
    Plot(
        "learning",
        "Learning curve",
        BETTER,
        "Training and validation score by the number of rows",
        "A wide gap between the lines is overfitting. If validation still improves, more rows would help.",
        refitted.learning,
        needs=None,
        spec=lambda data, model: LearningSpec(model.name, data.board.metric),
    ),
    Plot(
        "validation",
        "Validation curve",
        BETTER,
        "Training and validation score over one hyperparameter",
        "Go by the validation line. Where only the training line improves, the model overfits.",
        refitted.validation,
        needs=None,
        settings=("param",),
        spec=refitted.validation_spec,
    ),
    Plot(
        "selection",
        "Selected columns",
        HOW_WORKS,
        "In how many folds a selection kept each column, and PCA's explained variance",
        "Each fold chooses anew. A column kept in every fold is a steady choice; one kept in few is luck.",
        refitted.selection,
        needs=None,
        spec=lambda data, model: SelectionSpec(model.name),
        suits=refitted.reduces_columns,
        unsuited="has no selection or PCA in its preprocessing. Add one with --views select:10 or pca:0.95",
    ),
    Plot(
        "boxplots",
        "Boxplots",
        WHICH,
        "How each model's score varies between folds",
        "Each dot is a fold, and a ring several. The box holds the middle half, and its bar is the median.",
        comparing.boxplots,
        tasks=None,
        needs=None,
        models="board",
    ),
    Plot(
        "time",
        "Score and time",
        WHICH,
        "Score against the time for one fold",
        "Further left is faster. A model is unbeaten if none is both better and faster.",
        comparing.score_against_time,
        tasks=None,
        needs=None,
        models="board",
    ),
    Plot(
        "views",
        "Preprocessing",
        WHICH,
        "Each family's score under each preprocessing",
        "Each cell is the family's best score under that preprocessing, and * marks the best in its row.",
        comparing.views,
        tasks=None,
        needs=None,
        models="board",
    ),
    Plot(
        "alike",
        "Similarity",
        WHICH,
        "How alike the models' predictions are",
        "Good models that are unlike each other gain most from being combined.",
        comparing.alike,
        ONE_TARGET,
        models="board",
    ),
)
PLOTS = {plot.name: plot for plot in DECLARED}


def plot_named(name: str, plan: Plan) -> Plot:
    """Return the plot of this name, or raise an error if it is unknown or does not suit the task."""
    task = plan.task
    if name not in PLOTS:
        raise unknown_name("plot", name, PLOTS)
    if PLOTS[name].tasks == FORECASTS and task not in FORECASTS:
        raise SpotcheckError(f"{name} is a plot of a forecast, and this run has no horizon (--horizon).")
    if not PLOTS[name].applies_to_task(task):
        choices = ", ".join(plot.name for plot in DECLARED if plot.applies_to_task(task))
        raise SpotcheckError(
            f"{name} has no meaning for this task ({TASKS[task].description.lower()}). Choose from {choices}."
        )
    return PLOTS[name]


def plots_by_question() -> dict[str, list[Plot]]:
    return {question: [plot for plot in DECLARED if plot.question == question] for question in QUESTIONS}


def applicable_plots(models: int, task: str) -> list[Plot]:
    """Return a task's plots for this number of models, ordered by question.

    Zero models stands for the whole leaderboard.
    """
    kinds = {0: ("board",), 1: ("one", "several"), 2: ("two", "several", "board")}
    applicable = kinds.get(models, ("several", "board"))
    plots = [plot for plot in DECLARED if plot.models in applicable and plot.applies_to_task(task)]
    return sorted(plots, key=lambda p: (QUESTIONS.index(p.question), p.models != "two", p.name == "model"))
