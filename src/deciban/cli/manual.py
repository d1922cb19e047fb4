"""The layout of a command's --help: options under headings, then examples."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import click


class Option(click.Option):
    """An option that is listed under a heading of its own."""

    def __init__(self, *args: Any, section: str, **rest: Any) -> None:
        super().__init__(*args, **rest)
        self.section = section


class Verb(click.Command):
    def __init__(self, *args: Any, examples: Sequence[str], **rest: Any) -> None:
        super().__init__(*args, **rest)
        self.examples = examples

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {"Options": []}
        for param in self.get_params(ctx):
            if isinstance(param, click.Option) and (record := param.get_help_record(ctx)):
                sections.setdefault(getattr(param, "section", "Options"), []).append(record)
        for heading, records in sections.items():
            with formatter.section(heading):
                formatter.write_dl([(names.ljust(22), text) for names, text in records], col_max=22)

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        if self.examples:
            with formatter.section("Examples"):
                formatter.write("".join(f"  deciban {self.name} {words}\n" for words in self.examples))


def verb(name: str, *examples: str, **context: Any) -> Callable[[Callable[..., Any]], click.Command]:
    """`click.command` for a verb. Each example is what follows `deciban NAME`."""
    return click.command(name, cls=Verb, examples=examples, context_settings=context)
