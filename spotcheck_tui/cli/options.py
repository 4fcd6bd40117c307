"""The commands' options, made from the engine's declarations, and help that lists them in groups."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeVar

import click

from spotcheck.options import OUTPUT, SPECS, Options, Spec, check_ranges, flag, flags_of, specs_of, split_list
from spotcheck_tui.cli import suggestions

Function = TypeVar("Function", bound=Callable[..., Any])
Decorator = Callable[[Function], Function]
Request = TypeVar("Request")

COMMON = "Common options"
TYPES: dict[str, Any] = {"integer": int, "number": float}


class GroupedOption(click.Option):
    def __init__(self, *arguments: Any, group: str = OUTPUT, **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        self.group = group


class Command(click.Command):
    """Its help shows the examples, then the options named in `common`, then the others by group."""

    def __init__(
        self, *arguments: Any, examples: Sequence[str] = (), common: Sequence[str] = (), **settings: Any
    ) -> None:
        super().__init__(*arguments, **settings)
        self.examples, self.common = examples, common

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        write_examples(formatter, self.examples)
        for heading, options in self.grouped_options(ctx).items():
            with formatter.section(heading):
                formatter.write_dl([record for each in options if (record := each.get_help_record(ctx))])

    def grouped_options(self, ctx: click.Context) -> dict[str, list[click.Option]]:
        options = {str(each.name): each for each in self.get_params(ctx) if isinstance(each, click.Option)}
        if not self.common:
            return {"Options": list(options.values())}
        groups = {COMMON: [options.pop(name) for name in self.common]}
        for each in sorted(options.values(), key=lambda each: getattr(each, "group", OUTPUT) == OUTPUT):
            groups.setdefault(getattr(each, "group", OUTPUT), []).append(each)
        return groups


def write_examples(formatter: click.HelpFormatter, examples: Sequence[str]) -> None:
    with formatter.section("Examples" if len(examples) > 1 else "Example"):
        for example in examples:  # unwrapped, so that each can be copied
            formatter.write(f"  spotcheck {example}\n")


def option(*names: str, **settings: Any) -> Decorator:
    return click.option(*names, cls=GroupedOption, **settings)


json_option = option("--json", "as_json", is_flag=True, help="Print one JSON object.")
ascii_option = option("--ascii", "ascii_only", is_flag=True, help="Draw with ASCII characters alone.")
detach_option = option("--detach", is_flag=True, help="Return at once, and leave the run going.")
overwrite_option = option("--overwrite", is_flag=True, help="Replace the file if it exists.")
theme_option = option(
    "--theme",
    type=click.Choice(["dark", "light"]),
    default="dark",
    envvar="SPOTCHECK_THEME",
    help="The app's colours (default: SPOTCHECK_THEME, or else dark).",
)
data_argument = click.argument("data", required=False, shell_complete=suggestions.tables)
run_argument = click.argument("reference", metavar="RUN", shell_complete=suggestions.runs)


def engine_options(*names_or_groups: str, without: Sequence[str] = ()) -> Decorator:
    """Adds the options of these names or groups, or all of them. `to_options` gathers their values."""
    wanted = {
        name: spec
        for name, spec in SPECS.items()
        if not names_or_groups or name in names_or_groups or spec.group in names_or_groups
    }
    return declared_options({name: spec for name, spec in wanted.items() if name not in without})


def request_options(kind: type, required: Sequence[str] = ()) -> Decorator:
    """Adds the options that a request declares. `to_request` gathers their values."""
    return declared_options(specs_of(kind), required)


def declared_options(specs: Mapping[str, Spec], required: Sequence[str] = ()) -> Decorator:
    def decorate(function: Function) -> Function:
        for name, spec in reversed(list(specs.items())):
            function = _declared(name, spec, name in required)(function)
        return function

    return decorate


def to_request(kind: type[Request], values: dict[str, Any]) -> Request:
    """Takes the request's own values out of `values`."""
    specs = specs_of(kind)
    request = kind(**_given({name: values.pop(name) for name in specs}, specs))
    check_ranges(request)
    return request


def to_options(data: str | None, values: Mapping[str, Any]) -> Options:
    given = _given({name: value for name, value in values.items() if name in SPECS}, SPECS)
    options = Options.from_keywords(data, given)
    if options.plugin:
        from spotcheck.api.catalog import load_plugins

        load_plugins(options.plugin)
    if options.like or options.splits_of:
        from spotcheck.api.like import resolve_like

        typed = [name for name, value in given.items() if value is not False and value != ()]
        return resolve_like(options, typed + ["header"] * ("header" in given))
    return options


def split_lists(texts: Iterable[str]) -> tuple[str, ...]:
    return tuple(item for text in texts for item in split_list(text))


def _given(values: Mapping[str, Any], specs: Mapping[str, Spec]) -> dict[str, Any]:
    return {
        name: split_lists(value) if specs[name].form == "list" else value
        for name, value in values.items()
        if value is not None
    }


def _declared(name: str, spec: Spec, required: bool) -> Decorator:
    shared: dict[str, Any] = {"help": spec.help, "group": spec.group}
    if spec.form == "switch":
        return option(f"{flag(name)}/{flag('no_' + name)}", name, default=None, **shared)
    if spec.form == "flag":
        return option(*flags_of(name, spec), name, is_flag=True, **shared)
    return option(
        *flags_of(name, spec),
        name,
        type=click.Path() if spec.metavar == "FILE" else TYPES.get(spec.form, str),
        multiple=spec.form in ("list", "repeated"),
        required=required,
        metavar=spec.metavar,
        shell_complete=suggestions.for_option(name),
        **shared,
    )
