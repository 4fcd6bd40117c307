"""The third screen."""

import re

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal, Vertical

from spotcheck.api import model_edits
from spotcheck.api.draft import Draft
from spotcheck.api.setup import Setup
from spotcheck.errors import SpotcheckError
from spotcheck_tui.forms.labels import in_labels
from spotcheck_tui.forms.run import RunForm
from spotcheck_tui.render.blocks import Span, Words
from spotcheck_tui.render.styles import BAD, BEST, MUTED, WARNING
from spotcheck_tui.render.text import count, listed, rough_duration, size
from spotcheck_tui.screens.draft_screen import FORECAST, DraftScreen
from spotcheck_tui.screens.models.tree import FamilyTree
from spotcheck_tui.screens.navigation import OpenResults
from spotcheck_tui.widgets.commands import Command
from spotcheck_tui.widgets.form import SettingList, ask_for
from spotcheck_tui.widgets.frame import Footer, Header, saying_if_slow
from spotcheck_tui.widgets.page import Page
from spotcheck_tui.widgets.prompts import AskDialog, PickDialog
from spotcheck_tui.widgets.saving import CopyDialog
from spotcheck_tui.widgets.workers import HOLDS_KEYS, in_thread, worker

VALUES_PROMPT = (
    "Type the values to try, such as 3,5,None or 1..20 or 1e-4..1e3:log, or nothing for the default."
)
OTHER_PROMPT = "Type any hyperparameter of the estimator with its values, such as min_samples_split=2,10."


class ModelsScreen(DraftScreen):
    """Choose which models to try and how to score them, or just press Enter. A baseline is always added."""

    STAGE = "Models"
    CSS_PATH = "screen.tcss"
    BINDINGS = [
        Binding("enter", "start", "start", tooltip="Start the run."),
        Binding(
            "tab,shift+tab", "switch", "switch panel", tooltip="Move between the models and the settings."
        ),
        Binding("a", "add", "add", False, tooltip="Add models by name, such as knn-7 or bag(knn-5)."),
        Binding("m", "metric", "metric", False, tooltip="Choose the metric that ranks the models."),
    ]
    PALETTE = (
        FORECAST,
        Command("setting('preset')", "Choose a preset", "Replace the models so far with a ready-made set."),
        Command(
            "setting('views')", "Choose preprocessing", "Compare ways to scale, encode or select the columns."
        ),
        Command("setting('cv')", "Choose the splits", "Choose how the rows are split for cross-validation."),
        Command("command", "Copy the command", "Copy the command that makes the same run."),
        Command("reset", "Reset the models", "Forget every choice about the models and their scoring."),
    )

    def __init__(self, draft: Draft) -> None:
        super().__init__(draft)
        self.form, self.title = RunForm(draft), draft.dataset.name
        self.families, self.settings = FamilyTree(classes="panel"), SettingList(self.form, "panel")
        self.cost = Page(Words("Working out the run…", MUTED), id="cost", classes="answer")
        self.family, self.about, self.command = (
            Page(id="family", classes="panel"),
            Page(id="about"),
            Page(id="command"),
        )
        self.settings.border_title, self.family.border_title = "Settings", "Tried in this run"

    def compose(self) -> ComposeResult:
        yield from (
            Header(),
            self.cost,
            Horizontal(self.families, Vertical(self.settings, self.family, id="side")),
        )
        yield from (self.about, self.command, Footer())

    def on_row_list_changed(self) -> None:
        self.about.show(self.settings.about if self.focused is self.settings else self.families.about)
        self.family.show(self.families.tried)

    def on_descendant_focus(self) -> None:
        self.on_row_list_changed()

    def on_setting_list_edited(self) -> None:
        self.show_draft()

    def on_setting_list_submitted(self) -> None:
        self.action_start()

    def on_family_tree_toggled(self, message: FamilyTree.Toggled) -> None:
        node = message.node
        if node.kind == "model":
            self.edit(self.draft.edit, lambda options: model_edits.without_model(options, node.name))
        else:
            self.edit(self.form.toggle, self.families.families_at(node))

    def on_family_tree_cleared(self, message: FamilyTree.Cleared) -> None:
        node, families = message.node, self.families.families_at(message.node)
        if node.kind == "hyperparameter":
            self.edit(self.form.set_values, self.families.choices[node.family], node.name, "")
        elif node.kind == "model":
            self.edit(self.draft.edit, lambda options: model_edits.without_model(options, node.name))
        else:
            self.edit(self.draft.edit, lambda options: model_edits.without_values(options, families))

    def on_family_tree_singled_out(self, message: FamilyTree.SingledOut) -> None:
        self.edit(
            self.draft.edit,
            lambda options: model_edits.only(options, self.families.families_at(message.node)),
        )

    @worker()
    async def on_family_tree_values_wanted(self, message: FamilyTree.ValuesWanted) -> None:
        node, choice = message.node, self.families.choices[message.node.family]

        def accept(text: str) -> None:
            self.form.set_values(choice, *((node.name, text) if node.name else _name_and_values(text)))

        asked = (VALUES_PROMPT, choice.values.get(node.name, "")) if node.name else (OTHER_PROMPT, "")
        await self.app.push_screen_wait(AskDialog(f"{choice.family.title} {node.name}", *asked, accept))

    @worker()
    async def on_family_tree_wrap_wanted(self, message: FamilyTree.WrapWanted) -> None:
        family = self.families.choices[message.node.family].family
        dialog = PickDialog(
            f"Wrap {family.title}", self.form.wrapped(family), accept=lambda name: self._add((name,))
        )
        if answer := await self.app.push_screen_wait(dialog):
            self.families.reveal(answer)

    def check(self) -> None:
        self.draft.check_models()

    def show_draft(self) -> None:
        setup, problem = self.draft.setup, self.draft.problem
        if setup:
            plan = setup.plan
            self.title = " › ".join(filter(None, [self.draft.dataset.name, listed(plan.targets, 2)]))
            self.sub_title = f"{plan.task_title} · {plan.scheme.description}"
        advice = Span(" Fix it here or on the Columns screen, or reset the models in the palette.", MUTED)
        self.cost.show(
            [
                _cost(setup)
                if setup and not problem
                else Words([Span(f"Cannot run: {in_labels(problem)}", BAD), advice])
            ]
        )
        if self.draft.is_started:
            self.cost.show([Words("These choices have a run already, and Enter goes back to it.", BEST)])
        self.families.show_families(self.form.families())
        self.settings.reload()
        self.command.show([Words([Span("$ ", MUTED), self.draft.options.command_line()], MUTED)])

    @worker(HOLDS_KEYS)
    async def action_start(self) -> None:
        with saying_if_slow(self, "Starting the run…"):
            self.post_message(OpenResults(await in_thread(self.draft.start)))

    def action_switch(self) -> None:
        self.set_focus(self.families if self.focused is self.settings else self.settings)

    @worker()
    async def action_add(self) -> None:
        if answer := await ask_for(self.app, self.form.more_models(), lambda name, models: self._add(models)):
            self.families.reveal(answer[0])

    def action_metric(self) -> None:
        self.action_setting("metric")

    def action_setting(self, name: str) -> None:
        if setting := next((each for each in self.form.settings() if each.name == name), None):
            self.settings.ask(setting)
        else:
            self.notify("This kind of run has no such setting.", severity="warning")

    def action_command(self) -> None:
        self.app.push_screen(
            CopyDialog("The same run as a command", self.draft.options.command_line(), "command.txt")
        )

    def action_reset(self) -> None:
        self.edit(self.draft.edit, model_edits.afresh)

    def _add(self, models: tuple[str, ...]) -> None:
        self.draft.edit(lambda options: model_edits.with_models(options, models))


def _cost(setup: Setup) -> Words:
    skipped, up_to = len(setup.candidates) - len(setup.to_fit), "up to " * setup.may_stop_early
    return Words(
        [
            *(f"Try {up_to}", Span(count(len(setup.to_fit), "model"), BEST)),
            *(" in about ", Span(rough_duration(setup.seconds), BEST), "."),
            Span(" " if up_to else f" That is {count(setup.fits, 'fit')}. ", MUTED),
            Span(f"With a private copy of the table, it takes up to {size(setup.file_bytes)}.", MUTED),
            Span(f" {skipped:,} more will be skipped." * bool(skipped), WARNING),
            Span(setup.download and f" {setup.download}", WARNING),
        ]
    )


def _name_and_values(text: str) -> tuple[str, str]:
    if found := re.fullmatch(r"(\w+)\s*=(.+)", text):
        return found[1], found[2]
    raise SpotcheckError("Write the name, then = and the values: min_samples_split=2,10.")
