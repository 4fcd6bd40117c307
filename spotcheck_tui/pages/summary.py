"""What a leaderboard comes to, in plain sentences."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from spotcheck.api.leaderboard import BASELINE, SEASONAL, Interval, Leaderboard, Row, WinnersThreshold
from spotcheck_tui.render.blocks import Block, Span, Words, spans
from spotcheck_tui.render.styles import BAD, BEST, MUTED, STRONG, WARNING
from spotcheck_tui.render.text import capitalised, count, decimals_for, listed, score

Sentence = list[str | Span]

MAX_TARGETS_NAMED = 4
WEAK = 0.25
SEPARATION = (  # by silhouette, after Kaufman and Rousseeuw
    (0.7, "Its clusters lie well apart."),
    (0.5, "Its clusters lie fairly well apart."),
    (WEAK, "Its clusters overlap, and may be arbitrary. Check their stability."),
    (-2, "Its clusters are hardly apart, so these rows may form no real groups."),
)
ONE_IN_FEW = 0.36  # below this, a precision reads better as 1 in 3 than as 3 in 10
EXPLANATIONS = (
    "The top score is optimistic, because its model was picked for scoring well. The score to expect has that"
    " luck taken out, and the range beside it is a 95% interval.",
    '"As good" means within 0.01 of the best score, or within 1% for an error. "Unclear" is further behind,'
    " though this data cannot prove that the gap is so large."
    " Only a model that is as good is worth choosing for its speed.",
)


class Advice(NamedTuple):
    """Advice in the app names a key, and advice from a command names a flag."""

    threshold: str
    eliminated: str
    horizon: str  # with a blank for its number


BY_NOTHING = Advice("", "", "")
BY_FLAG = Advice(
    "; --threshold changes that",
    "`spotcheck resume --complete` finishes them.",
    " To forecast from the recent past, add --horizon {}.",
)
BY_KEY = Advice(
    "; its details (Enter) can change that",
    "The palette (Ctrl+P) can finish them.",
    ' To forecast from the recent past, choose "Run again" (Ctrl+P) and set Horizon to {}.',
)


def run_title(leaderboard: Leaderboard) -> str:
    return " › ".join(filter(None, [leaderboard.plan.data_name, listed(leaderboard.plan.targets, 2)]))


def run_facts(leaderboard: Leaderboard) -> str:
    plan, metric = leaderboard.plan, leaderboard.ranked_by
    label = metric.title + (f" of '{plan.positive}'" if metric.uses_positive and plan.positive else "")
    label += " (lower is better)" * (not metric.greater_is_better)
    label += f", weighted by {plan.weight}" if plan.weight else ""
    return f"{label} · {plan.scheme.description} · {count(plan.rows, 'row')}"


def summary(leaderboard: Leaderboard, advice: Advice = BY_FLAG) -> tuple[list[Words], list[Words]]:
    """The answer, in two short paragraphs, and whatever else is worth knowing."""
    if leaderboard.task.predicts:
        answer, second = _answer(leaderboard), _against_baseline(leaderboard)
        if beaten := _beaten(leaderboard, advice):
            answer, second = beaten, _answer(leaderboard, "Best model: ")
        further = list(filter(None, _advice(leaderboard, advice))) or [_rivals(leaderboard)]
    else:
        (answer, second), further = _clustering(leaderboard), []
    if leaderboard.failure:
        further.insert(0, [Span(f"The run could not go on: {leaderboard.failure}", BAD)])
    second += [" "] * bool(second) + (further.pop(0) if further else [])
    further = [_test_set(leaderboard), *further, _by_target(leaderboard)]
    further += [
        [f"{n.text} {advice.eliminated}" if n.code == "eliminated" else n.text] for n in leaderboard.notes
    ]
    return [Words(s) for s in (answer, second) if s], [Words(s, MUTED) for s in further if s]


def answer_for_a_reader(leaderboard: Leaderboard) -> tuple[list[Words], list[Sentence]]:
    """The answer and the warnings, for someone who has neither keys nor flags."""
    if not leaderboard.task.predicts:
        return [Words(sentence) for sentence in _clustering(leaderboard) if sentence], []
    advice = list(_advice(leaderboard, BY_NOTHING))
    warnings = [each for each in advice if any(span.style == WARNING for span in spans(each))]
    sentences = [
        _beaten(leaderboard, BY_NOTHING) or _against_baseline(leaderboard),
        _test_set(leaderboard),
        _by_target(leaderboard),
    ]
    sentences += [each for each in advice if each not in warnings] or [_rivals(leaderboard)]
    paragraph = [part for sentence in sentences if sentence for part in (" ", *sentence)][1:]
    return [Words(_answer(leaderboard, "The best model is ")), Words(paragraph)], warnings


def whole_summary(leaderboard: Leaderboard, advice: Advice = BY_FLAG, explained: bool = False) -> list[Block]:
    answer, further = summary(leaderboard, advice)
    if (question := leaderboard.plan.scheme.question) and not leaderboard.plan.horizon:
        further.append(Words(f"The scores are for {question}.", MUTED))
    explanations = EXPLANATIONS if explained and leaderboard.task.predicts else ()
    return [*answer, *further, *(Words(part, MUTED) for text in explanations for part in ("", text))]


def _answer(leaderboard: Leaderboard, opening: str = "Best: ") -> Sentence:
    winner, metric, is_finished = leaderboard.winner, leaderboard.ranked_by, leaderboard.state == "finished"
    if winner is None:
        return [
            Span("No model was ranked. Each row says why.", WARNING)
            if is_finished
            else "No model has finished yet."
        ]
    is_settled = is_finished or (leaderboard.expected and leaderboard.state == "running")
    named: Sentence = [
        opening if is_settled else "Best so far: ",
        Span(leaderboard.title_of(winner.name), BEST),
    ]
    if leaderboard.expected is None:
        return [*named, f", with {_spelt(leaderboard, winner.mean)} {metric.title} in cross-validation."]
    if leaderboard.is_exact:
        return [*named, ". It reproduces the target exactly, which is a formula of the columns."]
    middle, low, high = rounded_interval(leaderboard.expected, metric.is_share_of_rows)
    rows = f"over {leaderboard.plan.scheme.question}" if leaderboard.plan.horizon else "on new rows"
    expected = Span(f"{middle} {metric.title}", STRONG)
    return [*named, ". Expect about ", expected, f" {rows} ({low} to {high}){_proviso(leaderboard)}."]


def _spelt(leaderboard: Leaderboard, value: float | None) -> str:
    """A score as one would say it."""
    if value is not None and leaderboard.ranked_by.is_share_of_rows:
        return f"{value:.{int(0.95 < value < 1)}%}"
    like = leaderboard.winner.mean if leaderboard.winner else value
    return score(value, max(decimals_for([like]) - 1, 0))


def rounded_interval(expected: Interval, as_percent: bool) -> tuple[str, str, str]:
    """With no more digits than the interval bears out."""
    width = expected.high - expected.low
    decimals = min(-math.floor(math.log10(width / 3)), 9) if width > 0 else decimals_for([expected.score])
    decimals = max(decimals, 2) if 0.01 <= abs(expected.score) <= 1 else decimals
    values = (expected.score, expected.low, expected.high)
    if as_percent:
        middle, low, high = (score(100 * value, max(decimals - 2, 0)) for value in values)
        return f"{middle}%", low, f"{high}%"
    middle, low, high = (score(round(value, decimals), max(decimals, 0)) for value in values)
    return middle, low, high


def _proviso(leaderboard: Leaderboard) -> str:
    if not leaderboard.ignores_threshold(leaderboard.metric):
        return ""
    return " at its cheapest threshold" if leaderboard.metric == "cost" else " before any threshold"


def baseline_words(leaderboard: Leaderboard, name: str) -> str:
    if name != BASELINE:
        seasons = leaderboard.plan.timeline.seasons if leaderboard.plan.timeline and name == SEASONAL else ()
        return f"repeating the last {next(iter(seasons), 'value')}"
    if leaderboard.baseline_answer is not None and leaderboard.metric == "accuracy":
        return f"always answering {leaderboard.baseline_answer}"
    return "always predicting the mean" if leaderboard.task.learner == "regressor" else "guessing"


def _beaten(leaderboard: Leaderboard, advice: Advice) -> Sentence:
    """Under regular time steps, a baseline that is ahead of the winner is the first thing to say."""
    baseline, winner, plan = leaderboard.baseline, leaderboard.winner, leaderboard.plan
    if not (plan.timeline and baseline and winner) or (baseline.rank or 0) > (winner.rank or 0):
        return []
    if leaderboard.state == "running" or baseline.mean == winner.mean:
        return []
    own, winners = _spelt(leaderboard, baseline.mean), _spelt(leaderboard, winner.mean)
    scores = f"{leaderboard.ranked_by.title} {own} against {winners}"
    can_forecast = not plan.horizon and plan.task == "regression"
    said = f"{capitalised(baseline_words(leaderboard, baseline.name))} beats every model, with {scores}."
    return [Span(said, WARNING), advice.horizon.format(plan.timeline.season) * can_forecast]


def _against_baseline(leaderboard: Leaderboard) -> Sentence:
    baseline = leaderboard.baseline
    if baseline is None or leaderboard.winner is None:
        return []
    guessing, gets = baseline_words(leaderboard, baseline.name), f"gets {_spelt(leaderboard, baseline.mean)}"
    if baseline.tied:
        verb = "beats" if baseline.standing == "best" else "clearly beats"
        so_far = " so far" * (leaderboard.state != "finished")
        return [Span(f"No model {verb} {guessing}{so_far}, which {gets}.", WARNING)]
    if leaderboard.finding("no-signal"):
        return [Span(f"{capitalised(guessing)} {gets}, and the lead over that may be luck.", WARNING)]
    return [f"{capitalised(guessing)} {gets}."]


def _advice(leaderboard: Leaderboard, advice: Advice) -> Iterator[Sentence]:
    """What to know or do next, the most pressing first."""
    holdout, suspects, winner = leaderboard.holdout, leaderboard.without_suspects, leaderboard.winner
    if holdout and (finding := leaderboard.finding("holdout-disagrees")):
        scored = f"{_spelt(leaderboard, holdout.score)} on {count(holdout.rows, 'row')}"
        yield [Span(f"The test set disagrees, with {scored}. {finding.done}", WARNING)]
    if suspects:
        without, whole = (
            _spelt(leaderboard, value) for value in (suspects.score_without, suspects.score_with)
        )
        model, columns = leaderboard.title_of(suspects.model), listed(suspects.columns, 3)
        said = f"Without {columns} (a suspected leak), {model} scores {without}, not {whole}."
        yield [Span(said, WARNING)]
    if leaderboard.threshold:
        yield [*_threshold(leaderboard.threshold, leaderboard.plan.positive), f"{advice.threshold}."]
    plan = leaderboard.plan
    if leaderboard.finding("no-signal") and plan.timeline and plan.task == "regression" and not plan.horizon:
        yield [advice.horizon.format(plan.timeline.season).strip()] * (not _beaten(leaderboard, advice))
    elif leaderboard.finding("no-signal"):
        yield ["More rows or other columns may help, but more models will not."]
    if winner and winner.won_tie:
        leader = next(row for row in leaderboard.ranked if not row.baseline)
        yield [
            f"{leaderboard.title_of(leader.name)} ranks higher, but that may be luck, and a blend is safer."
        ]
    if faster := leaderboard.faster_choice:
        times = float(f"{round(faster[1]):.2g}")
        factor = "twice" if times == 2 else f"{times:,.0f} times"
        yield [f"{leaderboard.title_of(faster[0].name)} is as good, and {factor} as fast."]


def _threshold(threshold: WinnersThreshold, positive: str | None) -> Sentence:
    label, precision = f"'{threshold.label}'", threshold.precision
    if precision is None:
        means = f"never predicts {label}"
    else:
        found, among = _out_of_ten(threshold.recall or 0.0)
        hits, alarms = (1, round(1 / precision)) if 0 < precision < ONE_IN_FEW else _out_of_ten(precision)
        side = "positives" if threshold.label == positive else "negatives"
        means = f"finds {found} in {among:,} {side} ({label})"
        means += f", and {count(hits, 'alarm')} in {alarms:,} {'is' if hits == 1 else 'are'} right"
    return [
        f"At its threshold of {threshold.value:.{2 if abs(threshold.value - 1) > 0.05 else 4}g} it {means}"
    ]


def _out_of_ten(share: float) -> tuple[int, int]:
    """Out of more where ten would round to none or all."""
    whole = next((n for n in (10, 100) if 0 < round(share * n) < n), 10 if share in (0, 1) else 1000)
    return round(share * whole), whole


def _rivals(leaderboard: Leaderboard) -> Sentence:
    others = [row for row in leaderboard.ranked if not row.baseline and row is not leaderboard.winner]
    if close := [row for row in others if row.standing == "close"]:
        return [f"{_another(close, leaderboard)} {'is' if len(close) == 1 else 'are'} as good as the best."]
    if tied := [row for row in others if row.tied]:
        return [f"{_another(tied, leaderboard)} may be as good."]
    return ["The winner is clearly ahead of every other model."] if others else []


def _another(rows: list[Row], leaderboard: Leaderboard) -> str:
    """The winner's own family is named, since its other rows are folded away."""
    are_siblings = leaderboard.winner and all(row.family == leaderboard.winner.family for row in rows)
    noun = f"{rows[0].title} model" if are_siblings and not rows[0].params.get("members") else "model"
    return f"Another {count(len(rows), noun).removeprefix('1 ')}"


def _test_set(leaderboard: Leaderboard) -> Sentence:
    holdout = leaderboard.holdout
    if holdout is None or leaderboard.finding("holdout-disagrees"):
        return []
    model = leaderboard.title_of(holdout.model)
    scored = f"{model} scores {_spelt(leaderboard, holdout.score)}{_proviso(leaderboard)}"
    uses = "once" if holdout.looks == 1 else f"{holdout.looks:,} times"
    return [f"{scored} on the test set of {count(holdout.rows, 'row')}, which has been used {uses}."]


def _by_target(leaderboard: Leaderboard) -> Sentence:
    if leaderboard.winner is None or not (scores := leaderboard.winner.by_target):
        return []
    weakest = sorted(scores, key=lambda name: (scores[name] is None, scores[name] or 0))
    named = list(scores) if len(scores) <= MAX_TARGETS_NAMED else weakest[:MAX_TARGETS_NAMED]
    which = "by target" if len(named) == len(scores) else "of the weakest targets"
    told = ", ".join(f"{name} {score(scores[name])}" for name in named)
    return [f"The winner's {leaderboard.task.by_target[0].title} {which}: {told}."]


def _clustering(leaderboard: Leaderboard) -> tuple[Sentence, Sentence]:
    """There is no truth to predict, so no score to expect and no ties."""
    winner = leaderboard.winner
    if winner is None or winner.mean is None:
        return _answer(leaderboard), []
    same = sum(abs((row.mean or 0.0) - winner.mean) < 1e-9 for row in leaderboard.ranked) - 1
    scored = f", with {leaderboard.ranked_by.title} {score(winner.mean)}."
    scored += f" {count(same, 'other model')} {'scores' if same == 1 else 'score'} the same." * bool(same)
    silhouette = winner.means.get("silhouette") or 0.0
    words = next(words for least, words in SEPARATION if silhouette > least)
    lead = "Best: " if leaderboard.state == "finished" else "Best so far: "
    return [lead, Span(winner.full_title, BEST), scored], [Span(words, "" if silhouette > WEAK else WARNING)]
