"""Pages on clusters."""

from collections import Counter

from spotcheck.api.inspection import Numbers, PlotResult
from spotcheck_tui.render.blocks import Block, Chart, Facts, Heading, Series, Table, Words, number_table
from spotcheck_tui.render.styles import MUTED, STRONG, WARNING
from spotcheck_tui.render.text import MISSING, count, number, percent, score

STABLE, SHAKY = 0.85, 0.6
MAX_DRAWN = 6
NOISE, OTHERS = "noise", "others"


def cluster_table(numbers: Numbers, with_target: bool = False) -> Table:
    found, target = numbers["clusters"], with_target and numbers["target"]
    rows = [
        [item["name"], f"{item['rows']:,}", percent(item["share"]), score(item["recurs"], 2)]
        + ([_commonest(item["commonest"])] if target else [])
        for item in found
    ]
    header = ["cluster", "rows", "share", "recurs", *([f"commonest {target}"] if target else [])]
    return number_table(header, rows, bars=[item["share"] for item in found], bars_at=3)


def clusters(answer: PlotResult) -> list[Block]:
    numbers = answer.numbers
    notes = [f"{count(numbers['left_out'], 'smaller cluster')} not listed."] * bool(numbers["left_out"])
    if numbers["fitted_rows"] < numbers["rows"]:
        notes.append(
            f"It was fitted on {numbers['fitted_rows']:,} of the rows, and the rest join the nearest cluster."
        )
    return [
        Words(f"It finds {count(numbers['count'], 'cluster')} in {count(numbers['rows'], 'row')}.", STRONG),
        *(Words(note, MUTED) for note in notes),
        cluster_table(numbers, with_target=True),
        Heading("What sets each apart, with the mean of all rows in brackets", 4),
        Facts(
            [
                (item["name"], ", ".join(map(_trait, item["traits"])) or "nothing much")
                for item in numbers["clusters"]
            ]
        ),
    ]


def map_chart(numbers: Numbers) -> Chart:
    sizes = Counter(name for name in numbers["clusters"] if name != NOISE)
    drawn = [*sorted((name for name, _ in sizes.most_common(MAX_DRAWN)), key=int), NOISE, OTHERS]
    points: dict[str, list[tuple[float, float]]] = {name: [] for name in drawn}
    for name, x, y in zip(numbers["clusters"], numbers["x"], numbers["y"], strict=True):
        points[name if name in points else OTHERS].append((x, y))
    series = [
        Series(n, [x for x, _ in own], [y for _, y in own], "points") for n, own in points.items() if own
    ]
    return Chart(series, *numbers["axes"])


def cluster_map(answer: PlotResult) -> list[Block]:
    numbers = answer.numbers
    lead = f"It finds {count(numbers['count'], 'cluster')}."
    if numbers["variance"] is not None:
        lead += f" These two directions hold {percent(numbers['variance'])} of the variance."
    return [Words(lead, STRONG), map_chart(numbers)]


def stability_sentence(answer: PlotResult) -> Words:
    agreement, least = answer.numbers["agreement"], answer.numbers["least"]
    word = "Stable" if agreement >= STABLE else "Fairly stable" if agreement >= SHAKY else "Unstable"
    said = f"{word}: two resamples agree at {agreement:.2f} on average, and {least:.2f} at worst."
    return Words(said, STRONG if agreement >= SHAKY else WARNING)


def stability(answer: PlotResult) -> list[Block]:
    rows = [
        [str(place), f"{item['clusters']:,}", percent(item["noise"]), score(item["score"])]
        for place, item in enumerate(answer.numbers["resamples"], 1)
    ]
    return [stability_sentence(answer), number_table(["resample", "clusters", "noise", "score"], rows)]


def _commonest(found: Numbers | None) -> str:
    return f"{found['label']} {percent(found['share']):>4}" if found else MISSING


def _trait(trait: Numbers) -> str:
    if trait["is_share"]:
        return f"{trait['name']} {percent(trait['mean'])} ({percent(trait['overall'])})"
    way = "high" if trait["mean"] > trait["overall"] else "low"
    return f"{way} {trait['name']} {number(trait['mean'])} ({number(trait['overall'])})"
