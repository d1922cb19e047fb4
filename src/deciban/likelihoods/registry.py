"""Which likelihoods there are, and which of them read a column."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any, TypeVar

from deciban.data.cells import DATE, MARK, MISSING, NUMBER, STRING, STRING_TYPES
from deciban.display import listed, quoted
from deciban.errors import InputError
from deciban.likelihoods.base import Block, Joint, Likelihood
from deciban.schema.matching import Schema
from deciban.schema.settings import Settings
from deciban.schema.spec import ColumnSpec, Seen
from deciban.statistics.column import Column
from deciban.statistics.counts import VIEWS
from deciban.statistics.kinds import kind_of_strings
from deciban.statistics.tally import Tally

Registered = TypeVar("Registered", bound=type[Likelihood])
RegisteredJoint = TypeVar("RegisteredJoint", bound=type[Joint])
#: The kinds of column that each name suits.
SUITS: dict[str, tuple[str, ...]] = {}
_NAMED: dict[tuple[str, str, bool], type[Likelihood]] = {}
_SUPPLEMENTS: list[type[Likelihood]] = []
_JOINT: list[type[Joint]] = []
#: The likelihood of each kind when none is named: in the default mode, and in plain mode.
_USUAL = {
    "number": ("histogram", "gaussian"),
    "text": ("binarized", "multinomial"),
    "counts": ("binarized", "multinomial"),
    "category": ("categorical", "categorical"),
    "date": ("categorical", "categorical"),
    "vector": ("discriminant", "discriminant"),
}


def register(*kinds: str, plain: bool | None = None) -> Callable[[Registered], Registered]:
    """Offer a likelihood under its name, for these kinds of column: in both modes, or only if `plain` is so."""

    def add(likelihood: Registered) -> Registered:
        SUITS[likelihood.name] = tuple(dict.fromkeys([*SUITS.get(likelihood.name, ()), *kinds]))
        for kind in kinds:
            if plain is None:
                for mode in (False, True):
                    _NAMED.setdefault((likelihood.name, kind, mode), likelihood)
            else:
                _NAMED[likelihood.name, kind, plain] = likelihood
        return likelihood

    return add


def register_supplement(likelihood: Registered) -> Registered:
    """Add a likelihood that users do not name. It reads the counts of another: see `Likelihood.supplement`."""
    _SUPPLEMENTS.append(likelihood)
    return likelihood


def register_joint(likelihood: RegisteredJoint) -> RegisteredJoint:
    """Add a likelihood that reads several columns at once: see `Joint.build`."""
    _JOINT.append(likelihood)
    return likelihood


def check_names(settings: Settings) -> None:
    named = settings.likelihood
    for name in named.values() if isinstance(named, Mapping) else [] if named is None else [named]:
        if not isinstance(name, str) or name not in SUITS:
            choices = listed(sorted(SUITS), len(SUITS))
            raise InputError(f"There is no likelihood called {quoted(name)}. Choose from {choices}.")


def choose_name(column: str, kind: str, settings: Settings) -> str:
    for name in (settings.named_for(column), settings.likelihood):
        if isinstance(name, str) and kind in SUITS[name]:
            return name
    return _USUAL[kind][settings.plain]


def choose_likelihood(column: str, kind: str, settings: Settings) -> type[Likelihood]:
    return _NAMED[choose_name(column, kind, settings), kind, settings.plain]


def list_kinds_to_count(spec: ColumnSpec, seen: Seen) -> list[str]:
    """As which kinds some cells are counted. A string counts both as a whole value and as words."""
    if spec.role not in ("auto", "strings"):
        return [] if spec.role == "id" else [spec.role]
    found = {"number": seen.numbers, "date": seen.dates, "category": seen.words + seen.marks}
    return [kind for kind, cells in {**found, "text": found["category"]}.items() if cells]


def _read_column(column: Column, kind: str, tally: Tally, settings: Settings) -> Iterator[Likelihood]:
    """A likelihood for each sort of cell in the column. The one for its kind comes first, and takes the gaps."""
    seen = column.seen
    sorts: dict[str, tuple[int, ...]] = {kind: (STRING,)}
    if column.spec.role in ("auto", "strings") or kind in ("number", "date"):
        sorts = {
            sort: (own,)
            for sort, own, n in (("number", NUMBER, seen.numbers), ("date", DATE, seen.dates))
            if n
        }
        if seen.words or not sorts:
            sorts[kind_of_strings(column, tally.is_one_column).replace("identifier", "text")] = STRING_TYPES
    gaps = (MISSING, MARK) if seen.marks_are_gaps else (MISSING,)
    for sort in sorted(sorts, key=lambda sort: sort != kind):
        yield choose_likelihood(column.name, sort, settings)(
            column.name,
            column.statistics,
            settings,
            tally.class_rows,
            {},
            sort,
            sorts[sort],
            gaps * (sort == kind),
            len(sorts) > 1,
        )


def build_likelihoods(
    tally: Tally, settings: Settings, smoothing: Mapping[Block, tuple[float, Mapping[str, Any]]] | None = None
) -> dict[Block, Likelihood]:
    """All that give evidence, in the order of their columns' names. Each column's main one comes first.

    The joint ones come last.
    """
    found = []
    for name in sorted(tally.used):
        own = [
            each.unless_constant()
            for each in _read_column(tally.columns[name], tally.kinds[name], tally, settings)
        ]
        found += own + [extra for each in own for sort in _SUPPLEMENTS if (extra := sort.supplement(each))]
    if settings.combines:
        found += [joint for sort in _JOINT if (joint := sort.build(tally, settings))]
    if smoothing:
        found = [replace(e, smoothing=smoothing[e.block][1]) if e.block in smoothing else e for e in found]
    return {each.block: each for each in found}


def build_schema(tally: Tally, settings: Settings) -> Schema:
    """How the model with this tally reads its input."""
    time_order, tally = tally.clock and tally.clock.dates, tally.present
    columns = tally.columns
    # A bare text goes to "text", else to the text column with most words, else to a lone category.
    texts = [name for name, kind in tally.kinds.items() if kind == "text"]
    if not texts and [tally.kinds[name] for name in tally.used] == ["category"]:
        texts = tally.used
    sizes = {name: columns[name].statistics["words"].features[0] for name in texts if len(texts) > 1}
    return Schema(
        settings,
        SUITS,
        {name: column.spec for name, column in columns.items()},
        {name: column.seen for name, column in columns.items()},
        tally.kinds,
        max(texts, key=lambda name: (name == "text", sizes.get(name, 0)), default=None),
        tally.withheld,
        time_order,
    )


def make_plain(tally: Tally, settings: Settings, for_text: str | None) -> tuple[Tally, Settings]:
    """The part of a tally that plain mode reads, and the settings for it."""
    if for_text is not None and "text" not in SUITS.get(for_text, ()):
        raise InputError(f"{quoted(for_text)} is not a likelihood for text.")
    named = {}
    for name in tally.used:
        kind = tally.kinds[name]
        chosen = choose_name(name, kind, settings)
        chosen = _USUAL[kind][True] if not settings.plain and chosen == _USUAL[kind][False] else chosen
        named[name] = for_text if for_text and kind == "text" else chosen
    if not settings.plain:
        tally = tally.map_columns(
            lambda column: column.without(*VIEWS[1:], "bins", "meaning")
        ).without_joint()
    return tally, replace(
        settings,
        plain=True,
        encoder=None,
        likelihood=named,
        ngrams=settings.ngrams if settings.plain else None,
        fixed=None,
    )
