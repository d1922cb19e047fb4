"""A model as one SELECT. It does what the JavaScript scorer does, for the forms of term that read one whole cell."""

from __future__ import annotations

import re
import sys
import unicodedata
from collections.abc import Callable, Sequence
from functools import cache

import numpy as np
from sqlglot import exp

from deciban.data.arrays import Floats, Mask
from deciban.display import quoted
from deciban.errors import InputError
from deciban.export.query import QUERIES, Query, Sql
from deciban.kernels.strings import from_objects
from deciban.likelihoods.description import RULED_OUT, Description, shorten_keys
from deciban.scoring.decisions import TOLERANCE

#: What the parser trims from a value.
_SPACES = "".join(c for c in map(chr, range(0x3001)) if c.isspace())
#: A score under this is that of a class that is ruled out.
_LEAST_SCORE = RULED_OUT / 1e10


def to_select(description: Description, dialect: str, table: str) -> str:
    return _Scoring(description, QUERIES[dialect](table)).finish()


def _list_spellings(name: str, has_booleans: bool) -> list[str]:
    """How a database may write a value: with 2.0 for 2, TRUE or 1 for true, or with its accents apart."""
    if name in ("true", "false"):
        return [name.title(), name.upper(), *[str(int(name == "true"))] * has_booleans]
    if re.fullmatch(r"-?(0|[1-9][0-9]*)", name):
        return [f"{name}.0"]
    if re.fullmatch(r"-?[0-9]+(\.[0-9]+)?(e[-+][0-9]+)?", name) and repr(float(name)) == name:
        # SQLite gives a float 15 digits, and always a point.
        return [re.sub(r"^(-?[0-9]+)(?=e|$)", r"\1.0", f"{float(name):.15g}")]
    return [unicodedata.normalize("NFD", name)]


def _check_names(term: Description) -> None:
    hashes = from_objects([name or "" for name in term["names"]]).hashes()
    if (shorten_keys(hashes) >> np.uint64(1) != term["keys"] >> np.uint64(1)).any():
        raise InputError(
            f"Column {quoted(term['column'])} has values that are too long for the model to keep whole, so SQL "
            "cannot match them. Shorten them, or train with --ignore."
        )


class _Scoring:
    def __init__(self, description: Description, query: Query) -> None:
        self.model, self.query = description, query
        self.columns = {column["name"]: column for column in description["columns"]}
        #: What is added to each class's score; the signs that a row has evidence; and that it has a bad cell.
        self.summands: list[list[Sql]] = [[] for _ in description["classes"]]
        self.known: list[Sql] = []
        self.faults: list[Sql] = []
        self.spaces = query.let(query.constant(_SPACES))
        self.read_number, self.read_moment = cache(self._read_number), cache(self._read_moment)

    # Cells

    def _read_figure(self, column: str, template: str, is_sound: str) -> Sql:
        """A number or a date, or NULL for a gap."""
        q = self.query
        text = q.let("COALESCE(TRIM(CAST($x AS TEXT)), '')", x=(cell := q.let(q.cell(column))))
        marks = q.is_among(q.sql("LOWER($x)", x=text), self.model["marks"])
        named = [q.is_among(text, missing)] if (missing := self.columns[column]["missing"]) else []
        is_gap = q.let(q.combine(exp.Or, [marks, *named]))
        figure = q.let(f"CASE WHEN NOT $gap THEN {template} END", gap=is_gap, x=cell, text=text)
        self.faults.append(q.let(f"NOT $gap AND NOT ({is_sound})", gap=is_gap, x=cell, figure=figure))
        return figure

    def _read_number(self, column: str) -> Sql:
        largest = self.query.spell_float(self.columns[column]["largest"] or sys.float_info.max / 2)
        is_sound = f"{self.query.is_number} AND ABS($figure) <= {largest}"
        return self._read_figure(column, "CAST($x AS DOUBLE PRECISION)", is_sound)

    def _read_moment(self, column: str) -> Sql:
        return self._read_figure(column, self.query.moment.replace("$x", "$text"), "$figure IS NOT NULL")

    # Terms

    def _add_lines(self, line: Sql, logs: Floats, times: Sql | None = None) -> None:
        """Add one line of a table, counting from 1. Only the differences between classes matter."""
        logs = logs - logs[:, :1] * (logs > _LEAST_SCORE).all()
        for summands, own in zip(self.summands, logs.T, strict=True):
            if own.any():
                picked = self.query.pick(line, own)
                summands.append(picked if times is None else self.query.sql("$a * $b", a=times, b=picked))

    def _note_known(self, line: Sql, known: Mask) -> None:
        unknown = np.flatnonzero(np.logical_not(known)) + 1
        self.known.append(exp.Not(this=self.query.is_among(line, [0, *unknown])))

    def _find_value(self, term: Description) -> tuple[Sql, dict[str, int]]:
        """The text of a cell, and the line for each text."""
        _check_names(term)
        names, column = term["names"], self.columns[term["column"]]
        has_booleans = {*names} <= {"true", "false"}
        lines = {other: at for at, name in enumerate(names) for other in _list_spellings(name, has_booleans)}
        lines |= {name: at for at, name in enumerate(names)} | dict.fromkeys(
            ["", *column["missing"]], len(names) + 1
        )
        cell = self.query.let(self.query.cell(term["column"]))
        text = self.query.sql("COALESCE(TRIM(CAST($x AS TEXT), $spaces), '')", x=cell, spaces=self.spaces)
        # The parser leaves some control characters on a value that has no other padding.
        if padded := [name for name in names if name != name.strip() and self.query.can_hold(name)]:
            written = self.query.sql("CAST($x AS TEXT)", x=cell)
            text = self.query.choose(None, [(self.query.is_among(written, padded), written.copy())], text)
        if not all(map(str.isascii, lines)):
            text = self.query.sql(self.query.composed, x=text)
        return self.query.let(text), {text: line for text, line in lines.items() if self.query.can_hold(text)}

    def add_values(self, term: Description) -> None:
        q, keys = self.query, term["keys"].tolist()
        if term["read"] == "value":
            value, lines = self._find_value(term)
        else:
            if term["read"] == "number":
                value = self.read_number(term["column"])
            else:
                part = dict(q.parts)[term["read"]]
                value = q.let(f"CAST({part} AS DOUBLE PRECISION)", x=self.read_moment(term["column"]))
            lines = dict(zip(keys, range(len(keys)), strict=True))
        template = "CASE WHEN $x IS NULL THEN $other + 1 ELSE COALESCE($place, $other) END"
        line = q.let(template, x=value, place=q.find(value, [*lines]), other=len(lines) + 1)
        order = [*lines.values(), len(keys), len(keys) + 1]
        self._add_lines(line, term["logs"][order])
        self._note_known(line, term["known"][order])

    def _round_down(self, x: Sql, dropped: int) -> Sql:
        """The lowest number that differs from x only in its last `dropped` bits."""
        q = self.query
        size = q.let(q.clamp(q.let("ABS($x)", x=x), 1e-280, 1e300))
        near = q.let("POWER(2e0, FLOOR(LN($size) / $log))", size=size, log=np.log(2))
        # The largest power of 2 that is within the size, whichever way the logarithm was rounded.
        power = q.let(
            "CASE WHEN $p > $size THEN $p * 0.5e0 WHEN 2 * $p <= $size THEN 2 * $p ELSE $p END",
            p=near,
            size=size,
        )
        step = q.let("$p * $share", p=power, share=2.0 ** (dropped - 52))
        cut = q.let("FLOOR($size / $step) * $step", size=size, step=step)
        template = "CASE WHEN $x > 0 THEN $cut WHEN $x < 0 THEN $p * $bit - $step - $cut ELSE $x END"
        return q.let(template, x=x, cut=cut, p=power, bit=2.0**-52, step=step)

    def _interpolate(self, x: Sql, knots: Floats, heights: Floats) -> Sql:
        """Straight between the knots, and level outside them."""
        q, slopes = self.query, np.append(np.diff(heights) / np.diff(knots), 0)
        x = q.let(q.clamp(x, knots[0], knots[-1]))
        at = q.let(q.count_up_to(x, knots))
        height, knot, slope = (q.pick(at, numbers) for numbers in (heights, knots, slopes))
        return q.sql("$height + ($x - $knot) * $slope", height=height, x=x, knot=knot, slope=slope)

    def add_ranks(self, term: Description) -> None:
        q, x, size = self.query, self.read_number(term["column"]), len(term["logs"])
        x = self._round_down(x, term["dropped"]) if term["dropped"] else x
        rank = self._interpolate(x, term["knots"], term["ranks"].astype(float))
        place = q.let("CASE WHEN $x IS NULL THEN $gap ELSE $rank END", x=x, gap=size - 1.0, rank=rank)
        tables, first = [term["logs"]], q.constant(1)
        if term["unseen"] is not None:
            tables.append(term["unseen"])
            first = q.sql(
                "CASE WHEN NOT $seen THEN $size + 1 ELSE 1 END", seen=q.is_among(x, term["bins"]), size=size
            )
        line = q.let("CAST(FLOOR($place) AS INTEGER) + $first", place=place, first=first)
        self._add_lines(line, np.vstack(tables))
        rises = np.vstack([np.diff(logs, axis=0, append=logs[-1:]) for logs in tables])
        self._add_lines(line, rises, q.let("$place - FLOOR($place)", place=place))
        self._note_known(line, np.tile(term["known"], len(tables)))

    def add_parabola(self, term: Description) -> None:
        q, given = self.query, self.read_number(term["column"])
        x = q.let(q.clamp(given, *term["limits"]))
        if term["counts"]:
            self.faults.append(q.sql("COALESCE($x, 0) < 0", x=given))

        def find_log(c: int) -> Sql:
            line = " + $slopes * $x" * bool(term["slopes"][c])
            curve = " - 0.5e0 * POWER(($x - $means) * $inverses, 2)" * bool(term["inverses"][c])
            shape = {name: term[name][c] for name in ("levels", "slopes", "means", "inverses")}
            return q.sql(f"$levels{line}{curve}", x=x, **shape)

        top = q.let(q.greatest(*map(find_log, range(len(self.summands)))))
        for c, summands in enumerate(self.summands):
            lag = q.sql("$log - $top", log=find_log(c), top=top)
            if term["least"]:
                lag = q.sql("LN($ratio + $least)", ratio=self._exp(lag), least=term["least"])
            template = "CASE WHEN $x IS NULL THEN 0e0 ELSE $weight * $lag END"
            summands.append(q.sql(template, x=given, weight=term["weight"], lag=lag))
        self.known.append(q.sql("$x IS NOT NULL", x=given))

    # From scores to an answer

    def _exp(self, log: Sql) -> Sql:
        """PostgreSQL takes a result that rounds to 0 for an error."""
        return self.query.sql("EXP($log)", log=self.query.greatest(log, -700.0))

    def _add_up(self, scores: Sequence[Sql], top: Sql) -> Sql:
        """The sum of exp(score - top)."""
        lags = (self.query.sql("$score - $top", score=score, top=top) for score in scores)
        return self.query.let(self.query.combine(exp.Add, [*map(self._exp, lags)]))

    def _find_best(self, scores: Sequence[Sql]) -> tuple[Sql, Sql]:
        """The highest score, and its class. Of classes that tie, the first in sorted order."""
        q = self.query
        top = q.let(q.greatest(*scores))
        cases = [
            (q.sql("$score >= $top - $slack", score=scores[c], top=top, slack=TOLERANCE), c)
            for c in self.model["order"].tolist()
        ]
        return top, q.let(q.choose(None, cases))

    def _calibrate(self, scores: Sequence[Sql], known: Sql) -> list[Sql]:
        """Each class's log odds against the rest go through its curve, under the training priors."""
        q, shifts, calibration = self.query, self.model["shift"], self.model["calibration"]
        logs = [
            q.let("$power * ($score - $shift)", power=calibration["power"], score=score, shift=shift)
            for score, shift in zip(scores, shifts * (shifts > _LEAST_SCORE), strict=True)
        ]
        top, best = self._find_best(logs)
        # The best class's rivals are summed by themselves, as they would be lost beside it.
        template = "CASE WHEN $best = $c THEN $none ELSE $log END"
        rivals = [q.let(template, best=best, c=c, none=2 * RULED_OUT, log=log) for c, log in enumerate(logs)]
        second = q.let(q.greatest(*rivals))
        rest, total, calibrated = self._add_up(rivals, second), self._add_up(logs, top), []
        for c, (log, curve) in enumerate(zip(logs, calibration["curves"], strict=True)):
            share = self._exp(q.sql("$log - $top", log=log, top=top))
            template = "CASE WHEN $best = $c THEN $log - $second - LN($rest) ELSE $log - $top - LN($total - $share) END"
            claimed = q.let(
                template, best=best, c=c, log=log, second=second, rest=rest, top=top, total=total, share=share
            )
            odds = q.let(self._interpolate(claimed, *curve))
            # log(1 / (1 + exp(-odds))), in a form that cannot overflow.
            template = (
                "CASE WHEN $known THEN ($odds - ABS($odds)) * 0.5e0 - LN(1 + $small) + $shift ELSE $score END"
            )
            small = self._exp(q.sql("-ABS($odds)", odds=odds))
            calibrated.append(
                q.let(template, known=known, odds=odds, small=small, shift=shifts[c], score=scores[c])
            )
        return calibrated

    def finish(self) -> str:
        q, model = self.query, self.model
        adders: dict[str, Callable[[Description], None]] = {
            "values": self.add_values,
            "ranks": self.add_ranks,
            "parabola": self.add_parabola,
        }
        for term in model["terms"]:
            adders[term["form"]](term)
        known, scores = q.let(q.combine(exp.Or, self.known or [False])), []
        for start, prior, summands in zip(model["starts"], model["priors"], self.summands, strict=True):
            template = "CAST(CASE WHEN $known THEN $start ELSE $prior END AS DOUBLE PRECISION)"
            scores.append(
                q.let(q.combine(exp.Add, [q.sql(template, known=known, start=start, prior=prior), *summands]))
            )
        fault = q.let(q.combine(exp.Or, self.faults or [False]))
        is_defined = q.let(
            "NOT $fault AND $top > $least", fault=fault, top=q.greatest(*scores), least=_LEAST_SCORE
        )
        scores = self._calibrate(scores, known) if model["calibration"] else scores
        top, best = self._find_best(scores)
        best = q.let("CASE WHEN $ok THEN $best END", ok=is_defined, best=best)
        probability = q.let(
            "CASE WHEN $ok THEN 1 / $total END", ok=is_defined, total=self._add_up(scores, top)
        )
        return q.finish(best, probability, model["classes"])
