"""The built-in sample tables. Listing them imports neither pandas nor scikit-learn."""

from typing import TYPE_CHECKING, NamedTuple

from spotcheck.errors import unknown_name

if TYPE_CHECKING:
    import pandas as pd

    from spotcheck.data.dataset import Dataset

PREFIX = "sample:"
MADE_UP, SCIKIT_LEARN = "made up", "from scikit-learn"


class Sample(NamedTuple):
    description: str
    target: str
    origin: str = SCIKIT_LEARN


SAMPLES = {
    "churn": Sample("2,000 made-up customers who stayed or left, with a leak", "churned", MADE_UP),
    "churn_later": Sample("600 more made-up customers, after a rise in fees", "churned", MADE_UP),
    "houses": Sample("1,500 made-up house prices, with missing values", "price", MADE_UP),
    "reviews": Sample("1,200 made-up product reviews, with 1 to 5 stars", "stars", MADE_UP),
    "sales": Sample("Two years of made-up daily sales in 3 stores", "sales", MADE_UP),
    "shoppers": Sample("2,000 made-up shoppers, to join with sample:purchases", "returned", MADE_UP),
    "purchases": Sample("9,637 made-up purchases of those shoppers, over 15 months", "dollars", MADE_UP),
    "iris": Sample("150 flowers of 3 species, from 4 measurements", "species"),
    "wine": Sample("178 wines of 3 cultivars, from 13 chemical measurements", "cultivar"),
    "breast_cancer": Sample("569 tumours, benign or malignant, from 30 measurements", "diagnosis"),
    "digits": Sample("1,797 handwritten digits, from 64 pixels", "digit"),
    "diabetes": Sample("442 patients' disease progression, from 10 measurements", "progression"),
    "classification": Sample("1,000 made-up rows of 2 classes, from 20 numbers", "y"),
    "regression": Sample("1,000 made-up rows with a numeric target, from 50 numbers", "y"),
}


def load_sample(name: str) -> "pd.DataFrame":
    """Load a built-in sample table.

    Parameters
    ----------
    name : str
        The name of the sample, such as `"churn"`.

    Returns
    -------
    frame : DataFrame
        The table, whose last column is the target.
    """
    from spotcheck.data import made_up

    name = name.removeprefix(PREFIX)
    if name not in SAMPLES:
        raise unknown_name("sample", name, SAMPLES)
    sample = SAMPLES[name]
    frame = getattr(made_up, name)() if sample.origin == MADE_UP else _from_scikit_learn(name, sample.target)
    types = {"f": "float64", "i": "float64", "M": "datetime64[us]"}
    return frame.astype({column: types.get(cells.dtype.kind, "category") for column, cells in frame.items()})


def read_sample(name: str) -> "Dataset":
    """Load a built-in sample as a Dataset, with its default target."""
    from spotcheck.data.dataset import Dataset

    frame, sample = load_sample(name), SAMPLES[name.removeprefix(PREFIX)]
    return Dataset(name, frame, (sample.origin,), (sample.target,))


def _from_scikit_learn(name: str, target: str) -> "pd.DataFrame":
    import pandas as pd
    from sklearn import datasets

    if name == "classification":
        X, y = datasets.make_classification(n_samples=1000, n_classes=2, random_state=1)
    elif name == "regression":
        X, y = datasets.make_regression(n_samples=1000, n_features=50, noise=0.1, random_state=1)
    else:
        table = getattr(datasets, f"load_{name}")()
        y = table.target_names[table.target] if "target_names" in table else table.target
        return pd.DataFrame(table.data, columns=list(map(str, table.feature_names))).assign(**{target: y})
    return pd.DataFrame(X).add_prefix("x").assign(**{target: y})
