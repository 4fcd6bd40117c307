"""`spotcheck inspect`"""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click

from spotcheck.api.requests import PLOTTING, PlotOptions
from spotcheck.api.runs import open_run
from spotcheck.errors import SpotcheckError
from spotcheck_tui.cli import options as cli
from spotcheck_tui.cli.output import console, print_json, print_page, status, tell
from spotcheck_tui.render.blocks import Block, Words
from spotcheck_tui.render.styles import MUTED
from spotcheck_tui.render.text import capitalised

if TYPE_CHECKING:
    from spotcheck.api.inspection import Inspection, PlotRequest, PlotResult
    from spotcheck.api.leaderboard import Progress

SAVING = "Saving"
MIN_HEIGHT, MAX_HEIGHT = 22, 28
ON_HELP = "Score on the test set. Each use is counted, because reuse makes the score optimistic."
COUNT, FILE = {"type": click.IntRange(1), "metavar": "N"}, {"type": click.Path(), "metavar": "FILE"}


class InspectCommand(cli.Command):
    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        from spotcheck.api.inspection import plots_by_question

        for question, plots in plots_by_question().items():
            with formatter.section(f"Plots for '{question}'" if question else "The default plot"):
                formatter.write_dl([(p.name, p.shows + (" (new fits)." if p.spec else ".")) for p in plots])


@click.command(
    cls=InspectCommand,
    short_help="Look into a model: its metrics, mistakes, effects and reasons.",
    examples=[
        "inspect last",
        "inspect last --plot effect --by age",
        "inspect last --plot reasons --row 12 --set age=30",
        "inspect last --models lda,logistic --plot roc",
    ],
    common=["plot", "models", "metric", "on", "as_json"],
)
@cli.run_argument
@cli.option("--plot", metavar="NAME", help="One of the plots below (default: summary).")
@cli.option(
    "--models",
    multiple=True,
    metavar="NAMES",
    help="Models, or families for their best (default: the winner).",
)
@cli.option("--on", type=click.Choice(["folds", "holdout"]), help=f"holdout: {ON_HELP}")
@cli.request_options(PlotOptions)
@cli.option(
    "--keep-threshold",
    is_flag=True,
    group=PLOTTING,
    help="Save --threshold: a number for this model, or a goal for every model.",
)
@cli.option("--forget-threshold", is_flag=True, group=PLOTTING, help="Go back to the run's own threshold.")
@cli.option("--rows", default=10, group=PLOTTING, help="How many rows to list (default: 10).", **COUNT)
@cli.option("--top", default=10, group=PLOTTING, help="How many models to plot (default: 10).", **COUNT)
@cli.option("--save-rows", group=SAVING, help="Save all the rows that the plot lists.", **FILE)
@cli.option("--predictions", group=SAVING, help="Save every out-of-fold prediction.", **FILE)
@cli.option("--overwrite", is_flag=True, group=SAVING, help="Replace a file that exists.")
@cli.engine_options("metric", "plugin")
@cli.json_option
@cli.ascii_option
def inspect(reference: str, as_json: bool, ascii_only: bool, overwrite: bool, **values: Any) -> None:
    """Print one plot of a model of RUN, or of several side by side. Any new fits are saved in the run."""
    from spotcheck.api import deliver
    from spotcheck.api.inspection import Inspection
    from spotcheck_tui.pages.plots.curves import kept_sentence

    settings = cli.to_request(PlotOptions, values)
    options = cli.to_options(None, {name: values[name] for name in ("metric", "plugin")})
    inspection = Inspection(open_run(reference))
    question = _question(inspection, settings, values, options.metric)
    for path in filter(None, (values["save_rows"], values["predictions"])):
        inspection.run.check_not_input_table(path)
        deliver.check_writable(path, overwrite)
    if values["forget_threshold"]:
        inspection.forget_threshold(question)
    answer = _answer(inspection, question, ascii_only, with_parts=not as_json)
    if values["keep_threshold"]:
        inspection.keep_threshold(answer)
        answer = inspection.answer(question)
        tell(kept_sentence(answer))
    tables = {"save_rows": lambda asked: inspection.listing(asked)[1], "predictions": inspection.predictions}
    for path, table in ((values[name], make(question)) for name, make in tables.items() if values[name]):
        tell(deliver.save_rows(table, path, overwrite))
    if as_json:
        print_json(answer.numbers)
    else:
        height = min(max(console().height - 3, MIN_HEIGHT), MAX_HEIGHT)
        height += question.top * ("listed" in answer.numbers)
        print_page(_page(inspection, answer), ascii_only, 0 if answer.parts else height)


def _question(
    inspection: "Inspection", settings: PlotOptions, values: dict[str, Any], metric: str | None
) -> "PlotRequest":
    from spotcheck.api.inspection import PLOTS
    from spotcheck.api.leaderboard import as_typed
    from spotcheck.api.plot_requests import plot_request

    models = as_typed(inspection.run.leaderboard(metric), cli.split_lists(values["models"]))
    if values["keep_threshold"] and (settings.threshold is None or values["forget_threshold"]):
        raise SpotcheckError("--keep-threshold goes with --threshold, and not with --forget-threshold.")
    implied = "threshold" if values["keep_threshold"] or values["forget_threshold"] else None
    request = plot_request(inspection, values["plot"] or implied, models, settings, bool(values["save_rows"]))
    top = values["top"] if PLOTS[request.plot].models == "board" else values["rows"]
    return replace(request, on_holdout=values["on"] == "holdout", metric=metric, top=top)


def _answer(
    inspection: "Inspection", question: "PlotRequest", ascii_only: bool, with_parts: bool
) -> "PlotResult":
    from spotcheck.api.plot_requests import answer_with_parts
    from spotcheck_tui.pages.progress import fits_progress

    with status(ascii_only) as draw:

        def watch(progress: "Progress") -> None:
            if draw:
                draw(fits_progress(progress) if progress.total else Words(capitalised(progress.stage)))

        if with_parts:
            return answer_with_parts(inspection, question, watch)
        return inspection.answer_with_fits(question, watch)


def _page(inspection: "Inspection", answer: "PlotResult") -> list[Block]:
    from spotcheck_tui.pages.plots.registry import titled_plot_page

    page = titled_plot_page(answer)
    if answer.plot.name == "summary":
        others = [plot.name for plot in inspection.plots_for(answer.numbers["models"]) if plot != answer.plot]
        page.append(Words(f"More with --plot: {', '.join(others)}.", MUTED))
    return page
