"""The `deciban` command. Each verb is a module of this package with a click command named `command`.

A verb's module loads only when it is run, so a command on one text costs little more than importing NumPy.
"""

from __future__ import annotations

import gc
import importlib
import io
import os
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from deciban import __version__
from deciban.cli import failures, signals
from deciban.errors import FileError

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

#: The verbs under the headings that `deciban --help` shows, each with its summary.
SECTIONS = {
    "Make a model and use it": {
        "train": "Train a model on labelled rows.",
        "label": "Label rows in the browser, and teach a model as you go.",
        "predict": "Give each row a class and a probability.",
        "explain": "Show the evidence behind one decision.",
        "inspect": "Show a model's classes, columns and most telling features.",
    },
    "Judge it": {
        "evaluate": "Score a model on labelled rows that it has not seen.",
        "compare": "Cross-validate the variants beside logistic regression.",
        "audit": "List the rows most likely to be mislabelled.",
        "calibrate": "Correct a model's probabilities on held-out rows.",
    },
    "Keep it up to date": {
        "suggest": "Pick the rows that are most worth labelling.",
        "learn": "Add rows to a model.",
        "forget": "Take rows out of a model.",
        "tune": "Refit the weights on rows already learnt.",
        "merge": "Add models together.",
        "prune": "Make a smaller model without the rare features.",
        "relabel": "Rename a class, or join it to another.",
        "drop-class": "Remove a class and its counts.",
    },
    "Put it to work": {
        "serve": "Start the explorer and the HTTP service.",
        "drift": "Say how new rows differ from the training rows.",
        "export": "Write a model as JavaScript, SQL or a scorecard.",
        "mail": "Filter spam.",
        "completion": "Print the script that completes commands in a shell.",
    },
}
VERBS = {verb: summary for section in SECTIONS.values() for verb, summary in section.items()}

#: The verbs that multiply matrices large enough to repay the start of OpenBLAS's threads.
_USE_MATRICES = ("train", "tune", "compare", "audit", "evaluate", "calibrate")
#: pyarrow imports pandas if it can, which is a third of the time that these verbs take on a small file.
_NO_PANDAS = (
    "train",
    "predict",
    "explain",
    "learn",
    "forget",
    "tune",
    "evaluate",
    "audit",
    "drift",
    "suggest",
)


class _WithoutPandas:
    """Makes its import fail. Setting it to None in sys.modules is not enough for compiled code."""

    def find_spec(self, name: str, path: object, target: object = None) -> None:
        if name == "pandas":
            raise ModuleNotFoundError("pandas is not loaded by this command", name=name)


class Verbs(click.Group):
    """The top-level command: finds the verb, and turns every failure into one message and a status."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(VERBS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in VERBS:
            return None
        if cmd_name not in _USE_MATRICES and "numpy" not in sys.modules:
            os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        return importlib.import_module(f"deciban.cli.{cmd_name.replace('-', '_')}").command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in VERBS and not ctx.resilient_parsing:
            import difflib

            hints = [f" Did you mean '{verb}'?" for verb in difflib.get_close_matches(args[0], VERBS, 1)]
            ctx.fail(f"There is no command '{args[0]}'.{''.join(hints)}")
        return super().resolve_command(ctx, args)

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[CompletionItem]:
        from click.shell_completion import CompletionItem

        # click would import every verb to get its summary.
        verbs = [CompletionItem(v, help=summary) for v, summary in VERBS.items() if v.startswith(incomplete)]
        return verbs + click.Command.shell_complete(self, ctx, incomplete)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, VERBS))
        for heading, section in SECTIONS.items():
            with formatter.section(heading):
                formatter.write_dl([(verb.ljust(width), summary) for verb, summary in section.items()])


@click.group(
    "deciban",
    cls=Verbs,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog="Run 'deciban COMMAND --help' for a command's options and examples.",
)
@click.version_option(__version__, "--version", message="deciban %(version)s")
def cli() -> None:
    """Naive Bayes for real work: fast, calibrated and explained.

    \b
      deciban train tickets.csv --label label -o tickets.model
      deciban predict tickets.model --text "I was charged twice"
      deciban explain tickets.model --text "I was charged twice"
    """


def main(args: Sequence[str] | None = None) -> int:
    """Run one command line, and return its exit status."""
    words = list(sys.argv[1:] if args is None else args)
    if request := os.environ.get("_DECIBAN_COMPLETE"):
        from click.shell_completion import shell_complete

        return shell_complete(cli, {}, "deciban", "_DECIBAN_COMPLETE", request)
    try:
        if args is None:
            signals.raise_on_termination()
            _prepare_streams()
            # Importing makes many objects and no garbage, so the usual threshold of 700 wastes time.
            gc.set_threshold(50_000)
            if words and words[0] in _NO_PANDAS:
                sys.meta_path.insert(0, _WithoutPandas())
        status = _run(words or ["--help"])
        # Output that cannot be written must fail here, where it can be reported, and not at exit.
        sys.stdout.flush()
    except (Exception, KeyboardInterrupt) as error:
        status = failures.report(error, words)
    if args is None:
        # The process is about to end. Collecting its modules would be a tenth of a command on one text.
        gc.freeze()
    return status


def _prepare_streams() -> None:
    if sys.stderr is None:
        sys.stderr = open(os.devnull, "w")  # noqa: SIM115
    if sys.stdout is None:
        sys.stdout = sys.stderr
        raise FileError("Standard output is closed.")
    # Under PYTHONUNBUFFERED a write to a full disk or a closing pipe can lose its end without an error.
    if isinstance(getattr(sys.stdout, "buffer", None), io.RawIOBase):
        out = sys.stdout
        sys.stdout = open(out.fileno(), "w", 1, out.encoding, out.errors, closefd=False)  # noqa: SIM115


def _run(words: list[str]) -> int:
    try:
        with cli.make_context("deciban", list(words)) as context:
            cli.invoke(context)
    except click.exceptions.Exit as stop:
        return stop.exit_code
    except SystemExit as stop:
        if not isinstance(stop.code, int | None):
            raise
        return stop.code or 0
    return 0
