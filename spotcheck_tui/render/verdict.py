"""What a board comes to, in plain words."""

from rich.text import Text

from spotcheck.ranking.leaderboard import Holdout, Interval, Leaderboard, WithoutSuspects
from spotcheck.tasks.registry import TASKS
from spotcheck_tui.render.styles import BAD, GOOD, STRONG, WARNING
from spotcheck_tui.render.text import count, decimals_for, listed, plain, score

MAX_TARGETS_NAMED = 4
WEAK = 0.25
SEPARATION = (  # by silhouette, after Kaufman and Rousseeuw
    (0.7, "Its clusters lie well apart."),
    (0.5, "Its clusters lie fairly well apart."),
    (WEAK, "Its clusters overlap, and may be arbitrary: check their stability."),
    (-2, "Its clusters are hardly apart: these rows may form no real groups."),
)
WHY_LOWER = (
    "The top score flatters its model, which was picked for scoring well. The score to expect has that"
    " luck taken out, and the range beside it is a 95% interval."
)
WHAT_TIED_MEANS = (
    '"Tied" means that this data cannot tell a model apart from the best, not that the two are the same.'
    " Among tied models, choose by speed or simplicity."
)


def metric_label(board: Leaderboard) -> str:
    """The metric, with the positive class where the score depends on it."""
    positive = board.plan.positive
    if positive is not None and TASKS[board.plan.task].metric(board.metric).uses_positive:
        return f"{board.metric} of '{plain(positive)}'"
    return board.metric


def verdict_lines(board: Leaderboard, judging: bool = False) -> list[Text]:
    """A short sentence or two for each thing that the user should take away."""
    lines = [Text(f"The run gave up: {plain(board.failure)}", BAD)] if board.failure else []
    if TASKS[board.plan.task].predicts:
        lines += [_expectation(board, judging), _won_tie(board), _ties(board), _by_target(board)]
    else:
        lines += _clustering(board)
    if board.holdout:
        lines.append(_holdout(board.holdout))
    if board.without_suspects:
        lines.append(_without_suspects(board.without_suspects))
    return [line for line in lines if line]


def render_verdict(board: Leaderboard, explained: bool = False) -> Text:
    """The verdict and the notes. `explained` adds what its words mean."""
    lines = verdict_lines(board)
    if board.plan.scheme.question:
        lines.append(Text(f"The scores are for {plain(board.plan.scheme.question)}."))
    lines += [Text(plain(note)) for note in board.notes]
    if explained and TASKS[board.plan.task].predicts:
        lines += [Text(f"\n{WHY_LOWER}"), Text(f"\n{WHAT_TIED_MEANS}")]
    return Text("\n").join(lines)


def _expectation(board: Leaderboard, judging: bool) -> Text:
    winner = board.winner
    if winner is None:
        if board.state != "finished":
            return Text("No model has all its folds yet.")
        return Text("No model was ranked; each row says why.", WARNING)
    name = (plain(winner.name), f"{STRONG} {GOOD}")
    if board.expected is None:
        summary = "is the choice" if winner.won_tie else "scores best"
        if judging:
            return Text.assemble(name, f" {summary}. Working out the score to expect on new rows…")
        if board.state == "finished":
            return Text.assemble(name, f" {summary}, at {score(winner.mean)}.")
        return Text.assemble(name, " leads so far. The score to expect comes at the end.")
    beats_baseline = not any(row.baseline and (row.tied or row.rank == 1) for row in board.ranked)
    verb = "wins" if board.state == "finished" and beats_baseline else "leads"
    middle, low, high = _rounded(board.expected)
    expected = (f"{board.metric} about {middle}", STRONG)
    return Text.assemble(name, f" {verb}. Expect ", expected, f" on new rows ({low} to {high}).")


def _won_tie(board: Leaderboard) -> Text:
    if not (board.winner and board.winner.won_tie):
        return Text()
    leader = next(row for row in board.ranked if not row.baseline)
    return Text(f"{plain(leader.name)} ranks higher, but within luck; a stack is the safer choice.")


def _by_target(board: Leaderboard) -> Text:
    if board.winner is None or not board.winner.by_target:
        return Text()
    scores = board.winner.by_target
    weakest = sorted(scores, key=lambda name: (scores[name] is None, scores[name] or 0))
    named = list(scores) if len(scores) <= MAX_TARGETS_NAMED else weakest[:MAX_TARGETS_NAMED]
    which = "by target" if len(named) == len(scores) else "of the weakest targets"
    told = ", ".join(f"{plain(name)} {score(scores[name])}" for name in named)
    return Text(f"Its {TASKS[board.plan.task].by_target[0].name} {which}: {told}.")


def _clustering(board: Leaderboard) -> list[Text]:
    """There is no truth to predict, so no score to expect and no ties."""
    winner = board.winner
    if winner is None or winner.mean is None:
        return [_expectation(board, False)]
    verb = "scores best" if board.state == "finished" else "leads so far"
    lead = Text.assemble(
        (plain(winner.name), f"{STRONG} {GOOD}"), f" {verb}: {board.metric} {score(winner.mean)}"
    )
    silhouette = winner.means.get("silhouette") or 0.0
    words = next(words for least, words in SEPARATION if silhouette > least)
    same = sum(abs((row.mean or 0.0) - winner.mean) < 1e-9 for row in board.ranked) - 1
    lead += f", as {'does' if same == 1 else 'do'} {count(same, 'other model')}." if same else "."
    return [lead, Text(words, "" if silhouette > WEAK else WARNING)]


def _rounded(expected: Interval) -> tuple[str, str, str]:
    """No more digits than the interval bears out."""
    decimals = max(decimals_for([expected.score]) - 1, 0)
    while 0 < expected.high - expected.low < 3 * 10**-decimals and decimals < 9:
        decimals += 1
    return score(expected.score, decimals), score(expected.low, decimals), score(expected.high, decimals)


def _ties(board: Leaderboard) -> Text:
    models = [row for row in board.ranked if not row.baseline]
    if not models:
        return Text()
    tied = [row for row in models if row.tied]
    baseline = next((row for row in board.ranked if row.baseline), None)
    if baseline and (baseline.rank == 1 or baseline.tied):
        verb = "beats" if baseline.rank == 1 else "clearly beats"
        so_far = "" if board.state == "finished" else " so far"
        return Text(
            f"No model {verb} {baseline.name}{so_far}, which learns nothing from the columns.", WARNING
        )
    if len(tied) < 2:
        return Text("It is clearly ahead of every other ranked model.") if len(models) > 1 else Text()
    line = Text(f"{len(tied):,} models tied: this data cannot tell them apart.")
    if fastest := next((row for row in tied if row.fastest), None):
        line.append_text(Text.assemble(" Fastest: ", (plain(fastest.name), STRONG), "."))
    return line


def _holdout(holdout: Holdout) -> Text:
    rows = count(holdout.rows, "locked-away row")
    looks = "first look" if holdout.looks == 1 else count(holdout.looks, "look")
    return Text.assemble(
        f"Holdout: {plain(holdout.model)} scores ", (score(holdout.score), STRONG), f" on {rows} ({looks})."
    )


def _without_suspects(check: WithoutSuspects) -> Text:
    decimals = decimals_for([check.score_with, check.score_without])
    return Text(
        f"Without {listed(check.columns, 3)} (a suspected leak), {plain(check.model)} scores"
        f" {score(check.score_without, decimals)}, against {score(check.score_with, decimals)}.",
        WARNING,
    )
