"""`deciban completion`."""

from __future__ import annotations

import click
from click.shell_completion import shell_complete

from deciban.cli import manual


@manual.verb(
    "completion",
    "bash > ~/.deciban.bash && echo 'source ~/.deciban.bash' >> ~/.bashrc",
    "zsh > ~/.deciban.zsh && echo 'source ~/.deciban.zsh' >> ~/.zshrc",
    "fish > ~/.config/fish/completions/deciban.fish",
)
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def command(ctx: click.Context, shell: str) -> None:
    """Print the script that makes Tab complete Deciban's commands, options and files."""
    shell_complete(ctx.find_root().command, {}, "deciban", "_DECIBAN_COMPLETE", f"{shell}_source")
