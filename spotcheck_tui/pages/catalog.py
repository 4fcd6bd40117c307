"""The catalog, as `spotcheck models` prints it."""

from spotcheck.api import catalog
from spotcheck_tui.render.blocks import Block, Cell, Column, Facts, Heading, Span, Table, Words
from spotcheck_tui.render.styles import ACCENT, MUTED, STRONG

COLUMNS = (Column(min_width=16), Column(clip_to=20, wraps=True))


def catalog_page(facts: catalog.Facts) -> list[Block]:
    every = {task for family in facts["families"] for task in family["tasks"]}
    entries = [
        *(("Presets: --preset", item["name"], item) for item in facts["presets"]),
        *((f"{item['group']}: --models", item["name"], item) for item in facts["families"]),
        *(("Wrappers: --models 'bag(knn-5)'", f"{item['name']}(MODEL)", item) for item in facts["wrappers"]),
        *(
            (f"Preprocessing, {item['group'].lower()}: --views", item["spelling"], item)
            for item in facts["views"]
        ),
        *(("Metrics: --metric", item["name"], item) for item in facts["metrics"]),
    ]
    sections: dict[str, list[list[Cell]]] = {}
    for section, name, item in entries:
        title = Span(f"{item['title']}. " if "title" in item else "", STRONG)
        tasks = Span(
            f" ({', '.join(item['tasks'])})" if set(item.get("tasks", every)) != every else "", MUTED
        )
        sections.setdefault(section, []).append([Span(name, ACCENT), [title, item["description"], tasks]])
    page = [block for section, rows in sections.items() for block in (Heading(section), Table(COLUMNS, rows))]
    return [*page, Words("`spotcheck models FAMILY` lists a family's hyperparameters.", MUTED)]


def family_page(facts: catalog.Facts) -> list[Block]:
    by_position = "-".join([facts["name"], *map(str.upper, facts["named_by"])])
    about = {
        "Tasks": ", ".join(facts["tasks"]),
        "Estimators": ", ".join(facts["estimators"]),
        "Preprocessing": facts["view"],
        "One model": by_position * bool(facts["named_by"]),
    }
    rows: list[list[Cell]] = []
    for name in facts["parameters"] | facts["search"]:
        values = catalog.format_values(facts["parameters"].get(name, ()))
        tuned = f"{'  ' * bool(values)}tuned over {facts['search'][name]}" if name in facts["search"] else ""
        rows.append([Span(name, ACCENT), [values, Span(tuned, MUTED)]])
    if facts["other_parameters"]:
        rows.append(["others", Span(", ".join(facts["other_parameters"]), MUTED)])
    return [
        Words([Span(f"{facts['title']} ({facts['name']}). ", STRONG), f"{facts['description']}."]),
        Facts.of(about),
        Heading(f"Hyperparameters: --param {facts['name']}.NAME=VALUES"),
        Table(COLUMNS, rows),
    ]
