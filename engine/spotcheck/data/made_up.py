"""Synthetic sample tables, which describe no real customer, house or shop.

They use RandomState, whose numbers are the same in every version of NumPy.
"""

import numpy as np
import pandas as pd
from numpy.random import RandomState


def churn() -> pd.DataFrame:
    return _customers(RandomState(0), rows=2000, first_id=10001, fee_rise=0.0)


def churn_later() -> pd.DataFrame:
    return _customers(RandomState(1), rows=600, first_id=12001, fee_rise=9.0)


def _customers(random: RandomState, rows: int, first_id: int, fee_rise: float) -> pd.DataFrame:
    """Generate customers. `refund` is a planted leak: it is paid only after a customer has left."""
    plan = random.choice(3, rows, p=[0.45, 0.35, 0.2])
    contract = random.choice(3, rows, p=[0.5, 0.3, 0.2])
    days = random.randint(0, 1800, rows)
    age = random.normal(44, 14, rows).clip(18, 85).round()
    fee = (22 + 14 * plan + fee_rise + random.normal(0, 5, rows)).round(2)
    calls = random.poisson(1.5, rows)
    hours = random.gamma(3, 4, rows).round(1)
    log_odds = (
        np.array([-1.9, -3.6, -4.6])[contract]
        + 0.9 * np.maximum(calls - 1, 0)
        + 0.04 * (fee - 32)
        + 1.8 * (hours < 6)
        + 1.4 * (age < 30) * (contract == 0)
        + (days - 900) / 1200
    )
    has_left = random.logistic(size=rows) < log_odds
    return pd.DataFrame(
        {
            "customer_id": [f"C{first_id + row}" for row in range(rows)],
            "joined": pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D"),
            "region": random.choice(["north", "south", "east", "west"], rows),
            "age": np.where(random.rand(rows) < 0.08, np.nan, age),
            "plan": np.array(["basic", "standard", "premium"])[plan],
            "contract": np.array(["monthly", "one year", "two years"])[contract],
            "monthly_fee": fee,
            "weekly_hours": hours,
            "support_calls": calls,
            "refund": (has_left * fee * random.uniform(0.05, 1, rows)).round(2),
            "churned": np.where(has_left, "yes", "no"),
        }
    )


def houses() -> pd.DataFrame:
    """Generate house prices. `transfer_tax` is a planted copy of the target: it is 4% of the price."""
    random, rows = RandomState(0), 1500
    district = random.choice(5, rows, p=[0.15, 0.2, 0.25, 0.25, 0.15])
    style = random.choice(3, rows, p=[0.45, 0.3, 0.25])
    area = (np.array([62, 98, 140])[style] * random.lognormal(0, 0.25, rows)).round()
    built = random.randint(1900, 2020, rows)
    energy = np.digitize(built + random.normal(0, 25, rows), [1930, 1960, 1990])
    station = random.gamma(2, 0.7, rows).round(1)
    price = (
        np.array([9800, 8200, 6400, 5600, 4700])[district]
        * area**0.85
        * np.array([1, 1.05, 1.2])[style]
        * (1 + 0.04 * energy)
        * (1 + 0.35 * ((built - 1968) / 60) ** 2)
        * (1 + 0.25 * np.exp(-station))
        * random.lognormal(0, 0.08, rows)
    ).round(-3)
    return pd.DataFrame(
        {
            "house_id": [f"H{1001 + row}" for row in range(rows)],
            "district": np.array(["centre", "harbour", "park", "mill", "outskirts"])[district],
            "style": np.array(["flat", "terraced", "detached"])[style],
            "area": area,
            "rooms": (area / 28 + random.normal(0, 0.6, rows)).clip(1).round(),
            "built": built,
            "energy_class": pd.Series(np.array(list("DCBA"))[energy]).mask(random.rand(rows) < 0.15),
            "km_to_station": np.where(random.rand(rows) < 0.04, np.nan, station),
            "transfer_tax": price * 0.04,
            "price": price,
        }
    )


def reviews() -> pd.DataFrame:
    """Generate reviews of three remarks each, whose opinions roughly agree with the stars."""
    random, rows = RandomState(0), 1200
    parts = ["the handle", "the lid", "the finish", "the packaging", "the manual", "the cable", "delivery"]
    opinions = [
        ["was awful", "is useless", "was a disgrace"],
        ["is flimsy", "was not good", "disappointed me"],
        ["is acceptable", "was as described", "is not bad"],
        ["is good", "pleased me", "is sturdy"],
        ["is superb", "was perfect", "delighted me"],
    ]
    price = random.lognormal(3.5, 0.5, rows).round(2)
    liking = random.normal(2.4, 1.2, rows) + 0.6 * np.log(price / 33)
    tones = (liking[:, None] + random.normal(0, 0.8, (rows, 3))).round().clip(0, 4).astype(int)
    remarks = [[f"{random.choice(parts)} {random.choice(opinions[tone])}" for tone in row] for row in tones]
    return pd.DataFrame(
        {
            "review_id": [f"R{5001 + row}" for row in range(rows)],
            "product": random.choice(["kettle", "toaster", "blender", "iron"], rows),
            "price": price,
            "review": [f"{first.capitalize()}, {second}, and {third}." for first, second, third in remarks],
            "stars": 1 + liking.round().clip(0, 4),
        }
    )


def purchases() -> pd.DataFrame:
    """Generate purchases. Each customer buys at a rate of their own, until they leave."""
    random, customers, days = RandomState(0), 2000, 456
    first = random.randint(0, 300, customers)
    span = np.minimum(random.exponential(400, customers), days - first)
    buyer = np.repeat(np.arange(customers), 1 + random.poisson(span * random.gamma(1.5, 0.012, customers)))
    is_later = np.diff(buyer, prepend=-1) == 0
    day = first[buyer] + (is_later * span[buyer] * random.rand(len(buyer))).astype(int)
    columns = {
        "customer": 1001 + buyer,
        "date": pd.Timestamp("2024-01-01") + pd.to_timedelta(day, "D"),
        "aisle": random.choice(["books", "garden", "kitchen", "toys"], len(buyer), p=[0.4, 0.1, 0.3, 0.2]),
        "dollars": random.lognormal(3, 0.7, len(buyer)).round(2),
    }
    return pd.DataFrame(columns).sort_values(["date", "customer"], ignore_index=True)


def shoppers() -> pd.DataFrame:
    """Generate the customers of `purchases`, with whether each bought again in 2025."""
    log, as_of = purchases(), pd.Timestamp("2025-01-01")
    has_returned = log.groupby("customer")["date"].max() >= as_of
    columns = {
        "customer": has_returned.index.to_numpy(),
        "age": RandomState(1).randint(18, 80, len(has_returned)),
        "as_of": as_of,
        "returned": np.where(has_returned, "yes", "no"),
    }
    return pd.DataFrame(columns)


def sales() -> pd.DataFrame:
    """Generate daily sales. The last 14 days have planned promotions, but no sales or temperature yet."""
    random, dates = RandomState(0), pd.date_range("2023-01-01", "2025-01-14")
    day, is_past = np.arange(len(dates)), dates.year < 2025
    summer = -np.cos(2 * np.pi * (dates.day_of_year.to_numpy() - 15) / 365)
    temperature = (11 + 8 * summer + random.normal(0, 3, len(day))).round(1)
    seasonality = np.array([0.85, 0.8, 0.9, 0.95, 1.2, 1.45, 0.85])[dates.day_of_week] * (1 + 0.15 * summer)
    stores = []
    for store, size, growth in (("airport", 120, 0.3), ("centre", 340, 0.1), ("mall", 210, -0.05)):
        has_promotion = np.repeat(random.rand(len(day)) < 0.15, 3)[: len(day)]
        level = size * (1 + growth * day / 365) * np.exp(random.normal(0, 0.01, len(day)).cumsum())
        sold = random.poisson(level * seasonality * (1 + 0.3 * has_promotion))
        columns = {
            "date": dates,
            "store": store,
            "promotion": np.where(has_promotion, "yes", "no"),
            "temperature": np.where(is_past, temperature, np.nan),
            "sales": np.where(is_past, sold, np.nan),
        }
        stores.append(pd.DataFrame(columns))
    return pd.concat(stores).sort_values(["date", "store"], ignore_index=True)
