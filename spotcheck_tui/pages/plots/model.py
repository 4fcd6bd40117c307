"""Pages on a model's scores, and on what it is made of."""

from collections.abc import Sequence

from spotcheck.api.inspection import PlotResult
from spotcheck.api.leaderboard import Row
from spotcheck_tui.pages.leaderboard import boxplots
from spotcheck_tui.render.blocks import (
    Bar,
    Beside,
    Block,
    Cell,
    Column,
    Facts,
    Heading,
    Span,
    Table,
    Words,
    number_table,
    spans,
)
from spotcheck_tui.render.styles import MUTED, STRONG, WARNING
from spotcheck_tui.render.text import (
    count,
    decimals_for,
    duration,
    hyperparameters,
    listed,
    number,
    percent,
    score,
    with_spread,
)

MAX_FOLDS_LISTED, MAX_FAMILY_MODELS = 100, 10
ENDINGS = {
    "done": "has no score",
    "dropped": "was eliminated",
    "failed": "failed",
    "timeout": "timed out",
    "skipped": "was skipped",
}
STANDINGS = {
    "best": "as good as the best",
    "close": "as good as the best",
    "unclear": "behind the best, though perhaps only by a little",
    "worse": "worse than the best",
}


def standing(answer: PlotResult, with_name: bool = False) -> Words:
    row = answer.rows[0]
    name = Span(f" Name: {answer.board.name_to_type(row)}" * with_name, MUTED)
    return Words([Span(row.full_title, STRONG), f" {_place(answer)}.", name])


def _place(answer: PlotResult) -> str:
    numbers, row = answer.numbers, answer.rows[0]
    if numbers["on"] == "holdout":
        return f"scores {score(numbers['holdout_score'])} {answer.board.ranked_by.title} on the test set"
    if row.rank is None:
        return ENDINGS.get(row.status, f"is {row.status}") + (f" ({row.reason})" if row.reason else "")
    models, baseline = sum(not each.baseline for each in answer.board.ranked), answer.board.winning_baseline
    if baseline and row.name == baseline.name:
        return "is the best, since no model beats it"
    if numbers["is_winner"] and baseline:
        return "is the best model, but does not beat the baseline"
    if numbers["is_winner"]:
        return f"is the best of {count(models, 'model')}" if models > 1 else "is the only model"
    beside = f", {STANDINGS[row.standing]}" if row.standing else ""
    return f"ranks {row.rank:,} of {numbers['ranked']:,}{beside}"


def metric_table(answer: PlotResult, names: Sequence[str], with_names: bool = False) -> Table:
    rows: list[list[Cell]] = []
    for name in (name for name in names if name in answer.numbers["metrics"]):
        metric, value = answer.board.task.metric(name), answer.numbers["metrics"][name]
        style = STRONG * (name == answer.board.metric)
        has_bar = metric.unit_scale and metric.greater_is_better and value is not None
        bar = Bar(0, min(max(value, 0), 1)) if has_bar else Bar(0, 0)
        about = Span(metric.description, MUTED)
        rows.append(
            [Span(metric.title, style), Span(score(value), style), bar, about, Span(name * with_names, MUTED)]
        )
    has_bars = any(row[2] != Bar(0, 0) for row in rows)
    bars = Column(need="usual", min_width=8, max_width=24, grows=True) if has_bars else Column()
    return Table(
        [Column(), Column(right=True), bars, Column(need="usual", clip_to=34), Column(need="spare")], rows
    )


def by_fold(answer: PlotResult) -> list[Block]:
    """Return the folds' scores as a boxplot, and as numbers."""
    row = answer.rows[0]
    decimals = decimals_for([row.mean, *row.scores], row.std)
    scores = Words(listed((score(value, decimals) for value in row.scores), MAX_FOLDS_LISTED), MUTED)
    return [*[boxplots(answer.board, [row], label=lambda row: "")] * bool(row.rank), scores]


def facts(answer: PlotResult, with_warnings: bool = True) -> Facts:
    numbers, row = answer.numbers, answer.rows[0]
    threshold, times = numbers["threshold"], map(duration, (row.fit_seconds, row.predict_seconds))
    known = {
        "Name": answer.board.name_to_type(row),
        "Time": "{} to fit a fold, {} to predict".format(*times) * (row.fit_seconds is not None),
        "Hyperparameters": "" if numbers["base_models"] else hyperparameters(row.params) or "the defaults",
        "Wrappers": ", ".join(numbers["wrappers"]),
        "Preprocessing": ", then ".join(numbers["preparation"]) or "none",
        "Threshold": threshold and number(threshold["value"]),
    }
    warnings = [("Warning", Span(warning, WARNING)) for warning in row.warnings if with_warnings]
    return Facts([*Facts.of(known).pairs, *warnings])


def facts_in_brief(answer: PlotResult) -> list[Block]:
    """Return the facts as running text, since a narrow tile has no room for a column of labels."""
    return [Words([Span(f"{name}: ", MUTED), *spans(fact)]) for name, fact in facts(answer).pairs]


def metrics(answer: PlotResult) -> list[Block]:
    row = answer.rows[0]
    page: list[Block] = [
        standing(answer),
        metric_table(answer, list(answer.numbers["metrics"]), with_names=True),
    ]
    if len(row.scores) > 1 and answer.numbers["on"] != "holdout":
        page += [
            Heading(f"By fold: {with_spread(row.mean, row.std)}" if row.rank else "By fold", 4),
            *by_fold(answer),
        ]
    return page


def base_models(answer: PlotResult, with_names: bool = False) -> Table:
    bases = answer.numbers["base_models"]
    rows: list[list[Cell]] = [
        [[f"{m['title']} ", Span(m["description"], MUTED)], *[m["name"]] * with_names, percent(m["weight"])]
        for m in bases
    ]
    header = ["base model", *["name"] * with_names, "weight"]
    return number_table(header, rows, len(header) - 1, [model["weight"] for model in bases])


def description(answer: PlotResult) -> list[Block]:
    if answer.numbers["base_models"]:
        return [standing(answer), facts(answer), base_models(answer, with_names=True)]
    return [standing(answer), facts(answer), *_settings(answer), *_family(answer)]


def _settings(answer: PlotResult) -> list[Block]:
    """Each hyperparameter that tuning would vary, with its value here and its range."""
    rows: list[list[Cell]] = [
        [each["name"], Span(each["value"], STRONG * each["is_set"]), Span(each["range"], MUTED)]
        for each in answer.numbers["tunable"]
    ]
    columns = [Column("hyperparameter"), Column("value"), Column("tuned over", clip_to=16)]
    return [Table(columns, rows)] * bool(rows)


def _family(answer: PlotResult) -> list[Block]:
    """What other hyperparameters did for the same family."""
    leaderboard, own = answer.board, answer.rows[0]
    models = [row for row in leaderboard.ranked if row.family == own.family][:MAX_FAMILY_MODELS]
    if len(models) < 2 or answer.numbers["on"] == "holdout":
        return []
    decimals = decimals_for([models[0].mean], models[0].std)
    rows = [
        [Span(text, STRONG * (row is own)) for text in (score(row.mean, decimals), _made_of(row, own))]
        for row in models
    ]
    columns = [Column(leaderboard.ranked_by.title, True), Column("hyperparameters", clip_to=30, wraps=True)]
    plot = boxplots(leaderboard, models, own, lambda row: row.description or row.title)
    return [Heading("The best of its family", 4), Table(columns, rows), Beside([[plot]])]


def _made_of(row: Row, other: Row) -> str:
    preprocessing = f", with the preprocessing {row.view}" * (row.view != other.view)
    return (hyperparameters(row.params) or "the defaults") + preprocessing
