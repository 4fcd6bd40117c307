"""The Results screen's keys for tuning and stacking."""

from spotcheck_tui.screens.results_control import RunControl


class ImprovingKeys(RunControl):
    pass
