"""Imported once by the fork server, so that every worker starts with these already loaded."""

import gc
from contextlib import suppress

import sklearn.compose
import sklearn.ensemble
import sklearn.impute  # noqa: F401

with suppress(Exception):  # the catalog explains an XGBoost that cannot load
    import xgboost  # noqa: F401

gc.freeze()  # or the collector would copy every inherited page
