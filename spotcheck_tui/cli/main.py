"""The `spotcheck` command. Each subcommand is loaded only when it is called."""

import gc
import os
import signal
import sys
from importlib import import_module

import click
from click.shell_completion import CompletionItem

from spotcheck.api.launch import xgboost_conflict
from spotcheck.errors import Cancelled, SpotcheckError, unknown_name
from spotcheck.urls import scrub_urls
from spotcheck_tui.cli import suggestions
from spotcheck_tui.cli.options import write_examples
from spotcheck_tui.cli.output import EXIT_INTERRUPTED, EXIT_REFUSED, tell
from spotcheck_tui.notices import notices_to

# At Python's default, a sixth of the time of the imports goes on looking for garbage that they do not make.
ALLOCATIONS_BETWEEN_COLLECTIONS = 1_000_000
OPEN = "open"
# Each is in the module of its name.
GROUPS = {
    "Compare models": (OPEN, "run", "describe", "models"),
    "Look into a run": ("attach", "show", "inspect", "report", "diff"),
    "Improve and use a model": ("tune", "stack", "predict", "export", "evaluate"),
    "Manage runs": ("runs", "resume", "stop"),
    "Set up": ("completion",),
}
COMMANDS = tuple(name for names in GROUPS.values() for name in names)
EXAMPLES = (
    "sample:wine",
    "run sample:churn --drop refund --name churn",
    "predict last sample:churn_later --out predictions.csv",
)
OWN_OPTIONS = ("--help", "-h", "--version")


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module = import_module(f"spotcheck_tui.cli.{cmd_name}")
        return next(v for v in vars(module).values() if isinstance(v, click.Command) and v.name == cmd_name)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        write_examples(formatter, EXAMPLES)
        for heading, names in GROUPS.items():
            commands = (command for name in names if (command := self.get_command(ctx, name)))
            with formatter.section(heading):
                formatter.write_dl(
                    [(f"{command.name:<10}", command.short_help or "") for command in commands]
                )
        click.Command.format_options(self, ctx, formatter)

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[CompletionItem]:
        if incomplete.startswith("-"):
            return super().shell_complete(ctx, incomplete)
        named = [CompletionItem(name) for name in COMMANDS if name.startswith(incomplete)]
        return named or suggestions.tables(ctx, None, incomplete)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if ctx.resilient_parsing or (args and args[0] in (*COMMANDS, *OWN_OPTIONS)):
            return super().parse_args(ctx, args)
        if args and args[0].isalpha() and not os.path.exists(args[0]):
            raise unknown_name("command or file", args[0], COMMANDS)
        return super().parse_args(ctx, [OPEN, *args])


@click.group(
    cls=Commands,
    subcommand_metavar="[DATA | COMMAND ...]",
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="spotcheck-tui", message="spotcheck %(version)s")
def spotcheck() -> None:
    """Find which machine-learning model suits a table, and how far to trust that.

    `spotcheck DATA` opens the app, and the commands do the same work without it. DATA is a
    file, a folder of files, a database's file or URL, - for standard input, or a sample such as
    sample:iris. RUN is a run's name, its file, or `last`.
    """


def call(arguments: list[str]) -> int:
    """Run one command, and give its exit code."""
    try:
        with notices_to(tell):
            return spotcheck.main(arguments, prog_name="spotcheck", standalone_mode=False) or 0
    except SpotcheckError as error:
        tell(scrub_urls(str(error), arguments))
    except click.ClickException as error:
        tell(scrub_urls(error.format_message(), arguments))
    except (click.Abort, KeyboardInterrupt, Cancelled):
        return EXIT_INTERRUPTED
    return EXIT_REFUSED


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    gc.set_threshold(ALLOCATIONS_BETWEEN_COLLECTIONS)
    code = call(sys.argv[1:])
    if conflict := xgboost_conflict():  # last, where neither the app nor a leaderboard hides it
        tell(conflict)
    gc.freeze()  # or Python would spend a moment collecting scikit-learn on its way out
    sys.exit(code)
