import numpy as np
import pandas as pd

from spotcheck_tui.pages.table_plots import TABLE_PLOTS
from tests.support.user import opened


async def test_the_likeliest_target_its_task_and_the_data_warnings_are_shown(customers):
    async with opened("customers.csv") as user:
        assert "The target is a guess" in user.line_with("Predict churn")
        assert "The positive class is yes" in user.line_with("binary classification")
        assert "25%" in user.line_with("age")
        assert "excluded" in user.line_with("identifier")
        await user.press("f")
        assert "press x on it" in user.prose


async def test_what_reading_changed_is_listed_and_a_marker_can_be_taken_back(tmp_path):
    rows = [f"{-999 if row in (3, 8) else 20 + row % 9},{row % 2}" for row in range(30)]
    (tmp_path / "t.csv").write_text("\n".join(["Our title", "", "temp,y", *rows, ""]))
    async with opened(str(tmp_path / "t.csv")) as user:
        await user.press("f")
        assert "rows 4, 9" in user.line_with("(a marker)") and "line 1" in user.line_with("Our title")
        await user.press("escape", "g", "c", *"number", "enter")
        await user.press("f")
        assert "marker" not in user.text and "Our title" in user.text


async def test_keys_change_the_target_the_positive_class_or_a_columns_use(customers):
    async with opened("customers.csv") as user:
        await user.press("c", *"no", "enter")
        assert "positive class is no" in user.text
        await user.press("g", "x", "j", "x")
        assert (user.options.keep, user.options.drop) == (("id",), ("age",))
        await user.press("x", "j", "y")
        assert (user.options.target, user.options.drop, user.options.positive) == (("spend",), (), None)
        assert "This is regression" in user.text and "guess" not in user.text
        await user.press("u")
        assert "Predict churn" in user.text


async def test_types_and_roles_are_picked_and_survive_going_back(customers):
    async with opened("customers.csv") as user:
        await user.find("zip")
        await user.press("c", *"categ", "enter")
        await user.find("shop")
        await user.press("c", *"group", "enter")
        await user.press("escape", "escape")
        assert user.screen == "DataScreen"
        await user.press("enter")
        assert (user.options.kind, user.options.group) == (("zip=category",), "shop, town")
        assert "category" in user.line_with("zip")


async def test_an_impossible_task_is_refused_and_the_earlier_one_stays(customers):
    async with opened("customers.csv") as user:
        before = user.options
        await user.press("c", *"regression", "enter")
        assert user.screen == "PickDialog" and "number" in user.app.screen.feedback.blocks[0].text
        await user.press("escape")
        assert user.options == before


async def test_a_misspelt_target_is_explained_and_corrected_in_place(customers):
    async with opened("customers.csv", target=("chrun",)) as user:
        assert "Did you mean 'churn'?" in user.text
        await user.press("G", "y")
        assert "Predict churn" in user.text


async def test_search_and_selection_act_on_many_columns_at_once(customers):
    names = [f"{kind}_{number}" for kind in ("gene", "probe") for number in range(150)]
    wide = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 300)).round(2), columns=names)
    wide.assign(label=["a", "b"] * 10).to_csv("wide.csv", index=False)
    async with opened("wide.csv") as user:
        await user.find("probe")
        await user.press("*", "x")
        assert user.options.drop == tuple(names[150:])
        assert "from 150 features" in user.text


async def test_every_plot_is_reached_by_key_and_drawn_in_ascii(customers):
    expected = {
        "Rows": f"{customers.spend[0]:g}",
        "Target": f"yes {(customers.churn == 'yes').sum()}",
        "Histograms": f"{customers.age.max():g}",
        "Missing": "age 30 25%",
        "By class": f"median {customers.spend[customers.churn == 'yes'].median():.4g}",
        "Correlations": f"{customers.age.corr(customers.spend):.2f}",
        "Scatter": "o no x yes",
    }
    async with opened("customers.csv", ascii_only=True) as user:
        await user.press("p")
        for picture in TABLE_PLOTS.values():
            assert f"[{picture.title}]" in user.text
            assert expected[picture.title] in user.prose
            await user.press("tab")
        await user.press("G")
        assert user.lines[-3].split()[1] == "120"


async def test_a_suspected_leak_is_marked_and_the_header_shows_the_stage():
    async with opened("sample:churn", size=(160, 50)) as user:
        assert "suspected leak" in user.line_with(" refund ")
        assert "Data › Columns › Models › Results › Details" in " ".join(user.lines[0].split())
    async with opened("sample:churn") as user:
        assert user.lines[0].startswith(" 2/5 Columns")
        await user.press("enter")
        assert user.lines[0].startswith(" 3/5 Models")


async def test_a_wide_terminal_shows_the_column_by_class_and_the_selection_chooses_the_scatter(customers):
    async with opened("customers.csv", size=(160, 50)) as user:
        await user.press("g", "j", "space", "space", "k")
        assert "By churn" in user.text
        await user.press("p")
        assert ("↑ spend" in user.text, "→ age" in user.text, "zip" in user.text) == (True, True, False)


async def test_dropping_the_date_column_never_switches_time_ordered_splits_off(customers):
    days = pd.date_range("2024-01-01", periods=len(customers))
    customers.assign(day=days).to_csv("daily.csv", index=False)
    async with opened("daily.csv", target=("spend",)) as user:
        await user.press("G", "x")
        assert "shapes the splits" in user.text
        await user.press("escape", "c", *"excluded", "enter")
        await user.press("enter")
        plan = user.draft.setup.plan
        assert (plan.scheme.kind, "day" in plan.schema.features) == ("time", False)


async def test_a_column_becomes_the_weight_and_a_feature_again(customers):
    async with opened("customers.csv") as user:
        await user.find("spend")
        await user.press("c", *"weight", "enter")
        assert user.options.weight == "spend" and "spend" not in user.draft.table.schema.features
        await user.press("x")
        assert (user.options.weight, user.options.keep) == (None, ())
        await user.find("age")
        await user.press("c", *"weight", "enter")
        assert "is blank" in user.text
        await user.press("escape")
        assert user.options.weight is None
