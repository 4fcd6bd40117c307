"""Made-up tables."""

import csv

import numpy as np
import pandas as pd
from sklearn import datasets


def people(rows=80, seed=0, first=1):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "id": np.arange(rows) + first,
            "sex": random.choice(["male", "female"], rows),
            "port": random.choice(["Cork", "Bergen", "Le Havre"], rows),
            "age": random.uniform(1, 80, rows).round(2),
            "fare": random.uniform(5, 90, rows).round(2),
        }
    )
    luck = (table.sex == "female") + table.fare / 60 - table.age / 90 + random.normal(0, 0.4, rows)
    return table.assign(fate=np.where(luck > 0.9, "lived", "died"))


def rows_of(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.reader(file))


def made_up(folder, rows=120, has_classes=True, **more):
    """The file, its four features and its target."""
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(rows, 4)).round(3)
    target = (inputs[:, 0] + inputs[:, 1] ** 2 + rng.normal(size=rows)).round(3)
    target = (target > 1).astype(int) if has_classes else target
    path = folder / "table.csv"
    pd.DataFrame(inputs, columns=list("abcd")).assign(y=target, **more).to_csv(path, index=False)
    return path, inputs, target


def noise(rows, seed=0, columns=4, classes=2):
    """Random features, and a target that has nothing to do with them; numeric when `classes` is 0."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(rows, columns)), columns=[f"f{at}" for at in range(columns)])
    return frame.assign(y=rng.permutation(rows) % classes if classes else rng.normal(size=rows))


def shuffled(frame, seed=0):
    return frame.sample(frac=1, random_state=seed).reset_index(drop=True)


def copied(rows=300, times=3, seed=0, **settings):
    return shuffled(pd.concat([noise(rows, seed, **settings)] * times), seed)


def patients(name="patient_id", count=40, visits=10, seed=0, as_text=False, classes=2):
    rng = np.random.default_rng(seed + 100)
    keys = rng.permutation(count) + 100
    frame = noise(count, seed, classes=classes).assign(
        **{name: [f"K{key}" for key in keys] if as_text else keys}
    )
    frame = frame.loc[frame.index.repeat(visits)].reset_index(drop=True)
    frame.iloc[:, :4] += rng.normal(scale=0.05, size=(len(frame), 4))
    return shuffled(frame, seed)


def daily(rows=300, seed=0):
    frame = noise(rows, seed, classes=0)
    return frame.assign(date=pd.date_range("2021-03-01", periods=rows), y=frame["y"].cumsum())


def snapshots(customers=40, months=12, seed=0):
    return noise(customers * months, seed).assign(
        month=np.repeat(pd.date_range("2023-01-01", periods=months, freq="MS"), customers),
        customer_id=np.tile(np.arange(customers), months),
    )


def features(X):
    return pd.DataFrame(X.round(4)).add_prefix("x")


def numbers():
    X, Y = datasets.make_regression(90, 4, n_targets=2, noise=20, random_state=0)
    return features(X).assign(a=Y[:, 0].round(3), b=(Y[:, 1] * 1000).round(3))


def flags():
    X, Y = datasets.make_multilabel_classification(120, 6, n_classes=3, allow_unlabeled=False, random_state=0)
    return features(X + np.random.default_rng(0).random(X.shape)), Y


def yes_no():
    X, Y = flags()
    return X.assign(a=np.where(Y[:, 0], "yes", "no"), b=Y[:, 1], c=Y[:, 2])


def tags(separator=";"):
    X, Y = flags()
    return X.assign(tags=[separator.join(np.array(["a", "b", "c"])[row == 1]) for row in Y])


def classes():
    X, Y = flags()
    return X.assign(
        a=np.array(["blue", "green", "red"])[Y[:, 0] + Y[:, 1]], b=np.where(Y[:, 2], "up", "down")
    )


def partly_labelled(centres=3):
    X, y = datasets.make_blobs(150, 3, centers=centres, cluster_std=3, random_state=0)
    return features(X).assign(y=pd.Series(np.array(["p", "q", "r"])[y]).where(np.arange(150) % 5 < 2))


def with_outliers():
    draw = np.random.default_rng(0)
    X = np.vstack([draw.normal(size=(130, 3)), draw.normal(size=(20, 3)) * 3])
    return features(X).assign(y=["yes"] * 130 + ["no"] * 20)


def blobs(rows=120):
    X, y = datasets.make_blobs(rows, centers=[[0, 0, 0], [12, 0, 12], [0, 12, 12]], random_state=0)
    return features(X).assign(y=np.array(["p", "q", "r"])[y])


def saved(frame, folder, name="table.csv"):
    frame.to_csv(folder / name, index=False)
    return str(folder / name)


def inputs(frame):
    return frame.filter(regex=r"^x\d").to_numpy()


def passengers(rows=891, seed=0):
    """Made-up rows under the columns of the Titanic table."""
    random = np.random.default_rng(seed)
    is_woman, grade = random.random(rows) < 0.35, random.choice([1, 2, 3], rows, p=[0.25, 0.2, 0.55])
    age = random.gamma(5, 6, rows).round()
    luck = 2.6 * is_woman - grade - age / 40 + random.logistic(size=rows)
    titles = np.where(is_woman, random.choice(["Mrs", "Miss"], rows), "Mr")
    return pd.DataFrame(
        {
            "PassengerId": np.arange(rows) + 1 + 1000 * seed,
            "Survived": (luck > -1.4).astype(int),
            "Pclass": grade,
            "Name": [f"Family{seed}x{row}, {title}. A" for row, title in enumerate(titles)],
            "Sex": np.where(is_woman, "female", "male"),
            "Age": np.where(random.random(rows) < 0.2, np.nan, age),
            "SibSp": random.poisson(0.5, rows),
            "Parch": random.poisson(0.4, rows),
            "Ticket": [f"T{number}" for number in random.integers(0, 12, rows)],
            "Fare": (random.gamma(3, 20, rows) / grade).round(2),
            "Cabin": np.where(grade == 1, random.choice(["A1", "B2", "C3"], rows), None),
            "Embarked": random.choice(["S", "C", "Q"], rows, p=[0.7, 0.2, 0.1]),
        }
    )


def tumours():
    """scikit-learn's copy of the breast cancer table, laid out as wdbc.data is."""
    table = datasets.load_breast_cancer()
    frame = pd.DataFrame(table.data)
    frame.insert(0, "diagnosis", np.where(table.target, "B", "M"))
    frame.insert(0, "id", np.arange(len(frame)) + 8_000_000)
    return frame


def shops(days=120, seed=0, sizes=(10, 300, 50)):
    """Daily sales with a weekly season, a trend and promotions, of shops that open on different days."""
    random, dates, parts = np.random.default_rng(seed), pd.date_range("2024-01-01", periods=days), []
    for at, size in enumerate(sizes):
        promo, is_weekend = 1 * (random.random(days) < 0.25), dates.day_of_week > 4
        share = 1 + 0.4 * is_weekend + 0.3 * promo + np.arange(days) / 300 + random.normal(0, 0.02, days)
        columns = {
            "promo": promo,
            "wind": random.normal(size=days).round(2),
            "sales": (size * share).round(2),
        }
        weekend = np.where(is_weekend, "yes", "no")
        parts.append(
            pd.DataFrame({"date": dates, "shop": "ABCDEF"[at], "weekend": weekend, **columns})[9 * at :]
        )
    return pd.concat(parts, ignore_index=True)


def rare_fraud(rows=900, seed=0):
    """About 7% of the rows are positive, with log odds that are linear in the columns."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(size=(rows, 2)).round(3), columns=["amount", "age"])
    chances = 1 / (1 + np.exp(3.2 - 1.1 * frame.amount - 0.5 * frame.age))
    return frame.assign(y=(random.random(rows) < chances).astype(int))
