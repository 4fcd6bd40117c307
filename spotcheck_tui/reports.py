"""Writing a run's report, in the format that its file's suffix names."""

from collections.abc import Sequence

from spotcheck.api import report
from spotcheck.api.deliver import check_output
from spotcheck.api.monitor import Monitor
from spotcheck.api.run import Run
from spotcheck_tui.pages.report import report_page
from spotcheck_tui.render.html import as_html
from spotcheck_tui.render.markdown import as_markdown

FORMATS = {
    ".html": "a web page with charts",
    ".md": "Markdown, with charts as text",
    ".csv": "the leaderboard as a table",
    ".json": "the leaderboard as JSON",
}


def write_report(
    run: Run,
    path: str,
    models: Sequence[str] = (),
    metric: str | None = None,
    overwrite: bool = False,
    watch: Monitor | None = None,
    may_fit: bool = True,
    series: str | None = None,
) -> None:
    run.check_not_input_table(path)
    suffix = check_output(path, list(FORMATS), overwrite, [run.path]).suffix.lower()
    leaderboard = run.leaderboard_with_expected_score(metric)
    if suffix in (".csv", ".json"):
        (report.write_csv if suffix == ".csv" else report.write_json)(leaderboard, path, overwrite)
    else:
        watch = watch or Monitor()
        blocks = list(
            report_page(
                run, leaderboard, report.gather_report(run, leaderboard, models, may_fit, watch, series)
            )
        )
        watch.begin(f"Writing {path}")
        report.write_text((as_html if suffix == ".html" else as_markdown)(blocks), path, overwrite)
