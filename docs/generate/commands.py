"""The reference of the commands, from their own help."""

import inspect

import click

from spotcheck.options import SPECS
from spotcheck_tui.cli.main import spotcheck
from spotcheck_tui.cli.options import Command


def commands() -> str:
    context = click.Context(spotcheck)
    every = [spotcheck.get_command(context, name) for name in spotcheck.list_commands(context)]
    return "".join(_section(command) for command in every if command.name != "open")


def _section(command: Command) -> str:
    context = click.Context(command, help_option_names=[])
    arguments = " ".join(command.collect_usage_pieces(context)[1:])
    lines = ["", f"## {command.name}", "", f"`{f'spotcheck {command.name} {arguments}'.strip()}`", ""]
    lines += [inspect.cleandoc(command.help).replace("\b\n", ""), ""]
    groups = command.grouped_options(context)
    options = [option for group in groups.values() for option in group]
    as_in_run = [
        o for o in options if command.name != "run" and o.name in SPECS and o.help == SPECS[o.name].help
    ]
    tables = groups if command.name == "run" else {"Option": [o for o in options if o not in as_in_run]}
    for heading, own in tables.items():
        records = (map(_escaped, option.get_help_record(context)) for option in own)
        if rows := [f"| `{usage}` | {text} |" for usage, text in records]:
            lines += [f"| {heading} | Meaning |", "|---|---|", *rows, ""]
    if as_in_run:
        lines += [f"As for `run`: {', '.join(f'`{option.opts[0]}`' for option in as_in_run)}.", ""]
    return "\n".join(lines).rstrip() + "\n"


def _escaped(cell: str) -> str:
    return cell.replace("|", r"\|")
