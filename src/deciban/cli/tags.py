"""What the commands print for a model of tags."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from deciban.cli import console, drawing, summary
from deciban.cli.console import Styled
from deciban.display import percent, plural
from deciban.model import Trainer
from deciban.tagging.decisions import TagExplanation
from deciban.tagging.model import TagModel

if TYPE_CHECKING:
    from deciban.evaluation.tags import TagEvaluation

#: The most lines in a table of tags. The report and --json have the rest.
MOST_LINES = 30


def show_training(
    model: TagModel, trainer: Trainer, notes: list[str], origin: str, output: str, as_json: bool
) -> None:
    rows = trainer.rows_read
    if as_json:
        facts = {"rows_read": rows, "pruned_features": trainer.counts.pruned_features, "notes": notes}
        console.say_json(model.summary() | facts)
        return
    console.paragraph(
        f"Read {plural(rows, 'row')} from {origin}, with their tags in '{model.settings.label_column}'."
    )
    if repeats := trainer.repeated + trainer.moved:
        console.paragraph(f"Passed over {plural(repeats, 'row')} whose id came again.")
    summary.show_columns(model)
    summary.show_classes(model)
    console.say()
    if (f1 := model.expected_f1) is not None:
        console.say(
            "Expected micro F1: ", Styled(f"{f1['micro']:.3f}", bold=True), f". Macro F1: {f1['macro']:.3f}."
        )
    elif not model.settings.plain:
        console.paragraph("There are too few rows to estimate the F1.")
    summary.show_saved(model, output)


def draw(explanations: Sequence[TagExplanation], limit: int | None) -> None:
    """The explanations of some tags of one row."""
    labels = explanations[0].labels
    console.say("Tags: ", Styled(", ".join(map(str, labels)) or "none", bold=True))
    if explanations[0].status == "no_evidence":
        console.paragraph(
            "No evidence: the model knows nothing in this row, so each tag has its share of the rows."
        )
    for each in explanations:
        assert each.label is not None and each.probabilities is not None
        console.say()
        console.say(
            Styled(f"{each.label}  {percent(each.probabilities[each.label])}", drawing.FOR, bold=True),
            f"   {'above' if each.label in labels else 'not above'} its cut-off of {percent(each.cutoff)}",
        )
        drawing.draw_evidence(each, limit)


def show_evaluation(result: TagEvaluation, origin: str) -> None:
    from deciban.evaluation.wording import decimal, tag_table

    console.say(
        "Micro F1: ",
        Styled(decimal(result.micro_f1), bold=True),
        f" on {plural(result.rows, 'row')} from {origin}.",
    )
    console.say(f"Giving every row the commonest tags gives {decimal(result.baseline)}.")
    figures: list[tuple[str, Any, str]] = [
        ("macro F1", result.macro_f1, "the mean over the tags"),
        ("precision", result.micro.precision, "the share of the given tags that were right"),
        ("recall", result.micro.recall, "the share of the true tags that were given"),
        ("exact match", result.exact_match, "the share of rows that got just their own tags"),
        ("average precision", result.average_precision, "the mean over the tags; 1 is perfect"),
        ("log loss", result.log_loss, "for one row and tag; 0 is perfect"),
    ]
    console.say()
    console.table(
        [[name, decimal(value), Styled(hint, dim=True)] for name, value, hint in figures], align="lrl"
    )
    header, rows = tag_table(result)
    console.heading("Commonest tags" if len(rows) > MOST_LINES else "Tags")
    shown = [[console.clip(name, 30), *rest] for name, *rest in rows[:MOST_LINES]]
    console.table(shown, [name if name.isupper() else name.lower() for name in header], "lrrrrrr")
    console.say_more(len(rows) - len(shown), "--json")
