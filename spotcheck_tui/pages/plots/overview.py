"""A model's first page: a few metrics, its mistakes, and the columns that matter."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from spotcheck.api.inspection import PlotResult, key_metrics
from spotcheck_tui.pages.plots import clusters, curves, errors, explanations, forecasts, model, refits
from spotcheck_tui.render.blocks import Beside, Block, Heading, Table


def overview(answer: PlotResult, in_place_of_fits: Sequence[Block] = ()) -> list[Block]:
    return [
        model.standing(answer, with_name=True),
        Beside(list(_parts(answer, in_place_of_fits)), is_cut=True),
    ]


def _parts(answer: PlotResult, in_place_of_fits: Sequence[Block]) -> Iterator[list[Block]]:
    """The most important first, since a small screen shows only those."""
    parts = answer.parts

    def part(title: str, *blocks: Block) -> list[Block]:
        return [Heading(title, 4), *(replace(b, is_cut=True) if isinstance(b, Table) else b for b in blocks)]

    if answer.numbers["metrics"]:
        stability = [clusters.stability_sentence(parts["stability"])] if "stability" in parts else []
        yield part("Scores", model.metric_table(answer, key_metrics(answer.board)), *stability)
    if "confusion" in parts:
        yield part("Confusion matrix", errors.confusion_matrix(parts["confusion"].numbers))
    if "future" in parts:
        which = parts["future"].numbers["series"]
        yield part(
            "Next steps" + f" of {which}" * bool(which),
            forecasts.future_chart(parts["future"], is_brief=True),
        )
    if "forecast" in parts:
        which = parts["forecast"].numbers["series"]
        yield part(
            "Past forecasts" + f" of {which}" * bool(which),
            forecasts.course_chart(parts["forecast"], is_brief=True),
        )
        yield part("Error by step", forecasts.step_chart(parts["horizon"]))
    elif "residuals" in parts:
        yield part("Predicted against actual", errors.predicted_against_actual(parts["residuals"].numbers))
    if "targets" in parts:
        yield part("By target", errors.target_table(parts["targets"], metrics=1))
    matter = answer.board.plan.wording.main_columns
    if "clusters" in parts:
        yield part("Clusters", clusters.cluster_table(parts["clusters"].numbers))
    elif "importance" in parts:
        yield part(matter, refits.main_columns(parts["importance"]))
    elif in_place_of_fits:
        yield part(matter, *in_place_of_fits)
    if "effect" in parts:
        yield part("Effects", *explanations.effects_in_words(parts["effect"]))
    if answer.numbers["base_models"]:
        yield part("Base models", model.base_models(answer))
    if "map" in parts:
        yield part("Cluster map", clusters.map_chart(parts["map"].numbers))
    for name, title in {"roc": "ROC curve", "precision-recall": "Precision-recall"}.items():
        if name in parts:
            against = f" of {parts[name].numbers['class']!r}" * ("classes" in parts[name].numbers)
            yield part(title + against, curves.ranking_chart(parts[name], with_folds=False))
    if "residuals" in parts:
        yield part("Residuals", errors.residual_chart(parts["residuals"].numbers))
    yield part("Model", *model.facts_in_brief(answer))
    if len(answer.numbers["scores"]) > 1 and answer.parts and answer.numbers["on"] != "holdout":
        yield part("By fold", *model.by_fold(answer))
