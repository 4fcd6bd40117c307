import pandas as pd

from tests.support.runs import finished_run
from tests.support.tables import shops
from tests.support.user import opened, watching


async def test_a_horizon_is_one_setting_that_only_a_time_order_offers(customers):
    shops().to_csv("shops.csv", index=False)
    async with opened("shops.csv", target=("sales",)) as user:
        await user.press("enter", "tab", "j", "enter")
        assert "steps of 1 day, with a weekly season, for 3 series by shop" in user.prose
        await user.press(*"10", "enter")
        assert "forecasts of 10 days" in user.text and "--horizon 10" in user.text
        assert "Known in advance" in user.text
    async with opened("customers.csv") as user:
        await user.press("enter")
        assert "Holdout" in user.text and "Horizon" not in user.text


async def test_a_forecast_is_drawn_for_each_series_and_written_without_a_table(inline_runner):
    async with watching(finished_run(shops(), target="sales", horizon=7, models="lr", folds=2)) as user:
        await user.press("enter", "p", *"next", "enter")
        await user.until("The forecast of B for 2024-04-30 is")
        await user.press("p", *"past", "enter")
        await user.until("these forecasts of B have RMSSE")
        await user.press("c", "C", "enter")
        await user.until("these forecasts of C have RMSSE")
        await user.press("tab")
        await user.until("one step ahead")
        await user.press("escape", "P", "enter")
        await user.until("Wrote 21 rows to")
    assert pd.read_csv("forecast.csv").date.min() == "2024-04-30"


async def test_the_palette_finds_the_forecast_of_a_log_whose_target_has_a_line_over_time():
    log = shops()[["date", "sales"]].sample(frac=0.2, random_state=0)
    log.to_csv("log.csv", index=False)
    async with opened("log.csv", size=(160, 50), target=("sales",)) as user:
        await user.press("G")
        await user.until("↑ mean sales")
        await user.press("ctrl+p", *"forecast", "enter", *"2 weeks", "enter")
        await user.until("The rows are summed by week")
        await user.press("enter")
        await user.until("--horizon 2 --every week")
