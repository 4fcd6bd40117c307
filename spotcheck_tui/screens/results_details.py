"""The Results screen's keys for looking into models."""

from spotcheck_tui.screens.results_control import RunControl


class DetailKeys(RunControl):
    pass
