"""What the commands have in common: options made from the engine's list, and printing."""

import json
import sys
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

import click
from rich.console import Console, RenderableType

from spotcheck.options import SPECS, Options, Spec, flag, split_list
from spotcheck_tui.cli import suggestions
from spotcheck_tui.render.ascii import AsciiOnly, to_ascii, wants_ascii
from spotcheck_tui.render.text import plain_lines

EXIT_NOTHING_RANKED = 1
EXIT_REFUSED = 2
EXIT_INTERRUPTED = 130

Function = TypeVar("Function", bound=Callable[..., Any])
TYPES: dict[str, Any] = {"integer": int, "number": float}

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
ascii_option = click.option("--ascii", "ascii_only", is_flag=True, help="Draw with ASCII alone.")


data_argument = click.argument("data", required=False, shell_complete=suggestions.tables)
run_argument = click.argument("reference", metavar="RUN", shell_complete=suggestions.runs)


class GroupedCommand(click.Command):
    """Lists its options under the headings that the engine gives them."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        groups: dict[str, list[tuple[str, str]]] = {}
        for parameter in self.get_params(ctx):
            if record := parameter.get_help_record(ctx):
                spec = SPECS.get(parameter.name or "")
                groups.setdefault(spec.group if spec else "Output", []).append(record)
        for heading, records in groups.items():
            with formatter.section(heading):
                formatter.write_dl(records)


def engine_options(*names_or_groups: str) -> Callable[[Function], Function]:
    """Adds the options of these names or groups, or all of them. `to_options` gathers their values."""

    def decorate(function: Function) -> Function:
        for name, spec in reversed(SPECS.items()):
            if not names_or_groups or name in names_or_groups or spec.group in names_or_groups:
                function = _click_option(name, spec)(function)
        return function

    return decorate


def to_options(data: str | None, values: Mapping[str, Any]) -> Options:
    given = {name: value for name, value in values.items() if value is not None}
    lists = {name: split_lists(value) for name, value in given.items() if SPECS[name].form == "list"}
    options = Options.from_keywords(data, given | lists)
    if options.plugin:
        from spotcheck.catalog.plugins import load_plugins

        load_plugins(options.plugin)
    if options.like or options.splits_of:
        from spotcheck.api.like import resolve_like

        typed = [name for name, value in given.items() if value is not False and value != ()]
        return resolve_like(options, typed + ["header"] * ("header" in given))
    return options


def split_lists(texts: Iterable[str]) -> tuple[str, ...]:
    return tuple(item for text in texts for item in split_list(text))


def _click_option(name: str, spec: Spec) -> Callable[[Function], Function]:
    if spec.form == "switch":
        return click.option(f"{flag(name)}/{flag('no_' + name)}", name, default=None, help=spec.help)
    if spec.form == "flag":
        return click.option(flag(name), name, is_flag=True, help=spec.help)
    return click.option(
        flag(name),
        name,
        type=click.Path() if spec.metavar == "FILE" else TYPES.get(spec.form, str),
        multiple=spec.form in ("list", "repeated"),
        metavar=spec.metavar,
        shell_complete=suggestions.for_option(name),
        help=spec.help,
    )


def console(stderr: bool = False) -> Console:
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def print_page(render: Callable[[int], RenderableType], ascii_only: bool) -> None:
    """Print a result. `render` is given the width."""
    output = console()
    page = render(output.width)
    output.print(AsciiOnly(page) if wants_ascii(ascii_only) else page)


def print_json(value: Any) -> None:
    click.echo(json.dumps(value, allow_nan=False, default=str))


def tell(message: str) -> None:
    """Progress and errors go to standard error."""
    text = plain_lines(message)
    print(to_ascii(text) if wants_ascii("--ascii" in sys.argv) else text, file=sys.stderr, flush=True)
