"""How a model does on later rows."""

from spotcheck.api.deliver import Evaluation
from spotcheck_tui.pages.scores import rounded_interval
from spotcheck_tui.render.blocks import Block, Cell, Column, Span, Table, Words, number_table
from spotcheck_tui.render.styles import BAD, BEST, MUTED, STRONG, WARNING
from spotcheck_tui.render.text import capitalised, count, percent, score, scores_alike

MAX_DRIFTED = 20
VERDICTS = {
    "as expected": Span("As expected. ", BEST),
    "better": Span("Better than expected. ", BEST),
    "worse": Span("Worse than expected. ", f"{STRONG} {BAD}"),
    None: Span(""),
}
IF_BETTER = "Check that these rows are new to the model, and that no column gives the target away."
IF_WORSE = "Check the table, or run spotcheck again with these rows."


def evaluation_page(found: Evaluation) -> list[Block]:
    return [
        *_score(found),
        *(
            Words(f"The target {each.column} has shifted: {each.change}.", WARNING)
            for each in found.drift
            if each.is_target
        ),
        *_drift(found),
        *[Words("")] * bool(found.notes),
        *(Words(n, WARNING) for n in found.notes),
    ]


def _score(found: Evaluation) -> list[Block]:
    card = found.card
    if not found.scored_rows:
        return [Words(found.why_no_verdict), Words("")]
    metric = card.learning_task.metric(card.metric)
    sentence = f"These rows give no {metric.title}." * bool(found.worse)
    if found.score is not None:
        is_share = metric.is_share_of_rows
        scored = f"{found.score:.{1 if found.scored_rows >= 200 else 0}%}" if is_share else score(found.score)
        sentence = (
            f"{card.title} has {scored} {metric.title} on {count(found.scored_rows, 'row')} of {found.data}."
        )
        if found.expected:
            middle, low, high = rounded_interval(found.expected, is_share)
            sentence += (
                f" The expected score is {middle}" + f" ({low} to {high})" * bool(card.reference) + "."
            )
    advice = found.why_no_verdict or IF_BETTER * (found.verdict == "better") or _within_noise(found)
    if found.worse:
        advice = _why_worse(found)
    rows = [
        [card.learning_task.metric(name).title, *scores_alike(pair)] for name, pair in found.metrics.items()
    ]
    return [
        *[Words([VERDICTS[found.verdict], sentence])] * bool(sentence),
        *[Words(advice, WARNING * bool(found.why_no_verdict))] * bool(advice),
        number_table(["", "these rows", "out-of-fold rows"], rows),
    ]


def _why_worse(found: Evaluation) -> str:
    if found.card.metric in found.worse:
        why = (
            "The target follows the predictions less closely than it did in cross-validation, by"
            if found.concept_drift
            else "That is"
        )
        return f"{why} more than chance explains. {IF_WORSE}"
    metric = found.card.learning_task.metric(found.worse[0])
    now, then = scores_alike(found.metrics[metric.name])
    change = f"{metric.title} {'fell' if metric.greater_is_better else 'rose'} from {then} to {now}"
    why = (
        "the target follows the predictions less closely than chance explains"
        if found.concept_drift
        else "that is more than chance explains"
    )
    is_hidden = found.expected and found.score is not None
    return capitalised(
        "that score does not show it, but " * bool(is_hidden) + f"{change}, and {why}. {IF_WORSE}"
    )


def _within_noise(found: Evaluation) -> str:
    expected = found.expected
    is_outside = expected and found.score is not None and not expected.low <= found.score <= expected.high
    return "The difference is no larger than samples or periods of this size can show." * bool(is_outside)


def _drift(found: Evaluation) -> list[Block]:
    compared, drifted = (
        count(found.columns_compared, "column"),
        [each for each in found.drift if not each.is_target],
    )
    if not found.columns_compared:
        return []
    if not drifted:
        return [Words(f"No drift was found in {compared}.")]
    rows: list[list[Cell]] = [
        [
            each.column,
            percent(each.importance and min(each.importance, 1)) * bool(found.card.targets),
            f"{each.psi:.2f}",
            each.change,
        ]
        for each in drifted[:MAX_DRIFTED]
    ]
    columns = [
        Column("column", clip_to=14),
        Column("importance" * bool(found.card.targets), True),
        Column("PSI", True),
        Column("change", clip_to=20, wraps=True),
    ]
    lead = f"{len(drifted):,} of {compared} {'has' if len(drifted) == 1 else 'have'} drifted."
    more = f"Not listed: {count(len(drifted) - len(rows), 'more column')}. " * (len(drifted) > len(rows))
    legend = (
        "Importance is how much of the predictions' spread comes from the column. " * bool(found.card.targets)
        + "PSI is the population stability index, and over 0.25 is a large change."
    )
    return [Words(lead, WARNING), Table(columns, rows), Words(more + legend, MUTED)]
