"""What tuning and stacking found, for the app and the commands alike."""

from collections import Counter

from rich.console import Group, RenderableType
from rich.text import Text

from spotcheck.api.improve import Improvements, NestedScores, Tuned
from spotcheck.catalog.recipe import XGB
from spotcheck.ranking.notes import Stacked
from spotcheck_tui.render.styles import ACCENT, BAD, HEADING, MUTED, STRONG, WARNING
from spotcheck_tui.render.text import count, decimals_for, fit, parameters, plain, score
from spotcheck_tui.render.tuning_plots import ScorePictures

LABEL_WIDTH = 10
BAR_WIDTH = 10


def render_improvements(found: Improvements, width: int) -> RenderableType:
    blocks = [_stack(stack, found.metric, width) for stack in found.stacks]
    blocks += [_search(search, found, width) for search in found.searches if search.best]
    blocks += [[Text(plain(problem), BAD)] for problem in found.problems]
    return Group(*[line for block in blocks for line in (*block, Text())][:-1])


def _search(search: Tuned, found: Improvements, width: int) -> list[Text]:
    best = search.best
    assert best is not None
    scored = sum(trial.mean is not None for trial in search.trials)
    decimals = decimals_for([best.mean, search.before, search.nested.mean if search.nested else None])
    facts = f"  {search.search} search · {count(scored, 'trial')} · {found.metric}"
    lines = [
        Text.assemble((f"Tuned {plain(search.model)}", HEADING), (facts, MUTED)),
        _fact("setting", parameters(best.params)),
        _fact(
            "its score", _with_spread(best.mean, best.std, decimals), "optimistic: picked for being the best"
        ),
    ]
    if search.nested:
        lines += _nested(search.nested, decimals)
    if search.before is not None:
        lines.append(_fact("untuned", score(search.before, decimals)))
    reasons = Counter(trial.reason for trial in search.trials if trial.reason)
    lines += [
        Text(f"{count(n, 'trial')} with no score: {plain(why)}", WARNING) for why, n in reasons.most_common(2)
    ]
    if picture := ScorePictures(search.trials, found.greater_is_better, width).lines():
        lines += [
            Text(),
            *picture,
            Text(f"The best {found.metric} found at each value; * marks the best of all.", MUTED),
        ]
    return lines


def _nested(nested: NestedScores, decimals: int) -> list[Text]:
    folds = f"honest: the whole search on {len(nested.scores)} outer x {nested.inner} inner folds"
    [(setting, times)] = Counter(map(parameters, nested.chosen)).most_common(1)
    agreed = f"{times} of {len(nested.chosen)} outer folds chose {setting}"
    return [
        _fact("nested", _with_spread(nested.mean, nested.std, decimals), folds),
        Text(
            " " * (LABEL_WIDTH + 1) + (agreed if times > 1 else "each outer fold chose another setting"),
            MUTED,
        ),
    ]


def _stack(stack: Stacked, metric: str, width: int) -> list[Text]:
    decimals = decimals_for([stack.score, *(member.score for member in stack.members)])
    lines = [
        Text.assemble(
            (plain(stack.name), HEADING), (f"  {count(len(stack.members), 'member')} · {metric}", MUTED)
        )
    ]
    lines.append(_fact("its score", score(stack.score, decimals)))
    if stack.gain is not None:
        verdict = "better than" if stack.gain > 0 else "worse than" if stack.gain < 0 else "the same as"
        gain = f"{'-' if stack.gain < 0 else '+'}{score(abs(stack.gain), decimals)}"
        lines.append(_fact("gain", gain, f"{verdict} its best member, {plain(stack.best_member)}"))
    scores = [score(member.score, decimals) for member in stack.members]
    column = max(len("alone"), *map(len, scores))
    head = "share of the top's gain" if stack.top == XGB else "weight"
    left = max(len(head), BAR_WIDTH + 5)
    lines += [Text(), Text(f"{fit(head, left)}  {'alone':>{column}}  member", STRONG)]
    for member, alone in zip(stack.members, scores, strict=True):
        bar = fit("█" * max(1, round(member.weight * BAR_WIDTH)), left - 5)
        name = fit(plain(member.name), max(width - left - column - 4, 1)).rstrip()
        lines.append(Text.assemble(f"{member.weight:>4.0%} ", (bar, ACCENT), f"  {alone:>{column}}  {name}"))
    return lines


def _fact(label: str, value: str, remark: str = "") -> Text:
    return Text.assemble(
        fit(label, LABEL_WIDTH), " ", (value, STRONG), (f"  {remark}" if remark else "", MUTED)
    )


def _with_spread(mean: float | None, std: float | None, decimals: int) -> str:
    return score(mean, decimals) + ("" if std is None else f" ± {score(std, decimals)}")
