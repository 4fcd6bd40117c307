"""Writes docs/metrics.md from the tasks' own lists."""

from pathlib import Path

from spotcheck.tasks.metric import Metric
from spotcheck.tasks.registry import TASKS

PAGE = Path(__file__).resolve().parents[1] / "metrics.md"
INTRODUCTION = """\
# Metrics

<!-- Written by `python docs/generate/metrics.py`. Change a metric where it is declared. -->

`--metric` chooses the score that ranks the models. `show --metric`, or `m` in the app, ranks a run anew with
no new fit. The default is `rmse` for numbers and `accuracy` for classes. Where the largest class is over
three times the smallest, it is `roc_auc` for two classes and `balanced_accuracy` for more.
[Other tasks](tasks.md) have defaults of their own.

Errors are positive, and lower wins. Every scorer name of scikit-learn that fits the task is accepted, with
or without `neg_`. F-beta is `f2`, `f0.5` or any other number. Under `msle`, `rmsle` and the deviances, a
negative prediction counts as 0. Log loss is clipped as in scikit-learn, at the precision of the model's
probabilities. `cost` needs [`--costs`](threshold.md#costs). The D² scores, deviances and likelihood ratios
are computed only when they are named.
"""
NEEDS = {"values": "", "scores": "probabilities or decision scores", "decisions": "decision scores"}


def page() -> str:
    lines = []
    for task in TASKS.values():
        lines += [
            "",
            f"## {task.name.replace(task.called + '-', task.called + ': ')}",
            "",
            "| Metric | Meaning | Wins | Needs |",
            "|---|---|---|---|",
        ]
        lines += map(
            _row, {metric.name: metric for metric in (*task.metrics, *task.further_metrics)}.values()
        )
    return INTRODUCTION + "\n".join(lines) + "\n"


def _row(metric: Metric) -> str:
    needs = [NEEDS.get(metric.needs, metric.needs), "a positive class" * metric.uses_positive]
    wins = "higher" if metric.greater_is_better else "lower"
    return f"| `{metric.name}` | {metric.description} | {wins} | {'; '.join(filter(None, needs))} |"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
