"""What a leaderboard comes to, in plain sentences."""

from collections.abc import Iterator
from typing import NamedTuple

from spotcheck.api.leaderboard import BASELINE, SEASONAL, Interval, Leaderboard, Row, WinnersThreshold
from spotcheck_tui.pages.scores import first_interval, rounded_interval, spelt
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
NOTABLE = 5  # times a negligible difference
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
    baseline: str  # with a blank for its name


BY_NOTHING = Advice("", "", "", "")
BY_FLAG = Advice(
    "; --threshold changes that",
    "`spotcheck resume --complete` finishes them.",
    "To forecast from the recent past, add --horizon {}.",
    "To predict with the baseline, use --models {}.",
)
BY_KEY = Advice(
    "; its details (Enter) can change that",
    "The palette (Ctrl+P) can finish them.",
    'To forecast from the recent past, choose "Run again" (Ctrl+P) and set Horizon to {}.',
    "To predict with the baseline, press P on its row.",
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
        answer, second = _story(leaderboard, advice)
        further = list(filter(None, _advice(leaderboard, advice))) or [_rivals(leaderboard)]
    else:
        (answer, second), further = _clustering(leaderboard), []
    if leaderboard.failure:
        further.insert(0, [Span(f"The run could not go on: {leaderboard.failure}", BAD)])
    if leaderboard.failure or not (leaderboard.winning_baseline or leaderboard.plan.suspected_leaks):
        second = _joined(second, further.pop(0) if further else [])
    further = [_test_set(leaderboard), *further, _pooling(leaderboard), _by_target(leaderboard)]
    further += [
        [f"{n.text} {advice.eliminated}" if n.code == "eliminated" else n.text] for n in leaderboard.notes
    ]
    return [Words(s) for s in (answer, second) if s], [Words(s, MUTED) for s in further if s]


def answer_for_a_reader(leaderboard: Leaderboard) -> tuple[list[Words], list[Sentence]]:
    """The answer and the warnings, for someone who has neither keys nor flags."""
    if not leaderboard.task.predicts:
        return [Words(sentence) for sentence in _clustering(leaderboard) if sentence], []
    answer, second = _story(leaderboard, BY_NOTHING, "The best model is ")
    advice = list(_advice(leaderboard, BY_NOTHING))
    warnings = [each for each in advice if any(span.style == WARNING for span in spans(each))]
    sentences = [second, _test_set(leaderboard), _pooling(leaderboard), _by_target(leaderboard)]
    sentences += [each for each in advice if each not in warnings] or [_rivals(leaderboard)]
    return [Words(answer), Words(_joined(*sentences))], warnings


def answer_on_another_model(leaderboard: Leaderboard, row: Row, expected: Interval | None) -> list[Words]:
    """Return the answer of a report whose subject is not the winner. Others are named only to compare."""
    named: Sentence = ["This report is on ", Span(row.full_title, STRONG)]
    winner, doubt = leaderboard.winner, _suspicion(leaderboard)
    answer = [*named, *_score_to_expect(leaderboard, row, expected)]
    if winner is None or not (expected and leaderboard.expected):
        others = [(each, each.mean) for each in (winner, leaderboard.baseline) if each]
    else:
        pairs = (winner, leaderboard.expected), (leaderboard.baseline, leaderboard.expected_of_baseline)
        others = [(each, own.score) for each, own in pairs if each and own]
    beside = [
        f"{_subject(leaderboard, each)} gets {spelt(leaderboard, value)}."
        for each, value in others
        if each.name != row.name and (leaderboard.task.predicts or not each.baseline)
    ]
    return [Words(_joined(doubt, answer)), Words(" ".join(beside))]


def _subject(leaderboard: Leaderboard, row: Row) -> str:
    if row.baseline:
        return capitalised(baseline_words(leaderboard, row.name))
    return f"The best model, {leaderboard.title_of(row.name)},"


def _joined(*sentences: Sentence) -> Sentence:
    return [part for sentence in sentences if any(sentence) for part in (" ", *sentence)][1:]


def whole_summary(leaderboard: Leaderboard, advice: Advice = BY_FLAG, explained: bool = False) -> list[Block]:
    answer, further = summary(leaderboard, advice)
    if scope := leaderboard.plan.wording.scope:
        further.append(Words(scope, MUTED))
    explanations = EXPLANATIONS if explained and leaderboard.task.predicts else ()
    return [*answer, *further, *(Words(part, MUTED) for text in explanations for part in ("", text))]


def _story(leaderboard: Leaderboard, advice: Advice, opening: str = "Best: ") -> tuple[Sentence, Sentence]:
    """Return the two opening paragraphs. A baseline that wins, or a suspected leak, comes first."""
    if baseline := leaderboard.state != "running" and leaderboard.winning_baseline:
        then = _to_forecast(leaderboard, advice) or advice.baseline.format(baseline.name)
        if leaderboard.task.uses_best_baseline:
            then = "The baseline is the one that forecasts, unless you choose a model."
        return _beaten(leaderboard, baseline), _joined(_best_model(leaderboard), [then])
    if leaderboard.winner and (doubt := _suspicion(leaderboard)):
        answer = _with_and_without(leaderboard) or _answer(leaderboard, opening)
        return _joined(doubt, answer), _against_baseline(leaderboard)
    return _answer(leaderboard, opening), _joined(_against_baseline(leaderboard), _best_single(leaderboard))


def _best_single(leaderboard: Leaderboard) -> Sentence:
    """Name the best single model, if a stack has won. Both scores are the leaderboard's."""
    winner, single = leaderboard.winner, leaderboard.best_single_model
    if not (winner and single and winner.mean and single.mean) or single is winner:
        return []
    named: Sentence = ["The best single model is ", Span(leaderboard.title_of(single.name), STRONG)]
    if (single.rank or 0) < (winner.rank or 0):
        return [*named, ". It ranks higher, but by no more than luck explains."]
    gap = abs(winner.mean - single.mean)
    decimals = decimals_for([winner.mean], winner.std)
    if not round(gap, decimals):
        return [*named, ", which scores about the same."]
    points = f"{100 * gap:.{max(decimals - 2, 0)}f} points" if leaderboard.ranked_by.is_share_of_rows else ""
    return [*named, f", {points or score(gap, decimals)} behind."]


def _answer(leaderboard: Leaderboard, opening: str = "Best: ") -> Sentence:
    winner, is_finished = leaderboard.winner, leaderboard.state == "finished"
    if winner is None:
        return [
            Span("No model was ranked. Each row says why.", WARNING)
            if is_finished
            else "No model has finished yet."
        ]
    is_settled = is_finished or (leaderboard.expected and leaderboard.state == "running")
    named: Sentence = [
        opening if is_settled else "Best model so far: " if leaderboard.winning_baseline else "Best so far: ",
        Span(leaderboard.title_of(winner.name), BEST),
    ]
    if leaderboard.expected and leaderboard.is_exact:
        return [*named, ". It reproduces the target exactly, which is a formula of the columns."]
    return [*named, *_score_to_expect(leaderboard, winner, leaderboard.expected, _proviso(leaderboard))]


def _score_to_expect(
    leaderboard: Leaderboard, row: Row, expected: Interval | None, proviso: str = ""
) -> Sentence:
    """Return the words that follow a model's name."""
    metric = leaderboard.ranked_by
    if expected is None:
        return [f", with {spelt(leaderboard, row.mean)} {metric.title} in cross-validation."]
    middle, low, high = rounded_interval(expected, metric.is_share_of_rows, first_interval(leaderboard))
    return [
        ". Expect about ",
        Span(f"{middle} {metric.title}", STRONG),
        f" {leaderboard.plan.wording.expected_on} ({low} to {high}){proviso}.",
    ]


def _it(leaderboard: Leaderboard) -> str:
    return "it" if len(leaderboard.plan.suspected_leaks) == 1 else "them"


def _suspicion(leaderboard: Leaderboard) -> Sentence:
    columns = leaderboard.plan.suspected_leaks
    return [Span(f"Doubt these scores: {listed(columns, 3)} may leak the target.", WARNING)] * bool(columns)


def _with_and_without(leaderboard: Leaderboard) -> Sentence:
    """Both are scores to expect, or else both are the leaderboard's."""
    suspects, metric, it = leaderboard.without_suspects, leaderboard.ranked_by, _it(leaderboard)
    if not (suspects and leaderboard.winner and suspects.model == leaderboard.winner.name):
        return []
    model = Span(leaderboard.title_of(suspects.model), BEST)
    if suspects.expected and leaderboard.expected:
        middle, low, high = rounded_interval(suspects.expected, metric.is_share_of_rows)
        without = Span(f"{middle} {metric.title}", STRONG)
        whole = "an exact fit" if leaderboard.is_exact else spelt(leaderboard, leaderboard.expected.score)
        ending = f", and with {it} {whole}."
        return [f"Without {it}, expect about ", without, f" ({low} to {high}) from ", model, ending]
    if suspects.score_without is None:
        return []
    alone, whole = (spelt(leaderboard, value) for value in (suspects.score_without, suspects.score_with))
    return [f"Without {it}, ", model, f" has {alone} {metric.title} in cross-validation, not {whole}."]


def _proviso(leaderboard: Leaderboard) -> str:
    if not leaderboard.ignores_threshold(leaderboard.metric):
        return ""
    return " at its cheapest threshold" if leaderboard.metric == "cost" else " before any threshold"


def baseline_words(leaderboard: Leaderboard, name: str) -> str:
    if name != BASELINE:
        seasons = leaderboard.plan.timeline.seasons if leaderboard.plan.timeline and name == SEASONAL else ()
        return f"repeating the last {next(iter(seasons), 'value')}"
    if leaderboard.baseline_label is not None and leaderboard.metric == "accuracy":
        return f"always answering {leaderboard.baseline_label}"
    if leaderboard.plan.exposure:
        return "always predicting the mean rate"
    return "always predicting the mean" if leaderboard.task.learner == "regressor" else "guessing"


def _beaten(leaderboard: Leaderboard, baseline: Row) -> Sentence:
    guessing = baseline_words(leaderboard, baseline.name)
    so_far = " so far" * (leaderboard.state != "finished")
    said: Sentence = [Span(f"No model beats {guessing}{so_far}", WARNING)]
    return [*said, *_score_to_expect(leaderboard, baseline, leaderboard.expected_of_baseline)]


def _best_model(leaderboard: Leaderboard) -> Sentence:
    """Its score is computed as that of the baseline before it."""
    winner, expected = leaderboard.winner, leaderboard.expected_of_baseline and leaderboard.expected
    assert winner is not None
    gets = spelt(leaderboard, expected.score if expected else winner.mean)
    return [f"{_subject(leaderboard, winner)} gets {gets}{_proviso(leaderboard)}."]


def _against_baseline(leaderboard: Leaderboard) -> Sentence:
    baseline, expected = leaderboard.baseline, leaderboard.expected_of_baseline
    if baseline is None or leaderboard.winner is None:
        return []
    guessing = baseline_words(leaderboard, baseline.name)
    gets = f"gets {spelt(leaderboard, expected.score if expected else baseline.mean)}"
    if leaderboard.expected and not expected:  # a run of format 1 or 2
        gets += f" in cross-validation, against {spelt(leaderboard, leaderboard.winner.mean)}"
    if baseline.tied:
        verb = "beats" if leaderboard.winning_baseline else "clearly beats"
        so_far = " so far" * (leaderboard.state != "finished")
        return [Span(f"No model {verb} {guessing}{so_far}, which {gets}.", WARNING)]
    if leaderboard.finding("no-signal"):
        return [Span(f"{capitalised(guessing)} {gets}, and the lead over that may be luck.", WARNING)]
    return [f"{capitalised(guessing)} {gets}."]


def _pooling(leaderboard: Leaderboard) -> Sentence:
    """Say why the score to expect is far from the leaderboard's, where the size of the folds is the cause."""
    pooled, winner, metric = leaderboard.pooled_score, leaderboard.winner, leaderboard.ranked_by
    if pooled is None or winner is None or winner.mean is None or leaderboard.is_exact:
        return []
    if abs(pooled - winner.mean) <= NOTABLE * metric.negligible(winner.mean):
        return []
    mean, together = score(winner.mean, decimals_for([winner.mean], winner.std)), spelt(leaderboard, pooled)
    mean = spelt(leaderboard, winner.mean) if metric.is_share_of_rows else mean
    return [
        f"The leaderboard's {mean} is a mean of folds. The score to expect starts from the same predictions "
        f"taken together, which give {together}."
    ]


def _to_forecast(leaderboard: Leaderboard, advice: Advice) -> str:
    plan = leaderboard.plan
    can_forecast = plan.task == "regression"
    return advice.horizon.format(plan.timeline.season) if plan.timeline and can_forecast else ""


def _advice(leaderboard: Leaderboard, advice: Advice) -> Iterator[Sentence]:
    """What to know or do next, the most pressing first."""
    holdout = leaderboard.holdout
    if holdout and (finding := leaderboard.finding("holdout-disagrees")):
        scored = f"{spelt(leaderboard, holdout.score)} on {count(holdout.rows, 'row')}"
        yield [Span(f"The test set disagrees, with {scored}. {finding.done}", WARNING)]
    if leaderboard.threshold and not leaderboard.winning_baseline:
        whose = "its" if leaderboard.winner is leaderboard.best_single_model else "the winner's"
        said = f"at {whose} {_threshold(leaderboard.threshold, leaderboard.plan.positive)}"
        said = f"With the suspected leak, {said}" if leaderboard.plan.suspected_leaks else capitalised(said)
        yield [f"{said}{advice.threshold}."]
    if finding := leaderboard.finding("no-signal"):
        to_forecast = "" if leaderboard.winning_baseline else _to_forecast(leaderboard, advice)
        yield [to_forecast or finding.undo]
    if faster := leaderboard.faster_choice:
        times = float(f"{round(faster[1]):.2g}")
        factor = "twice" if times == 2 else f"{times:,.0f} times"
        yield [f"{leaderboard.title_of(faster[0].name)} is as good, and {factor} as fast."]


def _threshold(threshold: WinnersThreshold, positive: str | None) -> str:
    label, precision = f"'{threshold.label}'", threshold.precision
    if precision is None:
        means = f"never predicts {label}"
    else:
        found, among = _out_of_ten(threshold.recall or 0.0)
        hits, alarms = (1, round(1 / precision)) if 0 < precision < ONE_IN_FEW else _out_of_ten(precision)
        side = "positives" if threshold.label == positive else "negatives"
        means = f"finds {found} in {among:,} {side} ({label})"
        means += f", and {count(hits, 'alarm')} in {alarms:,} {'is' if hits == 1 else 'are'} right"
    return f"threshold of {threshold.value:.{2 if abs(threshold.value - 1) > 0.05 else 4}g} it {means}"


def _out_of_ten(share: float) -> tuple[int, int]:
    """Out of more where ten would round to none or all."""
    whole = next((n for n in (10, 100) if 0 < round(share * n) < n), 10 if share in (0, 1) else 1000)
    return round(share * whole), whole


def _rivals(leaderboard: Leaderboard) -> Sentence:
    if leaderboard.winning_baseline:
        return []
    others = [row for row in leaderboard.ranked if not row.baseline and row is not leaderboard.winner]
    if close := [row for row in others if row.standing == "close"]:
        return [f"{_another(close, leaderboard)} {'is' if len(close) == 1 else 'are'} as good as the best."]
    if tied := [row for row in others if row.tied]:
        return [f"{_another(tied, leaderboard)} may be as good."]
    if any(row.rank is None and row.status != "dropped" for row in leaderboard.rows):
        return ["The winner is clearly ahead of the other models that have a score."] if others else []
    return ["The winner is clearly ahead of every other model in this run."] if others else []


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
    scored = f"{model} scores {spelt(leaderboard, holdout.score)}{_proviso(leaderboard)}"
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
