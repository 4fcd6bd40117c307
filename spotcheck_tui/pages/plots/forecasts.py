"""Pages on a forecast: its next steps, its error by step ahead, and its course beside what happened."""

from spotcheck.api.inspection import Numbers, PlotResult
from spotcheck_tui.pages.summary import baseline_words
from spotcheck_tui.render.blocks import Beside, Block, Chart, Series, Words, number_table
from spotcheck_tui.render.scales import limits_of
from spotcheck_tui.render.styles import STRONG
from spotcheck_tui.render.text import capitalised, number, score, scores_alike

TICKS, TIME_TICKS = 12, 6


def step_chart(answer: PlotResult) -> Chart:
    numbers, steps = answer.numbers, answer.numbers["steps"]
    x, errors, naive = ([step[key] for step in steps] for key in ("step", "error", "baseline"))
    role = "line" if len(steps) > 1 else "points"
    series = [
        Series(answer.rows[0].title, x, errors, role),  # type: ignore[arg-type]
        Series(answer.board.title_of(numbers["baseline"]), x, naive, role),  # type: ignore[arg-type]
    ][: 1 + (errors != naive)]  # the model may be that baseline
    ticks = [(step, str(step)) for step in x[:: -(-len(x) // TICKS)]]
    title = answer.board.task.metric(numbers["error_metric"]).title
    return Chart(series, "steps ahead", title, y_limits=limits_of([0, *errors, *naive]), x_ticks=ticks)


def by_step(answer: PlotResult) -> list[Block]:
    numbers, steps = answer.numbers, answer.numbers["steps"]
    metric = answer.board.task.metric(numbers["error_metric"]).title
    spelt = scores_alike([step[key] for step in steps for key in ("error", "baseline")])
    cells = {
        "step": [" to ".join(dict.fromkeys([str(s["step"]), str(s["last_step"])])) for s in steps],
        metric: spelt[::2],
        "baseline": spelt[1::2],
        "MASE": [score(step["mase"], 2) for step in steps] if metric != "MASE" else spelt[::2],
    }
    ahead = sum((step["error"] or 0) < (step["baseline"] or 0) for step in steps)
    naive = baseline_words(answer.board, numbers["baseline"])
    first = "one step ahead" if steps[0]["step"] == 1 else f"at step {steps[0]['step']:,}"
    lead = f"{capitalised(metric)} is {spelt[0]} {first}"
    lead += f", and {spelt[-2]} at step {steps[-1]['last_step']:,}" * (len(steps) > 1)
    share = f" at {ahead} of {len(steps)} steps" if ahead < len(steps) else " at every step" * (ahead > 1)
    lead += f". It beats {naive}{share}." if ahead else f". It never beats {naive}."
    table = number_table(list(cells), list(zip(*cells.values(), strict=True)), words=0)
    return [Words(lead, STRONG), Beside([[step_chart(answer)], [table]])]


def _shortened(times: list[str]) -> list[str]:
    """Months without their day, and times of day without their year and seconds."""
    if any(":" in time for time in times):
        return [time[5:16] for time in times]
    return [time[:-3] for time in times] if all(time.endswith("-01") for time in times) else times


def time_ticks(numbers: Numbers) -> list[tuple[float, str]]:
    ticks = list(zip(numbers["x"], _shortened(numbers["times"]), strict=True))
    return ticks[:: -(-len(ticks) // TIME_TICKS)]


def future_chart(answer: PlotResult, is_brief: bool = False) -> Chart:
    numbers, plan = answer.numbers, answer.board.plan
    actual, last = numbers["actual"], len(numbers["actual"]) - 1
    x = numbers["x"][last:]  # the forecast and its band start from the last value
    series = [
        Series("forecast", x, [actual[last], *numbers["forecast"]]),
        Series("actual", numbers["x"][: last + 1], actual),
    ]
    if numbers["low"]:
        edge = [actual[last], *numbers["low"], *numbers["high"][::-1], actual[last]]
        series.append(Series("90% interval" * (not is_brief), x + x[::-1], edge, "band"))
    assert plan.timeline is not None
    return Chart(series, plan.timeline.time, plan.targets[0], x_ticks=time_ticks(numbers))


def future(answer: PlotResult) -> list[Block]:
    numbers, y_pred = answer.numbers, answer.numbers["forecast"]
    which, times = (
        f" of {numbers['series']}" * bool(numbers["series"]),
        _shortened(numbers["times"])[-len(y_pred) :],
    )
    lead = f"The forecast{which} for {times[0]} is {number(y_pred[0])}."
    if len(y_pred) > 1:
        lead += f" It averages {number(sum(y_pred) / len(y_pred))} up to {times[-1]}."
    by_baseline = (
        [Words(f"It comes from {baseline_words(answer.board, answer.rows[0].name)}.")]
        if answer.rows[0].baseline
        else []
    )
    return [Words(lead, STRONG), *by_baseline, future_chart(answer)]


def course_chart(answer: PlotResult, is_brief: bool = False) -> Chart:
    numbers, plan, x = answer.numbers, answer.board.plan, answer.numbers["x"]
    first = min(filter(None, numbers["step"]))
    origins = [at for at, step in zip(x, numbers["step"], strict=True) if step == first]
    series = [
        Series("forecast", x, numbers["forecast"]),
        Series("actual", x, numbers["actual"]),
        *[Series("a new forecast begins" * (not is_brief), origins, (), "rug")] * (2 * len(origins) < len(x)),
    ]
    assert plan.timeline is not None
    return Chart(series, plan.timeline.time, plan.targets[0], x_ticks=time_ticks(numbers))


def course(answer: PlotResult) -> list[Block]:
    numbers, metric = answer.numbers, answer.board.ranked_by.title
    which = f" of {numbers['series']}" * bool(numbers["series"])
    return [
        Words(f"Taken together, these forecasts{which} have {metric} {score(numbers['score'])}.", STRONG),
        course_chart(answer),
    ]
