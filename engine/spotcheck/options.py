"""Every choice that defines a run, declared once for the commands, the app and Python."""

import csv
import io
import math
import re
import shlex
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import Any, Literal

from spotcheck.errors import SpotcheckError, unknown_name
from spotcheck.serialization import stored

# "list" is comma-separated, and "repeated" is given once for each value.
Form = Literal["text", "integer", "number", "flag", "switch", "list", "repeated"]

EARLIER = "From an earlier run"
READING = "How to read the file"
LEARNING = "What to learn"
TRYING = "What to try"
SCORING = "How to score"
RUNNING = "How to run"
OUTPUT = "Output"
BUDGET_OF_BEST = 60.0  # seconds, where --budget gives none
# Chosen for one target and task, these say nothing about another.
OF_ONE_TASK = ("positive", "metric", "costs", "threshold")
# With the table and the target, these decide the splits.
SPLITTING = (
    *("cv", "folds", "repeats", "test_size", "leave_out", "no_shuffle", "no_stratify"),
    *("group", "time", "gap", "fold_column", "holdout", "shuffle_holdout", "seed"),
)


@dataclass(frozen=True)
class Spec:
    """How one option is typed and explained."""

    group: str
    form: Form
    metavar: str
    help: str
    minimum: float | None = None
    maximum: float | None = None


def option(
    group: str,
    form: Form,
    metavar: str,
    help: str,
    default: Any = None,
    minimum: float | None = None,
    maximum: float | None = None,
) -> Any:
    empty = {"flag": False, "list": (), "repeated": ()}.get(form)
    spec = Spec(group, form, metavar, help, minimum, maximum)
    return field(default=empty if default is None else default, metadata={"spec": spec})


@stored(
    "data like splits_of format sep header skip_rows decimal date_format encoding sheet na sample "
    "target task positive features drop keep kind derive where preset models exclude param views "
    "plugin metric weight costs threshold "
    "cv folds repeats test_size leave_out no_shuffle no_stratify group time gap "
    "fold_column holdout shuffle_holdout test seed workers timeout budget memory no_race cluster out name top"
)
@dataclass(frozen=True)
class Options:
    """None, or an empty tuple, leaves a choice to spotcheck."""

    data: str | None = None

    like: str | None = option(
        EARLIER, "text", "RUN", "Start from this run's choices, table and splits; other options override."
    )
    splits_of: str | None = option(EARLIER, "text", "RUN", "Take this run's table and splits, but no choice.")

    format: str | None = option(READING, "text", "NAME", "csv, parquet, excel, arff or jsonl.")
    sep: str | None = option(
        READING, "text", "CHAR", "The separator, or 'tab', or 'space' for aligned columns."
    )
    header: bool | None = option(READING, "switch", "", "Whether the first row names the columns.")
    skip_rows: int | None = option(READING, "integer", "N", "Lines above the table.", minimum=0)
    decimal: str | None = option(READING, "text", "CHAR", "The decimal mark: '.' or ','.")
    date_format: str | None = option(READING, "text", "FORMAT", "How dates are written, such as %d/%m/%Y.")
    encoding: str | None = option(READING, "text", "NAME", "The text encoding, such as cp1252.")
    sheet: str | None = option(READING, "text", "NAME", "The workbook's sheet, by name or number.")
    na: tuple[str, ...] = option(READING, "repeated", "MARKER", "One more marker for missing values.")
    sample: int | None = option(READING, "integer", "ROWS", "Use only this many rows.", minimum=10)

    target: tuple[str, ...] = option(LEARNING, "list", "COLUMNS", "The column to predict, or several.")
    task: str | None = option(
        LEARNING, "text", "NAME", "Guessed from the target, but for semi-supervised, novelty and clustering."
    )
    positive: str | None = option(LEARNING, "text", "LABEL", "The class that counts as a hit.")
    features: tuple[str, ...] = option(LEARNING, "list", "COLUMNS", "Learn from these columns only.")
    drop: tuple[str, ...] = option(LEARNING, "list", "COLUMNS", "Leave these columns out.")
    keep: tuple[str, ...] = option(LEARNING, "list", "COLUMNS", "Use these columns despite a finding.")
    kind: tuple[str, ...] = option(LEARNING, "list", "COLUMN=KIND", "Set a column's kind: zip=category.")
    derive: tuple[str, ...] = option(
        LEARNING, "repeated", "NAME=EXPRESSION", "Add a column: 'Family=SibSp+Parch+1'."
    )
    where: str | None = option(LEARNING, "text", "CONDITION", "Use only the rows that meet it: 'Age>=18'.")

    preset: tuple[str, ...] = option(TRYING, "list", "NAMES", "Sets of models; standard by default.")
    models: tuple[str, ...] = option(TRYING, "list", "NAMES", "Families or single models: rf,knn-7.")
    exclude: tuple[str, ...] = option(TRYING, "list", "NAMES", "Families or models to leave out.")
    param: tuple[str, ...] = option(
        TRYING, "repeated", "FAMILY.NAME=VALUES", "Values to try: rf.max_depth=3,5."
    )
    views: tuple[str, ...] = option(TRYING, "list", "VIEWS", "Preparations to try; auto by default.")
    plugin: tuple[str, ...] = option(TRYING, "repeated", "FILE", "A Python file with models of your own.")

    metric: str | None = option(SCORING, "text", "NAME", "The score that ranks the models.")
    weight: str | None = option(SCORING, "text", "COLUMN", "The column that says how much each row counts.")
    costs: str | None = option(
        SCORING, "text", "ALARM:MISS", "What a false alarm and a miss cost, such as 1:5."
    )
    threshold: str | None = option(
        SCORING, "text", "GOAL", "When to predict the positive class: 0.3, f1, recall=0.9 or precision=0.9."
    )
    cv: str | None = option(SCORING, "text", "SCHEME", "How to split the rows; chosen from the table.")
    folds: int | None = option(
        SCORING, "integer", "N", "Folds; 10 by default, fewer on large tables.", minimum=2
    )
    repeats: int | None = option(
        SCORING, "integer", "N", "Passes over the folds, each shuffled anew.", minimum=1
    )
    test_size: float | None = option(
        SCORING,
        "number",
        "SHARE",
        "The share tested by --cv shuffle or single.",
        minimum=0.001,
        maximum=0.999,
    )
    leave_out: int | None = option(SCORING, "integer", "P", "The p of the leave-p-out schemes.", minimum=1)
    no_shuffle: bool = option(
        SCORING, "flag", "", "Cut the folds in the file's order, and the holdout from its end."
    )
    no_stratify: bool = option(
        SCORING,
        "flag",
        "",
        "Do not balance the classes across splits; with --holdout, across that split alone.",
    )
    group: str | None = option(
        SCORING, "text", "COLUMN", "Keep rows that share this value together, or 'none'."
    )
    time: str | None = option(SCORING, "text", "COLUMN", "Train on the past by this column, or 'none'.")
    gap: int | None = option(
        SCORING, "integer", "N", "Time steps left between training and testing.", minimum=0
    )
    fold_column: str | None = option(SCORING, "text", "COLUMN", "The column that names each row's fold.")
    holdout: float | None = option(
        SCORING,
        "number",
        "SHARE",
        "Lock this share of rows away from all choosing.",
        minimum=0.001,
        maximum=0.9,
    )
    shuffle_holdout: bool = option(SCORING, "flag", "", "Draw the holdout at random despite --no-shuffle.")
    test: str | None = option(SCORING, "text", "FILE", "A second table to use as the holdout.")
    seed: int = option(
        SCORING, "integer", "N", "Seeds every model and split.", 0, minimum=0, maximum=2**32 - 1
    )

    workers: int | None = option(RUNNING, "integer", "N", "Fits at once; one a core by default.", minimum=1)
    timeout: float | None = option(
        RUNNING, "number", "SECONDS", "The longest that one fit may take.", minimum=0.01
    )
    budget: float | None = option(
        RUNNING, "number", "SECONDS", "The longest that the run may take.", minimum=0.1
    )
    memory: float | None = option(
        RUNNING, "number", "GB", "The most memory for each worker.", minimum=0.05, maximum=10**6
    )
    no_race: bool = option(RUNNING, "flag", "", "Fit every model on every fold, however far behind.")
    cluster: str | None = option(
        RUNNING, "text", "ADDRESS", "A Dask scheduler's address, or its scheduler file."
    )

    out: str | None = option(OUTPUT, "text", "FILE", "Where to save the run.")
    name: str | None = option(OUTPUT, "text", "NAME", "What to call the run.")
    top: int = option(OUTPUT, "integer", "N", "How many models the board and boxplots show.", 10, minimum=1)

    def __post_init__(self) -> None:
        for name, spec in SPECS.items():
            if spec.form in ("integer", "number") and getattr(self, name) is not None:
                _check_range(flag(name), getattr(self, name), spec)

    @classmethod
    def from_keywords(
        cls, data: str | None, keywords: Mapping[str, Any], known: Collection[str] = ()
    ) -> "Options":
        """From Python, where a list may be given as one comma-separated string."""
        values: dict[str, Any] = {}
        for name, value in keywords.items():
            if name not in (known or SPECS):
                raise unknown_name("option", name, known or SPECS)
            if value is not None:
                values[name] = _from_python(name, value, SPECS[name])
        return cls(data=data, **values)

    def arguments(self) -> list[str]:
        """The words after `spotcheck run` that give these options."""
        words = [self.data] if self.data else []
        for name, spec in SPECS.items():
            if getattr(self, name) != getattr(DEFAULTS, name):
                words += _words(name, getattr(self, name), spec)
        return words

    def command_line(self) -> str:
        return " ".join(map(_for_shell, ["spotcheck", "run", *self.arguments()]))


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def split_list(text: str) -> tuple[str, ...]:
    """Split at commas; double quotes protect a name that holds one."""
    return tuple(item for item in next(csv.reader([text], skipinitialspace=True), []) if item)


def join_list(items: Iterable[str]) -> str:
    items = list(items)
    quoting: Any = csv.QUOTE_ALL if any(item.startswith(" ") for item in items) else csv.QUOTE_MINIMAL
    line = io.StringIO()
    csv.writer(line, quoting=quoting).writerow(items)
    return line.getvalue().removesuffix("\r\n")


def split_derivation(text: str) -> tuple[str, str]:
    """The name and the expression of one --derive."""
    found = re.fullmatch(r'\s*(?:"([^"]+)"|([^="<>!(\']+?))\s*=(?!=)\s*(\S.*?)\s*', text, re.DOTALL)
    name = found and (found[1] or found[2]).strip()
    if not (found and name and name.isprintable()):
        raise SpotcheckError(f"--derive needs NAME=EXPRESSION, such as Family=SibSp+Parch+1, not {text!r}.")
    return name, found[3]


def _for_shell(word: str) -> str:
    """Double quotes where they are safe, since an expression's single ones would be hard to read."""
    is_safe = "'" in word and word.isprintable() and not re.search(r'["$`!]|\\(\\|$)', word)
    return f'"{word}"' if is_safe else shlex.quote(word)


def _words(name: str, value: Any, spec: Spec) -> list[str]:
    if spec.form in ("flag", "switch"):
        return [flag(name if value else f"no_{name}")]
    if spec.form == "repeated":
        return [word for item in value for word in (flag(name), item)]
    if spec.form == "list":
        return [flag(name), join_list(value)]
    return [flag(name), str(value).removesuffix(".0") if spec.form == "number" else str(value)]


def _from_python(name: str, value: Any, spec: Spec) -> Any:
    if spec.form in ("list", "repeated"):
        if isinstance(value, str) and spec.form == "list":
            return split_list(value)
        is_several = isinstance(value, Iterable) and not isinstance(value, str)
        return tuple(map(str, value if is_several else [value]))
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
    return str(value) if spec.form == "text" else bool(value)


def _check_range(typed: str, value: float, spec: Spec) -> None:
    if not math.isfinite(value):
        raise SpotcheckError(f"{typed} needs a number, not {value}.")
    if spec.minimum is not None and value < spec.minimum:
        raise SpotcheckError(f"{typed} must be at least {spec.minimum}, not {value}.")
    if spec.maximum is not None and value > spec.maximum:
        raise SpotcheckError(f"{typed} must be at most {spec.maximum}, not {value}.")


SPECS: dict[str, Spec] = {item.name: item.metadata["spec"] for item in fields(Options) if item.metadata}
DEFAULTS = Options()


# Every row gets a prediction, so there is no --sample.
READING_OPTIONS = [name for name, spec in SPECS.items() if spec.group == READING and name != "sample"]
