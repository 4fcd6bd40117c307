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
        description="Multi-task lasso: keeps the same few columns for every target",
        estimators=regressor("MultiTaskLasso"),
        grid={"alpha": (0.001, 0.01, 0.1)},
        named_by=("alpha",),
        space=dict(ALPHA),
    ),
    multitask(
        "mten",
        description="Multi-task elastic net: the same, blended with the ridge penalty",
        estimators=regressor("MultiTaskElasticNet"),
        grid={"alpha": (0.001, 0.01, 0.1), "l1_ratio": (0.5,)},
        named_by=("alpha", "l1_ratio"),
        space=ALPHA | {"l1_ratio": linear_range(0.05, 1.0)},
    ),
)
