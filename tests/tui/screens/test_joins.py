"""Joining a related table by keyboard."""

import numpy as np
import pandas as pd

import spotcheck
from spotcheck.api.runs import open_run
from tests.support.shops import write_shop
from tests.support.user import opened, watching


async def test_a_table_is_previewed_joined_and_removed():
    write_shop()
    async with opened("customers.csv", target=("y",)) as user:
        await user.press("J")
        await user.answer("purch")
        await user.until("purchases: days since the last")
        assert "linked by id = customer_id" in user.prose
        await user.press("enter")
        assert user.options.join == ("purchases.csv",) and "purchases: count" in user.text
        await user.press("x", "J", "down", "enter", "ctrl+u", "enter")
        assert not (user.options.join or user.options.drop) and "purchases" not in user.text


async def test_predict_asks_for_a_table_that_gives_only_the_key_of_another(inline_runner):
    main, _ = write_shop()
    main[["id"]].assign(town_id=main.id % 25).to_csv("homes.csv", index=False)
    pd.DataFrame({"town_id": range(25), "size": np.arange(25) % 7 / 2}).to_csv("towns.csv", index=False)
    joins = ["homes.csv on id", "towns.csv on homes: town_id=town_id"]
    spotcheck.compare("customers.csv", "y", join=joins, drop=["homes: town_id"], models="lda", folds=3)
    async with watching(open_run("last")) as user:
        await user.until("Linear discriminant")
        await user.press("P")
        await user.answer("customers.csv")
        assert "Which table has the current homes?" in user.prose


async def test_a_link_with_several_readings_offers_them():
    _, purchases = write_shop()
    purchases.assign(sent=purchases.date).to_csv("purchases.csv", index=False)
    async with opened("customers.csv", target=("y",)) as user:
        await user.press("J")
        await user.answer("purch")
        await user.until("before as_of=sent")
        await user.press("down", "enter")
        await user.until("purchases: count")
        await user.press("enter")
        assert user.options.join == ("purchases.csv on id=customer_id before as_of=sent",)
