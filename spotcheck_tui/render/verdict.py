"""What a board comes to, in plain words."""

from collections.abc import Iterator
from typing import NamedTuple

from rich.text import Text

from spotcheck.catalog.recipe import BASELINE
from spotcheck.ranking.leaderboard import Holdout, Interval, Leaderboard, WinnersThreshold, WithoutSuspects
from spotcheck.tasks.registry import TASKS
from spotcheck.tasks.threshold import COST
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
WHAT_STANDINGS_MEAN = (
    '"As good" means within 0.01 of the best score, or within 1% for an error. "Unclear" is further behind,'
    " though this data cannot prove it worse. Only a model that is as good is worth choosing for its speed."
)
ONE_IN_FEW = 0.36  # below this, a precision reads better as 1 in 3 than as 3 in 10
MIN_SPEEDUP = 2  # measured times vary too much to advise on less
EXACT = 1e-7  # of the baseline's error


class Remedies(NamedTuple):
    """How the advice is followed: by a key in the app, and by a flag or command elsewhere."""

    threshold: str
    predict: str


BY_COMMAND = Remedies("--threshold changes that", "`spotcheck predict` uses the best one")
BY_KEY = Remedies("its details (enter) can change that", "P predicts with the best one")


def metric_label(board: Leaderboard) -> str:
    """The metric, with the positive class where the score depends on it."""
    positive = board.plan.positive
    if positive is not None and TASKS[board.plan.task].metric(board.metric).uses_positive:
        return f"{board.metric} of '{plain(positive)}'"
    return board.metric


def verdict_lines(
    board: Leaderboard, judging: bool = False, remedies: Remedies = BY_COMMAND
) -> tuple[list[Text], list[Text]]:
    """The summary, in three sentences at most, and whatever else is worth knowing about the winner."""
    if not TASKS[board.plan.task].predicts:
        summary, advice = _clustering(board), []
    else:
        summary = [_expectation(board, judging), _against_baseline(board)]
        advice = list(filter(None, _advice(board, remedies)))
    if board.failure:
        advice.insert(0, Text(f"The run gave up: {plain(board.failure)}", BAD))
    if board.winner and TASKS[board.plan.task].predicts and not advice:
        advice = [_rivals(board, remedies)]
    further = [*advice[1:], _by_target(board)]
    if board.holdout and not board.finding("holdout-disagrees"):
        further.insert(0, _holdout(board.holdout, _unless_moved(board)))
    return list(filter(None, [*summary, *advice[:1]])), list(filter(None, further))


def render_verdict(board: Leaderboard, explained: bool = False, remedies: Remedies = BY_COMMAND) -> Text:
    """The summary, and apart from it the notes. `explained` adds what their words mean."""
    summary, notes = verdict_lines(board, remedies=remedies)
    if board.plan.scheme.question:
        notes.append(Text(f"The scores are for {plain(board.plan.scheme.question)}."))
    paragraphs = [summary, [*notes, *(Text(plain(note)) for note in board.notes)]]
    if explained and TASKS[board.plan.task].predicts:
        paragraphs += [[Text(WHY_LOWER)], [Text(WHAT_STANDINGS_MEAN)]]
    return Text("\n\n").join(Text("\n").join(lines) for lines in paragraphs if lines)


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
            return Text.assemble(name, f" {summary}; working out the score to expect on new rows…")
        if board.state == "finished":
            return Text.assemble(name, f" {summary}, at {score(winner.mean)}.")
        return Text.assemble(name, " leads so far; the score to expect comes at the end.")
    if _is_exact(board):
        return Text.assemble(name, " reproduces the target exactly, which is a formula of the columns.")
    beats_baseline = not any(row.baseline and row.tied for row in board.ranked)
    verb = "is best" if board.state == "finished" and beats_baseline else "leads"
    middle, low, high = _rounded(board.expected)
    expected = (f"{board.metric} of about {middle}", STRONG)
    return Text.assemble(
        name, f" {verb}: expect ", expected, f" on new rows ({low} to {high}){_unless_moved(board)}."
    )


def _is_exact(board: Leaderboard) -> bool:
    """Then its error is rounding, and no score to expect."""
    of_baseline = next((row.means.get("rmse") for row in board.ranked if row.baseline), None)
    error = board.winner.means.get("rmse") if board.winner else None
    return error is not None and of_baseline is not None and error < EXACT * of_baseline


def _unless_moved(board: Leaderboard) -> str:
    """The leaderboard scores each model's own decisions, and `cost` those of least cost."""
    metric = TASKS[board.plan.task].metric(board.metric)
    if metric is COST:
        return "" if board.threshold and board.threshold.origin == "costs" else " at its cheapest threshold"
    return " before any threshold" if board.threshold and metric.needs == "values" else ""


def _against_baseline(board: Leaderboard) -> Text:
    baseline = next((row for row in board.ranked if row.baseline), None)
    if baseline is None or board.winner is None:
        return Text()
    which = "The baseline" if baseline.name == BASELINE else f"The {plain(baseline.name)} baseline"
    gets = score(baseline.mean, max(decimals_for([baseline.mean]) - 1, 0))
    if not baseline.tied:
        said = f"{which}, which ignores every column, gets {gets}"
        has_signal = not board.finding("no-signal")
        return (
            Text(f"{said}.")
            if has_signal
            else Text(f"{said}, but the lead over guessing may be luck.", WARNING)
        )
    verb = "beats" if baseline.standing == "best" else "clearly beats"
    so_far = "" if board.state == "finished" else " so far"
    return Text(
        f"No model {verb} {which.lower()}{so_far}, which ignores every column and gets {gets}.", WARNING
    )


def _advice(board: Leaderboard, remedies: Remedies) -> Iterator[Text]:
    """What to know or do next, the most pressing first."""
    if board.holdout and (finding := board.finding("holdout-disagrees")):
        scored = f"{score(board.holdout.score)} on {count(board.holdout.rows, 'row')}"
        yield Text(
            f"The holdout disagrees, with {scored}: {plain(finding.done[0].lower() + finding.done[1:])}",
            WARNING,
        )
    if board.without_suspects:
        yield _without_suspects(board.without_suspects)
    if board.threshold:
        yield _threshold(board.threshold, board.plan.positive, remedies)
    if board.finding("no-signal"):
        yield Text("More rows or other columns may help, but more models will not.")
    yield _won_tie(board)
    yield _faster(board)


def _threshold(threshold: WinnersThreshold, positive: str | None, remedies: Remedies) -> Text:
    label, precision = f"'{plain(threshold.label)}'", threshold.precision
    if precision is None:
        means = f"never predicts {label}"
    else:
        found, among = _out_of_ten(threshold.recall or 0.0)
        hits, alarms = (1, round(1 / precision)) if 0 < precision < ONE_IN_FEW else _out_of_ten(precision)
        side = "positives" if threshold.label == positive else "negatives"
        means = f"finds {found} in {among:,} {side} ({label})"
        means += f", and {count(hits, 'alarm')} in {alarms:,} {'is' if hits == 1 else 'are'} right"
    lead = f"At its threshold of {threshold.value:.{2 if abs(threshold.value - 1) > 0.05 else 4}g} it "
    return Text.assemble(lead, (means, STRONG), f"; {remedies.threshold}.")


def _out_of_ten(share: float) -> tuple[int, int]:
    """Out of more where ten would round to none or all."""
    whole = next((n for n in (10, 100) if 0 < round(share * n) < n), 10 if share in (0, 1) else 1000)
    return round(share * whole), whole


def _won_tie(board: Leaderboard) -> Text:
    if not (board.winner and board.winner.won_tie):
        return Text()
    leader = next(row for row in board.ranked if not row.baseline)
    return Text(f"{plain(leader.name)} ranks higher, but within luck; a stack is the safer choice.")


def _faster(board: Leaderboard) -> Text:
    fastest = next((row for row in board.ranked if row.fastest), None)
    if not (fastest and board.winner and fastest.seconds) or board.finding("no-signal"):
        return Text()
    speedup = board.winner.seconds / fastest.seconds
    if speedup < MIN_SPEEDUP:
        return Text()
    return Text.assemble(
        (plain(fastest.name), STRONG),
        f" is as good, and {float(f'{round(speedup):.2g}'):,.0f} times as fast.",
    )


def _rivals(board: Leaderboard, remedies: Remedies) -> Text:
    others = [row for row in board.ranked if not row.baseline and row is not board.winner]
    close, tied = sum(row.standing == "close" for row in others), sum(row.tied for row in others)
    if close:
        said = f"{count(close, 'other model')} {'is' if close == 1 else 'are'} as good"
    elif tied:
        return Text(f"No other model is as good, though its lead over {tied:,} of them may be luck.")
    else:
        said = "It is clearly ahead of every other model" if others else "No other model is ranked"
    return Text(f"{said}; {remedies.predict}." if board.state == "finished" else f"{said} so far.")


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


def _holdout(holdout: Holdout, proviso: str) -> Text:
    rows = count(holdout.rows, "locked-away row")
    looks = "first look" if holdout.looks == 1 else count(holdout.looks, "look")
    return Text.assemble(
        f"Holdout: {plain(holdout.model)} scores ",
        (score(holdout.score), STRONG),
        f" on {rows}{proviso} ({looks}).",
    )


def _without_suspects(check: WithoutSuspects) -> Text:
    decimals = decimals_for([check.score_with, check.score_without])
    return Text(
        f"Without {listed(check.columns, 3)} (a suspected leak), {plain(check.model)} scores"
        f" {score(check.score_without, decimals)}, against {score(check.score_with, decimals)}.",
        WARNING,
    )
