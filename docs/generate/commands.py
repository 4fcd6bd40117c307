"""Writes docs/commands.md from the commands' own help."""

import inspect
from pathlib import Path

import click

from spotcheck.options import SPECS
from spotcheck_tui.cli.main import spotcheck
from spotcheck_tui.cli.options import Command

PAGE = Path(__file__).resolve().parents[1] / "commands.md"
INTRODUCTION = """\
# Commands

<!-- Written by `python docs/generate/commands.py`. Change a command where it is declared. -->

Whatever the app can do, a command can do. `spotcheck [DATA]` opens the app, and takes the options of `run`
as presets for its screens.

- DATA is a [file](reading.md), `-` for standard input, or a sample such as `sample:iris`.
- RUN is a run's name, its file, or `last`.
- Lists are comma-separated. Double quotes protect a name that holds a comma: `--drop '"a,b",c'`.
- Results go to standard output and progress to standard error. `--json` prints [one object](json.md).
- `--ascii`, or a locale that is not UTF-8, draws with ASCII alone. `NO_COLOR` turns colour off.
- `--theme light`, or `SPOTCHECK_THEME=light`, opens the app in colours that suit a light terminal.

| Exit code | Meaning |
|---|---|
| 0 | A model was ranked, or the command did its work |
| 1 | No model but the baseline was ranked |
| 2 | The input or an option was refused, or the run could not be saved |
| 130 | Interrupted; `resume` goes on from there |
"""


def page() -> str:
    context = click.Context(spotcheck)
    commands = [spotcheck.get_command(context, name) for name in spotcheck.list_commands(context)]
    return INTRODUCTION + "".join(_section(command) for command in commands if command.name != "open")


def _section(command: Command) -> str:
    context = click.Context(command, help_option_names=[])
    arguments = " ".join(command.collect_usage_pieces(context)[1:])
    lines = ["", f"## {command.name}", "", f"`{f'spotcheck {command.name} {arguments}'.strip()}`", ""]
    lines += [inspect.cleandoc(command.help).replace("\b\n", ""), ""]
    lines += ["```", *(f"spotcheck {example}" for example in command.examples), "```", ""]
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


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
