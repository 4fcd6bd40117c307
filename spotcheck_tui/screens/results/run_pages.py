"""The pages about a whole run that the Results screen opens. Each is made in a thread."""

from spotcheck.api.diff import diff_runs
from spotcheck.api.improvements import read_improvements
from spotcheck.api.run import Run
from spotcheck.api.runs import RunSummary, list_runs, open_run
from spotcheck.errors import SpotcheckError
from spotcheck_tui.forms.form import Choice
from spotcheck_tui.pages.diff import diff_page
from spotcheck_tui.pages.tuning import improvements_page
from spotcheck_tui.render.blocks import Block, Code, Heading
from spotcheck_tui.render.text import age

MAX_LOG_LINES = 2000


def log_page(run: Run) -> list[Block]:
    log = "\n".join(run.log().splitlines()[-MAX_LOG_LINES:])
    parts = {"File": str(run.path), "Command": run.options.command_line(), "Log": log or "The log is empty."}
    return [block for title, text in parts.items() for block in (Heading(title), Code(text))]


def tuning_page(run: Run) -> list[Block]:
    if page := improvements_page(read_improvements(run)):
        return page
    raise SpotcheckError("Nothing has been tuned or stacked in this run yet.")


def other_runs(run: Run) -> list[Choice]:
    """The run that this one started from comes first."""
    others = [
        other for other in list_runs() if other.path != run.path.resolve() and other.state != "unreadable"
    ]
    if not others:
        raise SpotcheckError('There is no other run. "Run again" in the palette starts one like this.')
    others.sort(key=lambda other: run.options.splits_of not in (other.name, str(other.path)))
    return [
        Choice(other, other.name, f"{other.data} › {', '.join(other.target)}, {age(other.created)}")
        for other in others
    ]


def comparison_page(other: RunSummary, run: Run, metric: str | None) -> list[Block]:
    return diff_page(diff_runs(open_run(other.path), run, metric))
