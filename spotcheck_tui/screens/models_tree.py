"""The tree of groups, families and parameters."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from rich.text import Text

from spotcheck.catalog.families import FAMILIES, families_for
from spotcheck.catalog.recipe import Candidate, Problem, Recipe
from spotcheck.catalog.values import format_values
from spotcheck.options import Options
from spotcheck_tui.render.styles import ACCENT, GOOD, MUTED, STRONG, WARNING
from spotcheck_tui.render.text import count, fit, listed, plain
from spotcheck_tui.screens import models_edits as edits
from spotcheck_tui.widgets.keys import Key
from spotcheck_tui.widgets.row_list import RowList

MAX_NAMED = 12

TALL = 40  # lines; from here on the groups start unfolded


@dataclass(frozen=True)
class Node:
    """A "model" is one that the user named, and "other" stands for any parameter that is not listed."""

    kind: Literal["group", "family", "parameter", "other", "model"]
    group: str
    family: str = ""
    name: str = ""

    @property
    def parent(self) -> "Node":
        return (
            Node("group", self.group)
            if self.kind in ("group", "family")
            else Node("family", self.group, self.family)
        )


class FamilyTree(RowList[Node]):
    KEYS_TITLE = "The tree of models"
    KEYS = (
        Key("right l", "unfold", "unfold", "Show a group's families, or a family's parameters.", footer=8),
        Key("left h", "fold", "fold", "Fold this, or the row that holds it."),
        Key("z", "fold_all", "fold all", "Fold everything, or unfold every group."),
    )

    def __init__(self) -> None:
        super().__init__(self._draw_node, search_text=self._words, empty="Working out the run…")
        self.unfolded: set[Node] = set()
        self.groups: dict[str, list[str]] = {}
        self.on: set[str] = set()
        self.options = Options()
        self.candidates: dict[str, list[Candidate]] = {}
        self._name_width = 0

    def show_choices(self, options: Options, problem: Problem, candidates: list[Candidate]) -> None:
        self.options, self.on = options, edits.families_on(options, problem)
        is_first, self.groups, self.candidates = not self.groups, {}, {}
        for family in families_for(problem.task):
            self.groups.setdefault(family.group, []).append(family.name)
        for candidate in candidates:
            self.candidates.setdefault(candidate.recipe.family, []).append(candidate)
        self._name_width = max(len(name) for names in self.groups.values() for name in names)
        if is_first and self.app.size.height >= TALL:
            self.unfolded = {Node("group", group) for group in self.groups}
        self._rebuild(bool(self.search))

    def families_at(self, node: Node) -> list[str]:
        return self.groups[node.group] if node.kind == "group" else [node.family]

    def recipes(self, family: str) -> list[Recipe]:
        return [candidate.recipe for candidate in self.candidates.get(family, ())]

    def value_lists(self, family: str) -> dict[str, str]:
        tried = edits.tried_values(FAMILIES[family], self.recipes(family))
        return {name: format_values(values) for name, values in tried.items()} | edits.typed_values(
            self.options, family
        )

    def set_search(self, search: str) -> None:
        # A search reaches into folded groups, and the row that it found stays in sight afterwards.
        if self.search and not search and self.current is not None and not self.typing:
            self.unfolded.add(Node("group", self.current.group))
        self._rebuild(bool(search))
        super().set_search(search)
        typed = search.casefold().strip()
        if typed and self.current is not None and not self.current.family.startswith(typed):
            described = (n for n in self.matching if typed in FAMILIES[n.family].description.casefold())
            self.go_to(next(described, self.current))

    def unfold(self, *nodes: Node) -> None:
        self.unfolded.update(nodes)
        self._rebuild(bool(self.search))

    def action_unfold(self) -> None:
        if self.current in self.unfolded:
            self.action_down()
        elif self.current is not None and self.current.kind in ("group", "family"):
            self.unfold(self.current)

    def action_fold(self) -> None:
        if self.current is not None:
            node = self.current if self.current in self.unfolded else self.current.parent
            self.go_to(node)
            self.unfolded.discard(node)
            self.unfold()

    def action_fold_all(self) -> None:
        if self.current is not None:
            self.go_to(Node("group", self.current.group))
        self.unfolded = set() if self.unfolded else {Node("group", group) for group in self.groups}
        self.unfold()

    def about(self, node: Node) -> Text:
        if node.kind == "group":
            names = self.groups[node.group]
            return Text.assemble((node.group, STRONG), f": {', '.join(names)}")
        family, candidates = FAMILIES[node.family], self.candidates.get(node.family, [])
        if node.kind in ("parameter", "other"):
            return Text(
                "The values to try, such as 3,5,None or 1..20 or 1e-4..1e3:log. Several lists multiply."
            )
        line = Text.assemble((family.name, STRONG), f" · {family.description}. ")
        if skipped := next((candidate for candidate in candidates if candidate.skipped), None):
            return line.append(plain(f"{skipped.name} is skipped: {skipped.skipped}"), WARNING)
        tried = listed([candidate.name for candidate in candidates], MAX_NAMED)
        return line.append(f"Tries {tried}." if candidates else "", MUTED)

    def _rebuild(self, searching: bool) -> None:
        self.set_items(self._walk(searching))

    def _walk(self, searching: bool) -> Iterator[Node]:
        for group, names in self.groups.items():
            yield Node("group", group)
            for name in names if searching or Node("group", group) in self.unfolded else ():
                yield Node("family", group, name)
                if Node("family", group, name) in self.unfolded:
                    named = (m for m in self.options.models if m != name and edits.family_of(m) == name)
                    yield from (Node("model", group, name, model) for model in dict.fromkeys(named))
                    yield from (Node("parameter", group, name, key) for key in self.value_lists(name))
                    yield Node("other", group, name)

    def _words(self, node: Node) -> str:
        if not node.family:
            return ""
        family = FAMILIES[node.family]
        classes = (path.rpartition(".")[2] for path in family.estimators.values() if isinstance(path, str))
        return " ".join([family.name, family.description, family.group, *classes])

    def _draw_node(self, node: Node, width: int) -> Text:
        arrow = "▾ " if node in self.unfolded else "▸ "
        if node.kind == "group":
            names = self.groups[node.group]
            on = [name for name in names if name in self.on]
            title = fit(node.group, max(map(len, self.groups)))
            chosen = "" if node in self.unfolded else " ".join(on)
            return Text.assemble(
                (arrow, MUTED), (title, STRONG), (f" {len(on):>2}/{len(names):<2} ", MUTED), (chosen, GOOD)
            )
        if node.kind == "family":
            return Text.assemble((f"  {arrow}", MUTED), self._draw_family(node.family))
        if node.kind == "model":
            return Text.assemble("      ", ("[x] ", GOOD), plain(node.name))
        if node.kind == "other":
            return Text("        another parameter…", MUTED)
        lists, typed = self.value_lists(node.family), edits.typed_values(self.options, node.family)
        name = fit(plain(node.name), max(map(len, lists), default=0))
        return Text.assemble(
            f"        {name}  ",
            (plain(lists.get(node.name) or "default"), f"bold {ACCENT}" if node.name in typed else MUTED),
        )

    def _draw_family(self, name: str) -> Text:
        on, candidates = name in self.on, self.candidates.get(name, [])
        skipped = candidates and all(candidate.skipped for candidate in candidates)
        note = "skipped" if skipped else count(len(candidates), "model") if len(candidates) > 1 else ""
        return Text.assemble(
            ("[x] ", GOOD) if on else ("[ ] ", MUTED),
            (fit(name, self._name_width + 1), STRONG if on else ""),
            (note and f"{note} · ", WARNING if skipped else ACCENT),
            (FAMILIES[name].description, MUTED),
        )
