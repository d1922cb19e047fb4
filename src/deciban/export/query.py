"""Builds one SELECT from named steps, in SQLGlot's trees, so that no name or value can become code.

A query has no join on data and no aggregate. So it streams, and keeps the rows in their order.
"""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from functools import cache, reduce
from typing import Any

import numpy as np
import sqlglot
from sqlglot import exp

from deciban.data.arrays import Floats
from deciban.display import quoted
from deciban.errors import InputError

Sql = Any
_ROW = "deciban_row"
#: PostgreSQL allows 1,664 columns in a SELECT, and SQLite 2,000.
MOST_VALUES = 1600
#: A file or a setting of the server could change these inside quotes, so they are written by their code points.
_FRAGILE = re.compile(r"([\x00-\x1f\x7f-\xa0\\\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000])")


@cache
def _parse(template: str, dialect: str) -> Sql:
    return sqlglot.parse_one(template, read=dialect)


def _check_name(name: str) -> str:
    if not isinstance(name, str) or not name or "\0" in name:
        raise InputError(f"In SQL, no table or column can be called {quoted(name)}.")
    return name


class Query(ABC):
    """The standard SQL. A subclass has what its database does in its own way."""

    dialect: str
    #: How a step ends, so that the planner does not copy its expressions into each place that uses them.
    fence = ""
    larger, character = "GREATEST", "CHR($code)"
    #: Whether the cell $x, which is no gap, can be read as the number that it is cast to.
    is_number = "TRUE"
    #: A time in UTC from the text $x, and its parts. The weekday is 0 on Monday.
    moment = (
        "CASE WHEN $x LIKE '%:%+%' OR $x LIKE '%:%-%' OR $x ILIKE '%:%z' "
        "THEN CAST($x AS TIMESTAMPTZ) AT TIME ZONE 'UTC' ELSE CAST($x AS TIMESTAMP) END"
    )
    parts = (
        ("weekday", "EXTRACT(ISODOW FROM $x) - 1"),
        ("hour", "EXTRACT(HOUR FROM $x)"),
        ("month", "EXTRACT(MONTH FROM $x) - 1"),
    )
    #: The text $x with its accents composed.
    composed = "$x"

    def __init__(self, table: str) -> None:
        self.table = _check_name(table)
        #: The expression of each named value, and the step that works it out.
        self._values: dict[str, tuple[Sql, int]] = {}

    def sql(self, template: str, **parts: Any) -> Sql:
        """A fixed template, with an expression, a number or a string in the place of each $name."""
        tree = exp.Paren(this=_parse(template.replace("$", "__"), self.dialect).copy())
        used = set()
        for node in [node for node in tree.find_all(exp.Column) if node.name.startswith("__")]:
            part = self.constant(parts[name := node.name[2:]])
            part = part.copy() if name in used else part
            used.add(name)
            needs_brackets = isinstance(part, exp.Binary | exp.Predicate | exp.Not) and isinstance(
                node.parent, exp.Binary | exp.Unary | exp.In
            )
            node.replace(exp.Paren(this=part) if needs_brackets else part)
        return tree.this.pop()

    def constant(self, value: Any) -> Sql:
        if isinstance(value, exp.Expression):
            return value.copy() if isinstance(value, exp.Column) else value
        if isinstance(value, str):
            pieces = [
                self.sql(self.character, code=ord(piece)) if at % 2 else exp.Literal.string(piece)
                for at, piece in enumerate(_FRAGILE.split(value))
                if piece or not value
            ]
            return reduce(lambda text, more: exp.DPipe(this=text, expression=more), pieces)
        if isinstance(value, bool):
            return exp.Boolean(this=value)
        text = str(value) if isinstance(value, int | np.integer) else self.spell_float(float(value))
        return exp.Literal(this=text, is_string=False)

    def can_hold(self, text: str) -> bool:
        return True

    def spell_float(self, value: float) -> str:
        """With an exponent, or it would be taken for a decimal of fixed precision."""
        return text if "e" in (text := repr(value)) else f"{text}e0"

    def combine(self, operator: Any, parts: Sequence[Sql]) -> Sql:
        """As a balanced tree, since databases limit how deep an expression is."""
        if len(parts) == 1:
            return self.constant(parts[0])
        half = len(parts) // 2
        first, second = self.combine(operator, parts[:half]), self.combine(operator, parts[half:])
        if operator is exp.Greatest:
            return exp.Anonymous(this=self.larger, expressions=[first, second])
        return exp.Paren(this=operator(this=first, expression=second))

    def greatest(self, *parts: Any) -> Sql:
        return self.combine(exp.Greatest, parts)

    def clamp(self, value: Sql, low: float, high: float) -> Sql:
        """NULL becomes `low`."""
        template = "CASE WHEN $x > $high THEN $high WHEN $x > $low THEN $x ELSE $low END"
        return self.sql(template, x=value, low=low, high=high)

    def choose(self, subject: Sql | None, cases: Sequence[tuple[Any, Any]], otherwise: Any = None) -> Sql:
        default = exp.Null() if otherwise is None else self.constant(otherwise)
        ifs = [exp.If(this=self.constant(when), true=self.constant(then)) for when, then in cases]
        return exp.Case(this=subject and self.constant(subject), ifs=ifs, default=default) if ifs else default

    def is_among(self, value: Sql, constants: Sequence[Any]) -> Sql:
        return exp.In(this=self.constant(value), expressions=[*map(self.constant, constants)])

    def array(self, constants: Iterable[Any]) -> Sql:
        return exp.Array(expressions=[*map(self.constant, constants)])

    def pick(self, place: Sql, numbers: Floats) -> Sql:
        """One of some numbers, counting from 1."""
        array = self.sql("CAST($numbers AS DOUBLE PRECISION[])", numbers=self.array(numbers))
        return exp.Bracket(this=exp.Paren(this=array), expressions=[self.constant(place)], offset=1)

    def find(self, value: Sql, constants: Sequence[Any]) -> Sql:
        """The place of a value among some constants, counting from 1, or NULL."""
        return self.choose(value, [(constant, at) for at, constant in enumerate(constants, 1)])

    def count_up_to(self, value: Sql, edges: Floats, before: int = 0) -> Sql:
        """How many of some sorted numbers are at most a value."""
        if not len(edges):
            return self.constant(before)
        half = len(edges) // 2
        is_below = exp.LT(this=self.constant(value), expression=self.constant(edges[half]))
        above = self.count_up_to(value, edges[half + 1 :], before + half + 1)
        return self.choose(None, [(is_below, self.count_up_to(value, edges[:half], before))], above)

    def cell(self, column: str) -> Sql:
        return exp.column(_check_name(column), table=_ROW, quoted=True)

    def let(self, value: Sql | str, **parts: Any) -> Sql:
        """Name a value, or a template. It is worked out once, in the first step that has all that it needs."""
        value = self.sql(value, **parts) if isinstance(value, str) else value
        step = 1 + max((self._values[name][1] for name in _list_needs(value)), default=0)
        self._values[name := f"v{len(self._values) + 1}"] = value, step
        return exp.column(name)

    def source(self) -> Sql:
        return exp.table_(self.table, quoted=True, alias=_ROW)

    def chain(self, **results: Sql) -> Sql:
        """A SELECT of some results, after the steps that they need. Each passes on only what later ones need."""
        select = exp.Select(expressions=[value.as_(name, copy=False) for name, value in results.items()])
        whole, steps = select, []
        for step in range(max(self._values[name][1] for name in _list_needs(select)), 0, -1):
            if len(needed := _list_needs(select)) > MOST_VALUES:
                raise InputError("The model has more columns and classes than one SELECT can hold.")
            columns = [
                value.as_(name, copy=False) if own == step else exp.column(name)
                for name, (value, own) in self._values.items()
                if name in needed
            ]
            select.from_(f"deciban_{step}", copy=False)
            select = _parse(f"SELECT 1 {self.fence}", self.dialect).copy()
            select.set("expressions", columns)
            steps.append((f"deciban_{step}", select))
        for name, select in reversed(steps):
            whole.with_(name, select, copy=False)
        return whole

    def name_class(self, place: Sql, labels: Sequence[Any]) -> Sql:
        return self.choose(place, list(enumerate(labels)))

    @abstractmethod
    def select(self, best: Sql, probability: Sql, labels: Sequence[Any]) -> Sql:
        """The table's columns, and then `predicted` and `probability`. `best` is a place among the labels."""

    def finish(self, best: Sql, probability: Sql, labels: Sequence[Any]) -> str:
        query = self.select(best, probability, labels)
        return query.sql(self.dialect, copy=False, pretty=True, max_text_width=1 << 60) + "\n"


def _list_needs(value: Sql) -> set[str]:
    return {column.name for column in value.find_all(exp.Column) if not column.table} - {_ROW}


class Postgres(Query):
    dialect = "postgres"
    fence = "OFFSET 0"
    composed = "NORMALIZE($x)"

    def can_hold(self, text: str) -> bool:
        return "\0" not in text

    # Long CASE expressions would keep its compiler busy for minutes, and arrays do not.

    def find(self, value: Sql, constants: Sequence[Any]) -> Sql:
        sort = "TEXT" if isinstance(constants[0], str) else "DOUBLE PRECISION"
        return self.sql(f"ARRAY_POSITION(CAST($all AS {sort}[]), $x)", all=self.array(constants), x=value)

    def count_up_to(self, value: Sql, edges: Floats, before: int = 0) -> Sql:
        return self.sql(
            "WIDTH_BUCKET($x, CAST($edges AS DOUBLE PRECISION[]))", x=value, edges=self.array(edges)
        )

    def select(self, best: Sql, probability: Sql, labels: Sequence[Any]) -> Sql:
        answer = self.chain(predicted=self.name_class(best, labels), probability=probability)
        lateral = exp.Lateral(
            this=answer.subquery(copy=False), alias=exp.TableAlias(this=exp.to_identifier("answer"))
        )
        return exp.select("*").from_(self.source()).join(lateral, join_type="cross", copy=False)


class DuckDB(Query):
    dialect = "duckdb"
    composed = "NFC_NORMALIZE($x)"

    def is_among(self, value: Sql, constants: Sequence[Any]) -> Sql:
        """It would make IN a join, which loses the rows' order."""
        return self.sql("$place IS NOT NULL", place=self.find(value, constants))

    def find(self, value: Sql, constants: Sequence[Any]) -> Sql:
        return self.sql("LIST_POSITION($all, $x)", all=self.array(constants), x=value)

    def count_up_to(self, value: Sql, edges: Floats, before: int = 0) -> Sql:
        return self.sql("LEN(LIST_FILTER($edges, LAMBDA edge: edge <= $x))", edges=self.array(edges), x=value)

    def select(self, best: Sql, probability: Sql, labels: Sequence[Any]) -> Sql:
        """A lateral join would lose the rows' order here, so each row goes through the steps as a struct."""
        self._values["own"] = exp.column(_ROW, quoted=True), 1
        answer = self.chain(
            own=exp.column("own"), predicted=self.name_class(best, labels), probability=probability
        )
        answer.ctes[0].this.from_(self.source(), copy=False)
        return exp.select("own.*", "predicted", "probability").from_(answer.subquery(copy=False), copy=False)


class SQLite(Query):
    dialect = "sqlite"
    fence = "LIMIT -1 OFFSET 0"
    larger, character = "MAX", "CHAR($code)"
    # It casts any text to a number, but compares as equal only one that is a number.
    is_number = "CAST($x AS REAL) = $x"
    moment = "DATETIME($x)"
    parts = (
        ("weekday", "(CAST(STRFTIME('%w', $x) AS INTEGER) + 6) % 7"),
        ("hour", "CAST(STRFTIME('%H', $x) AS INTEGER)"),
        ("month", "CAST(STRFTIME('%m', $x) AS INTEGER) - 1"),
    )

    def spell_float(self, value: float) -> str:
        """It can misread the shortest spelling of a float by one bit, unless that has very few digits."""
        return text if len(text := repr(value)) < 7 else f"{value:.17e}"

    def pick(self, place: Sql, numbers: Floats) -> Sql:
        return self.choose(place, [(at, number) for at, number in enumerate(numbers, 1) if number], 0.0)

    def select(self, best: Sql, probability: Sql, labels: Sequence[Any]) -> Sql:
        """It has no lateral join, but json_each turns one value from a subquery into two columns."""
        pair = self.sql("JSON_OBJECT(CAST(COALESCE($best, -1) AS TEXT), $p)", best=best, p=probability)
        each = exp.Anonymous(this="JSON_EACH", expressions=[self.chain(pair=pair).subquery(copy=False)])
        predicted = self.name_class(self.sql("CAST(deciban_answer.key AS INTEGER)"), labels)
        query = exp.select(f"{_ROW}.*", predicted.as_("predicted"), "deciban_answer.value AS probability")
        answer = exp.Table(this=each, alias=exp.TableAlias(this=exp.to_identifier("deciban_answer")))
        return query.from_(self.source()).join(answer, join_type="cross", copy=False)


QUERIES: dict[str, type[Query]] = {"sqlite": SQLite, "duckdb": DuckDB, "postgresql": Postgres}
