"""Made-up leaderboards, and a run that serves them."""

import statistics
from dataclasses import replace
from pathlib import Path

from spotcheck.catalog.titles import family_title
from spotcheck.data.finding import Finding
from spotcheck.data.schema import Schema
from spotcheck.errors import SpotcheckError
from spotcheck.options import Options
from spotcheck.planning.plan import Plan, Scheme
from spotcheck.ranking.leaderboard import Interval, Leaderboard, Progress, Row

OFFSETS = (-0.05, -0.03, -0.02, -0.01, 0.0, 0.0, 0.01, 0.02, 0.03, 0.05)
METRICS = ("accuracy", "balanced_accuracy", "roc_auc", "f1", "precision", "recall", "log_loss")
PLAN = Plan(
    "ships.csv",
    "binary",
    "two values",
    ("Survived",),
    Schema((), labels={"Survived": ("no", "yes")}),
    "accuracy",
    Scheme("stratified", 10, 1, "10 stratified folds"),
    0,
    891,
    802,
)
IDENTIFIER = Finding(
    "identifier",
    ("Id",),
    "1 column excluded: Id",
    "Id numbers the rows.",
    "It is left out.",
    "Use --keep Id.",
)


def done(name, mean, seconds=0.1, params=None, **changes):
    scores = tuple(mean + offset for offset in OFFSETS)
    means = dict.fromkeys(METRICS, mean - 0.1) | {"accuracy": mean, "log_loss": mean}
    row = replace(unranked(name, "done"), params=params or {}, mean=mean, scores=scores, spread=scores)
    row = replace(row, std=statistics.pstdev(scores), means=means, folds_done=10, baseline=name == "baseline")
    return replace(row, fit_seconds=seconds, predict_seconds=seconds / 10, **changes)


def unranked(name, status, reason=None, **changes):
    family, _, rest = name.partition("-")
    described = f"depth {rest}" if family == "xgb" else rest
    return Row(
        name, family, "none", {}, status, reason, title=family_title(family), description=described, **changes
    )


def usual_rows():
    return [
        done("gbm", 0.832, 0.21, standing="best"),
        done("xgb-3", 0.829, 0.09, {"max_depth": 3, "eta": 0.1}, standing="close"),
        done("svmr", 0.826, 0.03, standing="close", fastest=True),
        done("xgb-6", 0.812, 0.15, {"max_depth": 6, "eta": 0.1}, standing="unclear"),
        done(
            "logistic", 0.801, 0.01, warnings=("ConvergenceWarning: lbfgs stopped early",), standing="worse"
        ),
        done("baseline", 0.616, 0.001, standing="worse"),
        unranked("knn", "dropped", "behind gbm after 3 folds"),
        unranked(
            "qda", "failed", "collinear columns", error="Traceback:\n  in fit\nLinAlgError: rank 3 of 9"
        ),
    ]


def board_of(rows=None, **changes):
    rows = usual_rows() if rows is None else rows
    scored = sorted((row for row in rows if row.mean is not None), key=lambda row: -row.mean)
    ranked = [replace(row, rank=rank) for rank, row in enumerate(scored, 1)]
    rows = (*ranked, *(row for row in rows if row.mean is None))
    board = Leaderboard(
        "/runs/ships.spotcheck", "ships", "finished", PLAN, "accuracy", True, METRICS, "roc_auc", rows
    )
    board = replace(
        board,
        expected=Interval(0.821, 0.792, 0.853),
        expected_of_baseline=Interval(0.616, 0.58, 0.65),
        reference="ships",
        findings=(IDENTIFIER,),
        baseline_label="no",
    )
    return replace(board, **{"progress": Progress(80, 80, 12.0)} | changes)


def live_board(rows=None, **changes):
    usual = {
        "state": "running",
        "expected": None,
        "expected_of_baseline": None,
        "progress": Progress(30, 80, 4.0, 6.0, "comparing"),
    }
    return board_of(rows, **usual | changes)


class ScriptedRun:
    """Serves the board that a test gives it, and records what it is asked to do."""

    def __init__(self, board):
        self.shown, self.path, self.calls = board, Path(board.path), []
        self.options = Options(data="ships.csv", target=("Survived",))
        self.reference, self.judged, self.plan = board.name, {}, board.plan

    def leaderboard(self, metric=None):
        if metric in (None, self.shown.metric):
            return self.shown
        rows = [replace(row, mean=row.means.get(metric), rank=None) for row in self.shown.rows]
        return board_of(rows, metric=metric, state=self.shown.state, expected=self.judged.get(metric))

    def compute_expected_score(self, metric):
        self.judged[metric] = Interval(0.71, 0.66, 0.76)

    def entries(self, names):
        raise SpotcheckError("A scripted run has no file.")

    predictions = entries

    def steps(self):
        return self.entries(())

    def log(self):
        return "started 2 workers\n"

    def does_only_unasked_work(self):
        return False

    def __getattr__(self, action):
        if action not in ("skip", "complete", "add_models", "stop", "resume", "rename"):
            raise AttributeError(action)
        return lambda *arguments: self.calls.append((action, *arguments))
