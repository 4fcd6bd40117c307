"""The imports that the fork server makes once, so that every worker starts with them loaded."""

import gc
from contextlib import suppress
from importlib import import_module

gc.disable()  # imports make no garbage, and looking for it takes a quarter of their time
import_module("scipy.special")  # first: see `prepare_to_load`
import_module("spotcheck.catalog.build")
for booster in ("xgboost", "lightgbm"):
    with suppress(Exception):  # the catalog explains one that cannot load
        import_module(booster)
gc.freeze()  # or the collector would copy every inherited page
gc.enable()
