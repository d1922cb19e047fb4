"""Matches an input's columns to a model's, and parses them into a batch."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from deciban.data.arrays import Floats, distinct
from deciban.data.batch import Batch
from deciban.data.cells import Cells, Mixture, Numbers, Texts
from deciban.data.conversion import matrix_of
from deciban.data.inputs import Input, as_input, check_parents
from deciban.data.mixed import select_figures
from deciban.display import listed, quoted
from deciban.errors import InputError
from deciban.schema import names
from deciban.schema.checks import check_strays
from deciban.schema.notes import Notes
from deciban.schema.parser import parse_column
from deciban.schema.roles import Suits, assign_roles, role_for
from deciban.schema.settings import Settings
from deciban.schema.spec import ColumnSpec, Seen
from deciban.schema.times import parse_times


@dataclass(frozen=True, eq=False)
class Schema:
    """How a model reads its input. It holds no counts, so it can be handed to a reader or to another process."""

    settings: Settings = field(default_factory=Settings)
    suits: Suits = field(default_factory=dict)
    specs: Mapping[str, ColumnSpec] = field(default_factory=dict)
    seen: Mapping[str, Seen] = field(default_factory=dict)
    #: The kind of each column that has had a filled cell.
    kinds: Mapping[str, str] = field(default_factory=dict)
    #: The column that a bare text goes to.
    text_column: str | None = None
    #: The columns whose codes all differ, and are not kept.
    withheld: frozenset[str] = frozenset()
    #: The order of day, month and year in the column of times, if that is known.
    time_order: str | None = None

    @cached_property
    def used(self) -> list[str]:
        """The columns that give evidence."""
        return [name for name, kind in self.kinds.items() if kind != "identifier"]

    def list_inputs(self, columns: Iterable[str] | None = None) -> list[str]:
        """The input's columns behind these of the model, or behind all. Several may form one column of counts."""
        return [
            name
            for c in (self.specs if columns is None else columns)
            for name in self.specs[c].sources or [c]
        ]

    def _list_named(self) -> dict[str, str]:
        """The role of each column that a likelihood is named for, and that has had no filled cell."""
        named = self.settings.likelihood if isinstance(self.settings.likelihood, Mapping) else {}
        known = self.list_inputs(self.kinds)
        return {name: role_for(self.suits[chosen]) for name, chosen in named.items() if name not in known}

    def list_needed(self) -> dict[str, str]:
        """The kind of each column that a file must have."""
        needed = self._list_named()
        for name in self.used:
            needed |= dict.fromkeys(self.specs[name].sources, "number") or {name: self.kinds[name]}
        return needed

    def list_input_specs(self) -> dict[str, ColumnSpec]:
        """How each column of the input is read, as far as that is known."""
        specs = {name: ColumnSpec(name, role) for name, role in self._list_named().items()}
        for name, spec in self.specs.items():
            if spec.role == "counts":
                specs |= {source: ColumnSpec(source, "number") for source in spec.sources or [name]}
            else:
                specs[name] = spec
        if (time := self.settings.time) is not None:
            specs[time] = ColumnSpec(time, dates=self.time_order)
        return specs

    @cached_property
    def skipped(self) -> list[str]:
        """The columns that never become evidence: ignored ones, the label's and the ids'."""
        roles = (self.settings.label_column, self.settings.id_column)
        ignored = [name for name in self.settings.ignore if name != self.settings.time]
        return [*ignored, *(name for name in roles if name and name not in self.specs)]

    @cached_property
    def is_tabular(self) -> bool:
        """Whether a list of lists of strings is a table to this model, rather than lists of tokens."""
        if self.specs:
            return "0" in self.specs or "text" not in {
                *self.kinds.values(),
                *(s.role for s in self.specs.values()),
            }
        named = self.settings.likelihood
        return named == "categorical" or (isinstance(named, Mapping) and "0" in named)

    @cached_property
    def _matrix(self) -> ColumnSpec | None:
        """The column of counts that takes the whole input."""
        return next(
            (spec for spec in self.specs.values() if spec.role == "counts" and not spec.sources), None
        )

    @cached_property
    def _known(self) -> dict[str, None]:
        return dict.fromkeys([*self.list_inputs(), *self.skipped, *self.settings.set_aside])

    def align(self, X: Any) -> Input:
        """The input under the model's names."""
        X = as_input(X, self.is_tabular)
        if X.parents:
            check_parents(X.parents, self.used)
        if X.name is not None and X.name in self.specs:
            return X._replace(columns={X.name: X.columns["text"]})
        if not (X.size or X.columns) or (X.form == "text" and (not self.specs or "text" in self.specs)):
            return X
        if X.form == "text":
            if self.text_column is None:
                raise InputError(
                    f"This model reads the columns {listed(self.list_inputs())}. Give rows as dicts or as a frame."
                )
            return X._replace(columns={self.text_column: X.columns["text"]})
        if self._matrix is not None:
            if X.matrix is None and X.form != "frame":
                raise InputError("This model was trained on a matrix of counts, and needs one.")
            return X if X.matrix is not None else X._replace(matrix=self._stack(X, list(X.columns)))
        if X.form == "array" and [spec.width for spec in self.specs.values()] == [len(X.columns)] != [1]:
            (spec,) = self.specs.values()
            if spec.role == "vector":
                return Input("frame", X.size, {spec.name: X.matrix.tolist()})
        if X.form == "sparse" and self.specs and list(self.specs) != ["counts"]:
            raise InputError(
                f"A sparse matrix is one column of counts, but this model reads the columns {listed(self.specs)}."
            )
        return self._match_names(self._match_positions(X) if self.specs and X.form != "sparse" else X)

    def _match_positions(self, X: Input) -> Input:
        wanted, ignore = self.list_inputs(), self.settings.set_aside
        by_position = all(name.isdigit() for name in wanted) and "0" in {*wanted, *ignore}
        if X.form != "array" and not (
            X.form == "frame" and by_position and not X.columns.keys() & set(wanted)
        ):
            return X
        if by_position:
            wanted = sorted({*wanted, *(name for name in ignore if name.isdigit())}, key=int)
        if len(X.columns) == len(wanted):
            return X._replace(columns=dict(zip(wanted, X.columns.values(), strict=True)))
        if X.form == "array":
            advice = (
                "" if by_position else f" They are {listed(wanted)}: a frame or dicts may have others too."
            )
            raise InputError(
                f"X has {len(X.columns)} features, but Classifier is expecting {len(wanted)} features as input."
                + advice
            )
        return X

    def _match_names(self, X: Input) -> Input:
        """`Order ID` is `order_id`, unless the input has both."""
        strangers = [name for name in X.columns if name not in self._known]
        lacking = strangers and [name for name in self._known if name not in X.columns]
        if not lacking or not (meant := names.match(lacking, strangers)):
            return X
        columns, absent, specs = (
            {meant.get(name, name): value for name, value in part.items()}
            for part in (X.columns, X.absent, X.specs)
        )
        return X._replace(columns=columns, absent=absent, specs=specs)

    def _stack(self, X: Input, columns: Iterable[str]) -> Any:
        return np.column_stack([_as_numbers(X.columns.get(name, [None] * X.size), name) for name in columns])

    def _parse_counts(self, X: Input, spec: ColumnSpec) -> Cells | None:
        sources = () if X.form == "sparse" else spec.sources
        if not (X.columns.keys() & set(sources) if sources else X.matrix is not None):
            return None
        is_typed = not sources and X.matrix.dtype.kind in "biufc"
        cells = matrix_of(X.matrix if is_typed else self._stack(X, sources or X.columns), spec.name)
        if cells.width != spec.width:
            raise InputError(
                f"X has {cells.width} features, but Classifier is expecting {spec.width} features as input."
            )
        return cells

    def _check_complete(self, X: Input) -> None:
        is_frame = X.form == "frame" and self._matrix is None
        if is_frame and (lacking := [name for name in self.list_inputs(self.used) if name not in X.columns]):
            raise InputError(
                f"The model uses the column {listed(lacking)}, but the data has only {listed(X.columns)}."
            )

    def _parse(
        self, X: Input, specs: Mapping[str, ColumnSpec], scoring: bool, notes: Notes | None = None
    ) -> tuple[Batch, dict[str, ColumnSpec]]:
        columns, settled = {}, dict(specs)
        for name, spec in specs.items():
            if spec.role == "counts":
                if (counts := self._parse_counts(X, spec)) is not None:
                    columns[name] = counts
            elif name in X.columns:
                seen = self.seen.get(name, Seen())
                # A file's reader has seen which numbers had a percent sign, and has taken it off.
                own = replace(spec, percent=None) if spec.percent and name in X.specs else spec
                columns[name], own = parse_column(X.columns[name], own, seen, scoring, notes)
                settled[name] = spec.adopt(own)
        absent = {
            name: mask for name, mask in X.absent.items() if name in columns and specs[name].role != "counts"
        }
        return Batch(X.size, columns, absent), settled

    @cached_property
    def _used_specs(self) -> dict[str, ColumnSpec]:
        return {name: self.specs[name] for name in self.used}

    def parse_to_score(self, X: Any) -> Batch:
        """The columns of `X` that the model uses."""
        self._check_complete(X := self.align(X))
        return self._parse(X, self._used_specs, scoring=True)[0]

    def parse_as_learnt(self, X: Any) -> Batch:
        """The columns of `X` that the model has, as they were when it learnt them."""
        self._check_complete(X := self.align(X))
        return self._parse(X, self.specs, scoring=False)[0]

    def parse_to_learn(self, X: Any, notes: Notes, complete: bool) -> tuple[Batch, dict[str, ColumnSpec]]:
        """All of `X` that is not skipped, and the specifications of all columns, with any new ones.

        With `complete`, a frame must have every column that the model uses.
        """
        X = self.align(X)
        if complete:
            self._check_complete(X)
        specs, filled = dict(self.specs), [name for name, seen in self.seen.items() if seen.filled]
        if self._matrix is None and not (X.form == "sparse" and filled):
            # A column that has had only gaps has shown nothing of its role.
            taken = {*self.skipped, *self.settings.set_aside, *self.list_inputs(filled)}
            new = [name for name in X.columns if name not in taken]
            assigned, cells = assign_roles(X, new, not filled, self.settings, self.suits)
            specs |= {name: spec.adopt(specs.get(name, spec)) for name, spec in assigned.items()}
            converted = {
                n: c for n, c in cells.items() if isinstance(c, Texts) and not isinstance(c, Mixture)
            }
            X = X._replace(columns={**X.columns, **converted})
        for name in X.specs.keys() & specs.keys():
            specs[name] = specs[name].adopt(ColumnSpec.from_json(X.specs[name]))
        batch, specs = self._parse(X, specs, False, notes)
        for name, parsed in batch.columns.items():
            if specs[name].role == "auto":
                # A file's reader has given the note already, with the line.
                check_strays(parsed, name, self.seen.get(name, Seen()), Notes() if name in X.specs else notes)
            elif specs[name].role == "id" and name not in self.specs:
                _note_repeating_ids(parsed, name, notes)
        return batch, specs

    def parse_times(self, X: Input) -> tuple[Floats | None, str | None]:
        """The times of aligned rows, if they matter and are given, and the order of day and month in them."""
        name = self.settings.time
        if self.settings.half_life is None or name is None or name not in X.columns:
            return None, self.time_order
        shown = X.specs.get(name, {}).get("dates")
        return parse_times(X.columns[name], ColumnSpec(name, dates=self.time_order or shown))

    def find_misspelt(self, X: Input) -> str | None:
        """What to say if the settings name a column that `X` lacks: a misspelt `ignore` would let a leak in."""
        known = {*X.columns, *["counts"] * (X.matrix is not None)}
        named = self.settings.likelihood if isinstance(self.settings.likelihood, Mapping) else ()
        for setting, columns in (
            ("ignore", self.settings.ignore),
            ("time", self.settings.set_aside),
            ("likelihood", named),
        ):
            if strangers := [name for name in columns if name not in known]:
                return f"{setting} names the column {listed(strangers)}, but the columns are {listed(X.columns)}."
        return None

    def extend(self, seen: Mapping[str, Seen]) -> Schema:
        """The schema once some more cells have been counted. The kinds stay as they were."""
        more = {name: self.seen.get(name, Seen()).plus(cells) for name, cells in seen.items()}
        return replace(self, seen={**self.seen, **more})


def _as_numbers(raw: Any, name: str) -> Any:
    return select_figures(parse_column(raw, ColumnSpec(name, "number"), Seen())[0], Numbers).values


def _note_repeating_ids(cells: Cells, name: str, notes: Notes) -> None:
    some = cells.take(np.flatnonzero(~cells.missing())[:10_000])
    if len(some) >= 20 and 2 * len(distinct(some.hashes())) <= len(some):
        notes.say(
            f"Column {quoted(name)} is named as an id, so it is not counted, though its values repeat. "
            "To use it, name the likelihood 'categorical' for it."
        )
