"""A report for someone who was not there: the question, the answer and the caveats, and then the evidence.

It holds none of the user's rows. So it draws no point for a row, lists no small group, and leaves out the
part of a data warning that quotes cells.
"""

import re
from collections.abc import Iterator, Sequence

from spotcheck.api.leaderboard import Leaderboard, leaders
from spotcheck.api.report import ModelReport, Report
from spotcheck.api.run import Run
from spotcheck.api.table import in_prose
from spotcheck_tui.pages.checks import gravest_first
from spotcheck_tui.pages.columns import role_word
from spotcheck_tui.pages.leaderboard import boxplots, standing
from spotcheck_tui.pages.plots.explanations import main_effects
from spotcheck_tui.pages.plots.registry import how_to_read, plot_page
from spotcheck_tui.pages.report_model import error_sentence, model_sections, weak_group_words
from spotcheck_tui.pages.summary import EXPLANATIONS, answer_for_a_reader, answer_on_another_model
from spotcheck_tui.render.blocks import (
    Block,
    Bullets,
    Cell,
    Code,
    Column,
    Facts,
    Heading,
    Inline,
    Span,
    Table,
    Words,
    number_table,
)
from spotcheck_tui.render.styles import LEAD, MUTED, STRONG
from spotcheck_tui.render.text import capitalised, count, decimals_for, duration, listed, with_spread

FEW_ROWS = 100
MAX_COLUMNS, MAX_DRIVERS, MAX_BOXES = 60, 3, 8
WORDS_MATTER, NO_DIRECTION = "The words of {} matter.", "{} matters, but in no one direction."
FOR_THE_OPERATOR = re.compile("--|`")  # a sentence that names a flag or a command
IN_PLAIN_WORDS = {
    "rmse": "The typical size of an error, in the target's unit, where large errors count more",
    "mae": "The average size of an error, in the target's unit",
    "mase": "The average error, where 1 is the error that repeating the last season had in the past",
    "rmsse": "The typical error, where 1 is the error that repeating the last season had in the past",
    "roc_auc": "The chance that the model rates a positive row above a negative one. Guessing gets 0.5",
    "balanced_accuracy": "The share of each class that is predicted right, averaged over the classes",
}


def report_page(run: Run, leaderboard: Leaderboard, report: Report) -> Iterator[Block]:
    winner = next((each for each in report.models if each.row is leaderboard.winner), None)
    subject = winner or next(iter(report.models), None)
    yield Heading(leaderboard.plan.wording.question, 1)
    yield Words(_about_table(leaderboard), MUTED)
    answer, warnings = answer_for_a_reader(leaderboard)
    if subject and not winner:
        answer, warnings = answer_on_another_model(leaderboard, subject.row, subject.expected), []
    yield Heading("The answer")
    yield from [Words(answer[0].text, LEAD), *answer[1:]]
    is_beaten = winner and leaderboard.winning_baseline  # the answer is then about the baseline
    yield from _more_of_the_answer(leaderboard, None if is_beaten else subject)
    yield Heading("Caveats")
    yield Bullets([*warnings, *_caveats(leaderboard, subject)])
    for each in report.models:
        has_own_heading = len(report.models) > 1 or bool(is_beaten)
        yield from [Heading(each.row.full_title)] * has_own_heading
        yield from model_sections(each, 2 + has_own_heading)
    if leaderboard.ranked:
        yield from (Heading("How the models compare"), *_comparison(leaderboard, report))
    yield from (Heading("Method"), *_method(run, leaderboard))
    yield from (Heading("Columns"), *_columns(leaderboard))


def _about_table(leaderboard: Leaderboard) -> str:
    plan, models = leaderboard.plan, sum(row.folds_done > 0 and not row.baseline for row in leaderboard.rows)
    table = f"{count(plan.rows, 'row')} and {count(len(plan.schema.read), 'column')} of {plan.data_name}"
    tested = " Each was tested on rows that it had not learnt from." * leaderboard.task.predicts
    return f"This report compares {count(models, 'model')} with a baseline, on {table}.{tested}"


def _more_of_the_answer(leaderboard: Leaderboard, subject: ModelReport | None) -> Iterator[Block]:
    metric = leaderboard.ranked_by
    better = "Higher" if metric.greater_is_better else "Lower"
    if subject and (errors := error_sentence(subject)):
        yield Words(errors, STRONG)
    if subject and (drivers := _drivers(subject)):
        yield from (Words("The predictions depend most on these columns:"), Bullets(drivers))
    meaning = IN_PLAIN_WORDS.get(metric.name, metric.description.rstrip("."))
    yield Words(f"{capitalised(metric.title)}: {meaning}. {better} is better.", MUTED)


def _drivers(subject: ModelReport) -> list[str]:
    if "effect" not in subject.plots:
        return []
    in_words = {each["column"]: each["in_words"] for each in main_effects(subject.plots["effect"])}
    importance = subject.plots["importance"]
    texts = {item.source for item in importance.board.plan.schema.inputs if item.kind == "text"}
    drivers = []
    for each in importance.numbers["columns"][:MAX_DRIVERS]:
        name = each["column"]
        if name in in_words:
            drivers.append(in_words[name])
        elif (each["importance"] or 0) > 2 * (each["std"] or 0):
            drivers.append((WORDS_MATTER if name in texts else NO_DIRECTION).format(in_prose(name)))
    return drivers


def _caveats(leaderboard: Leaderboard, subject: ModelReport | None) -> Iterator[Inline]:
    plan = leaderboard.plan
    if leaderboard.state != "finished":
        yield f"The comparison is {leaderboard.state}, not finished, so a better model may yet turn up."
    if subject and subject.weak_groups:
        yield weak_group_words(subject.weak_groups[0], plan.targets[0], leaderboard.task.has_classes)
    for finding in gravest_first([each for each in leaderboard.findings if each.code != "same-splits"]):
        yield [
            Span(f"{finding.headline}.", STRONG),
            f" {finding.done}" * (not FOR_THE_OPERATOR.search(finding.done)),
        ]
    if plan.wording.scope:
        yield plan.wording.scope
    if leaderboard.task.predicts:
        yield from _limits_of_the_evidence(leaderboard, subject)
    else:
        yield "A clustering always finds some groups, and there is no truth to check them against."


def _limits_of_the_evidence(leaderboard: Leaderboard, subject: ModelReport | None) -> Iterator[str]:
    plan, plots = leaderboard.plan, subject.plots if subject else {}
    if "confusion" in plots:
        numbers = plots["confusion"].numbers
        size, label = min(zip(map(sum, numbers["matrix"]), numbers["labels"], strict=True))
        if size < FEW_ROWS:
            yield f"Only {count(size, 'tested row')} had the class '{label}', so what is said of it is rough."
    if plan.time_ordered:
        yield "The model was tested on later rows than it learnt from. Check it again as more time passes."
    else:
        yield (
            f"The score holds for rows like the {plan.rows:,} of {plan.data_name}. It does not show how the "
            "model fares on later rows, or on those from elsewhere."
        )
    columns = plots["importance"].numbers["columns"] if "importance" in plots else []
    if columns and (top := columns[0]["importance"] or 0) > 0:
        name = in_prose(columns[0]["column"])
        if len(columns) > 1 and top > sum(max(each["importance"] or 0, 0) for each in columns[1:]):
            yield f"The model relies more on {name} than on all other columns together."
        yield f"The model finds patterns, not causes. Changing {name} need not change the outcome."


def _comparison(leaderboard: Leaderboard, report: Report) -> Iterator[Block]:
    best = leaders(leaderboard, len(leaderboard.rows))
    best += [row for row in leaderboard.ranked if row.baseline and row not in best]
    decimals = decimals_for([best[0].mean], best[0].std)
    rows: list[list[Cell]] = [
        [
            [f"{row.title} ", Span(row.description, MUTED)],
            with_spread(row.mean, row.std, decimals),
            duration(row.fit_seconds),
            standing(row, leaderboard.best),
        ]
        for row in best
    ]
    columns = [
        Column("model"),
        Column(leaderboard.ranked_by.title, True),
        Column("time to fit", True),
        Column("standing"),
    ]
    yield Words("This is the best model of each family, with its mean score over the folds and their spread.")
    yield boxplots(leaderboard, best[:MAX_BOXES])
    yield Words(
        "Each dot is a fold. A box holds the middle half of the scores, with a bar at their median.", MUTED
    )
    yield Table(columns, rows)
    yield from [Words(EXPLANATIONS[1], MUTED)] * leaderboard.task.predicts
    if unranked := [row for row in leaderboard.rows if row.rank is None]:
        early = sum(row.status == "dropped" for row in unranked)
        others = listed(
            (f"{row.full_title} ({row.status})" for row in unranked if row.status != "dropped"), 8
        )
        said = [f"{count(early, 'model')} fell clearly behind and got no full score."] * bool(early)
        yield Words(" ".join(said + [f"These have no score: {others}."] * bool(others)), MUTED)
    for answer in report.side_by_side:
        yield from (Heading(answer.plot.title, 3), *plot_page(answer), how_to_read(answer))


def _method(run: Run, leaderboard: Leaderboard) -> Iterator[Block]:
    plan = leaderboard.plan
    if leaderboard.task.predicts:
        yield Words(
            "The models were cross-validated. Each was fitted on part of the rows and scored on the "
            "others, in turn, and all had the same parts, which are called folds. Missing values were "
            "filled and categories encoded within each fit, so that nothing was learnt from the rows "
            f"being scored. {EXPLANATIONS[0]}"
        )
    test_set = f", and {plan.holdout_rows:,} more in the test set" * bool(plan.holdout_rows)
    facts = {
        "Table": f"{plan.data_name}, with {count(plan.rows, 'row')}{test_set}",
        "Row filter": plan.schema.where,
        "Task": f"{capitalised(plan.task_title)} ({plan.task_reason})",
        "Classes": listed(plan.labels, 30) + (f" (positive: {plan.positive})" if plan.positive else ""),
        "Validation": f"{plan.scheme.description}, seed {plan.seed}",
        "Weight": plan.weight,
        "Exposure": plan.exposure,
        "Monotonic": ", ".join(f"{way} with {name}" for name, way in plan.monotone.items()),
        "Costs": plan.costs and "{:g} for a false alarm, {:g} for a miss".format(*plan.costs),
        "Software": ", ".join(f"{name} {version}" for name, version in run.versions.items()),
    }
    yield from (Facts.of(facts), Words("This command repeats the comparison:"), Code(run.command))
    if later := list(
        dict.fromkeys(s.spec.kind for s in run.steps()[1:] if s.spec.kind in ("compare", "tune", "stack"))
    ):
        yield Words(
            f"The run file also keeps later steps ({listed(later)}), which the command leaves out.", MUTED
        )


def _columns(leaderboard: Leaderboard) -> Sequence[Block]:
    columns = leaderboard.plan.schema.columns
    shown = columns if len(columns) <= MAX_COLUMNS else sorted(columns, key=lambda c: c.role == "feature")
    rows = [[c.name, c.kind, role_word(c), f"{c.missing:,}", f"{c.distinct:,}"] for c in shown[:MAX_COLUMNS]]
    more = Words(f"{count(len(columns) - len(rows), 'more column')} not listed.", MUTED)
    return [
        number_table(["column", "type", "role", "missing", "distinct"], rows, 3),
        *[more] * (len(columns) > len(rows)),
    ]
