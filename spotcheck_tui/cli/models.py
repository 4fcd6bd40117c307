"""`spotcheck models`: the catalog."""

import click

from spotcheck.errors import unknown_name
from spotcheck_tui.cli import shared


@click.command()
@click.argument("family", required=False)
@click.option("--task", metavar="NAME", help="List only what suits this task.")
@shared.json_option
@shared.ascii_option
def models(family: str | None, task: str | None, as_json: bool, ascii_only: bool) -> None:
    """List families, wrappers, views, presets and metrics, or one FAMILY's parameters."""
    from spotcheck.catalog.families import family_named
    from spotcheck.tasks.registry import CHOICES, TASKS, variants
    from spotcheck_tui.render import catalog

    if task is not None and task not in CHOICES:
        raise unknown_name("task", task, CHOICES)
    tasks = variants(task) if task else list(TASKS)
    facts = catalog.family_details(family_named(family), tasks) if family else catalog.catalog_facts(tasks)
    if as_json:
        shared.print_json(facts)
    else:
        shared.print_page(
            lambda width: (catalog.family_page if family else catalog.catalog_page)(facts), ascii_only
        )
