"""What can be changed about a plot, as settings of a form."""

from spotcheck.api.inspection import PlotRequest
from spotcheck.api.plot_settings import series_names, variable_parameters
from spotcheck.api.requests import PlotOptions
from spotcheck.api.run import Run
from spotcheck_tui.forms.form import Choice, Setting
from spotcheck_tui.render.text import count

GOALS = (
    Choice("f1", "f1", "The highest F1"),
    Choice("precision=0.9", "precision=0.9", "The highest recall at that precision"),
    Choice("recall=0.9", "recall=0.9", "The highest precision at that recall"),
    Choice("costs=1:5", "costs=1:5", "The least cost, where a false alarm costs 1 and a miss 5"),
)


def plot_setting(run: Run, question: PlotRequest, name: str) -> Setting:
    plan, choices = run.plan, list(GOALS)
    if name == "label":
        choices = [Choice(label, label) for label in plan.labels or plan.outputs]
    elif name == "series":
        choices = [Choice(label, label) for label in series_names(run)]
    elif name == "row":
        choices = []
    elif name == "by":
        columns = sorted(plan.schema.columns, key=lambda column: column.kind not in ("category", "date"))
        if question.plot == "effect":
            columns = [c for c in plan.schema.columns if c.name in plan.schema.features]
        choices = [Choice(c.name, c.name, f"{c.kind}, {count(c.distinct, 'value')}") for c in columns]
        choices.insert(0, Choice(None, "Several columns", "the usual ones, side by side"))
    elif name == "param":
        choices = [Choice(name, name, "over its usual range") for name in variable_parameters(run, question)]
    options = PlotOptions(**{name: getattr(question, name)})
    return Setting.of(options, name, choices=choices, is_open=name in ("param", "threshold"))
