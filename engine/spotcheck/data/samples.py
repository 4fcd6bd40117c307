"""Tables to try the program on. Listing them loads neither pandas nor scikit-learn."""

from typing import TYPE_CHECKING, Any

from spotcheck.errors import unknown_name

if TYPE_CHECKING:
    from spotcheck.data.dataset import Dataset

PREFIX = "sample:"
SAMPLES: dict[str, str] = {
    "iris": "150 flowers of 3 species, from 4 measurements",
    "wine": "178 wines of 3 cultivars, from 13 chemical measurements",
    "breast_cancer": "569 tumours, benign or malignant, from 30 measurements",
    "digits": "1,797 handwritten digits, from 64 pixels",
    "diabetes": "442 patients' disease progression, from 10 measurements",
    "classification": "1,000 made-up rows of 2 classes, from 20 numbers",
    "regression": "1,000 made-up rows with a numeric target, from 50 numbers",
}
TARGETS = {
    "iris": "species",
    "wine": "cultivar",
    "breast_cancer": "diagnosis",
    "digits": "digit",
    "diabetes": "progression",
}


def load_sample(name: str) -> "Dataset":
    import pandas as pd

    from spotcheck.data.dataset import Dataset

    name = name.removeprefix(PREFIX)
    if name not in SAMPLES:
        raise unknown_name("sample", name, SAMPLES)
    values, names, answers = _bundled(name) if name in TARGETS else _made_up(name)
    target = TARGETS.get(name, "y")
    frame = pd.DataFrame(values, columns=[str(column) for column in names], dtype="float64")
    frame[target] = pd.Categorical(answers.tolist()) if answers.dtype.kind == "U" else answers.astype(float)
    return Dataset(PREFIX + name, frame, ("from scikit-learn",), (target,))


def _bundled(name: str) -> tuple[Any, Any, Any]:
    from sklearn import datasets

    table = getattr(datasets, f"load_{name}")()
    answers = table.target_names[table.target].astype(str) if "target_names" in table else table.target
    return table.data, table.feature_names, answers


def _made_up(name: str) -> tuple[Any, Any, Any]:
    from sklearn import datasets

    if name == "classification":
        values, answers = datasets.make_classification(n_samples=1000, n_classes=2, random_state=1)
    else:
        values, answers = datasets.make_regression(n_samples=1000, n_features=50, noise=0.1, random_state=1)
    return values, [f"x{position}" for position in range(values.shape[1])], answers
