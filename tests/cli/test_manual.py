"""Help, the reference page, and what holds for every command."""

import csv
import re

import click
import pytest

import deciban as library
from deciban.cli import VERBS, cli
from tests.support import ROOT


def commands(group=cli, path=()):
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        yield " ".join([*path, name]), command
        if isinstance(command, click.Group):
            yield from commands(command, (*path, name))


def test_version_and_help(deciban):
    assert deciban("--version").out == f"deciban {library.__version__}\n"
    assert deciban("").out == deciban("-h").out
    assert all(re.search(rf"^  {verb} +\w", deciban("--help").out, re.M) for verb in VERBS)
    assert "Did you mean 'predict'?" in deciban.error("predcit")


def test_every_command_and_option_has_help(deciban):
    for name, command in commands():
        assert deciban(f"{name} --help").out.startswith(f"Usage: deciban {name} ")
        assert command.help
        assert all(param.help for param in command.params if isinstance(param, click.Option)), name


def test_the_reference_names_every_command_and_option():
    page = (ROOT / "docs" / "commands.md").read_text()
    sections = dict(re.findall(r"^#+ (.*)\n((?:(?!#+ ).*\n)*)", page, re.M))
    existing = {"--help", "--version"}
    for name, command in commands():
        text = sections[f"deciban {name}"]
        for title in re.findall(r"\[([^]]+)\]\(#[a-z-]+\)", text):
            text += sections.get(title.capitalize(), "")
        for param in command.params:
            if isinstance(param, click.Option):
                flags = {*param.opts, *param.secondary_opts}
                existing |= flags
                assert flags <= set(re.findall(r"(?<![\w-])--?[a-z][a-z-]*", text)), (name, flags)
    assert set(re.findall(r"(?<![\w-])--[a-z][a-z-]*", page)) <= existing


@pytest.mark.parametrize("verb", ["predict", "explain", "inspect", "learn", "tune", "prune", "drop-class"])
def test_the_examples_in_help_run(deciban, tickets, loans, verb):
    examples = re.findall(r"^  deciban (.*)", deciban(f"{verb} --help").out.partition("Examples:")[2], re.M)
    assert examples
    for example in examples:
        outcome = deciban(example)
        assert outcome.out or outcome.err.startswith("Wrote")


def test_failures_under_mail_are_never_read_as_verdicts(deciban):
    assert deciban.attempt("mail check --no-such-option").status == 3
    assert deciban.attempt("mail status --model absent").status == 3
    assert deciban.attempt("mail filter --no-such-option").status == 75


@pytest.mark.parametrize(
    "line",
    [
        "predict m --text x",
        "predict m toy.csv",
        "explain m --text x",
        "inspect m",
        "learn m toy.csv",
        "forget m toy.csv",
        "tune m toy.csv",
        "merge m -o out",
        "prune m -o out",
        "relabel m spam junk",
        "drop-class m spam",
    ],
)
def test_a_damaged_model_gets_one_message(deciban, folder, toy, line):
    (folder / "m").write_bytes(toy.read_bytes()[:-3000])
    assert "damaged" in deciban.error(line)


def test_data_reaches_the_terminal_as_text(deciban, folder):
    odd = "\x1b]0;title\x07[bold red]\x9b\u202e"
    with (folder / "odd.csv").open("w", newline="", encoding="utf-8") as file:
        rows = [[f"cheap {odd} pills", f"{odd}red", f"{odd}spam"], ["lunch at noon", "blue", f"{odd}Spam"]]
        csv.writer(file).writerows([[f"{odd}text", f"{odd}colour", "label"], *rows * 20])
    for line in (
        ["train", "odd.csv", "-o", "m"],
        ["inspect", "m"],
        ["predict", "m", "odd.csv"],
        ["predict", "m", "--set", f"{odd}colour={odd}"],
        ["explain", "m", "odd.csv"],
        ["learn", "m", "--set", f"{odd}=x", "--as", odd],
        ["relabel", "m", "absent", "x"],
        ["train", "odd.csv", "-o", "m2", "--label", "absent"],
    ):
        for words in (line, [*line, "--json"]):
            outcome = deciban.attempt("", *words)
            shown = outcome.out + outcome.err
            assert "[bold red]" in shown, words
            assert not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e]", shown), words
