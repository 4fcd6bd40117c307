"""Every finding's code. A check that reads the target runs because it is listed here, in this order."""

from collections.abc import Callable
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from spotcheck.planning.checks.table import CheckInput, CheckResult


@dataclass(frozen=True)
class Code:
    name: str
    what: str
    why: str
    remedy: str
    # "module:function" under planning/checks, named so that listing the codes loads no pandas.
    # Empty where the reader, the splitting or the ranking raises the finding as part of its own work.
    check: str = ""

    def load(self) -> "Callable[[CheckInput], CheckResult | None]":
        return resolve_name(f"spotcheck.planning.checks.{self.check}")


_CODES = (
    Code(
        "identifier",
        "A column labels the rows: a key, a counter, or short text that nearly always differs.",
        "It says nothing about new rows, and in a sorted file it gives the class away.",
        "It is set aside. `--keep COLUMN` uses it.",
    ),
    Code(
        "constant",
        "A column is empty or has one value.",
        "There is nothing to learn from it.",
        "It is set aside.",
    ),
    Code(
        "rows-left-out",
        "A row sums up other rows, gives units, or is a note.",
        "A model would learn from it as if it were data.",
        "It is left out, and listed with its line.",
    ),
    Code(
        "unread-cells",
        "A few cells of a number or date column hold something else.",
        "One stray word must not turn a column of numbers into categories.",
        "They count as missing. Mend them in the file, or set the column's kind with `--kind`.",
    ),
    Code(
        "missing-marker",
        "A number such as -999 or 9999 repeats far outside all other values of its column.",
        "It stands for a missing value, and as a number it would outweigh the real ones.",
        "It counts as missing. `--kind COLUMN=number` takes it as it is.",
    ),
    Code(
        "limit-values",
        "Cells such as `<3` or `90+` give a limit in place of a value.",
        "They are the smallest or largest values, so the median would misstate them.",
        "Each counts as its limit. `--na` makes one a missing value.",
    ),
    Code(
        "extreme-values",
        "A number column holds infinite or huge values.",
        "Most models refuse them.",
        "They count as missing, in training and in prediction. Rescale the column if they are real.",
    ),
    Code(
        "mixed-spelling",
        "Labels look like slips of one label, in case, spaces or a closing full stop.",
        "`Male` and `male` would be two categories, or two classes.",
        "They count as one. Rename them in the file if they differ in meaning.",
    ),
    Code(
        "blank-as-label",
        "A category has blank cells beside the label `None` or `NA`, and their targets are alike.",
        "`pd.read_csv` reads those labels as blank, so an exported model could not tell them apart.",
        "Models take a blank cell for that label. Write another word in the file to keep them apart.",
    ),
    Code(
        "bounded-target",
        "At least 5% of a numeric target is 0 and none is beyond it, or the target piles up at another end.",
        "A linear model would predict values that cannot occur.",
        "Predictions are clipped to that end, in scoring and in every export.",
    ),
    Code(
        "time-order",
        "A date column runs one way, overall or within each value of a category.",
        "Shuffled folds would let a model fill in between days that it has seen.",
        "Folds train on the past only. `--time none` undoes it.",
    ),
    Code(
        "possible-time",
        "A date column is in no order, or bare years are sorted.",
        "If the model is to predict later rows, ordinary folds flatter it.",
        "Nothing changes. `--time COLUMN` trains on the past only.",
    ),
    Code(
        "missing-time",
        "Some rows have no value in the column that orders the folds.",
        "They are neither past nor future.",
        "They are in no split. Fill them in, or use `--time none`.",
    ),
    Code(
        "repeated-subjects",
        "Several rows are about the same patient, customer or the like.",
        "A model can recognise the subject and recall its answer.",
        "A subject's rows share a fold, and the column is no feature. `--group none` undoes it.",
    ),
    Code(
        "possible-groups",
        "A repeating column may name subjects, or may be a fair category.",
        "If new rows will bring new values, ordinary folds flatter the model.",
        "Nothing changes. `--group COLUMN` keeps its rows together.",
    ),
    Code(
        "copied-rows",
        "Rows repeat, target and all, far more often than by chance.",
        "A model would be tested on rows that it has seen.",
        "Copies share a fold. `--group none` undoes it.",
    ),
    Code(
        "missing-target",
        "The target is blank or infinite in some rows.",
        "Those rows can neither teach nor test.",
        "They are left out and counted.",
        "shape:missing_target",
    ),
    Code(
        "target-copy",
        "A column is the target under other labels or on another scale.",
        "Every model would read the answer off it.",
        "It is set aside, unless there is no other feature. `--keep COLUMN` uses it.",
        "leaks:target_copies",
    ),
    Code(
        "suspect-leak",
        "One column predicts the target almost perfectly, or some columns add up to it.",
        "Such columns are often filled in after the outcome is known.",
        "They are kept, and the winner is also scored without them. `--drop COLUMNS` leaves them out.",
        "leaks:suspect_leaks",
    ),
    Code(
        "repeated-column",
        "A column of numbers is another one in a different unit, but for rounding.",
        "It adds nothing, and a missing value in either would throw a linear model far off.",
        "It is set aside, unless `--models` names only tree models. `--keep COLUMN` uses it.",
        "collinear:repeated_columns",
    ),
    Code(
        "rare-class",
        "A class has under 10 rows, and under half as many as the largest.",
        "Some folds lack it, so its scores are rough.",
        "No row is copied or dropped. Collect more, or merge classes in the file.",
        "shape:rare_classes",
    ),
    Code(
        "imbalanced",
        "The largest class is over three times the smallest.",
        "Accuracy would reward always giving the commonest class.",
        "The default metric is ROC AUC or balanced accuracy. `--metric` sets another.",
        "shape:imbalanced_classes",
    ),
    Code(
        "wide-table",
        "There are more features than rows.",
        "Some will match the target by chance.",
        "`standard` adds sparse and shrunken models. `--views select:K` tries fewer columns.",
        "shape:wide_table",
    ),
    Code(
        "fewer-folds",
        "The rows, groups, times or rarer class are too few for the folds.",
        "An empty or one-class fold cannot be scored.",
        "Fewer folds are cut. `--folds` sets a count that the table allows.",
    ),
    Code(
        "metric-changed",
        "Some test fold holds one class only, where the default metric would be ROC AUC.",
        "AUC is undefined in such a fold, and cannot be pooled across fits.",
        "Balanced accuracy ranks the models. `--metric` sets another.",
    ),
    Code(
        "test-overlap",
        "The `--test` file shares rows or subjects with the training file, or is not later than it.",
        "The holdout's score would be too good.",
        "The file is used as given. Remove the overlap, or use `--holdout`.",
    ),
    Code(
        "where",
        "`--where` keeps some of the rows.",
        "The scores say nothing about the others.",
        "Models learn from those rows and are scored on them. `predict` answers for every row.",
    ),
    Code(
        "where-target",
        "`--where` reads the target.",
        "A new row's answer is not known, so new rows cannot be chosen in the same way.",
        "The rows are chosen as asked. Leave `--where` out to score on every row.",
    ),
    Code(
        "derive-failed",
        "An expression of `--derive` fails in some rows, as `ln(0)` does.",
        "One such row must not stop a run or a prediction.",
        "They count as missing. `CASE WHEN` gives them a value.",
    ),
    Code(
        "derived-target",
        "The target is a derived column.",
        "Every model could work it out from its sources.",
        "They are set aside, with all else that is derived from them. `--keep COLUMN` uses one.",
    ),
    Code(
        "same-splits",
        "The run has the splits of an earlier one, through `--like`.",
        "Only scores on the same folds can be paired.",
        "`spotcheck diff` compares the two.",
    ),
    Code(
        "new-splits",
        "`--like` cannot keep the earlier splits: the rows, the target or an option of the splits changed.",
        "Differences between the two runs then include the luck of the splits.",
        "New splits are cut.",
    ),
    Code(
        "outdated-splits",
        "The checks now see a time order, subjects or copies that the splits kept by `--like` ignore.",
        "The scores of both runs may be too good.",
        "The splits are kept. `--group COLUMN` or `--time COLUMN` cuts new ones.",
    ),
    Code(
        "no-signal",
        "After a run, the winner cannot be told from the baseline.",
        "The top of the board is then luck.",
        "Look for other features or more rows; tuning will not help.",
    ),
)
CODES: dict[str, Code] = {code.name: code for code in _CODES}
