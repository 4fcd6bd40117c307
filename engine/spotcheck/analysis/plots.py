"""Every plot, declared once for the Details screen, `inspect`, the report and the docs."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from spotcheck.analysis import (
    clusters,
    comparing,
    curves,
    errors,
    listing,
    refitted,
    summary,
    threshold,
)
from spotcheck.analysis.listing import Listing
from spotcheck.analysis.plot_data import Numbers, PlotData, PlotRequest
from spotcheck.catalog.recipe import Recipe
from spotcheck.errors import SpotcheckError, unknown_name
from spotcheck.ranking.leaderboard import Leaderboard
from spotcheck.store.results import Entry
from spotcheck.store.specs import ClustersSpec, ImportanceSpec, InspectSpec, LearningSpec, SelectionSpec
from spotcheck.tasks.metric import Needs
from spotcheck.tasks.registry import TASKS

CLASSES = tuple(name for name, task in TASKS.items() if task.has_classes)
CLASSIFIERS = tuple(name for name in CLASSES if TASKS[name].learner == "classifier")
NUMBERS = ("regression",)
ONE_TARGET = (*CLASSES, *NUMBERS)
SEVERAL_TARGETS = tuple(name for name, task in TASKS.items() if task.has_several_targets)
SUPERVISED = (*ONE_TARGET, *SEVERAL_TARGETS)
CLUSTERS = ("clustering",)


@dataclass(frozen=True)
class Plot:
    name: str
    shows: str
    how_to_read: str
    numbers: Callable[[PlotData], Numbers]
    tasks: tuple[str, ...] | None = SUPERVISED  # None for any
    needs: Needs | None = "values"  # of the stored predictions
    # "board" takes each family's best, unless models are named.
    models: Literal["one", "several", "two", "board"] = "one"
    settings: tuple[str, ...] = ()  # the fields of a PlotRequest that it reads
    listing: Callable[[PlotData], Listing] | None = None  # the user's rows behind it
    spec: Callable[[PlotRequest, Leaderboard, Entry], InspectSpec] | None = None  # of the fits that it needs
    suits: Callable[[Recipe], bool] = lambda recipe: True
    unsuited: str = ""

    @property
    def takes_holdout(self) -> bool:
        return self.spec is None and self.models != "board"

    def check_lists_rows(self) -> None:
        if self.listing is None:
            others = ", ".join(other.name for other in DECLARED if other.listing)
            raise SpotcheckError(f"{self.name} lists no rows to save. These plots do: {others}.")

    def has_meaning(self, task: str) -> bool:
        return self.tasks is None or task in self.tasks


DECLARED = (
    Plot(
        "summary",
        "Parameters, preparation, every metric, scores by fold, times and warnings",
        "Scores are from rows that the model had not seen: a mean ± its spread.",
        summary.summary,
        tasks=None,
        needs=None,
    ),
    Plot(
        "targets",
        "The scores of each of several targets, or of each tag",
        "A good overall score can hide one target that the model cannot predict.",
        errors.by_target,
        SEVERAL_TARGETS,
    ),
    Plot(
        "stability",
        "Whether a clustering finds the same groups in other samples of the rows",
        "Agreement is the adjusted Rand index on the rows that two resamples share: 1 is the same"
        " clusters, 0 is chance.",
        clusters.stability,
        CLUSTERS,
    ),
    Plot(
        "clusters",
        "Each cluster's size and what sets it apart, and every row with its cluster",
        "A cluster recurs at 1 if every resample finds it again. Under 0.6, do not rely on it.",
        clusters.clusters,
        CLUSTERS,
        listing=clusters.clustered_rows,
        spec=lambda question, board, entry: ClustersSpec(entry.name),
    ),
    Plot(
        "map",
        "The rows in two dimensions, marked by cluster",
        "Each mark is a row's cluster. Clusters that overlap here may lie apart in other directions.",
        clusters.cluster_map,
        CLUSTERS,
        listing=clusters.clustered_rows,
        spec=lambda question, board, entry: ClustersSpec(entry.name),
    ),
    Plot(
        "confusion",
        "Which classes are taken for which, with precision, recall and F1",
        "The diagonal is right, the rest are mistakes. Recall: how much of a class is found."
        " Precision: how often that prediction is right.",
        errors.confusion,
        CLASSES,
        settings=("cell", "shares"),
        listing=listing.mistakes,
    ),
    Plot(
        "roc",
        "Positives found against false alarms, for each fold and their mean",
        "The nearer the top left corner, the better. The diagonal (area 0.5) is guessing.",
        curves.roc,
        CLASSES,
        "scores",
        "several",
        ("label",),
    ),
    Plot(
        "precision-recall",
        "Precision against recall, which says more than ROC where a class is rare",
        "The nearer the top right corner, the better. The flat line is guessing.",
        curves.precision_recall,
        CLASSES,
        "scores",
        "several",
        ("label",),
    ),
    Plot(
        "calibration",
        "Whether the probabilities can be taken at their word",
        "On the diagonal, a probability comes true as often as it says. Points of few rows stray by chance.",
        curves.calibration,
        CLASSIFIERS,
        "probabilities",
        "several",
        ("label",),
    ),
    Plot(
        "gains",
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
        "Precision, recall and the matrix at any cut-off, or the cut-off for a goal",
        "A lower threshold finds more positives (recall) but raises more false alarms (precision).",
        threshold.threshold,
        CLASSIFIERS,
        "scores",
        settings=("label", "threshold"),
    ),
    Plot(
        "residuals",
        "Predicted against actual, the residuals, and the worst rows",
        "Good points hug the dotted line. A bend means a missed pattern, a fan that errors grow with size.",
        errors.residuals,
        NUMBERS,
        listing=listing.mistakes,
    ),
    Plot(
        "mistakes",
        "Your own rows that the model gets most wrong, with their identifiers",
        "Look for what these rows share. The worst mistakes are often wrong labels or typing errors.",
        errors.worst_rows,
        settings=("cell",),
        listing=listing.mistakes,
    ),
    Plot(
        "groups",
        "The score and row count for each value of a column: a region, a batch, a month",
        "Look for a group of many rows that scores far worse than the rest. Small groups stray by chance.",
        errors.groups,
        settings=("by",),
    ),
    Plot(
        "difference",
        "Two models fold by fold, the chances that one is better, and the rows on which they disagree",
        "Both were tested on the same rows. One is clearly better only if that chance is 95% or more.",
        comparing.difference,
        ONE_TARGET,
        models="two",
        listing=comparing.disagreements,
    ),
    Plot(
        "importance",
        "How much the score suffers when each of your columns is shuffled",
        "A long bar means that the model relies on the column, not that it causes the target."
        " Columns that say the same thing hide each other.",
        refitted.importance,
        needs=None,
        models="several",
        spec=lambda question, board, entry: ImportanceSpec(entry.name, board.metric),
    ),
    Plot(
        "learning",
        "Training and validation score by the number of rows",
        "A wide gap between the lines is overfitting. A validation line that still improves wants more rows.",
        refitted.learning,
        needs=None,
        spec=lambda question, board, entry: LearningSpec(entry.name, board.metric),
    ),
    Plot(
        "validation",
        "Training and validation score over one parameter",
        "Go by the validation line. Where only the training line improves, the model overfits.",
        refitted.validation,
        needs=None,
        settings=("param",),
        spec=refitted.validation_spec,
    ),
    Plot(
        "selection",
        "In how many folds a selection kept each column, and PCA's explained variance",
        "Each fold chooses anew. A column kept in every fold is a steady choice; one kept in few is luck.",
        refitted.selection,
        needs=None,
        spec=lambda question, board, entry: SelectionSpec(entry.name),
        suits=refitted.reduces_columns,
        unsuited="has no selection or PCA in its view. Add one with --views select:10 or pca:0.95",
    ),
    Plot(
        "time",
        "Score against the time for one fold",
        "Further left is faster. A model is unbeaten if none is both better and faster.",
        comparing.score_against_time,
        tasks=None,
        needs=None,
        models="board",
    ),
    Plot(
        "views",
        "The views side by side for each family",
        "Each cell is the family's best score under that view, and * marks the best of its line.",
        comparing.views,
        tasks=None,
        needs=None,
        models="board",
    ),
    Plot(
        "alike",
        "How alike the models' predictions are",
        "Fuller is more alike. Good models that are unlike each other gain most from being combined.",
        comparing.alike,
        ONE_TARGET,
        models="board",
    ),
)
PLOTS = {plot.name: plot for plot in DECLARED}


def plot_named(name: str, task: str) -> Plot:
    if name not in PLOTS:
        raise unknown_name("plot", name, PLOTS)
    if not PLOTS[name].has_meaning(task):
        fitting = ", ".join(plot.name for plot in DECLARED if plot.has_meaning(task))
        raise SpotcheckError(
            f"{name} has no meaning for this task ({TASKS[task].description.lower()}). Choose from {fitting}."
        )
    return PLOTS[name]


def plots_of(models: int, task: str) -> list[Plot]:
    """Those for one model, for several, or with none for the whole board; the likeliest first."""
    kinds = {0: ("board",), 1: ("one", "several"), 2: ("two", "several", "board")}
    fitting = kinds.get(models, ("several", "board"))
    plots = [plot for plot in DECLARED if plot.models in fitting and plot.has_meaning(task)]
    return sorted(plots, key=lambda plot: (plot.models != "two", plot.spec is not None))
