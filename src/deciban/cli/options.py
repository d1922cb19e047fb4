"""Arguments and options that several commands share. Each is a decorator for a command's function."""

from __future__ import annotations

import functools
import math
import re
import sys
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import click

from deciban.cli import manual
from deciban.display import listed
from deciban.errors import InputError
from deciban.readers.options import FORMATS, Options

if TYPE_CHECKING:
    from deciban.model import Model

F = TypeVar("F", bound=Callable[..., Any])

#: The store and the readers check paths and give the better message; this type is for shell completion.
PATH = click.Path(readable=False, allow_dash=True)


class Number(click.ParamType):  # type: ignore[type-arg]
    """A finite number from `low` to `high`. click's FloatRange lets nan through."""

    name = "number"

    def __init__(self, wanted: str, low: float, high: float = sys.float_info.max, kind: type = float) -> None:
        self.wanted, self.low, self.high, self.kind = wanted, low, high, kind

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        try:
            number = self.kind(value)
        except ValueError:
            number = math.nan
        if not self.low <= number <= self.high:
            self.fail(f"{value!r} is not {self.wanted}.", param, ctx)
        return number


class Size(click.ParamType):  # type: ignore[type-arg]
    """A number of bytes, such as 500MB or 1.5G."""

    name = "size"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> int:
        match = re.fullmatch(r"(\d{1,15}(?:\.\d+)?) ?(?:([kmgt])(i?))?b?", str(value).strip().lower())
        if not match:
            self.fail(f"{value!r} is not a size such as 500MB or 2GB.", param, ctx)
        digits, prefix, binary = match.groups()
        size = int(float(digits) * (1024 if binary else 1000) ** " kmgt".index(prefix or " "))
        if size < 1_000_000:
            self.fail(f"{value!r} is under 1MB. Give a size with its unit, such as 500MB.", param, ctx)
        return size


class Text(click.ParamType):  # type: ignore[type-arg]
    """Text that goes into a model. A `name` loses its padding, as it does in a file, and is never empty."""

    def __init__(self, name: str) -> None:
        self.name = name

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> str:
        try:
            value.encode()
        except UnicodeEncodeError:
            self.fail("it holds bytes that are not text in this terminal's encoding.", param, ctx)
        if self.name == "name" and not value.strip():
            self.fail("it is empty.", param, ctx)
        return value.strip() if self.name == "name" else value


TEXT = Text("text")
NAME = Text("name")
PROBABILITY = Number("a probability from 0 to 1, such as 0.9", 0, 1)
NOT_NEGATIVE = Number("a number of 0 or more", 0)
WHOLE = Number("a whole number of 0 or more", 0, sys.maxsize, int)
POSITIVE_WHOLE = Number("a whole number of 1 or more", 1, sys.maxsize, int)


def together(*decorators: Callable[[Any], Any]) -> Callable[[F], F]:
    """One decorator that applies several, which --help then lists in this order."""
    return lambda function: functools.reduce(lambda f, d: d(f), reversed(decorators), function)


def bundle(name: str, make: Callable[..., Any], *options: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """Options that reach a command as one argument, `name`. Its value is what `make` returns for theirs."""
    keys = [str(param.name) for param in click.command()(together(*options)(lambda: None)).params]

    def decorate(function: Callable[..., Any]) -> Any:
        @functools.wraps(function)
        def call(**values: Any) -> Any:
            bundled = make(**{key: values.pop(key) for key in keys})
            return function(**values, **{name: bundled})

        return together(*options)(call)

    return decorate


def _parse_priors(ctx: click.Context, param: click.Parameter, given: Sequence[str]) -> Any:
    if tuple(given) == ("uniform",):
        return "uniform"
    return parse_class_probabilities(given, ctx, param) or None


def _parse_class_weights(ctx: click.Context, param: click.Parameter, given: Sequence[str]) -> Any:
    if tuple(given) == ("balanced",):
        return "balanced"
    return _parse_by_class(given, NOT_NEGATIVE, "'balanced' or CLASS=W, such as spam=3", ctx, param) or None


def parse_class_probabilities(
    given: Sequence[str], ctx: click.Context, param: click.Parameter
) -> dict[str, float]:
    return _parse_by_class(given, PROBABILITY, "CLASS=P, such as spam=0.2", ctx, param)


def _parse_by_class(
    given: Sequence[str], number: Number, form: str, ctx: click.Context, param: click.Parameter
) -> dict[str, float]:
    """Parse values of the form CLASS=P. A class may hold "=" itself, as in ">=50K"."""
    found: dict[str, float] = {}
    for pair in given:
        name, equals, value = pair.rpartition("=")
        if not equals:
            raise click.BadParameter(f"{pair!r} is not {form}.")
        if name in found:
            raise click.BadParameter(f"the class {name!r} is given twice.")
        found[name] = number.convert(value, param, ctx)
    return found


def _parse_likelihoods(ctx: click.Context, param: click.Parameter, given: Sequence[str]) -> Any:
    found: dict[str, str] = {}
    for pair in given:
        from deciban.model import LIKELIHOODS

        column, _, name = pair.rpartition("=")
        if name not in LIKELIHOODS:
            raise click.BadParameter(f"{name!r} is not one of {', '.join(LIKELIHOODS)}.")
        if found.setdefault(column, name) != name:
            raise click.BadParameter(f"{column or 'every column'} is given two likelihoods.")
    if "" in found and len(found) > 1:
        raise click.BadParameter("give either one NAME for all columns, or COLUMN=NAME for each.")
    return found.get("") or found or None


def _refuse_tags(ctx: click.Context, param: click.Parameter, column: str | None) -> None:
    if column is not None:
        raise click.UsageError(f"'{ctx.info_name}' needs one label a row, and does not suit --tags.", ctx)


def _refuse_pipe(ctx: click.Context, param: click.Parameter, path: str) -> str:
    if path == "-":
        raise click.BadParameter("a model is a file, and cannot go through a pipe.")
    return path


model_argument = click.argument("model_path", metavar="MODEL", type=PATH, callback=_refuse_pipe)
data_argument = click.argument("paths", metavar="DATA...", nargs=-1, required=True, type=PATH)
optional_data_argument = click.argument("paths", metavar="[DATA]...", nargs=-1, type=PATH)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, for programs.")
_label_option = click.option("--label", metavar="COLUMN", help="The column that holds each row's class.")
label_option = together(
    _label_option,
    click.option("--tags", hidden=True, expose_value=False, callback=_refuse_tags, help="Refused."),
)
label_or_tags_options = together(
    _label_option,
    click.option(
        "--tags",
        "tags_column",
        metavar="COLUMN",
        help="In place of --label, a column with any number of labels a row.",
    ),
)
stored_label_option = click.option(
    "--label",
    "--tags",
    "label",
    metavar="COLUMN",
    help="The column of classes or of tags, if it is not the one used in training.",
)
output_model_options = together(
    click.option(
        "-o",
        "--output",
        required=True,
        metavar="MODEL",
        type=PATH,
        callback=_refuse_pipe,
        help="The model file to write.",
    ),
    click.option("--force", is_flag=True, help="Replace that model even if it has learnt since training."),
)
distinct_labels_option = click.option(
    "--distinct-labels",
    is_flag=True,
    help="Accept labels that nearly all differ and look like ids or measurements.",
)
max_memory_option = click.option(
    "--max-memory",
    type=Size(),
    metavar="SIZE",
    help="Drop the rarest features to keep the whole process within a size, such as 500MB.",
)


def _smoothing_and_priors(option: Callable[..., Any]) -> Callable[[F], F]:
    return together(
        option("--alpha", type=NOT_NEGATIVE, metavar="A", help="How much to smooth the counts."),
        option(
            "--prior",
            "priors",
            multiple=True,
            metavar="CLASS=P",
            callback=_parse_priors,
            help="How likely a class is before any evidence, or 'uniform'. Repeat for more classes.",
        ),
    )


#: Gives `alpha` and `priors`; see `adjust`.
adjusting_options: Callable[[F], F] = _smoothing_and_priors(click.option)


_reading = functools.partial(click.option, cls=manual.Option, section="Reading files")
reading_options = bundle(
    "reading",
    Options,
    _reading("--encoding", metavar="NAME", help="How text is encoded, if not as UTF-8: cp1252, utf-16, ..."),
    _reading("--sheet", metavar="NAME", help="The sheet to read from a workbook."),
    _reading(
        "--header/--no-header",
        default=None,
        help="Whether the first row names the columns. If not, they are named 1, 2, ...",
    ),
    _reading("--separator", metavar="CHAR", help="What stands between cells, such as ';' or 'tab'."),
    _reading("--quotes/--no-quotes", default=None, help="Whether double quotes enclose cells or are text."),
    _reading("--skip", type=WHOLE, metavar="N", help="The number of lines above the header."),
    _reading("--decimal", type=click.Choice([".", ","]), help="The decimal mark in numbers."),
    _reading("--dates", type=click.Choice(["dmy", "mdy", "ymd"]), help="The order of day, month and year."),
    _reading("--missing", multiple=True, metavar="MARK", help="One more way to write a missing cell."),
    _reading("--tag-separator", metavar="CHAR", help="What stands between the tags in a cell, such as ','."),
    _reading(
        "--format",
        type=click.Choice(FORMATS),
        metavar="NAME",
        help=f"The format of a pipe or an oddly named file: {', '.join(FORMATS)}.",
    ),
)


def _make_settings(**values: Any) -> Any:
    from deciban.schema.settings import Settings  # It needs NumPy, which the mail commands load late.

    if values.get("time") and not values["half_life"]:
        raise click.UsageError("--time needs --half-life DAYS.")
    return Settings(**values)


_setting = functools.partial(click.option, cls=manual.Option, section="Settings of a new model")
_settings = together(
    _setting("--plain", is_flag=True, help="The textbook model: no fitted weights, no calibration."),
    _setting(
        "--likelihood",
        multiple=True,
        metavar="[COLUMN=]NAME",
        callback=_parse_likelihoods,
        help="How to model one column, or every column that it suits: multinomial, binarized, bernoulli, "
        "complement, categorical, gaussian, poisson, histogram and others.",
    ),
    _setting("--ignore", multiple=True, metavar="COLUMN", help="Leave a column out. Repeat for more."),
    _smoothing_and_priors(_setting),
    _setting(
        "--class-weight",
        multiple=True,
        metavar="CLASS=W",
        callback=_parse_class_weights,
        help="Answer as if a class's rows came W times as often, or 'balanced'. Repeat for more classes.",
    ),
    _setting("--ngrams", type=POSITIVE_WHOLE, metavar="N", help="The longest run of words to count."),
    _setting(
        "--no-interactions",
        "interactions",
        flag_value=False,
        default=True,
        help="Weigh each column by itself only: faster and smaller, and often less accurate.",
    ),
    _setting(
        "--encoder",
        metavar="NAME",
        help="Also weigh the meaning of texts, by a sentence encoder: a folder, or a name on the model hub such as "
        "Xenova/all-MiniLM-L6-v2, which is downloaded once.",
    ),
)
settings_options = bundle("settings", _make_settings, _settings)
#: The same, for a model that is kept and so can age.
lasting_settings_options = bundle(
    "settings",
    _make_settings,
    _settings,
    _setting(
        "--half-life",
        type=Number("a number of days above 0, such as 30", 1e-5, 1e6),
        metavar="DAYS",
        help="Halve a row's weight with each DAYS of its age, so that new habits outvote old ones.",
    ),
    _setting(
        "--time",
        type=NAME,
        metavar="COLUMN",
        help="With --half-life, the column of each row's date. Otherwise a row's age starts when it is learnt.",
    ),
)


def find_class(model: Model, text: str, place: str) -> Any:
    """The class of `model` that is written `text`. `place` is the option or file that named it."""
    label = model.parse_label(text)
    if label not in model.classes:
        one, many = ("tag", "tags") if model.settings.tags else ("class", "classes")
        raise InputError(f"{place}: the model has no {one} '{text}'. Its {many} are {listed(model.classes)}.")
    return label


def adjust(model: Model, alpha: float | None, priors: Any) -> Model:
    """`model` under the values of `adjusting_options`."""
    if alpha is None and priors is None:
        return model
    if isinstance(priors, dict):
        priors = {find_class(model, name, "--prior"): share for name, share in priors.items()}
    return model.adjusted(alpha=alpha, priors=priors)
