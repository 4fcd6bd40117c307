"""Made-up customers, and a log of their purchases that runs past the time of the prediction."""

import numpy as np
import pandas as pd

CUTOFF = pd.Timestamp("2024-07-01")


def shop(customers=300, seed=0, first=1):
    """Keen customers buy more often. `y` says who buys after CUTOFF, so the later rows give it away."""
    random = np.random.default_rng(seed)
    keen = random.random(customers) < 0.5
    ids = np.repeat(np.arange(first, first + customers), 1 + random.poisson(np.where(keen, 12, 1.5)))
    purchases = pd.DataFrame(
        {
            "customer_id": ids,
            "date": pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(0, 220, len(ids)), "D"),
            "dollars": random.lognormal(3, 1, len(ids)).round(2),
            "aisle": random.choice(["food", "toys", "books"], len(ids)),
        }
    )
    main = pd.DataFrame(
        {
            "id": np.arange(first, first + customers),
            "as_of": CUTOFF,
            "age": random.integers(18, 80, customers),
        }
    )
    has_returned = main.id.isin(purchases.customer_id[purchases.date >= CUTOFF])
    return main.assign(y=np.where(has_returned, "yes", "no")), purchases


def write_shop(**settings):
    main, purchases = shop(**settings)
    main.to_csv("customers.csv", index=False)
    purchases.to_csv("purchases.csv", index=False)
    return main, purchases
