"""The reference of the commands, from their own help."""

import inspect

import click

from spotcheck_tui.cli.main import spotcheck
from spotcheck_tui.cli.options import Command


def commands() -> str:
    context = click.Context(spotcheck)
    every = [spotcheck.get_command(context, name) for name in spotcheck.list_commands(context)]
    described: set[tuple[str, str]] = set()
    return "".join(_section(command, described) for command in every if command.name != "open")


def _section(command: Command, described: set[tuple[str, str]]) -> str:
    """An option that an earlier section has described is only named."""
    context = click.Context(command, help_option_names=[])
    arguments = " ".join(command.collect_usage_pieces(context)[1:])
    lines = ["", f"## {command.name}", "", f"`{f'spotcheck {command.name} {arguments}'.strip()}`", ""]
    lines += [inspect.cleandoc(command.help).replace("\b\n", ""), ""]
    groups = command.grouped_options(context)
    options = [option for group in groups.values() for option in group]
    repeated = [option for option in options if (option.name, option.help) in described]
    described.update((option.name, option.help) for option in options)
    tables = groups if command.name == "run" else {"Option": [o for o in options if o not in repeated]}
    for heading, own in tables.items():
        records = (map(_escaped, option.get_help_record(context)) for option in own)
        if rows := [f"| `{usage}` | {text} |" for usage, text in records]:
            lines += [f"| {heading} | Meaning |", "|---|---|", *rows, ""]
    if repeated:
        lines += [f"As above: {', '.join(f'`{option.opts[0]}`' for option in repeated)}.", ""]
    return "\n".join(lines).rstrip() + "\n"


def _escaped(cell: str) -> str:
    return cell.replace("|", r"\|")
