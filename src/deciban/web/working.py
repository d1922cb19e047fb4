"""The working: what each piece of evidence adds to the scores of the two compared classes."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from deciban.data.arrays import Floats
from deciban.display import DECIBANS, plural
from deciban.model import Model
from deciban.scoring.explanation import Explanation, Term
from deciban.web.pieces import Piece, Share, split_strongest
from deciban.web.views import LONGEST_TEXT, Json, Layout, Pair, find_probabilities

#: A piece opens into this many terms of each view, and one sum for the rest of each.
TERMS_SHOWN = 4
VIEW_NAMES = {"pairs": "pair", "characters": "letters", "pair": "pair", "conjunction": "combination"}


def _exp(log: float) -> float | None:
    """None where the number is beyond a float."""
    return math.exp(log) if log == -math.inf or abs(log) < 700 else None


def _gap(logs: Floats, pair: Pair) -> float:
    return float(logs[pair[1]]) - float(logs[pair[0]])


def _describe_side(log: float, term: Term | None, at: int) -> Json:
    counts, fraction = (term.counts, term.fraction) if term else (None, None)
    parts = fraction and [float(fraction[0][at]), float(fraction[1][at])]
    return {
        "count": None if counts is None else float(counts[at]),
        "fraction": parts,
        "likelihood": parts[0] / parts[1] if parts and parts[1] else _exp(log),
        "log": log,
    }


def _make_line(text: str, logs: Sequence[float], pair: Pair, term: Term | None = None) -> Json:
    """`logs` are the pair's. `term` gives the counts and the fractions, which were applied `times` times."""
    return {
        "column": None,
        "feature": text[:LONGEST_TEXT],
        "note": None,
        "times": term.times if term else 1,
        "sides": [_describe_side(log, term, at) for log, at in zip(logs, pair, strict=True)],
        "decibans": DECIBANS * (logs[1] - logs[0]),
        "inside": [],
    }


def _make_share_line(share: Share, pair: Pair) -> Json:
    notes = [VIEW_NAMES.get(share.term.view), f"{share.size:.0%} share" if share.size < 1 else None]
    line = _make_line(share.term.feature, [float(share.logs[at]) for at in pair], pair, share.term)
    return {**line, "note": ", ".join(filter(None, notes))}


def _make_rest_line(text: str, pieces: Sequence[Piece], pair: Pair) -> Json:
    return _make_line(text, [sum(piece.add_up(at) for piece in pieces) for at in pair], pair)


def _open_up(piece: Piece, pair: Pair) -> list[Json]:
    views: dict[str, list[Share]] = defaultdict(list)
    for share in piece.shares:
        views[share.term.view].append(share)
    lines = []
    for view, shares in views.items():
        kept, rest = split_strongest(shares, [_gap(share.logs, pair) for share in shares], TERMS_SHOWN)
        lines += [_make_share_line(share, pair) for share in kept]
        if rest:
            line = _make_rest_line(f"{len(rest):,} more", [Piece("", "", shares=rest)], pair)
            lines.append({**line, "note": VIEW_NAMES.get(view)})
    return lines


def _make_piece_line(piece: Piece, layout: Layout) -> Json:
    pair, term = layout.pair, piece.only_term
    line = _make_line(piece.text, [piece.add_up(at) for at in pair], pair, term)
    if term is None:
        line["inside"] = _open_up(piece, pair)
        # The word's own counts stand beside its total.
        own = next((each.term for each in piece.shares if each.term.feature == piece.text), None)
        if own is not None and own.counts is not None:
            for side, at in zip(line["sides"], pair, strict=True):
                side["count"] = float(own.counts[at])
    return {**line, "column": layout.name_column(piece), "note": piece.note}


def list_lines(found: Explanation, prior: Term, pieces: Sequence[Piece], layout: Layout) -> Json:
    """The lines from the prior to the scores."""
    pair, (kept, rest) = layout.pair, layout.split(pieces)
    lines = [_make_piece_line(piece, layout) for piece in kept if piece.shares]
    if rest:
        lines.append(_make_rest_line(plural(len(rest), "weaker piece"), rest, pair))
    meanings = [_gap(term.logs, pair) for term in found.terms if term.view == "meaning"]
    return {
        "prior": _make_line(prior.feature, [float(prior.logs[at]) for at in pair], pair, prior),
        "terms": lines,
        "scores": [_exp(found.joint[at]) for at in pair],
        "log_scores": [float(found.joint[at]) for at in pair],
        "calibration": next((part.decibans for part in found.parts if not part.column), None),
        "meaning": DECIBANS * sum(meanings) if meanings else None,
    }


def lay_out(found: Explanation, pieces: Sequence[Piece], layout: Layout, model: Model) -> Json:
    """Where `product` is true, the lines are likelihoods whose product is the raw score."""
    pair, rows = layout.pair, np.array(list(model.class_rows.values()), float)
    is_learnt = np.allclose(np.exp(found.log_priors), rows / rows.sum(), rtol=1e-9, atol=0)
    fraction = (rows, np.full(len(rows), rows.sum())) if is_learnt else None
    prior = Term("", layout.prior_title, "", found.log_priors, rows, fraction)
    likelihoods = model.summary()["columns"].values()
    others = [p for at, p in enumerate((found.probabilities or {}).values()) if at not in pair]
    return {
        "product": model.settings.plain and not any("complement" in name for name in likelihoods),
        **list_lines(found, prior, pieces, layout),
        "probabilities": find_probabilities(found, found.joint, pair),
        "others": math.fsum(others) if others else None,
    }


def derive_fractions(model: Model, row: Json, found: Explanation, pair: Pair) -> list[Json]:
    """For the first fraction of each column, the numbers in (count + alpha) / (total + alpha x size)."""
    alpha, likelihoods = model.settings.smoothing, model.summary()["columns"]
    derived: dict[str, Json] = {}
    # One more of alpha adds `size` to each denominator.
    for term, smoother in zip(found.terms, model.adjusted(alpha + 1).explain(row).terms, strict=True):
        if term.column in derived or not term.fraction or not smoother.fraction or term.counts is None:
            continue
        size = round(smoother.fraction[1][0] - term.fraction[1][0])
        sides = [_describe_side(term.logs[at], term, at) for at in pair]
        derived[term.column] = {
            "column": term.column,
            "feature": term.feature,
            "likelihood": likelihoods[term.column],
            "alpha": alpha,
            "size": size,
            "sides": [{**side, "total": side["fraction"][1] - alpha * size} for side in sides],
        }
    return list(derived.values())
