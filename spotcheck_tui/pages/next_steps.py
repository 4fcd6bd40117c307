"""What to do after a run, and how its winner compares with that of the run before."""

from collections.abc import Sequence

from spotcheck.api.diff import Diff
from spotcheck.api.next_steps import NextStep
from spotcheck_tui.render.blocks import Block, Cell, Code, Column, Heading, Span, Table, Words
from spotcheck_tui.render.styles import BAD, BEST, COMPUTED, HEADING, MUTED, STRONG
from spotcheck_tui.render.text import count, decimals_for, rough_duration, score, signed_score

KEY: Cell = [Span("n", HEADING), " What next?"]
VERDICTS = {
    "better": Span("That is clearly better.", BEST),
    "worse": Span("That is clearly worse.", f"{STRONG} {BAD}"),
    "same": Span("That is practically the same.", STRONG),
    "unclear": Span("That is within noise.", STRONG),
    None: Span(""),
}
WITHOUT_A_LEAK = Span("A worse score is expected once a leak is gone.", STRONG)


def likely_time(step: NextStep) -> str:
    return f"about {rough_duration(step.seconds)}" if step.seconds else "at once"


def steps_table(steps: Sequence[NextStep]) -> Table:
    """Return a line for each step, after the key that takes them."""
    columns = [Column(), Column(clip_to=20), Column(right=True), Column(clip_to=20)]
    rows: list[list[Cell]] = [
        ["" if at else KEY, Span(step.title, COMPUTED), likely_time(step), Span(step.reason, MUTED)]
        for at, step in enumerate(steps)
    ]
    return Table(columns, rows)


def steps_line(steps: Sequence[NextStep]) -> Table:
    """Return the first step and the number of others, for a small screen."""
    more = f"and {len(steps) - 1} more" * (len(steps) > 1)
    first: Cell = [Span(steps[0].title, COMPUTED), f", {likely_time(steps[0])}"]
    return Table(
        [Column(), Column(clip_to=20), Column()],
        [[KEY, first, Span(more, MUTED)]],
    )


def steps_page(steps: Sequence[NextStep]) -> list[Block]:
    """Return each step with its command."""
    page: list[Block] = [Heading("What next")] * bool(steps)
    for step in steps:
        page += [
            Words([Span(step.title, STRONG), f" ({likely_time(step)}). {step.reason}"]),
            Code(f"  {step.command}"),
        ]
    return page


def change_sentence(diff: Diff) -> list[Block]:
    """Return the paired difference between the two runs' winners, if there is one."""
    winners = diff.winners
    if winners is None or winners.change is None:
        return []
    decimals = decimals_for([winners.after])
    change = signed_score(winners.change, decimals)
    scores = f"{score(winners.before, decimals)} to {score(winners.after, decimals)}"
    said = f" ({scores}), paired on {count(diff.folds, 'fold')}. "
    lead = f"Against {diff.before.name}, the winner's {diff.after.ranked_by.title} changes by "
    lacks_leak = set(diff.before.plan.suspected_leaks) - set(diff.after.plan.schema.features)
    verdict = WITHOUT_A_LEAK if lacks_leak and winners.verdict == "worse" else VERDICTS[winners.verdict]
    return [Words([lead, Span(change, STRONG), said, verdict])]
