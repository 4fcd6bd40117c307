"""How one table is read."""

from textual.app import ComposeResult

from spotcheck.api.sources import Place, TableChoices
from spotcheck_tui.forms.reading import ReadingForm
from spotcheck_tui.screens.data.preview import Preview
from spotcheck_tui.widgets.form import SettingList
from spotcheck_tui.widgets.frame import AppScreen, Footer, Header
from spotcheck_tui.widgets.page import Page


class ReadingScreen(AppScreen):
    """Change whatever was guessed wrongly about this table. The preview follows each change."""

    STAGE = "Data"

    def __init__(self, choices: TableChoices, place: Place, tables: tuple[str, ...] = ()) -> None:
        super().__init__()
        self.title, self.sub_title = place.title, "How should it be read?"
        self.choices, self.form = choices, ReadingForm(choices.options_for(place))
        self.form.tables = tables
        self.settings, self.about, self.preview = (
            SettingList(self.form, "panel"),
            Page(id="about"),
            Preview(""),
        )
        self.is_submitted = False

    def compose(self) -> ComposeResult:
        yield from (Header(), self.settings, self.about, self.preview, Footer())

    def on_mount(self) -> None:
        self.settings.reload()
        self.preview.show_table("Preview", self.form.request)

    def on_row_list_changed(self) -> None:
        self.about.show(self.settings.about)
        found = self.preview.sheets, self.preview.tables or self.form.tables
        if (self.form.sheets, self.form.tables) != found:
            self.form.sheets, self.form.tables = found
            self.settings.reload()

    def on_setting_list_edited(self) -> None:
        self.choices.keep(self.form.request)
        self.preview.show_table("Preview", self.form.request)

    def on_setting_list_submitted(self) -> None:
        self.is_submitted = True
        self.dismiss()

    def action_back(self) -> None:
        self.dismiss()
