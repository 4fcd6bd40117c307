"""Linear models that learn several targets together."""

from functools import partial

from spotcheck.catalog.family import Family, linear_range
from spotcheck.catalog.groups.linear import ALPHA, regressor
from spotcheck.catalog.growth import passes

multitask = partial(
    Family,
    group="Several targets",
    cost=passes(6e-8),
    prior=0.4,
    scaled_target=True,
    tasks=("multioutput",),
)

FAMILIES = (
    multitask(
        "mtlasso",
        "Multi-task lasso",
        description="Good where the same few columns drive all targets",
        estimators=regressor("MultiTaskLasso"),
        grid={"alpha": (0.001, 0.01, 0.1)},
        named_by=("alpha",),
        space=dict(ALPHA),
    ),
    multitask(
        "mten",
        "Multi-task elastic net",
        description="Like the multi-task lasso, for correlated columns",
        estimators=regressor("MultiTaskElasticNet"),
        grid={"alpha": (0.001, 0.01, 0.1), "l1_ratio": (0.5,)},
        named_by=("alpha", "l1_ratio"),
        space=ALPHA | {"l1_ratio": linear_range(0.05, 1.0)},
    ),
)
