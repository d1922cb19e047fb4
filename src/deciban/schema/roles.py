"""The role of a column that a model has not met before. It follows from names, settings and containers."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from deciban.data.cells import DATE, MARK, MISSING, NUMBER, Cells, Dates, Numbers, Texts, Tokens
from deciban.data.conversion import cells_of
from deciban.data.inputs import Input
from deciban.data.vectors import Vectors, are_spelt_vectors
from deciban.display import listed
from deciban.errors import InputError
from deciban.schema.parser import Scan
from deciban.schema.settings import Settings
from deciban.schema.spec import ColumnSpec

#: {a likelihood's name: the kinds of column that it suits}
Suits = Mapping[str, tuple[str, ...]]
_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|uid|uuid|guid|pk)$|^(index|row|rowid|unnamed: 0)$)|[a-z](Id|ID)$")
#: A container's categories are taken at their word unless they are sentences, longer than this on average.
_LONGEST_CATEGORY = 40


def is_named_as_id(column: str) -> bool:
    return _ID_NAME.search(column) is not None


def role_for(kinds: tuple[str, ...]) -> str:
    """The role that strings get from a likelihood that suits these kinds."""
    return next(role for role in ("text", "category", "number", "vector") if role in kinds)


def _is_boolean(cells: Cells) -> bool:
    return (
        isinstance(cells, Texts)
        and cells.declared
        and {cells.strings[row] for row in range(min(len(cells), 100))} <= {"true", "false", None}
    )


def _follow_likelihood(name: str, cells: Cells, kinds: tuple[str, ...]) -> ColumnSpec:
    if "counts" in kinds and (type(cells) is Numbers or _is_boolean(cells)) and not cells.missing().all():
        return ColumnSpec(name, "counts", width=1, sources=(name,))
    return ColumnSpec(name, "date" if "date" in kinds and isinstance(cells, Dates) else role_for(kinds))


def _infer(name: str, cells: Cells, is_bare: bool, is_alone: bool) -> ColumnSpec:
    if isinstance(cells, Tokens) or (isinstance(cells, Texts) and (is_bare or name == "text")):
        return ColumnSpec(name, "text")
    if is_named_as_id(name):
        return ColumnSpec(name, "id")
    if isinstance(cells, Vectors) or (isinstance(cells, Texts) and are_spelt_vectors(cells)):
        return ColumnSpec(name, "vector")
    if isinstance(cells, Texts) and cells.declared and not is_alone and not _is_boolean(cells):
        sizes = cells.strings.sizes()
        if sizes[sizes > 0].sum() <= _LONGEST_CATEGORY * np.count_nonzero(sizes > 0):
            return ColumnSpec(name, "strings")
    return ColumnSpec(name)


def _possible_kinds(spec: ColumnSpec, cells: Cells) -> set[str]:
    if cells.missing().all() or spec.role == "id":
        return set()
    if spec.role != "auto":
        return {"category" if spec.role == "strings" else spec.role}
    if _is_boolean(cells):
        return {"category"}
    types = Scan(cells, spec, "auto").types if isinstance(cells, Texts) else cells.types()
    kinds = {NUMBER: {"number"}, DATE: {"date"}, MISSING: set(), MARK: set()}
    return set().union(*(kinds.get(found, {"text", "category"}) for found in np.unique(types).tolist()))


def _apply_to_all(
    specs: dict[str, ColumnSpec], cells: Mapping[str, Cells], X: Input, name: str, kinds: tuple[str, ...]
) -> dict[str, ColumnSpec]:
    """A likelihood that is named for all columns is meant for the only one, or for all if it suits none."""
    if "category" in kinds:
        specs = {
            c: replace(spec, role="category") if spec.role == "strings" or _is_boolean(cells[c]) else spec
            for c, spec in specs.items()
        }
    possible = set().union(*(_possible_kinds(spec, cells[column]) for column, spec in specs.items()))
    is_lone_string = len(specs) == 1 and "text" in possible and "number" not in kinds
    if not possible or (possible & set(kinds) and not is_lone_string):
        return specs
    named = {c: _follow_likelihood(c, cells[c], kinds) for c in specs if not cells[c].missing().all()}
    if "category" in kinds or is_lone_string:
        return specs | named
    if all(spec.role == "counts" for spec in named.values()):
        whole = X.matrix is not None and len(specs) == len(X.columns)
        return {
            "counts": ColumnSpec("counts", "counts", width=len(specs), sources=() if whole else tuple(specs))
        }
    raise InputError(
        f"The likelihood '{name}' suits none of the columns {listed(specs)}, which are of the kind "
        f"{listed(sorted(possible))}. Name it for one column, or leave it out."
    )


def _group_counts(specs: dict[str, ColumnSpec], settings: Settings) -> dict[str, ColumnSpec]:
    """Numbers for which one likelihood of counts is named, as one column: a share of one count is always 1."""
    groups: dict[str | None, list[str]] = {}
    for name in sorted(specs):
        if specs[name].sources == (name,) and settings.named_for(name) != "bernoulli":
            groups.setdefault(settings.named_for(name), []).append(name)
    for first, *others in groups.values():
        specs[first] = replace(specs[first], width=1 + len(others), sources=(first, *others))
        specs = {name: spec for name, spec in specs.items() if name not in others}
    return specs


def assign_roles(
    X: Input, names: list[str], is_first: bool, settings: Settings, suits: Suits
) -> tuple[dict[str, ColumnSpec], dict[str, Cells]]:
    """Specifications for these columns of `X`, and their cells as far as they were converted on the way."""
    overall = settings.likelihood if isinstance(settings.likelihood, str) else settings.named_for("counts")
    takes_counts = overall is not None and "counts" in suits[overall]
    is_numeric = X.form == "array" and X.matrix.dtype.kind in "biuf" and not settings.set_aside
    if is_first and (X.form == "sparse" or (is_numeric and takes_counts)):
        if overall is not None and not takes_counts:
            raise InputError(
                f"A sparse matrix is one column of counts, which the likelihood '{overall}' does not suit."
            )
        return {"counts": ColumnSpec("counts", "counts", width=X.matrix.shape[1])}, {}
    cells, specs = {name: cells_of(X.columns[name], name) for name in names}, {}
    for name in names:
        if named := settings.named_for(name):
            specs[name] = _follow_likelihood(name, cells[name], suits[named])
        elif name in X.specs and X.specs[name].get("role", "auto") != "auto" and not is_named_as_id(name):
            specs[name] = ColumnSpec(name, ColumnSpec.from_json(X.specs[name]).role)
        else:
            specs[name] = _infer(name, cells[name], X.form == "text", is_first and len(names) == 1)
    if is_first and isinstance(settings.likelihood, str):
        specs = _apply_to_all(specs, cells, X, settings.likelihood, suits[settings.likelihood])
    return _group_counts(specs, settings), cells
