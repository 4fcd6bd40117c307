"""Joining a related table by keyboard."""

from tests.support.shops import write_shop
from tests.support.user import opened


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
