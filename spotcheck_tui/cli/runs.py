"""`spotcheck runs`: list, rename and delete runs."""

from dataclasses import asdict

import click

from spotcheck.api.runs import delete_run, find_run, list_runs, open_run
from spotcheck.errors import SpotcheckError
from spotcheck_tui.cli import options as cli
from spotcheck_tui.cli.output import print_json, print_page, tell
from spotcheck_tui.pages.runs import COLUMNS, run_cells
from spotcheck_tui.render.blocks import Table


@click.command(
    cls=cli.Command,
    short_help="List, rename or delete runs.",
    examples=["runs", "runs --rename last first-try"],
)
@cli.option("--rename", nargs=2, metavar="RUN NAME", help="Give a run another name.")
@cli.option("--delete", metavar="RUN", help="Delete a run and its results.")
@cli.json_option
@cli.ascii_option
def runs(rename: tuple[str, str] | None, delete: str | None, as_json: bool, ascii_only: bool) -> None:
    """List earlier and live runs, the newest first."""
    if rename and delete is not None:
        raise SpotcheckError("Give --rename or --delete, not both.")
    if rename:
        open_run(rename[0]).rename(rename[1])
        tell(f"Renamed {rename[0]} to {rename[1]}.")
    if delete is not None:
        path = find_run(delete)
        delete_run(path)
        tell(f"Deleted {path}.")
    if as_json:
        print_json({"runs": [asdict(summary) for summary in list_runs()]})
    elif not rename and delete is None:
        if rows := [run_cells(summary) for summary in list_runs()]:
            print_page([Table(COLUMNS, rows)], ascii_only)
        else:
            tell("There are no runs yet. Try: spotcheck run sample:iris")
