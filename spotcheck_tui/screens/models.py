"""The third screen: what to try, how to score it, and the command that does the same."""

import re
from collections.abc import Callable

from rich.cells import chop_cells
from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Horizontal

from spotcheck.api.launch import check_cluster, start_run
from spotcheck.api.setup import Setup, prepare_run
from spotcheck.catalog.families import FAMILIES
from spotcheck.catalog.family import learner_of
from spotcheck.catalog.recipe import Problem
from spotcheck.catalog.wrappers import WRAPPERS, why_unsuitable
from spotcheck.errors import SpotcheckError
from spotcheck.options import Options, split_list
from spotcheck_tui.render.styles import ACCENT, BAD, MUTED, STRONG, WARNING
from spotcheck_tui.render.text import count, listed, plain, rough_duration, size
from spotcheck_tui.screens import models_edits as edits
from spotcheck_tui.screens.base import BaseScreen
from spotcheck_tui.screens.data_preview import IMPORTING
from spotcheck_tui.screens.draft import Draft, DraftScreen
from spotcheck_tui.screens.models_settings import SettingList
from spotcheck_tui.screens.models_tree import FamilyTree, Node
from spotcheck_tui.widgets.dialogs import Choice, PickDialog, TextDialog
from spotcheck_tui.widgets.keys import Key
from spotcheck_tui.widgets.lines import Lines
from spotcheck_tui.widgets.shell import in_thread

TALL = 40  # from this height the groups start unfolded
COMMAND_LINES = 3
VALUES_PROMPT = (
    "The values to try, such as 3,5,None or 1..20 or 1e-4..1e3:log. Leave it empty for the default."
)
MODELS_PROMPT = "Families or single models, such as knn-7, rf:max_depth=3, bag(knn-5) or logistic@pca:2."


class ModelsScreen(DraftScreen[Setup]):
    DEFAULT_CSS = """
    ModelsScreen Horizontal { height: 1fr; }
    ModelsScreen FamilyTree { width: 1fr; height: 100%; }
    ModelsScreen SettingList { width: 37%; min-width: 29; max-width: 48; height: 100%; }
    ModelsScreen #about { height: 2; }
    ModelsScreen #run { height: auto; max-height: 8; }
    """
    ABOUT = "Choose what to try and how to score it, or just press Enter. A baseline is always added."
    KEYS_TITLE = "Models"
    KEYS = (
        Key("enter r", "start", "start", "Start the run.", footer=20),
        Key("enter space", "value", "change", "On a parameter or a setting, change it.", footer=20),
        Key("r", "run", "start", "On a parameter or a setting, start the run.", footer=19),
        Key("space", "toggle_node", "on/off", "Switch a family or a group on or off.", footer=12),
        Key("tab shift+tab", "switch", "settings", "Move between the models and the settings.", footer=11),
        Key(
            "p", "preset", "preset", "Choose a preset, or several, in place of the models so far.", footer=10
        ),
        Key("o", "only", "only this", "Try this family or group and no other.", footer=4),
        Key("a", "add", "add", "Add models by name, such as knn-7 or bag(knn-5).", footer=1),
        Key("w", "wrap", "wrap", "Add this family inside a wrapper, such as bagging or calibration."),
        Key(
            "x delete backspace",
            "reset",
            "default",
            "Give this setting or these values their default.",
            footer=1,
        ),
        Key("v", "views", "views", "Choose the preparations to try.", footer=3),
        Key("m", "metric", "metric", "Choose the score that ranks the models.", footer=3),
        Key("s", "splits", "splits", "Choose how the rows are split.", footer=3),
        Key("c", "command", "command", "Show the whole command, and copy it if the terminal allows."),
        Key("u", "undo", "undo", "Undo the last change.", footer=1),
        Key("D", "afresh", "defaults", "Forget every choice about models and scoring."),
    )

    def __init__(self, draft: Draft) -> None:
        super().__init__(draft)
        self.families = FamilyTree()
        self.settings = SettingList()
        self.about = Lines(self._draw_about, id="about", classes="padded")
        self.summary = Lines(self._draw_summary, id="run", classes="panel padded")
        self.starting = False
        self._cost = Text()

    def body(self) -> ComposeResult:
        self.families.border_title, self.settings.border_title = "Models", "Settings"
        yield Horizontal(self.families.add_class("panel"), self.settings.add_class("panel"))
        yield self.about
        yield self.summary

    def on_mount(self) -> None:
        self.redraw()

    def on_row_list_changed(self) -> None:
        self.about.redraw()

    def on_descendant_focus(self) -> None:
        self.about.redraw()

    @property
    def shape(self) -> Problem | None:
        """What the catalog needs to know, also while the options are refused."""
        audit = self.draft.audit
        if self.outcome is not None:
            return self.outcome.plan.problem
        return (
            Problem(audit.task, audit.schema.inputs, len(self.draft.dataset.frame))
            if audit and audit.task
            else None
        )

    def check(self, options: Options) -> Setup:
        setup = prepare_run(self.draft.table_for(options), options)
        self._cost = _cost_line(setup)
        return setup

    def redraw(self) -> None:
        plan, first = self.outcome.plan if self.outcome else None, not self.families.items
        facts = [plan.task_called, plan.metric, plan.scheme.description] if plan else []
        self.set_header(
            self.draft.dataset.name,
            *([listed(plan.targets, 2)] if plan and plan.targets else ()),
            "Models",
            right=" · ".join(facts),
        )
        if self.shape is not None:
            self.families.show_choices(
                self.options, self.shape, self.outcome.candidates if self.outcome else []
            )
            if first and self.app.size.height >= TALL:
                self.families.action_fold_all()
        self.settings.show_choices(plan)
        waiting = Text("Starting…" if self.starting else "Working it out…", MUTED)
        title = (
            waiting if self.starting or self.slow else Text("Cannot run", BAD) if self.problem else self._cost
        )
        self.summary.border_title = title  # type: ignore[assignment]
        self.summary.redraw()
        self.about.redraw()

    def has_key(self, action: str) -> bool:
        if action in ("start", "toggle_node", "value", "run"):
            return self._on_a_value == (action in ("value", "run"))
        return self.focused is self.families if action in ("only", "wrap") else super().has_key(action)

    def key_label(self, key: Key) -> str:
        return "models" if key.action == "switch" and self.focused is self.settings else key.label

    def why_not(self, action: str) -> str | None:
        node = self.families.current
        if self.starting and action != "quit":
            return "The run is starting."
        if action in ("only", "wrap") and (node is None or (action == "wrap" and not node.family)):
            return "Highlight a family first."
        return None

    def action_start(self) -> None:
        async def start() -> None:
            try:
                await self.apply(lambda options: options)
                if self.app.screen is not self:  # an edit typed just before was refused
                    return
                if self.problem is not None or self.outcome is None:
                    raise self.problem or SpotcheckError("There is nothing to run.")
                setup = self.outcome
                self.app.push_screen((await in_thread(lambda: _start(setup)))())
            finally:
                self.starting = False

        self.starting = True
        self.in_turn(start)
        self.redraw()

    action_run = action_start

    def action_value(self) -> None:
        if self.focused is self.families and self.families.current:
            self._ask_values(self.families.current)
        elif self.settings.current:
            self.settings.change(self.settings.current)

    def action_toggle_node(self) -> None:
        node = self.families.current
        if node is None:
            return
        if node.kind == "model":
            self.edit(lambda options: edits.without_model(options, node.name))
        else:
            self._edit(lambda options, shape: edits.toggled(options, shape, self.families.families_at(node)))

    def action_reset(self) -> None:
        node = self.families.current
        if self.focused is self.settings and self.settings.current:
            self.settings.reset(self.settings.current)
        elif node is not None and node.kind == "parameter":
            self.edit(lambda options: self._with_values(options, node.family, node.name, ""))
        elif node is not None and self.focused is self.families:
            self.edit(lambda options: edits.without_values(options, self.families.families_at(node)))

    def action_switch(self) -> None:
        self.set_focus(self.families if self.focused is self.settings else self.settings)

    def action_only(self) -> None:
        if (node := self.families.current) is not None:
            self.edit(lambda options: edits.only(options, self.families.families_at(node)))

    def action_add(self) -> None:
        self.ask(
            "Add models", MODELS_PROMPT, "", lambda options, text: self._added(options, split_list(text))
        )

    def action_wrap(self) -> None:
        node, shape = self.families.current, self.shape
        if node is not None and shape is not None:
            family, learner = FAMILIES[node.family], learner_of(shape.task)
            suitable = [w for w in WRAPPERS.values() if not why_unsuitable((w.name,), family, learner)]
            choices = [
                Choice((f"{w.name}({family.name})",), f"{w.name}({family.name})", w.description)
                for w in suitable
            ]
            self.app.push_screen(PickDialog(f"Wrap {family.name}", choices), self._add)

    def action_preset(self) -> None:
        self.settings.change("preset")

    def action_views(self) -> None:
        self.settings.change("views")

    def action_metric(self) -> None:
        self.settings.change("metric")

    def action_splits(self) -> None:
        self.settings.change("cv")

    def action_command(self) -> None:
        self.app.copy_to_clipboard(self.options.command_line())
        self.app.push_screen(TextDialog("The same run as a command", plain(self.options.command_line())))

    def action_afresh(self) -> None:
        self.edit(edits.afresh)

    @property
    def _on_a_value(self) -> bool:
        node = self.families.current
        return self.focused is self.settings or (node is not None and node.kind in ("parameter", "other"))

    def _edit(self, change: Callable[[Options, Problem], Options]) -> None:
        self.edit(lambda options: change(options, self.shape) if self.shape else options)

    def _add(self, models: tuple[str, ...] | None) -> None:
        if models:
            self.edit(lambda options: self._added(options, models))

    def _added(self, options: Options, models: tuple[str, ...]) -> Options:
        for family in (FAMILIES[name] for name in map(edits.family_of, models) if name):
            self.families.unfold(Node("group", family.group), Node("family", family.group, family.name))
        return edits.with_models(options, models) if models else options

    def _ask_values(self, node: Node) -> None:
        def change(options: Options, text: str) -> Options:
            name, values = _name_and_values(text) if node.kind == "other" else (node.name, text)
            return self._with_values(options, node.family, name, values)

        if node.kind == "other":
            prompt = "Any parameter of the estimator, and the values to try."
            self.ask(node.family, prompt, "", change, "name=values")
        else:
            values = self.families.value_lists(node.family).get(node.name, "")
            self.ask(f"{node.family}.{node.name}", VALUES_PROMPT, values, change)

    def _with_values(self, options: Options, family: str, name: str, text: str) -> Options:
        if self.shape is None:
            return options
        return edits.with_values(
            options, self.shape, FAMILIES[family], name, text, self.families.recipes(family)
        )

    def _draw_about(self, width: int, height: int) -> Text:
        if self.focused is self.settings:
            return self.settings.about(self.settings.current) if self.settings.current else Text()
        return self.families.about(self.families.current) if self.families.current else Text()

    def _draw_summary(self, width: int, height: int) -> Text | list[Text]:
        if self.problem is not None:
            return Text.assemble(
                (plain(self.problem), BAD),
                (" Mend it here or on the screen before; D restores the defaults.", MUTED),
            )
        lines = chop_cells(plain(self.options.command_line()), max(width, 1))
        shown = [Text(line, ACCENT) for line in lines[:COMMAND_LINES]]
        if len(lines) > COMMAND_LINES:
            shown[-1] = Text("… press c for the whole command", MUTED)
        return shown


def _cost_line(setup: Setup) -> Text:
    skipped = len(setup.candidates) - len(setup.to_fit)
    return Text.assemble(
        (count(len(setup.to_fit), "model"), STRONG),
        (f", {skipped:,} skipped" if skipped else "", WARNING),
        f" · {count(setup.fits, 'fit')} · about {rough_duration(setup.seconds)}",
        f" · run file up to {size(setup.file_bytes)}",
    )


def _name_and_values(text: str) -> tuple[str, str]:
    if found := re.fullmatch(r"\s*(\w+)\s*=(.+)", text):
        return found[1], found[2]
    raise SpotcheckError("Write the name, then = and the values: min_samples_split=2,10.")


def _start(setup: Setup) -> Callable[[], BaseScreen]:
    with IMPORTING:
        from spotcheck_tui.screens.results import ResultsScreen
    check_cluster(setup.options)
    run = start_run(setup, detach=True)
    return lambda: ResultsScreen(run)
