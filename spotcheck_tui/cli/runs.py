"""`spotcheck runs`: list, rename and delete runs."""

from dataclasses import asdict

import click
from rich.console import Group

from spotcheck.errors import SpotcheckError
from spotcheck_tui.cli import shared
from spotcheck_tui.render.runs import RunTable


@click.command()
@click.option("--rename", nargs=2, metavar="RUN NAME", help="Give a run another name.")
@click.option("--delete", metavar="RUN", help="Delete a run and its results.")
@shared.json_option
@shared.ascii_option
def runs(rename: tuple[str, str] | None, delete: str | None, as_json: bool, ascii_only: bool) -> None:
    """List earlier and live runs, the newest first."""
    from spotcheck.api.runs import delete_run, find_run, list_runs, open_run

    if rename and delete is not None:
        raise SpotcheckError("Give --rename or --delete, not both.")
    if rename:
        open_run(rename[0]).rename(rename[1])
        shared.tell(f"Renamed {rename[0]} to {rename[1]}.")
    if delete is not None:
        path = find_run(delete)
        delete_run(path)
        shared.tell(f"Deleted {path}.")
    if as_json:
        shared.print_json({"runs": [asdict(summary) for summary in list_runs()]})
    elif not rename and delete is None:
        _print_table(list_runs(), ascii_only)


def _print_table(summaries: list, ascii_only: bool) -> None:
    if not summaries:
        shared.tell("No runs yet. Try: spotcheck run sample:iris")
        return
    table = RunTable(summaries)
    shared.print_page(
        lambda width: Group(table.header(width), *(table.row(s, width) for s in summaries)), ascii_only
    )
