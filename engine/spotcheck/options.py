"""Every choice that defines a run, declared once for the commands, the app and Python."""

import csv
import io
import math
import re
import shlex
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from enum import Flag, auto
from numbers import Integral, Real
from typing import Any, Literal

from spotcheck.errors import SpotcheckError, unknown_name
from spotcheck.join_syntax import JoinText, joins_from_python
from spotcheck.layout import Layout
from spotcheck.serialization import stored
from spotcheck.urls import without_secrets

# "list" is comma-separated, and "repeated" is given once for each value.
Form = Literal["text", "integer", "number", "flag", "switch", "list", "repeated"]

EARLIER = "From an earlier run"
READING = "How to read the table"
LEARNING = "What to learn"
TRYING = "What to try"
SCORING = "How to score"
RUNNING = "How to run"
OUTPUT = "Output"
DEFAULT_PRESET, BEST = "standard", "best"
GIVEN = "given"  # as --cv, for a splitter that was given from Python
BUDGET_OF_BEST = 60.0  # seconds, where --budget gives none
# These are chosen for one target and task, and do not carry over to another.
OF_ONE_TASK = ("positive", "order", "exposure", "monotone", "metric", "costs", "threshold")
TEST_SOURCE = ("test", "test_table", "test_query")
# With the table and the target, these decide the splits.
SPLITTING = (
    *("cv", "folds", "repeats", "test_size", "leave_out", "no_shuffle", "no_stratify"),
    *("group", "time", "gap", "fold_column", "holdout", "shuffle_holdout", "horizon", "seed"),
)


class Fact(Flag):
    """A fact about a run, without which some options have no meaning."""

    FILE = auto()  # the table comes from a file
    DATABASE = auto()
    PREDICTS = auto()  # the task scores predictions for held-out rows
    RACES = auto()
    THRESHOLD = auto()
    PROBABILITIES = auto()
    INTERVALS = auto()
    TIME_ORDER = auto()
    FORECASTABLE = auto()  # the target is a number, or the time has regular steps
    HORIZON = auto()
    NO_HORIZON = auto()
    ORDERED_HOLDOUT = auto()  # there is a holdout, and the rows keep their order


@dataclass(frozen=True)
class Spec:
    """The declaration of one option: its name, type and help, and when it applies."""

    group: str
    label: str  # shown in the app's forms
    form: Form
    metavar: str
    help: str
    minimum: float | None = None
    maximum: float | None = None
    flags: tuple[str, ...] = ()  # where they do not follow from the option's name
    needs: Fact = Fact(0)  # noqa: RUF009
    schemes: tuple[str, ...] = ()  # the values of --cv that use it, if only some do


def option(
    group: str, label: str, form: Form, metavar: str, help: str, default: Any = None, **more: Any
) -> Any:
    """Return a dataclass field that carries an option's declaration."""
    empty = {"flag": False, "list": (), "repeated": ()}.get(form)
    spec = Spec(group, label, form, metavar, help, **more)
    return field(default=empty if default is None else default, metadata={"spec": spec})


def validation_option(*declared: Any, needs: Fact = Spec.needs, **more: Any) -> Any:
    """Declare an option of how held-out predictions are made or scored."""
    return option(SCORING, *declared, needs=Fact.PREDICTS | needs, **more)


def specs_of(kind: Any) -> dict[str, Spec]:
    """Return the option declarations of a dataclass, by field name."""
    return {item.name: item.metadata["spec"] for item in fields(kind) if item.metadata}


@stored(
    "data like splits_of format sep header skip_rows decimal date_format timezone encoding sheet table query "
    "na sample target task positive order exposure monotone "
    "features drop keep kind derive where join allow_unmatched preset models exclude param views "
    "embeddings plugin metric weight costs threshold "
    "cv folds repeats test_size leave_out no_shuffle no_stratify group time gap "
    "horizon series known every combine absent holidays "
    "fold_column holdout shuffle_holdout test test_table test_query seed "
    "workers timeout budget memory no_race cluster out name top layout"
)
@dataclass(frozen=True)
class Options:
    """The choices that define a run. None, or an empty tuple, leaves one to spotcheck."""

    data: str | None = None
    layout: Layout | None = None  # set where the user's own estimators are among the models

    like: str | None = option(
        EARLIER,
        "Like",
        "text",
        "RUN",
        "Start from the choices, table and splits of this run. Other options override them.",
    )
    splits_of: str | None = option(
        EARLIER, "Splits of", "text", "RUN", "Take the table and splits of this run, but none of its choices."
    )

    format: str | None = option(
        READING, "Format", "text", "NAME", "The file's format, such as csv, parquet, excel or stata."
    )
    sep: str | None = option(
        READING,
        "Separator",
        "text",
        "CHAR",
        "The separator, or 'tab', or 'space' for aligned columns.",
        needs=Fact.FILE,
    )
    header: bool | None = option(
        READING, "Header", "switch", "", "Whether the first row names the columns.", needs=Fact.FILE
    )
    skip_rows: int | None = option(
        READING,
        "Lines to skip",
        "integer",
        "N",
        "The number of lines above the table.",
        minimum=0,
        needs=Fact.FILE,
    )
    decimal: str | None = option(READING, "Decimal mark", "text", "CHAR", "The decimal mark: '.' or ','.")
    date_format: str | None = option(
        READING, "Date format", "text", "FORMAT", "How dates are written, such as %d/%m/%Y."
    )
    timezone: str | None = option(
        READING,
        "Time zone",
        "text",
        "ZONE",
        "The local clock of times that have a zone, such as Europe/Berlin.",
    )
    encoding: str | None = option(
        READING, "Encoding", "text", "NAME", "The text encoding, such as cp1252.", needs=Fact.FILE
    )
    sheet: str | None = option(
        READING, "Sheet", "text", "NAME", "The workbook's sheet, by name or number.", needs=Fact.FILE
    )
    table: str | None = option(
        READING, "Database table", "text", "NAME", "The database's table or view.", needs=Fact.DATABASE
    )
    query: str | None = option(
        READING, "SQL query", "text", "SQL", "The SELECT that gives a database's rows.", needs=Fact.DATABASE
    )
    na: tuple[str, ...] = option(
        READING, "Missing values", "repeated", "MARKER", "A further marker for missing values."
    )
    sample: int | None = option(
        READING,
        "Sample size",
        "integer",
        "ROWS",
        "Use a sample of this many rows.",
        minimum=10,
        needs=Fact.NO_HORIZON,
    )

    target: tuple[str, ...] = option(
        LEARNING, "Target", "list", "COLUMNS", "The column to predict, or several columns."
    )
    task: str | None = option(
        LEARNING,
        "Task",
        "text",
        "NAME",
        "The task. It is guessed from the target, except for semi-supervised, novelty and clustering.",
    )
    positive: str | None = option(
        LEARNING,
        "Positive class",
        "text",
        "LABEL",
        "Which of two classes is the positive one.",
        needs=Fact.PREDICTS | Fact.NO_HORIZON,
    )
    order: tuple[str, ...] = option(
        LEARNING,
        "Class order",
        "list",
        "LOW,…,HIGH",
        "The classes from low to high, or 'none' (default: a guess, for numbers and common scales).",
        needs=Fact.PREDICTS | Fact.NO_HORIZON,
    )
    exposure: str | None = option(
        LEARNING,
        "Exposure",
        "text",
        "COLUMN",
        "The column, such as a policy's years, to which a count or an amount is proportional.",
        needs=Fact.PREDICTS | Fact.NO_HORIZON,
    )
    monotone: tuple[str, ...] = option(
        LEARNING,
        "Monotonic in",
        "list",
        "COLUMN=WAY",
        "Let the prediction move only up or only down with a column, such as area=up.",
        needs=Fact.PREDICTS | Fact.NO_HORIZON,
    )
    features: tuple[str, ...] = option(
        LEARNING, "Features", "list", "COLUMNS", "Learn from these columns only."
    )
    drop: tuple[str, ...] = option(LEARNING, "Exclude", "list", "COLUMNS", "Exclude these columns.")
    keep: tuple[str, ...] = option(
        LEARNING, "Keep", "list", "COLUMNS", "Use these columns despite a data warning."
    )
    kind: tuple[str, ...] = option(
        LEARNING, "Column type", "list", "COLUMN=TYPE", "Set the type of a column, such as zip=category."
    )
    derive: tuple[str, ...] = option(
        LEARNING,
        "Derived column",
        "repeated",
        "NAME=EXPRESSION",
        "Add a column, such as 'Family=SibSp+Parch+1'.",
    )
    where: str | None = option(
        LEARNING,
        "Row filter",
        "text",
        "CONDITION",
        "Use only the rows that meet a condition, such as 'Age>=18'.",
    )
    join: tuple[str, ...] = option(
        LEARNING,
        "Related table",
        "repeated",
        "TABLE",
        "A related table, whose key and time are guessed. In full: 'FILE on MINE=THEIRS before MINE=THEIRS'.",
        needs=Fact.NO_HORIZON,
    )
    allow_unmatched: bool = option(
        LEARNING,
        "Allow unmatched rows",
        "flag",
        "",
        "Accept new rows that find far fewer related rows than the training rows did.",
        needs=Fact.NO_HORIZON,
    )

    preset: tuple[str, ...] = option(
        TRYING,
        "Preset",
        "list",
        "NAMES",
        "A ready-made set of models, such as quick or best (default: standard).",
    )
    models: tuple[str, ...] = option(
        TRYING, "Models", "list", "NAMES", "Families or single models, such as rf,knn-7."
    )
    exclude: tuple[str, ...] = option(TRYING, "Exclude", "list", "NAMES", "Families or models to leave out.")
    param: tuple[str, ...] = option(
        TRYING,
        "Hyperparameters",
        "repeated",
        "FAMILY.NAME=VALUES",
        "Hyperparameter values to try, such as rf.max_depth=3,5.",
    )
    views: tuple[str, ...] = option(
        TRYING,
        "Preprocessing",
        "list",
        "STEPS",
        "The preprocessing to try, such as standardize+pca:2 (default: auto).",
    )
    embeddings: str | None = option(
        TRYING,
        "Embedding model",
        "text",
        "MODEL",
        "The sentence embedding model for text: a name on Hugging Face, a folder, 'default' or 'none'.",
    )
    plugin: tuple[str, ...] = option(
        TRYING, "Plugin", "repeated", "FILE", "A Python file with models of your own."
    )

    metric: str | None = option(SCORING, "Metric", "text", "NAME", "The metric that ranks the models.")
    weight: str | None = validation_option(
        "Row weights", "text", "COLUMN", "The column that says how much each row counts."
    )
    costs: str | None = validation_option(
        "Error costs",
        "text",
        "ALARM:MISS",
        "What a false alarm and a miss cost, such as 1:5.",
        needs=Fact.THRESHOLD,
    )
    threshold: str | None = validation_option(
        "Threshold",
        "text",
        "GOAL",
        "When to predict the positive class: 0.3, f1, recall=0.9 or precision=0.9.",
        needs=Fact.THRESHOLD,
    )
    cv: str | None = validation_option(
        "Splits",
        "text",
        "SCHEME",
        "How to split the rows for cross-validation (default: chosen from the table).",
        needs=Fact.NO_HORIZON,
    )
    folds: int | None = option(
        SCORING,
        "Folds",
        "integer",
        "N",
        "The number of folds (default: 10, or fewer on large tables).",
        minimum=2,
        schemes=("stratified", "kfold", "shuffle", "group", "time"),
    )
    repeats: int | None = validation_option(
        "Repeats",
        "integer",
        "N",
        "How often to repeat the folds, shuffled anew each time.",
        minimum=1,
        needs=Fact.NO_HORIZON,
        schemes=("stratified", "kfold", "shuffle", "group"),
    )
    test_size: float | None = validation_option(
        "Test size",
        "number",
        "SHARE",
        "The share of rows that a shuffle or single split tests.",
        minimum=0.001,
        maximum=0.999,
        needs=Fact.NO_HORIZON,
        schemes=("shuffle", "single"),
    )
    leave_out: int | None = validation_option(
        "Leave out",
        "integer",
        "P",
        "How many rows or groups a leave-p-out split tests.",
        minimum=1,
        needs=Fact.NO_HORIZON,
        schemes=("leave-p-out", "leave-p-groups-out"),
    )
    no_shuffle: bool = validation_option(
        "Keep row order",
        "flag",
        "",
        "Cut the folds in the file's order, and the test set from its end.",
        schemes=("stratified", "kfold", "single", "group"),
    )
    no_stratify: bool = validation_option(
        "Do not stratify",
        "flag",
        "",
        "Do not stratify the splits by class. With --holdout, this applies to that split alone.",
        schemes=("shuffle", "single", "group"),
    )
    group: str | None = validation_option(
        "Group column",
        "text",
        "COLUMN",
        "Keep rows with the same value in one fold, or 'none'.",
        needs=Fact.NO_HORIZON,
        schemes=("shuffle", "single", "group", "leave-p-groups-out", "time", GIVEN),
    )
    time: str | None = validation_option(
        "Time column",
        "text",
        "COLUMN",
        "Order the folds by this time column, by several such as Year,Month, or 'none'.",
        schemes=("single", "time", GIVEN),
    )
    horizon: int | None = validation_option(
        "Horizon",
        "integer",
        "N",
        "Forecast the next N time steps, from lags of the target. With 0, nothing is forecast.",
        minimum=0,
        maximum=10_000,
        needs=Fact.TIME_ORDER | Fact.FORECASTABLE,
    )
    series: tuple[str, ...] = validation_option(
        "Series",
        "list",
        "COLUMNS",
        "The columns that tell series apart, such as a store (default: a guess).",
        needs=Fact.TIME_ORDER,
    )
    known: tuple[str, ...] = validation_option(
        "Known in advance",
        "list",
        "COLUMNS",
        "The columns whose future values a forecast may use.",
        needs=Fact.HORIZON,
    )
    every: str | None = validation_option(
        "Time step",
        "text",
        "STEP",
        "Sum a log into steps of an hour, day, week, month, quarter or year (default: a guess).",
        needs=Fact.HORIZON,
    )
    combine: str | None = validation_option(
        "Combine rows by",
        "text",
        "HOW",
        "How the rows of one step are combined: sum, mean or count.",
        needs=Fact.HORIZON,
    )
    absent: str | None = validation_option(
        "Absent rows",
        "text",
        "MEANING",
        "What a step without a row means: zero or unknown (default: a guess).",
        needs=Fact.HORIZON,
    )
    holidays: str | None = validation_option(
        "Holidays",
        "text",
        "COUNTRY",
        "The country whose public holidays a forecast knows, such as US or DE-BY.",
        needs=Fact.HORIZON,
    )
    gap: int | None = validation_option(
        "Time gap",
        "integer",
        "N",
        "The time steps to leave between training and test rows. In a forecast, it is the lead time.",
        minimum=0,
        schemes=("single", "time"),
    )
    fold_column: str | None = validation_option(
        "Fold column",
        "text",
        "COLUMN",
        "The column that names each row's fold.",
        needs=Fact.NO_HORIZON,
        schemes=("column",),
    )
    holdout: float | None = validation_option(
        "Holdout share",
        "number",
        "SHARE",
        "Hold out this share of rows as a test set, such as 0.2.",
        minimum=0.001,
        maximum=0.9,
    )
    shuffle_holdout: bool = validation_option(
        "Random holdout",
        "flag",
        "",
        "Draw the test set at random, although the folds keep the file's order.",
        needs=Fact.ORDERED_HOLDOUT,
    )
    test: str | None = validation_option(
        "Test file", "text", "FILE", "A second table to use as the test set."
    )
    test_table: str | None = validation_option(
        "Test table", "text", "NAME", "The test set's table, in the database of --test or of DATA."
    )
    test_query: str | None = validation_option(
        "Test query", "text", "SQL", "The SELECT that gives the test set, in place of --test-table."
    )
    seed: int = option(
        SCORING,
        "Seed",
        "integer",
        "N",
        "The random seed of every model and split.",
        0,
        minimum=0,
        maximum=2**32 - 1,
    )

    workers: int | None = option(
        RUNNING,
        "Workers",
        "integer",
        "N",
        "How many models are fitted at once (default: one for each core).",
        minimum=1,
    )
    timeout: float | None = option(
        RUNNING,
        "Fit time limit",
        "number",
        "SECONDS",
        "The time limit for one fit, in seconds.",
        minimum=0.01,
    )
    budget: float | None = option(
        RUNNING, "Time budget", "number", "SECONDS", "The time limit for the run, in seconds.", minimum=0.1
    )
    memory: float | None = option(
        RUNNING,
        "Memory limit",
        "number",
        "GB",
        "The memory limit for each worker, in GB.",
        minimum=0.05,
        maximum=10**6,
    )
    no_race: bool = option(
        RUNNING,
        "Fit every fold",
        "flag",
        "",
        "Cross-validate every model in full. By default, racing eliminates those that are clearly behind.",
        needs=Fact.RACES,
    )
    cluster: str | None = option(
        RUNNING, "Dask cluster", "text", "ADDRESS", "The address of a Dask scheduler, or its scheduler file."
    )

    out: str | None = option(OUTPUT, "Run file", "text", "FILE", "The file in which to save the run.")
    name: str | None = option(OUTPUT, "Run name", "text", "NAME", "What to call the run.")
    top: int = option(
        OUTPUT,
        "Models shown",
        "integer",
        "N",
        "How many models the leaderboard and the boxplots show.",
        10,
        minimum=1,
    )

    def __post_init__(self) -> None:
        check_ranges(self)
        for name in ("data", "test"):  # here, so that nothing can show or save a password
            if source := getattr(self, name):
                object.__setattr__(self, name, without_secrets(source))
        object.__setattr__(self, "join", tuple(dict.fromkeys(map(JoinText.of, self.join))))

    @classmethod
    def from_keywords(
        cls, data: str | None, keywords: Mapping[str, Any], known: Collection[str] = ()
    ) -> "Options":
        """Return the options for Python's keywords. A list may be one comma-separated string."""
        return cls(data=data, **values_from_python(keywords, SPECS, known))

    def without(self, *names: str) -> "Options":
        """Return a copy with these options back at their defaults."""
        return replace(self, **{name: getattr(DEFAULTS, name) for name in names})

    @property
    def has_test(self) -> bool:
        return bool(self.test or self.test_table or self.test_query)

    @property
    def presets(self) -> tuple[str, ...]:
        """The presets in force. Naming `models` replaces the default one."""
        return self.preset or (() if self.models else (DEFAULT_PRESET,))

    def arguments(self) -> list[str]:
        """Return the words after `spotcheck run` that give these options."""
        return [*filter(None, [self.data]), *arguments_of(self)]

    def command_line(self, command: str = "run") -> str:
        """Return the shell command that gives these options."""
        return " ".join(map(_shell_quote, ["spotcheck", command, *self.arguments()]))


def flag(name: str) -> str:
    """Return the command-line flag of an option, such as `--test-size` for `test_size`."""
    return "--" + name.replace("_", "-")


def flags_of(name: str, spec: Spec) -> tuple[str, ...]:
    """Return all command-line flags of an option."""
    return spec.flags or (flag(name),)


def arguments_of(options: Any) -> list[str]:
    """Return the words of a command for a dataclass of options, without those at their default."""
    return [
        word
        for item in fields(options)
        if item.metadata and getattr(options, item.name) != item.default
        for word in _words(item.name, getattr(options, item.name), item.metadata["spec"])
    ]


def split_list(text: str) -> tuple[str, ...]:
    """Split a comma-separated list. Double quotes protect an item that holds a comma."""
    return tuple(item for item in next(csv.reader([text], skipinitialspace=True), []) if item)


def join_list(items: Iterable[str]) -> str:
    """Join items into the text that `split_list` parses."""
    items = list(items)
    quoting: Any = csv.QUOTE_ALL if any(item.startswith(" ") for item in items) else csv.QUOTE_MINIMAL
    line = io.StringIO()
    csv.writer(line, quoting=quoting).writerow(items)
    return line.getvalue().removesuffix("\r\n")


def split_derivation(text: str) -> tuple[str, str]:
    """Return the name and the expression of one --derive."""
    match = re.fullmatch(r'\s*(?:"([^"]+)"|([^="<>!(\']+?))\s*=(?!=)\s*(\S.*?)\s*', text, re.DOTALL)
    name = match and (match[1] or match[2]).strip()
    if not (match and name and name.isprintable()):
        raise SpotcheckError(f"--derive needs NAME=EXPRESSION, such as Family=SibSp+Parch+1, not {text!r}.")
    return name, match[3]


def _shell_quote(word: str) -> str:
    """Quote a word for a shell, in double quotes where it holds single ones and that is safe."""
    is_safe = "'" in word and word.isprintable() and not re.search(r'["$`!]|\\(\\|$)', word)
    return f'"{word}"' if is_safe else shlex.quote(word)


def _words(name: str, value: Any, spec: Spec) -> list[str]:
    if spec.form in ("flag", "switch"):
        return [flag(name if value else f"no_{name}")]
    first_flag = flags_of(name, spec)[0]
    if spec.form == "repeated":
        return [word for item in value for word in (first_flag, item)]
    if spec.form == "list":
        return [first_flag, join_list(value)]
    return [first_flag, str(value).removesuffix(".0") if spec.form == "number" else str(value)]


def values_from_python(
    keywords: Mapping[str, Any], specs: Mapping[str, Spec], known: Collection[str] = ()
) -> dict[str, Any]:
    """Convert Python's keywords to the declared types. None leaves an option at its default."""
    for name in keywords:
        if name not in (known or specs):
            raise unknown_name("option", name, known or specs)
    return {
        name: joins_from_python(value) if name == "join" else _from_python(name, value, specs[name])
        for name, value in keywords.items()
        if value is not None
    }


def _from_python(name: str, value: Any, spec: Spec) -> Any:
    if spec.form in ("list", "repeated"):
        if isinstance(value, str) and spec.form == "list":
            return split_list(value)
        is_sequence = isinstance(value, Iterable) and not isinstance(value, str)
        return tuple(map(str, value if is_sequence else [value]))
    if spec.form in ("integer", "number"):
        is_number = isinstance(value, Integral if spec.form == "integer" else Real)
        if not is_number:
            wanted = "a whole number" if spec.form == "integer" else "a number"
            raise SpotcheckError(f"{name} must be {wanted}, not {value!r}.")
        return int(value) if spec.form == "integer" else float(value)
    if isinstance(value, Iterable) and not isinstance(value, str):
        raise SpotcheckError(
            f"{name} takes one value ({spec.metavar or 'True or False'}), not a {type(value).__name__}."
        )
    if spec.form != "text" and value not in (True, False):
        raise SpotcheckError(f"{name} must be True or False, not {value!r}.")
    return str(value) if spec.form == "text" else bool(value)


def check_ranges(options: Any) -> None:
    """Refuse any number in a dataclass of options that is outside its declared range."""
    for name, spec in specs_of(options).items():
        if spec.form in ("integer", "number") and getattr(options, name) is not None:
            check_range(flag(name), getattr(options, name), spec)


def check_range(name: str, value: float, spec: Spec) -> None:
    """Refuse a number outside an option's declared range. `name` is the option as the user typed it."""
    if not math.isfinite(value):
        raise SpotcheckError(f"{name} needs a number, not {value}.")
    if spec.minimum is not None and value < spec.minimum:
        raise SpotcheckError(f"{name} must be at least {spec.minimum}, not {value}.")
    if spec.maximum is not None and value > spec.maximum:
        raise SpotcheckError(f"{name} must be at most {spec.maximum}, not {value}.")


SPECS = specs_of(Options)
DEFAULTS = Options()


def options_in(*groups: str) -> list[str]:
    """Return the names of the options in these groups."""
    return [name for name, spec in SPECS.items() if spec.group in groups]


def inapplicable(facts: Mapping[Fact, bool], specs: Mapping[str, Spec] = SPECS) -> list[str]:
    """Return the options that need a fact which is false. A fact that is not given rules nothing out."""
    return [name for name, spec in specs.items() if not all(facts.get(fact, True) for fact in spec.needs)]


def unused_by(scheme: str) -> list[str]:
    """Return the options that only other schemes of --cv use."""
    return [name for name, spec in SPECS.items() if spec.schemes and scheme not in spec.schemes]


# Every row gets a prediction, so there is no --sample.
READING_OPTIONS = [name for name in options_in(READING) if name != "sample"]
JOIN_OPTIONS = ["join", "allow_unmatched"]
