"""`spotcheck models`: the catalog."""

import click

from spotcheck_tui.cli import options as cli
from spotcheck_tui.cli.output import print_json, print_page


@click.command(
    cls=cli.Command,
    short_help="List the model families, presets, preprocessing and metrics.",
    examples=["models --task regression", "models rf"],
)
@click.argument("family", required=False)
@cli.option("--task", metavar="NAME", help="List only what suits this task.")
@cli.json_option
@cli.ascii_option
def models(family: str | None, task: str | None, as_json: bool, ascii_only: bool) -> None:
    """List the families, wrappers, preprocessing, presets and metrics, or the hyperparameters of FAMILY."""
    from spotcheck.api.catalog import catalog_facts, family_details
    from spotcheck_tui.pages.catalog import catalog_page, family_page

    facts = family_details(family, task) if family else catalog_facts(task)
    if as_json:
        print_json(facts)
    else:
        print_page(family_page(facts) if family else catalog_page(facts), ascii_only)
