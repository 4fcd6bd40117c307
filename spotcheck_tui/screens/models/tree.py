"""The tree of groups, families and hyperparameters."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from textual.binding import Binding
from textual.message import Message

from spotcheck.api.model_edits import FamilyChoice, family_of
from spotcheck_tui.render.blocks import Block, Cell, Column, Span, Table, Words
from spotcheck_tui.render.styles import ACCENT, GOOD, HEADING, MUTED, STRONG, WARNING
from spotcheck_tui.render.text import count, listed
from spotcheck_tui.widgets.commands import Command
from spotcheck_tui.widgets.row_list import END_SEARCH, RowList

FIRST_GROUPS = ("Forecasting methods", "Boosting", "Trees and forests", "Linear", "Neural networks")
LINES_AROUND = 11  # of the screen, besides the tree's
MAX_TRIED = 50


class Node(NamedTuple):
    """A "model" is one that the user named. A "hyperparameter" with no name stands for any other."""

    kind: Literal["group", "family", "hyperparameter", "model"]
    group: str
    family: str = ""
    name: str = ""


@dataclass
class NodeMessage(Message):
    node: Node


class FamilyTree(RowList[Node]):
    """A group always shows the families that are tried, and unfolds to show the others."""

    BORDER_TITLE = "Models"
    BINDINGS = [
        END_SEARCH,
        Binding("enter,c,space", "change", "change", tooltip="Change this hyperparameter's values."),
        Binding("space", "toggle", "on/off", tooltip="Switch this family or group on or off."),
        Binding(
            "right,l", "unfold", "unfold", tooltip="Show a group's families, or a family's hyperparameters."
        ),
        Binding("left,h", "fold", tooltip="Fold this row, or the one that holds it."),
        Binding("z", "fold_all", "fold all", False, tooltip="Fold everything, or unfold every group."),
        Binding(
            "x,delete", "remove", "reset", False, tooltip="Remove this model, or the values that you typed."
        ),
    ]
    PALETTE = (
        Command("only", "Try only this", "Try this family or group and no other."),
        Command("wrap", "Wrap this family", "Add it inside a wrapper, such as bagging or calibration."),
    )

    class Toggled(NodeMessage): ...

    class Cleared(NodeMessage): ...

    class SingledOut(NodeMessage): ...

    class ValuesWanted(NodeMessage): ...

    class WrapWanted(NodeMessage): ...

    def __init__(self, classes: str) -> None:
        super().__init__(classes=classes)
        self.choices: dict[str, FamilyChoice] = {}
        self.groups: dict[str, list[str]] = {}
        self.unfolded: set[Node] = set()
        self._ever_on: set[str] = set()  # so that a family does not vanish as it is switched off

    def show_families(self, choices: Sequence[FamilyChoice]) -> None:
        is_first, self.choices, self.groups = not self.choices, {c.family.name: c for c in choices}, {}
        places = {group: place for place, group in enumerate(FIRST_GROUPS)}
        for choice in sorted(choices, key=lambda each: places.get(each.family.group, len(places))):
            self.groups.setdefault(choice.family.group, []).append(choice.family.name)
        self._ever_on |= {name for name, choice in self.choices.items() if choice.is_on}
        spare = self.app.size.height - LINES_AROUND - len(self.groups) - len(self._ever_on)
        for group, names in self.groups.items() if is_first else ():  # as many as leave every group in sight
            spare -= len(set(names) - self._ever_on)
            self.unfolded |= {Node("group", group)} if spare >= 0 else set()
        self._rebuild()
        if is_first:
            self.move_to(next((at for at, node in enumerate(self.items) if node.family in self._ever_on), 0))

    def families_at(self, node: Node) -> list[str]:
        return self.groups[node.group] if node.kind == "group" else [node.family]

    def reveal(self, models: Iterable[str]) -> None:
        """Go to the first of their families, and unfold those that hold a model by its own name."""
        nodes = {
            model: Node("family", self.choices[family].family.group, family)
            for model in models
            if (family := family_of(model)) in self.choices
        }
        self.unfolded |= {node for model, node in nodes.items() if model != node.family}
        self._ever_on |= {node.family for node in nodes.values()}
        self.action_clear_search()
        self.go_to(next(iter(nodes.values()), None))

    @property
    def about(self) -> list[Block]:
        if (node := self.current) is None:
            return []
        if node.kind == "group":
            return [
                Words(
                    [
                        Span(f"{node.group}: ", STRONG),
                        listed((self.choices[n].family.title for n in self.groups[node.group]), 8),
                    ]
                )
            ]
        if node.kind == "hyperparameter":
            return [
                Words("These values are tried, in every combination with those of the other hyperparameters.")
            ]
        choice = self.choices[node.family]
        skipped = next(
            (f" {model.name} is skipped: {model.skipped}" for model in choice.models if model.skipped), ""
        )
        name = [Span(choice.family.title, STRONG), Span(f" ({choice.family.name})", MUTED)]
        return [Words([*name, f": {choice.family.description}.", Span(skipped, WARNING)])]

    @property
    def tried(self) -> list[Block]:
        """Every model of the run, with those of the highlighted family or group first."""
        first = self.families_at(self.current) if self.current else []
        rows: list[list[Cell]] = [
            [[Span(f"{title} ", STRONG if name in first else MUTED), Span(words, MUTED)]]
            for name in dict.fromkeys([*first, *self.choices])
            for title, words in list(self.choices[name].titles.values())[:MAX_TRIED]
        ]
        return [Table([Column(clip_to=1)], rows, is_cut=True)]

    def columns(self, width: int) -> Sequence[Column]:
        return [
            Column(min_width=29, clip_to=24),
            Column(min_width=9, need="usual"),
            Column(need="usual", clip_to=24),
        ]

    def cells(self, item: Node) -> Sequence[Cell]:
        if item.kind == "group":
            names = self.groups[item.group]
            hidden = 0 if item in self.unfolded else len(set(names) - self._ever_on)
            arrow = Span("▸ " if hidden == len(names) else "▾ ", MUTED)
            more = f"  {hidden} more" if 0 < hidden < len(names) else ""
            return [[arrow, Span(item.group, HEADING), Span(more, MUTED)]]
        choice = self.choices[item.family]
        if item.kind == "model":
            return [["      ", Span("[x] ", GOOD), item.name]]
        if item.kind == "hyperparameter":
            values = Span(
                choice.values.get(item.name) or "default", HEADING if item.name in choice.typed else MUTED
            )
            return [
                ["      ", f"{item.name}  ", values]
                if item.name
                else Span("      another hyperparameter…", MUTED)
            ]
        is_skipped = choice.models and all(model.skipped for model in choice.models)
        models = (
            Span("skipped", WARNING)
            if is_skipped
            else Span(count(len(choice.models), "model") * choice.is_on, ACCENT)
        )
        box = Span("[x] ", GOOD) if choice.is_on else Span("[ ] ", MUTED)
        return [["  ", box, choice.family.title], models, Span(choice.family.description, MUTED)]

    def search_text(self, item: Node) -> str:
        if not item.family:
            return ""
        family = self.choices[item.family].family
        classes = (path.rpartition(".")[2] for path in family.estimators.values() if isinstance(path, str))
        return " ".join([family.name, f"\n{family.title}", family.description, family.group, *classes])

    def set_search(self, search: str) -> None:
        # A search reaches into folded groups, and the row that it found stays in sight afterwards.
        if self.search and self.current and not self.is_typing:
            self._ever_on.add(self.current.family)
        self.search = search
        self._rebuild()
        super().set_search(search)

    def why_not(self, action: str) -> str | None:
        node = self.current
        return "Highlight a family first." if node is None or (action == "wrap" and not node.family) else None

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        if action in ("change", "toggle"):
            is_value = self.current is not None and self.current.kind == "hyperparameter"
            return not self.is_typing and self.current is not None and is_value == (action == "change")
        is_disabled = action in ("only", "wrap", "remove") and self.why_not(action)
        return None if is_disabled else super().check_action(action, parameters)

    def action_change(self) -> None:
        self.post_message(self.ValuesWanted(self.chosen[0]))

    def action_toggle(self) -> None:  # type: ignore[override]
        self.post_message(self.Toggled(self.chosen[0]))

    def action_remove(self) -> None:
        self.post_message(self.Cleared(self.chosen[0]))

    def action_only(self) -> None:
        self.post_message(self.SingledOut(self.chosen[0]))

    def action_wrap(self) -> None:
        self.post_message(self.WrapWanted(self.chosen[0]))

    def action_unfold(self) -> None:
        if self.current in self.unfolded:
            self.action_move(1)
        elif self.current and self.current.kind in ("group", "family"):
            self.unfolded.add(self.current)
            self._rebuild()

    def action_fold(self) -> None:
        if node := self.current:
            parent = (
                Node("group", node.group)
                if node.kind in ("group", "family")
                else Node("family", node.group, node.family)
            )
            node = node if node in self.unfolded else parent
            self.go_to(node)
            self.unfolded.discard(node)
            self._rebuild()

    def action_fold_all(self) -> None:
        if self.current:
            self.go_to(Node("group", self.current.group))
        self.unfolded = set() if self.unfolded else {Node("group", group) for group in self.groups}
        self._rebuild()

    def _rebuild(self) -> None:
        self.set_items(self._walk())

    def _walk(self) -> Iterator[Node]:
        for group, names in self.groups.items():
            yield Node("group", group)
            is_open = self.search or Node("group", group) in self.unfolded
            for name in (name for name in names if is_open or name in self._ever_on):
                yield Node("family", group, name)
                if Node("family", group, name) in self.unfolded:
                    yield from (Node("model", group, name, model) for model in self.choices[name].named)
                    yield from (
                        Node("hyperparameter", group, name, key) for key in (*self.choices[name].values, "")
                    )
