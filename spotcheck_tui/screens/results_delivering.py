"""The Results screen's keys for exporting and predicting."""

from spotcheck_tui.screens.results_control import RunControl


class DeliveringKeys(RunControl):
    pass
