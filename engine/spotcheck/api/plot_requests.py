"""A plot as a command or Python asks for it: checking its options, and answering it in full."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict, replace

from spotcheck.api.extra_fits import ExtraFits
from spotcheck.api.inspection import PLOTS, Inspection, PlotRequest, PlotResult, plot_named
from spotcheck.api.requests import PlotOptions
from spotcheck.errors import SpotcheckError
from spotcheck.options import flags_of, specs_of, split_list
from spotcheck.ranking.leaderboard import Progress


def plot_request(
    inspection: Inspection,
    name: str | None,
    models: Sequence[str],
    settings: PlotOptions,
    lists_rows: bool = False,
) -> PlotRequest:
    """Return the request for a plot. Without a name, it is the first plot that takes all the settings."""
    given = {key: value for key, value in asdict(settings).items() if value not in (None, False, ())}
    implied = (plot.name for plot in PLOTS.values() if given and set(given) <= set(plot.settings))
    usual = inspection.default_plot(len(models), lists_rows=lists_rows)
    plot = plot_named(name or next(implied, usual), inspection.run.plan)
    for key in set(given).difference(plot.settings):
        flag = flags_of(key, specs_of(PlotOptions)[key])[0]
        others = ", ".join(other.name for other in PLOTS.values() if key in other.settings)
        raise SpotcheckError(f"{flag} has no meaning for {plot.name}. It goes with {others}.")
    if lists_rows:
        plot.check_lists_rows()
    if "cell" in given:
        given["cell"] = split_list(given["cell"])
        if len(given["cell"]) != 2:
            raise SpotcheckError("--cell takes two classes, the actual and then the predicted: --cell M,B.")
    return replace(PlotRequest(plot.name, tuple(models)), **given)


def answer_with_parts(
    inspection: Inspection, request: PlotRequest, watch: Callable[[Progress], None]
) -> PlotResult:
    """Return a plot and its related plots, after making the fits that it needs and any that are quick."""
    answer = inspection.page(request, inspection.answer_with_fits(request, watch))
    wanted, is_quick = inspection.overview_fits(answer)
    if is_quick:
        with suppress(SpotcheckError):  # such as a run that is read-only
            ExtraFits(inspection.run, wanted).wait(watch)
            return inspection.page(request)
    return answer
