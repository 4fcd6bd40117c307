"""Small tables, and ways to use what was exported from them."""

import csv
import runpy
import sys
from unittest import mock

import numpy as np
import pandas as pd

from spotcheck.data.schema import Column, Schema
from spotcheck.delivery.card import ModelCard
from tests.support import command


def card_for(problem, recipe):
    features = (Column(item.source, item.kind, "feature", 0, 0) for item in problem.inputs)
    schema = Schema((*features, Column("y", "number", "target", 0, 0, stored="number")), problem.inputs)
    classes = {"y": tuple(map(str, range(problem.n_classes)))} if problem.n_classes else {}
    return ModelCard(
        "m", recipe, "run", "t.csv", problem.task, ("y",), schema, classes, {}, 60, "m", None, {}
    )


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


def succeeds(*words):
    result = command(*words)
    assert result.returncode == 0, result.stderr
    return result


def refusal(*words):
    result = command(*words)
    assert result.returncode == 2, result.stdout
    return result.stderr


def run_script(path, *words):
    with mock.patch.object(sys, "argv", [str(path), *map(str, words)]):
        runpy.run_path(str(path), run_name="__main__")
