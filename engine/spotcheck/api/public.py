"""spotcheck from Python."""

import os
import time
from typing import Any

from spotcheck.api.launch import check_destination, start_run, warm_up
from spotcheck.api.run import Run
from spotcheck.catalog.plugins import load_plugins
from spotcheck.options import Options


def start(data: "str | os.PathLike[str]", detach: bool = False, **choices: Any) -> Run:
    """Start a run and return at once."""
    from spotcheck.api.setup import prepare_run
    from spotcheck.data.read import read_table

    began, options = time.time(), Options.from_keywords(os.fspath(data), choices)
    check_destination(options)
    warm_up()
    load_plugins(options.plugin)
    return start_run(prepare_run(read_table(options), options), detach, began)
