"""`spotcheck inspect`"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

import click
from rich.console import Group, RenderableType
from rich.text import Text

from spotcheck.errors import SpotcheckError
from spotcheck.options import split_list
from spotcheck_tui.cli.shared import (
    ascii_option,
    console,
    engine_options,
    json_option,
    print_json,
    print_page,
    run_argument,
    split_lists,
    tell,
    to_options,
)
from spotcheck_tui.render.styles import MUTED, STRONG
from spotcheck_tui.render.text import count, listed

if TYPE_CHECKING:
    from spotcheck.analysis.plot_data import PlotRequest
    from spotcheck.api.inspection import Inspection, PlotResult

Result = TypeVar("Result")
FLAGS = {"label": "--class", "by": "--by", "param": "--param", "threshold": "--threshold"}
FLAGS |= {"cell": "--cell", "shares": "--shares"}
HEIGHTS = (22, 28)
WIDEST = 140


class ListingPlots(click.Command):
    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        from spotcheck.analysis.plots import DECLARED

        with formatter.section("Plots"):
            formatter.write_dl([(p.name, p.shows + (" (new fits)." if p.spec else ".")) for p in DECLARED])


@click.command(cls=ListingPlots, short_help="See why a model wins: confusion, curves, importance, rows.")
@run_argument
@click.option("--models", multiple=True, metavar="A,B", help="Default: the winner. A family means its best.")
@click.option("--plot", metavar="NAME", help="One of the plots below. Default: summary.")
@click.option("--on", type=click.Choice(["folds", "holdout"]), help="The holdout counts as a look.")
@click.option("--by", metavar="COLUMN", help="The score for each value of this column.")
@click.option("--class", "label", metavar="LABEL", help="The class to set against the rest.")
@click.option("--param", metavar="NAME[=VALUES]", help="The parameter that the validation curve varies.")
@click.option("--threshold", metavar="GOAL", help="A number, f1, precision=0.9, recall=0.9 or costs=1:5.")
@click.option("--keep-threshold", is_flag=True, help="Keep that number for this model, or that goal for all.")
@click.option("--forget-threshold", is_flag=True, help="Go back to the run's own threshold.")
@click.option("--cell", metavar="ACTUAL,PREDICTED", help="List the rows behind a cell of the matrix.")
@click.option("--shares", is_flag=True, help="The matrix in shares of each actual class.")
@click.option(
    "--top", type=click.IntRange(1), default=10, metavar="N", help="How many rows or models to list."
)
@click.option("--out", type=click.Path(), metavar="FILE", help="Save all the rows that the plot lists.")
@click.option("--predictions", type=click.Path(), metavar="FILE", help="Save every out-of-fold prediction.")
@click.option("--overwrite", is_flag=True, help="Replace a file that exists.")
@engine_options("metric", "plugin")
@json_option
@ascii_option
def inspect(reference: str, as_json: bool, ascii_only: bool, overwrite: bool, **values: Any) -> None:
    """Print one plot of a model of RUN, or of several side by side. New fits are saved in the run."""
    from spotcheck.api.inspection import Inspection
    from spotcheck.api.runs import open_run
    from spotcheck.data.write import check_new
    from spotcheck_tui.render.detail_curves import kept_words

    options = to_options(None, {name: values[name] for name in ("metric", "plugin")})
    inspection = Inspection(open_run(reference))
    question = _question(values, options.metric, inspection.run.plan.task)
    for path in filter(None, (values["out"], values["predictions"])):
        inspection.run.check_not_its_table(path)
        check_new(path, overwrite)
    if values["forget_threshold"]:
        inspection.forget_threshold(question)
    answer = _with_fits(lambda: inspection.answer(question), inspection, ascii_only)
    if values["keep_threshold"]:
        inspection.keep_threshold(answer)
        answer = inspection.answer(question)
        tell(kept_words(answer.numbers))
    _save(inspection, question, values, overwrite)
    if as_json:
        print_json(answer.numbers)
    else:
        print_page(lambda width: _page(inspection, answer, min(width, WIDEST)), ascii_only)


def _question(values: dict[str, Any], metric: str | None, task: str) -> "PlotRequest":
    from spotcheck.analysis.plot_data import PlotRequest
    from spotcheck.analysis.plots import DECLARED, plot_named
    from spotcheck.tasks.registry import TASKS

    models = split_lists(values["models"])
    given = {name: values[name] for name in FLAGS if values[name] not in (None, False)}
    about_threshold = values["keep_threshold"] or values["forget_threshold"]
    if values["keep_threshold"] and ("threshold" not in given or values["forget_threshold"]):
        raise SpotcheckError("--keep-threshold goes with --threshold, and not with --forget-threshold.")
    implied = (p.name for p in DECLARED if given and set(given) <= set(p.settings))
    usual = "summary" if len(models) < 2 else "difference" if len(models) == 2 else "time"
    rows = "mistakes" if TASKS[task].predicts else "clusters"
    usual = rows if values["out"] and len(models) < 2 else usual
    plot = plot_named(values["plot"] or ("threshold" if about_threshold else next(implied, usual)), task)
    for name in given:
        if name not in plot.settings:
            takers = ", ".join(other.name for other in DECLARED if name in other.settings)
            raise SpotcheckError(f"{FLAGS[name]} has no meaning for {plot.name}. It goes with {takers}.")
    if values["out"]:
        plot.check_lists_rows()
    if "cell" in given:
        given["cell"] = split_list(given["cell"])
        if len(given["cell"]) != 2:
            raise SpotcheckError("--cell takes two classes, the actual and then the predicted: --cell M,B.")
    return PlotRequest(plot.name, models, values["on"] == "holdout", metric, top=values["top"], **given)


def _with_fits(ask: Callable[[], Result], inspection: "Inspection", ascii_only: bool) -> Result:
    from spotcheck.api.inspection import ExtraFits, FitsNeeded
    from spotcheck_tui.cli.watch import status
    from spotcheck_tui.render.details import fits_line

    try:
        return ask()
    except FitsNeeded as needed:
        fits = ExtraFits(inspection.run, needed.wanted)
    with status(ascii_only) as draw:
        fits.wait(lambda progress: draw(fits_line(progress, 79)) if draw else None)
    return ask()


def _save(inspection: "Inspection", question: "PlotRequest", values: dict[str, Any], overwrite: bool) -> None:
    from spotcheck.data.write import write_table

    tables = {
        "out": lambda: inspection.listing(question)[1],
        "predictions": lambda: inspection.predictions(question),
    }
    for name, make in tables.items():
        if values[name]:
            table = make()
            write_table(table, values[name], overwrite)
            tell(f"Wrote {count(len(table), 'row')} to {values[name]}.")


def _page(inspection: "Inspection", answer: "PlotResult", width: int) -> RenderableType:
    from spotcheck_tui.render.block_page import page_lines
    from spotcheck_tui.render.blocks import Words
    from spotcheck_tui.render.details import answer_blocks, how_to_read, source_words

    numbers, blocks = answer.numbers, [*answer_blocks(answer), how_to_read(answer)]
    if answer.plot.name == "summary":
        others = [plot.name for plot in inspection.plots_for(numbers["models"]) if plot != answer.plot]
        blocks.append(Words(f"More with --plot: {', '.join(others)}.", MUTED))
    title = Text.assemble(
        (f"{listed(numbers['models'], 2)} › {answer.plot.name}", STRONG),
        (f" · {source_words(numbers)}", MUTED),
    )
    height = min(max(console().height - 3, HEIGHTS[0]), HEIGHTS[1])
    lines = page_lines(blocks, width, height + answer.question.top * ("listed" in numbers))
    for line in lines:
        line.rstrip()
    return Group(title, *lines)
