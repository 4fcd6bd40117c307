"""The keywords of the Python API, which `python -m docs.generate` writes from their declarations."""

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any, Literal, TypedDict


class ReadingOptions(TypedDict, total=False):
    """The options of reading a table."""

    format: str | None
    """The file's format, such as csv, parquet, excel or stata."""
    sep: str | None
    """The separator, or 'tab', or 'space' for aligned columns."""
    header: bool | None
    """Whether the first row names the columns."""
    skip_rows: int | None
    """The number of lines above the table."""
    decimal: str | None
    """The decimal mark: '.' or ','."""
    date_format: str | None
    """How dates are written, such as %d/%m/%Y."""
    timezone: str | None
    """The local clock of times that have a zone, such as Europe/Berlin."""
    encoding: str | None
    """The text encoding, such as cp1252."""
    sheet: str | None
    """The workbook's sheet, by name or number."""
    table: str | None
    """The database's table or view."""
    query: str | None
    """The SELECT that gives a database's rows."""
    na: str | Sequence[str] | None
    """A further marker for missing values."""
    join: Any
    """A related table, whose key and time are guessed. In full: 'FILE on MINE=THEIRS before MINE=THEIRS'."""
    allow_unmatched: bool | None
    """Accept new rows that find far fewer related rows than the training rows did."""


class RunOptions(ReadingOptions, total=False):
    """The options of `compare`."""

    like: str | None
    """Start from the choices, table and splits of this run. Other options override them."""
    splits_of: str | None
    """Take the table and splits of this run, but none of its choices."""
    sample: int | None
    """Use a sample of this many rows."""
    task: str | None
    """The task. It is guessed from the target, except for semi-supervised, novelty and clustering."""
    positive: str | float | None
    """Which of two classes is the positive one."""
    order: str | Sequence[Any] | None
    """The classes from low to high, or 'none' (default: a guess, for numbers and common scales)."""
    exposure: str | None
    """The column, such as a policy's years, to which a count or an amount is proportional."""
    monotone: str | Sequence[str] | None
    """Let the prediction move only up or only down with a column, such as area=up."""
    features: str | Sequence[str] | None
    """Learn from these columns only."""
    drop: str | Sequence[str] | None
    """Exclude these columns."""
    keep: str | Sequence[str] | None
    """Use these columns despite a data warning."""
    kind: str | Sequence[str] | None
    """Set the type of a column, such as zip=category."""
    derive: str | Sequence[str] | None
    """Add a column, such as 'Family=SibSp+Parch+1'."""
    where: str | None
    """Use only the rows that meet a condition, such as 'Age>=18'."""
    preset: str | Sequence[str] | None
    """A ready-made set of models, such as quick or best (default: standard)."""
    exclude: str | Sequence[str] | None
    """Families or models to leave out."""
    param: str | Sequence[str] | None
    """Hyperparameter values to try, such as rf.max_depth=3,5."""
    views: str | Sequence[str] | None
    """The preprocessing to try, such as standardize+pca:2 (default: auto)."""
    embeddings: str | None
    """The sentence embedding model for text: a name on Hugging Face, a folder, 'default' or 'none'."""
    plugin: str | Sequence[str] | None
    """A Python file with models of your own."""
    weight: str | None
    """The column that says how much each row counts."""
    costs: str | None
    """What a false alarm and a miss cost, such as 1:5."""
    threshold: str | float | None
    """When to predict the positive class: 0.3, f1, recall=0.9 or precision=0.9."""
    folds: int | None
    """The number of folds (default: 10, or fewer on large tables)."""
    repeats: int | None
    """How often to repeat the folds, shuffled anew each time."""
    test_size: float | None
    """The share of rows that a shuffle or single split tests."""
    leave_out: int | None
    """How many rows or groups a leave-p-out split tests."""
    no_shuffle: bool | None
    """Cut the folds in the file's order, and the test set from its end."""
    no_stratify: bool | None
    """Do not stratify the splits by class. With holdout=, this applies to that split alone."""
    group: str | None
    """Keep rows with the same value in one fold, or 'none'."""
    time: str | None
    """Order the folds by this time column, by several such as Year,Month, or 'none'."""
    horizon: int | None
    """Forecast the next N time steps, from lags of the target. With 0, nothing is forecast."""
    series: str | Sequence[str] | None
    """The columns that tell series apart, such as a store (default: a guess)."""
    known: str | Sequence[str] | None
    """The columns whose future values a forecast may use."""
    every: str | None
    """Sum a log into steps of an hour, day, week, month, quarter or year (default: a guess)."""
    combine: str | None
    """How the rows of one step are combined: sum, mean or count."""
    absent: str | None
    """What a step without a row means: zero or unknown (default: a guess)."""
    holidays: str | None
    """The country whose public holidays a forecast knows, such as US or DE-BY."""
    gap: int | None
    """The time steps to leave between training and test rows. In a forecast, it is the lead time."""
    fold_column: str | None
    """The column that names each row's fold."""
    holdout: float | None
    """Hold out this share of rows as a test set, such as 0.2."""
    shuffle_holdout: bool | None
    """Draw the test set at random, although the folds keep the file's order."""
    test: str | PathLike[str] | None
    """A second table to use as the test set."""
    test_table: str | None
    """The test set's table, in the database of test= or of DATA."""
    test_query: str | None
    """The SELECT that gives the test set, in place of test_table=."""
    seed: int | None
    """The random seed of every model and split."""
    workers: int | None
    """How many models are fitted at once (default: one for each core)."""
    timeout: float | None
    """The time limit for one fit, in seconds."""
    budget: float | None
    """The time limit for the run, in seconds."""
    memory: float | None
    """The memory limit for each worker, in GB."""
    no_race: bool | None
    """Cross-validate every model in full. By default, racing eliminates those that are clearly behind."""
    cluster: str | None
    """The address of a Dask scheduler, or its scheduler file."""
    out: str | PathLike[str] | None
    """The file in which to save the run."""
    name: str | None
    """What to call the run."""
    top: int | None
    """How many models the leaderboard and the boxplots show."""


class PredictOptions(ReadingOptions, total=False):
    """The options of `predict`."""

    id: str | Sequence[str] | None
    """Copy these columns of the table to the output, such as an identifier."""
    probabilities: bool | None
    """Add a column p(LABEL) with the probability of each class."""
    interval: float | None
    """Add low(TARGET) and high(TARGET), between which this share of the true values lies, such as 0.9."""
    reasons: int | None
    """Add the N columns that moved each prediction most, as reason(1), value(1), effect(1) and so on."""
    label: str | float | None
    """The class or target to give reasons for (default: the positive class, or else the likeliest)."""
    toward: str | float | None
    """Give only the reasons that push toward this class, or that push the prediction up or down."""


class ResumeOptions(TypedDict, total=False):
    """The options of `resume`."""

    preset: str | Sequence[str] | None
    """A ready-made set of models, such as quick or best (default: standard)."""
    exclude: str | Sequence[str] | None
    """Families or models to leave out."""
    param: str | Sequence[str] | None
    """Hyperparameter values to try, such as rf.max_depth=3,5."""
    views: str | Sequence[str] | None
    """The preprocessing to try, such as standardize+pca:2 (default: auto)."""
    workers: int | None
    """How many models are fitted at once (default: one for each core)."""
    timeout: float | None
    """The time limit for one fit, in seconds."""
    budget: float | None
    """The time limit for the run, in seconds."""
    memory: float | None
    """The memory limit for each worker, in GB."""
    no_race: bool | None
    """Cross-validate every model in full. By default, racing eliminates those that are clearly behind."""
    cluster: str | None
    """The address of a Dask scheduler, or its scheduler file."""


class TuneOptions(TypedDict, total=False):
    """The options of `tune`."""

    param: str | Sequence[str] | Mapping[str, Any] | None
    """The values to search, such as logistic.C=1e-4..1e3:log or pca.components=2,5."""
    search: Literal["grid", "random", "tpe"] | None
    """The search method (default: grid for your own values, and otherwise tpe)."""
    trials: int | None
    """How many combinations to try for each model (default: 30, or a whole grid)."""
    budget: float | None
    """The most seconds that tuning may take."""
    nested: bool | None
    """Also score the whole search by nested cross-validation, which is unbiased."""
    outer: int | None
    """The folds that score the search (default: the run's own, or 5 if it has one or over ten)."""
    inner: int | None
    """The folds of the search within each outer fold (default: 5)."""


class StackOptions(TypedDict, total=False):
    """The options of `stack`."""

    meta_model: Literal["greedy", "vote", "linear", "xgb"] | None
    """The meta-model that combines the predictions (default: a weighted average)."""
    param: str | Sequence[str] | None
    """A hyperparameter of the meta-model, such as xgb.max_depth=3."""
    budget: float | None
    """The most seconds that stacking may take."""


class PlotSettings(TypedDict, total=False):
    """The options of `plot`."""

    label: str | float | None
    """The class to set against the rest, or the class or target to explain."""
    by: str | None
    """The column to split the score by, or whose effect to show."""
    series: str | None
    """The series whose forecasts to draw (default: the largest)."""
    row: int | None
    """The row to explain, counted from 1 (default: the worst mistake)."""
    changes: str | Sequence[str] | Mapping[str, Any] | None
    """Explain the row as if it had this value, or a missing one after COLUMN=. It may be repeated."""
    flip: bool | None
    """Find the smallest change to one column that flips the row's decision."""
    param: str | None
    """The hyperparameter that the validation curve varies, such as max_depth=2,4,8."""
    threshold: str | float | None
    """A number, or a goal: f1, precision=0.9, recall=0.9 or costs=1:5."""
    cell: str | None
    """List the rows behind a cell of the confusion matrix."""
    shares: bool | None
    """Show the confusion matrix in shares of each actual class."""
