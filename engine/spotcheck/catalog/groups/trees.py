"""Single trees and the ensembles that average them."""

from functools import partial

from spotcheck.catalog.family import Family, Sharing, both, count_range, linear_range, one_of
from spotcheck.catalog.growth import tree_bytes, trees

tree_family = partial(Family, group="Trees and forests", view="none", scale_free=True, memory=tree_bytes)

TREE = {"max_depth": None, "min_samples_leaf": 1}
TREE_SPACE = {"max_depth": count_range(2, 20), "min_samples_leaf": count_range(1, 50)}
FOREST = {"n_estimators": 100} | TREE
FOREST_SPACE = {
    "n_estimators": one_of(100, 300),
    "max_features": linear_range(0.1, 1.0),
    "min_samples_leaf": count_range(1, 25),
}
FIRST_TREES = Sharing(("n_estimators",), "spotcheck.catalog.sharing.first_members")

FAMILIES = (
    tree_family(
        "cart",
        "Decision tree",
        description="Easy to read, but quick to overfit",
        estimators=both("sklearn.tree.DecisionTree"),
        cost=trees(5e-8, 0.001),
        prior=0.15,
        defaults=TREE,
        space=dict(TREE_SPACE),
        monotone="monotonic_cst",
        class_weights=True,
    ),
    tree_family(
        "extra",
        "Extra tree (single)",
        description="One randomised tree, for use inside a wrapper",
        estimators=both("sklearn.tree.ExtraTree"),
        cost=trees(8e-9, 0.001, subset=True, sorts=False),
        prior=0.05,
        defaults=TREE,
        space=dict(TREE_SPACE),
        monotone="monotonic_cst",
        class_weights=True,
    ),
    tree_family(
        "rf",
        "Random forest",
        description="A safe choice that needs no tuning",
        estimators=both("sklearn.ensemble.RandomForest"),
        cost=trees(2e-8, 0.0008, subset=True),
        prior=0.7,
        defaults=FOREST,
        space=dict(FOREST_SPACE),
        sharing=FIRST_TREES,
        monotone="monotonic_cst",
        class_weights=True,
    ),
    tree_family(
        "et",
        "Extra trees",
        description="Like a random forest, but smoother and faster",
        estimators=both("sklearn.ensemble.ExtraTrees"),
        cost=trees(6e-9, 0.0006, subset=True, sorts=False),
        prior=0.6,
        defaults=FOREST,
        space=dict(FOREST_SPACE),
        sharing=FIRST_TREES,
        monotone="monotonic_cst",
        class_weights=True,
    ),
    tree_family(
        "bag",
        "Bagged trees",
        description="A forest for tables in which few columns matter",
        estimators=both("sklearn.ensemble.Bagging"),
        cost=trees(2.5e-8, 0.0015),
        prior=0.45,
        fixed={"n_estimators": 100},
        defaults={"n_estimators": 10, "max_features": 1.0},
        space={"max_samples": linear_range(0.2, 1.0), "max_features": linear_range(0.3, 1.0)},
    ),
)
