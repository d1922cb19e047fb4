"""Arguments and options that several commands share. Each is a decorator for a command's function."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import click

from deciban.cli import console
from deciban.errors import InputError

if TYPE_CHECKING:
    from deciban.core.model import Model

F = TypeVar("F", bound=Callable[..., Any])

LIKELIHOODS = (
    *("multinomial", "binarized", "bernoulli", "complement"),
    *("categorical", "gaussian", "poisson", "histogram"),
)
#: The store and the readers check paths and give the better message; this type is for shell completion.
PATH = click.Path(readable=False, allow_dash=True)


class Number(click.ParamType):  # type: ignore[type-arg]
    """A finite number from `low` to `high`. click's FloatRange lets nan through."""

    name = "number"

    def __init__(self, wanted: str, low: float, high: float = math.inf) -> None:
        self.wanted, self.low, self.high = wanted, low, high

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        try:
            number = float(value)
        except ValueError:
            number = math.nan
        if not (math.isfinite(number) and self.low <= number <= self.high):
            self.fail(f"{value!r} is not {self.wanted}.", param, ctx)
        return number


PROBABILITY = Number("a probability from 0 to 1, such as 0.9", 0, 1)
NOT_NEGATIVE = Number("a number of 0 or more", 0)


def together(*decorators: Callable[[Any], Any]) -> Callable[[F], F]:
    """One decorator that applies several, which --help then lists in this order."""
    return lambda function: functools.reduce(lambda f, d: d(f), reversed(decorators), function)


def _priors(ctx: click.Context, param: click.Parameter, given: Sequence[str]) -> Any:
    if tuple(given) == ("uniform",):
        return "uniform"
    return class_probabilities(given, ctx, param) or None


def class_probabilities(given: Sequence[str], ctx: click.Context, param: click.Parameter) -> dict[str, float]:
    """Parse values of the form CLASS=P. A class may hold "=" itself, as in ">=50K"."""
    found: dict[str, float] = {}
    for pair in given:
        name, equals, value = pair.rpartition("=")
        if not equals:
            raise click.BadParameter(f"{pair!r} is not CLASS=P, such as spam=0.2.")
        if name in found:
            raise click.BadParameter(f"the class {name!r} is given twice.")
        found[name] = PROBABILITY.convert(value, param, ctx)
    return found


def _likelihoods(ctx: click.Context, param: click.Parameter, given: Sequence[str]) -> Any:
    found: dict[str, str] = {}
    for pair in given:
        column, _, name = pair.rpartition("=")
        if name not in LIKELIHOODS:
            raise click.BadParameter(f"{name!r} is not one of {', '.join(LIKELIHOODS)}.")
        if found.setdefault(column, name) != name:
            raise click.BadParameter(f"{column or 'every column'} is given two likelihoods.")
    if "" in found and len(found) > 1:
        raise click.BadParameter("give either one NAME for all columns, or COLUMN=NAME for each.")
    return found.get("") or found or None


model_argument = click.argument("model_path", metavar="MODEL", type=PATH)
data_argument = click.argument("paths", metavar="DATA...", nargs=-1, required=True, type=PATH)
optional_data_argument = click.argument("paths", metavar="[DATA]...", nargs=-1, type=PATH)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, for programs.")
label_option = click.option("--label", metavar="COLUMN", help="The column that holds each row's class.")
stored_label_option = click.option(
    "--label", metavar="COLUMN", help="The column of classes, if it is not the one used in training."
)
#: Gives `alpha` and `priors`; see `adjusted`.
adjusting_options = together(
    click.option(
        "--alpha", type=NOT_NEGATIVE, metavar="A", help="Smoothing: the count added to every feature."
    ),
    click.option(
        "--prior",
        "priors",
        multiple=True,
        metavar="CLASS=P",
        callback=_priors,
        help="How likely a class is before any evidence, or 'uniform'. Repeat for more classes.",
    ),
)


def reading_options(function: F) -> F:
    """Adds the options that say how files are read. The function gets `reading`, a readers.Options."""

    @click.option("--encoding", metavar="NAME", help="How text files are encoded, if not UTF-8: cp1252, ...")
    @click.option("--sheet", metavar="NAME", help="The sheet to read from a workbook.")
    @click.option("--no-header", is_flag=True, help="The first row is data. Columns are named 1, 2, ...")
    @functools.wraps(function)
    def wrapper(*args: Any, encoding: str | None, sheet: str | None, no_header: bool, **rest: Any) -> Any:
        from deciban.readers import Options

        return function(*args, reading=Options(encoding=encoding, sheet=sheet, header=not no_header), **rest)

    return wrapper  # type: ignore[return-value]


def settings_options(function: F) -> F:
    """Adds the options that shape a model. The function gets `settings`, a core Settings."""

    @click.option("--plain", is_flag=True, help="The textbook model: no fitted weights, no calibration.")
    @click.option(
        "--likelihood",
        multiple=True,
        metavar="[COLUMN=]NAME",
        callback=_likelihoods,
        help=f"How to model a column, or every column that it suits: {', '.join(LIKELIHOODS)}.",
    )
    @click.option("--ignore", multiple=True, metavar="COLUMN", help="Leave a column out. Repeat for more.")
    @adjusting_options
    @click.option("--ngrams", type=click.IntRange(1), metavar="N", help="The longest run of words to count.")
    @functools.wraps(function)
    def wrapper(*args: Any, **rest: Any) -> Any:
        from deciban.core.settings import Settings

        names = ("plain", "likelihood", "ignore", "alpha", "priors", "ngrams")
        settings = Settings(**{name: rest.pop(name) for name in names})
        return function(*args, settings=settings, **rest)

    return wrapper  # type: ignore[return-value]


def known_class(model: Model, text: str, place: str) -> Any:
    """The class of `model` that is written `text`. `place` is the option or file that named it."""
    label = model.named(text)
    if label not in model.classes:
        raise InputError(
            f"{place}: the model has no class '{text}'. Its classes are {console.listed(model.classes)}."
        )
    return label


def adjusted(model: Model, alpha: float | None, priors: Any) -> Model:
    """`model` under the values of `adjusting_options`."""
    if alpha is None and priors is None:
        return model
    if isinstance(priors, dict):
        priors = {known_class(model, name, "--prior"): share for name, share in priors.items()}
    return model.adjusted(alpha=alpha, priors=priors)
