"""`spotcheck completion`"""

import click
from click.shell_completion import get_completion_class

from spotcheck_tui.cli import options as cli


@click.command(
    cls=cli.Command,
    short_help="Print the script that completes commands in your shell.",
    examples=["completion bash"],
)
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print the script with which Tab completes commands, options, runs, samples and files.

    Add `eval "$(spotcheck completion bash)"` to ~/.bashrc, the same with zsh to ~/.zshrc, or
    `spotcheck completion fish | source` to fish's config.
    """
    completer = get_completion_class(shell)
    assert completer is not None
    click.echo(completer(context.find_root().command, {}, "spotcheck", "_SPOTCHECK_COMPLETE").source())
