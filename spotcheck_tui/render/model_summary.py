"""One model at a glance, or why it failed."""

from typing import Any

from rich.text import Text

from spotcheck.ranking.leaderboard import Row
from spotcheck_tui.render.blocks import Block, Facts, Scores
from spotcheck_tui.render.board import ending
from spotcheck_tui.render.text import decimals_for, duration, number, parameters, plain_lines, score

MAX_FOLDS_LISTED = 100
STANDINGS = {
    "best": "at the top",
    "close": "as good as the best",
    "unclear": "behind the best, perhaps by luck",
    "worse": "worse than the best",
}


def summary(numbers: dict[str, Any]) -> list[Block]:
    facts = [("Standing", _standing(numbers))]
    if numbers["on"] == "holdout":
        facts.append(("Holdout", f"{numbers['metric']} {score(numbers['holdout_score'])}"))
    facts.append(("Parameters", parameters(numbers["params"]) or "the usual ones"))
    for title, key in (("Wrapped in", "wrappers"), ("Members", "members")):
        if numbers.get(key):
            facts.append((title, ", ".join(numbers[key])))
    steps = numbers.get("preparation", [numbers["view"]])
    facts.append(("Preparation", ", then ".join(steps) or "none: the columns go in as they are"))
    if numbers["fit_seconds"] is not None:
        fit, predict = duration(numbers["fit_seconds"]), duration(numbers["predict_seconds"])
        facts.append(("Time", f"{fit} to fit and {predict} to predict one fold"))
    if numbers["scores"]:
        facts.append(("By fold", _folds(numbers)))
    if kept := numbers.get("threshold"):
        facts.append(("Threshold", f"{number(kept['value'])}, as predict and export use it"))
    facts += [("" if place else "Warnings", text) for place, text in enumerate(numbers["warnings"])]
    metrics = [(name, score(value)) for name, value in numbers["metrics"].items()]
    title = "Metrics on the holdout" if numbers["on"] == "holdout" else "Metrics"
    title += ", at that threshold" * bool(kept)
    return [Facts(facts), *([Scores(title, metrics)] if metrics else [])]


def render_failure(row: Row) -> Text:
    return Text("\n\n").join([ending(row), Text(plain_lines(row.error or "").rstrip())])


def _standing(numbers: dict[str, Any]) -> str:
    if numbers["rank"] is None:
        return ": ".join(filter(None, [numbers["status"], numbers["reason"]]))
    decimals = decimals_for([numbers["mean"]])
    spread = "" if numbers["std"] is None else f" ± {score(numbers['std'], decimals)}"
    tie = STANDINGS.get(numbers["standing"], "behind the best")
    return (
        f"{numbers['metric']} {score(numbers['mean'], decimals)}{spread}, ranked {numbers['rank']:,} of"
        f" {numbers['ranked']:,}: {'the best model' if numbers['is_winner'] else tie}"
    )


def _folds(numbers: dict[str, Any]) -> str:
    scores = numbers["scores"]
    decimals = decimals_for([numbers["mean"] if numbers["mean"] is not None else scores[0]])
    more = len(scores) - MAX_FOLDS_LISTED
    listed = "  ".join(score(value, decimals) for value in scores[:MAX_FOLDS_LISTED])
    return listed + (f"  and {more:,} more" if more > 0 else "")
