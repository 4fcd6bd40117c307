"""Pages on several targets, and on clusters."""

from collections import Counter

from spotcheck_tui.render.blocks import Block, Chart, Facts, Grid, Line, Words
from spotcheck_tui.render.detail_errors import Numbers, percent, scores_alike
from spotcheck_tui.render.styles import MUTED, STRONG, WARNING
from spotcheck_tui.render.text import MISSING, count, number, score

STABLE, SHAKY = 0.85, 0.6
MAX_DRAWN = 9
NOISE = "noise"


def by_target(numbers: Numbers) -> list[Block]:
    targets, metrics = numbers["targets"], numbers["metrics"]
    columns = [scores_alike([target["scores"][metric] for target in targets]) for metric in metrics]
    rows = [[target["name"], *cells] for target, *cells in zip(targets, *columns, strict=True)]
    bars = [target["scores"][metrics[0]] for target in targets]
    return [
        Words(f"{numbers['metric']} over all {len(targets):,} targets: {score(numbers['overall'])}", STRONG),
        Grid(["target", *metrics], rows, bars=bars, bar_after=1),
    ]


def clusters(numbers: Numbers) -> list[Block]:
    found, target = numbers["clusters"], numbers["target"]
    rows = [
        [item["name"], f"{item['rows']:,}", percent(item["share"]), score(item["recurs"], 2)]
        + ([_commonest(item["commonest"])] if target else [])
        for item in found
    ]
    header = ["cluster", "rows", "share", "recurs", *([f"commonest {target}"] if target else [])]
    blocks: list[Block] = [
        *_lead(numbers),
        Grid(header, rows, bars=[item["share"] for item in found], bar_after=2),
        Words("What sets each apart (the mean of all rows in brackets)", STRONG),
        Facts([(item["name"], ", ".join(map(_trait, item["traits"])) or "nothing much") for item in found]),
    ]
    if numbers["left_out"]:
        blocks.append(Words(f"{count(numbers['left_out'], 'smaller cluster')} left out.", MUTED))
    return blocks


def cluster_map(numbers: Numbers) -> list[Block]:
    sizes = Counter(name for name in numbers["clusters"] if name != NOISE)
    drawn = sorted((name for name, _ in sizes.most_common(MAX_DRAWN)), key=int)
    groups = [name if name in drawn or name == NOISE else "others" for name in numbers["clusters"]]
    spare = iter("abcdefghi")
    marks = {name: name if len(name) == 1 else next(spare) for name in drawn} | {"others": "o", NOISE: "."}
    lines = []
    for name, mark in marks.items():
        if places := [at for at, group in enumerate(groups) if group == name]:
            x, y = ([numbers[axis][at] for at in places] for axis in "xy")
            lines.append(Line("" if name == mark else name, x, y, "group", mark))
    shown = (
        ""
        if numbers["variance"] is None
        else f" These two directions hold {percent(numbers['variance'])} of the spread."
    )
    return [Words(f"{count(numbers['count'], 'cluster')}.{shown}", STRONG), Chart(lines, *numbers["axes"])]


def stability(numbers: Numbers) -> list[Block]:
    agreement, resamples = numbers["agreement"], numbers["resamples"]
    word = "Stable" if agreement >= STABLE else "Fairly stable" if agreement >= SHAKY else "Unstable"
    mean, least = score(agreement, 2), score(numbers["least"], 2)
    lead = f"{word}: two resamples agree at {mean} on average, and {least} at worst."
    rows = [
        [str(place), f"{item['clusters']:,}", percent(item["noise"]), score(item["score"])]
        for place, item in enumerate(resamples, 1)
    ]
    return [
        Words(lead, STRONG if agreement >= SHAKY else WARNING),
        Grid(["resample", "clusters", "noise", numbers["metric"]], rows),
    ]


def _lead(numbers: Numbers) -> list[Block]:
    lead: list[Block] = [
        Words(f"{count(numbers['count'], 'cluster')} in {count(numbers['rows'], 'row')}.", STRONG)
    ]
    if numbers["fitted_rows"] < numbers["rows"]:
        lead.append(Words(f"Fitted on {numbers['fitted_rows']:,} of them; the rest join the nearest.", MUTED))
    return lead


def _commonest(found: Numbers | None) -> str:
    return f"{found['label']} {percent(found['share']):>4}" if found else MISSING


def _trait(trait: Numbers) -> str:
    if trait["is_share"]:
        return f"{trait['name']} {percent(trait['mean'])} ({percent(trait['overall'])})"
    way = "high" if trait["mean"] > trait["overall"] else "low"
    return f"{way} {trait['name']} {number(trait['mean'])} ({number(trait['overall'])})"
