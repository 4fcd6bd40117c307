from spotcheck_tui.app import SpotcheckApp
from spotcheck_tui.widgets.frame import AppScreen
from spotcheck_tui.widgets.row_list import ROWS_MEASURED, RowList
from tests.support.user import using


class Numbers(RowList):
    CAN_SELECT = True

    def __init__(self):
        super().__init__()
        self.drawn = set()

    def cells(self, item):
        self.drawn.add(item)
        return [f"row {item}"]


class NumbersScreen(AppScreen):
    def compose(self):
        self.rows = Numbers()
        self.rows.items = self.rows.matching = list(range(5000))
        yield self.rows


async def test_a_long_list_draws_only_what_is_in_sight_and_keeps_its_selection_through_a_search():
    async with using(SpotcheckApp()) as user:
        await user.app.push_screen(screen := NumbersScreen())
        await user.press("G")
        assert len(screen.rows.drawn) <= ROWS_MEASURED + 24
        await user.press("space", *"/499", "enter", "space", "escape")
        assert screen.rows.selected == [499, 4999]
        assert user.line_with("›").split()[:3] == ["›", "row", "1499"]
