"""Charts of a model and of how well it does, drawn with matplotlib (the `plot` extra).

Each function returns a matplotlib figure, and draws into `ax` if given one. A figure shows itself in
a notebook, and `.savefig(path)` writes it. Classes, columns and features are never read as mathtext.
"""

# The extra is checked before matplotlib is imported.
# ruff: noqa: E402

from __future__ import annotations

import io
import math
import warnings
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from deciban.display import DECIBANS, printable
from deciban.drift import Change
from deciban.errors import InputError, require_extra
from deciban.evaluation.comparison import Comparison
from deciban.evaluation.evaluator import Evaluation
from deciban.evaluation.rows import model_of
from deciban.evaluation.tags import TagEvaluation
from deciban.evaluation.wording import rank_evidence
from deciban.scoring.decisions import place_of
from deciban.scoring.explanation import Explanation
from deciban.statistics.intervals import wilson

require_extra("plot", "matplotlib")

import matplotlib
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, to_rgba
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter, PercentFormatter, StrMethodFormatter

__all__ = ["changes", "confusion", "coverage", "explanation", "heat_map", "learning_curve"]
__all__ += ["likelihoods", "precision_recall", "reliability", "svg"]

#: Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
#: No class has these. They are for what belongs to no class, and for the two sides where classes outnumber colours.
SLATE, GREY, RED, VIOLET, OLIVE = "#5f7186", "#8a939e", "#c8324b", "#8062d6", "#8f8a00"
#: A share of fewer rows is mostly noise.
FEW_ROWS = 10
#: A confusion matrix shows at most this many classes.
MOST_CLASSES = 20
_AS_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}


class _Chart(Figure):
    def _repr_svg_(self) -> str:
        return svg(self)


def svg(figure: Figure) -> str:
    """`figure` as an SVG element. Its words stay text, so the viewer's fonts supply every script."""
    output = io.StringIO()
    with (
        matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "deciban"}),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        metadata = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        figure.savefig(output, format="svg", transparent=True, metadata=metadata)
    return output.getvalue()[output.getvalue().index("<svg") :]


def colour_classes(classes: Sequence[Any], shown: Sequence[Any]) -> dict[Any, str]:
    """A class has one colour in every chart. Of over six classes, in every chart that shows the same ones."""
    coloured = classes if len(classes) <= len(COLOURS) else [label for label in classes if label in shown]
    return dict(_assign_colours(coloured))


def colour_sides(explained: Explanation) -> tuple[str, str]:
    """The colours of the evidence for an explanation's class, and of that for the class it is against."""
    classes: list[Any] = list(explained.probabilities or ())
    if len(classes) > len(COLOURS) or explained.against not in classes:
        return VIOLET, OLIVE
    return COLOURS[classes.index(explained.label)], COLOURS[classes.index(explained.against)]


def spread_classes(result: Evaluation) -> list[Any]:
    """Up to six classes, spread from the best average precision to the worst."""
    scores = {c: ap for c, s in result.metrics.classes.items() if (ap := s.average_precision) is not None}
    order = sorted(scores, key=lambda label: -scores[label])
    spread = np.linspace(0, len(order) - 1, min(len(order), len(COLOURS))).round().astype(int)
    return [order[place] for place in spread]


def reliability(result: Evaluation | TagEvaluation, ax: Axes | None = None) -> Figure:
    """The probability claimed for the best class, or for each tag, against how often it was right.

    A dot's area follows its rows, and one of under ten rows is hollow. Bars are 95% intervals.
    """
    figure, ax = _make_axes(ax, "Probability claimed", "Share that were right")
    rows, claimed, right = np.array(
        (result if isinstance(result, TagEvaluation) else result.metrics).reliability
    ).T
    ax.plot([0, 1], [0, 1], color=GREY, linestyle="--", linewidth=1)
    low, high = np.array([wilson(round(n * share), int(n)) for n, share in zip(rows, right, strict=True)]).T
    ax.vlines(claimed, low, high, color=SLATE, alpha=0.35, linewidth=1.5)
    fills = [SLATE if n >= FEW_ROWS else "none" for n in rows]
    areas = np.maximum(300 * rows / rows.max(), 9)
    ax.scatter(claimed, right, s=areas, facecolors=fills, edgecolors=SLATE, zorder=3, clip_on=False)
    _set_shares(
        ax, math.floor(claimed.min() * 10) / 10, math.floor(min(claimed.min(), right.min()) * 10) / 10
    )
    return figure


def precision_recall(result: Evaluation, classes: Sequence[Any] = (), ax: Axes | None = None) -> Figure:
    """A curve for each of `classes`: by default up to six, spread from the best to the worst."""
    # The legend goes under the chart, where it hides no curve.
    height = 3.3 + 0.2 * min(len(result.metrics.classes), len(COLOURS))
    figure, ax = _make_axes(ax, "Recall", "Precision", (4.0, height))
    scores = result.metrics.classes
    for label in classes:
        if label not in scores or scores[label].average_precision is None:
            raise InputError(f"The model and the test rows do not both have the class {label!r}.")
    shown = list(classes) or spread_classes(result)
    colours, lines = colour_classes(result.model.classes, shown), []
    for label in shown:
        ranked = result.ranking(label).thin()
        precision = np.r_[ranked.precision[0], ranked.precision]
        lines += ax.step(np.r_[0, ranked.recall], precision, where="pre", color=colours[label], clip_on=False)
    _add_legend(ax, lines, shown, loc="upper left", bbox_to_anchor=(0, -0.2))
    _set_shares(ax, 0, 0)
    return figure


def coverage(result: Evaluation, ax: Axes | None = None) -> Figure:
    """Accuracy as the least sure rows are set aside."""
    figure, ax = _make_axes(ax, "Rows set aside, least sure first", "Accuracy on the rest")
    ranked = result.metrics.decisions.thin()
    aside = 1 - ranked.rows / result.metrics.rows
    # The accuracy of the last few rows is noise, and would set the scale.
    shown = aside <= 0.95
    ax.plot(aside[shown], ranked.precision[shown], color=SLATE, marker="o", markevery=[-1], clip_on=False)
    _set_shares(ax, 0, min(0.98, math.floor(ranked.precision[shown].min(initial=1) * 50 - 0.25) / 50))
    return figure


def confusion(result: Evaluation, ax: Axes | None = None) -> Figure:
    """The confusion matrix, shaded by share of the true class. Of many classes, the 20 most confused."""
    metrics = result.metrics
    confused = dict.fromkeys(c for pair in metrics.confusions(1000) for c in pair[:2] if c is not None)
    kept = set(list(confused | dict.fromkeys(metrics.classes))[:MOST_CLASSES])
    shown = [label for label in metrics.classes if label in kept]
    counts = np.array([[metrics.confusion.get((true, given), 0) for given in shown] for true in shown])
    shares = counts / np.maximum([[metrics.classes[label].rows] for label in shown], 1)

    names = [_text(label, 26) for label in shown]
    longest, side = max(map(len, names)), max(2.2 if len(shown) > 2 else 1.5, 0.36 * len(shown))
    upright = longest * 0.068 < side / len(shown)
    size = (side + 1 + 0.07 * longest, side + 0.6 + (0 if upright else 0.05 * longest))
    figure, ax = _make_axes(ax, "Predicted", "True", size)
    right = np.eye(len(shown), dtype=bool)
    for cells, colour in ((right, SLATE), (~right, RED)):
        ax.pcolormesh(
            np.ma.masked_where(~cells | (counts == 0), np.sqrt(shares)),
            cmap=_make_shades(colour),
            vmin=0,
            vmax=1,
        )
    font = min(9, 110 * side / len(shown) / len(f"{counts.max():,}"))
    for row, column in np.argwhere((counts > 0) | (len(shown) <= 6)):
        ax.text(column + 0.5, row + 0.5, f"{counts[row, column]:,}", ha="center", va="center", fontsize=font)
    _rule_cells(ax, names, names, upright)
    return figure


def heat_map(
    model: Any, first: str, second: str, label: Any = None, limit: int = 8, ax: Axes | None = None
) -> Figure:
    """The share of one class among a Classifier's training rows, by up to `limit` values of each of two columns.

    By default `label` is the rarer of two classes, or else the one that the pair says most for.
    """
    found = model_of(model).heat_map(first, second, limit)
    at = found.focus if label is None else place_of(label, found.classes, "label")
    down, across = ([_text(value, 20) for value in values] for values in found.values)
    width, longest = max(0.42 * len(across), 2.2), max(map(len, across))
    upright = longest * 0.068 < width / len(across)
    height = 1.1 + 0.27 * len(down) + (0 if upright else 0.05 * longest)
    size = (width + 0.7 + 0.07 * max(map(len, down)), max(height, 2))
    figure, ax = _make_axes(ax, _text(second), _text(first), size)
    ax.set_title(f"Share of {_text(found.classes[at])}", fontsize=9.5, **_AS_TEXT)
    shares, is_few = found.shares[:, :, at], found.rows < FEW_ROWS
    colour = colour_classes(found.classes, ()).get(found.classes[at], SLATE)
    ax.pcolormesh(np.ma.masked_where(is_few, shares), cmap=_make_shades(colour), vmin=0)
    for row, column in np.argwhere(found.rows > 0):
        text = ("({:.0%})" if is_few[row, column] else "{:.0%}").format(shares[row, column])
        ax.text(column + 0.5, row + 0.5, text, ha="center", va="center", fontsize=8)
    _rule_cells(ax, down, across, upright)
    return figure


def explanation(explained: Explanation, limit: int = 10, ax: Axes | None = None) -> Figure:
    """The prior, then the `limit` strongest words or cells, each moving the odds on from the one before.

    Infinite evidence, which alpha 0 can give, comes last, as a hatched bar that runs past the scale.
    """
    if explained.label is None:
        raise InputError("There is nothing to draw: with alpha 0, this row rules out every class.")
    evidence = rank_evidence(explained)
    # Priors alone sum to 1. The default mode adds a fitted bias to each.
    is_biased = not math.isclose(np.exp(explained.log_priors).sum(), 1)
    steps = [("prior, with bias" if is_biased else "prior", explained.prior), *evidence[:limit]]
    if rest := evidence[limit:]:
        steps.append((f"{len(rest):,} more", sum(odds for _, odds in rest)))
    steps[1:] = sorted(steps[1:], key=lambda step: math.isinf(step[1]))
    exact = np.array([odds for _, odds in steps]) * DECIBANS
    finite = np.where(np.isfinite(exact), exact, 0)
    starts, edge = finite.cumsum() - finite, 1.5 * np.abs(finite.cumsum()).max(initial=5)
    moves = np.where(np.isinf(exact), np.sign(exact) * edge - starts, finite)

    caption = f"decibans for {_text(explained.label, 24)}\nagainst {_text(explained.against, 24)}"
    figure, ax = _make_axes(ax, caption, "", (4.4, 0.9 + 0.24 * len(steps)))
    towards, away = colour_sides(explained)
    colours = [GREY, *(towards if move > 0 else away for move in moves[1:])]
    bars = ax.barh(range(len(steps)), moves, left=starts, height=0.66, color=colours)
    figures = ax.bar_label(
        bars, [f"{move:+.1f}".replace("inf", "∞") for move in exact], padding=3, fontsize=8
    )
    for at in np.flatnonzero(np.isinf(exact)):
        bars[at].set(hatch="////", facecolor="none", edgecolor=colours[at])
        figures[at].set(fontsize=12)
    ax.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    if np.isinf(exact).any():
        ax.set_xticks([tick for tick in ax.get_xticks() if abs(tick) < 0.8 * edge])
    ax.axvline(0, color=GREY, linewidth=1)
    ax.set_yticks(range(len(steps)), [_text(name, 24) for name, _ in steps], **_AS_TEXT)
    ax.invert_yaxis()
    ax.use_sticky_edges = False
    ax.margins(x=0.22, y=0.02)
    ax.grid(False, axis="y")
    return figure


def likelihoods(
    model: Any,
    column: str | None = None,
    limit: int = 15,
    ax: Axes | None = None,
    classes: Sequence[Any] = (),
) -> Figure:
    """One column's likelihoods in `classes`, by default the six largest of a Classifier.

    Numbers are drawn as densities. Categories, the most telling words, and numbers that take only a few values
    are drawn as up to `limit` groups of bars.
    """
    model = model_of(model)
    kinds = {name: kind for name, kind in model.kinds().items() if kind != "identifier"}
    if column is None and len(kinds) == 1:
        (column,) = kinds
    if column is None or column not in kinds:
        raise InputError(f"Name one of the model's columns: {', '.join(map(repr, kinds))}.")
    if kinds[column] == "vector":
        raise InputError(f"Column {column!r} holds vectors, whose likelihoods cannot be drawn.")
    rows = model.class_rows
    wanted = classes or sorted(rows, key=lambda label: -rows[label])[: len(COLOURS)]
    shown = sorted(place_of(label, model.classes, "classes") for label in wanted)
    labels = [model.classes[position] for position in shown]
    colours = colour_classes(model.classes, labels)
    series = [(position, colours[label]) for position, label in zip(shown, labels, strict=True)]

    if kinds[column] in ("text", "counts"):
        telling = model.telling(max(1, limit // len(labels)), classes=labels, column=column)
        features = {feature.name: feature.likelihoods for label in labels for feature in telling[label]}
        values, heights = list(features), np.reshape(list(features.values()), (-1, len(rows)))
    else:
        distribution = model.distribution(column)
        values, heights = distribution.values, distribution.likelihoods
    if kinds[column] == "number" and len(values) > limit:
        figure, ax = _make_axes(ax, _text(column), "Likelihood")
        marks: list[Any] = [ax.plot(values, heights[:, c], color=colour)[0] for c, colour in series]
        ax.set_ylim(bottom=0)
    else:
        kept = np.sort(np.argsort(-heights[:, shown].max(axis=1), kind="stable")[:limit])
        size = (4.0, max(1 + len(kept) * (0.12 + 0.08 * len(shown)), 3.3))
        figure, ax = _make_axes(ax, "Likelihood", _text(column), size)
        places, width = np.arange(len(kept)), 0.8 / len(shown)
        marks = [
            ax.barh(places - 0.4 + n * width, heights[kept, c], width, align="edge", color=colour)
            for n, (c, colour) in enumerate(series)
        ]
        names = [f"{value:.12g}" if kinds[column] == "number" else value for value in values]
        ax.set_yticks(places, [_text(names[i]) for i in kept], **_AS_TEXT)
        ax.invert_yaxis()
        ax.grid(False, axis="y")
    is_short = all(len(str(label)) <= 16 for label in labels)
    _add_legend(ax, marks, labels, loc="lower left", bbox_to_anchor=(0, 1), ncols=1 + is_short)
    return figure


def changes(found: Sequence[Change], ax: Axes | None = None) -> Figure:
    """Shares before and now, from `drift`: a shifted column's `profile`, or `compare_classes()`."""
    figure, ax = _make_axes(ax, "", "", (4.0, 0.9 + 0.26 * len(found)))
    places, shares = (
        np.arange(len(found)),
        np.reshape([(each.expected, each.found) for each in found], (-1, 2)),
    )
    marks = [
        ax.barh(places + 0.38 * at - 0.19, shares[:, at], 0.38, color=hue)
        for at, hue in enumerate((GREY, RED))
    ]
    ax.set_yticks(places, [_text(each.trait, 26) for each in found], **_AS_TEXT)
    ax.xaxis.set(major_locator=MaxNLocator(4, steps=[1, 2, 5, 10]), major_formatter=PercentFormatter(1))
    ax.invert_yaxis()
    ax.grid(False, axis="y")
    _add_legend(ax, marks, ["Before", "Now"], loc="lower left", bbox_to_anchor=(0, 1), ncols=2)
    return figure


def learning_curve(result: Comparison, ax: Axes | None = None) -> Figure:
    """Accuracy against the number of training rows, from `compare(..., curve=True)`."""
    if not result.curve:
        raise InputError("This comparison has no learning curve. Make it with curve=True.")
    figure, ax = _make_axes(ax, "Training rows", "Accuracy")
    names = list(result.curve[0].accuracy)
    rows = [point.rows for point in result.curve]
    lines = [
        ax.semilogx(rows, [point.accuracy[name] for point in result.curve], "o-", color=colour)[0]
        for name, colour in _assign_colours(names)
    ]
    ax.xaxis.set(major_locator=LogLocator(subs=(1, 3)), major_formatter=StrMethodFormatter("{x:,.0f}"))
    ax.xaxis.set_minor_formatter(NullFormatter())
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    _add_legend(ax, lines, names, loc="lower right")
    return figure


def _make_axes(ax: Axes | None, x: str, y: str, size: tuple[float, float] = (4.0, 3.3)) -> tuple[Any, Axes]:
    if ax is None:
        ax = _Chart(figsize=size, layout="constrained").add_subplot()
    ax.set_xlabel(x, fontsize=9.5, **_AS_TEXT)
    ax.set_ylabel(y, fontsize=9.5, **_AS_TEXT)
    ax.spines[:].set_visible(False)
    ax.tick_params(which="both", length=0, pad=6, labelsize=9)
    ax.grid(color=GREY, alpha=0.28, linewidth=0.7)
    ax.set_axisbelow(True)
    return ax.figure, ax


def _make_shades(colour: str) -> LinearSegmentedColormap:
    return LinearSegmentedColormap.from_list("", [to_rgba(colour, 0.04), to_rgba(colour, 0.6)])


def _rule_cells(ax: Axes, down: Sequence[str], across: Sequence[str], upright: bool) -> None:
    """Name the rows and the columns of a matrix, and draw lines between them."""
    slant: dict[str, Any] = {} if upright else {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
    ax.set_xticks(np.arange(len(across)) + 0.5, across, **slant, **_AS_TEXT)
    ax.set_yticks(np.arange(len(down)) + 0.5, down, **_AS_TEXT)
    ax.invert_yaxis()
    ax.grid(False)
    for lines, along, other in ((ax.hlines, down, across), (ax.vlines, across, down)):
        lines(np.arange(len(along) + 1), 0, len(other), color=GREY, alpha=0.2, linewidth=0.6, clip_on=False)


def _set_shares(ax: Axes, left: float, bottom: float) -> None:
    ax.set(xlim=(min(left, 0.9), 1), ylim=(float(np.clip(bottom, 0, 0.98)), 1))
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
        axis.set_major_formatter(
            StrMethodFormatter("{x:.1%}" if np.ptp(axis.get_view_interval()) < 0.04 else "{x:.0%}")
        )


def _add_legend(ax: Axes, marks: Sequence[Any], names: Sequence[Any], **place: Any) -> None:
    # Names are filled in afterwards, as matplotlib leaves out those that begin with an underscore.
    legend = ax.legend(marks, ["-"] * len(marks), frameon=False, fontsize=9, **place)
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set(text=_text(name, 40), **_AS_TEXT)


def _assign_colours(things: Iterable[Any]) -> list[tuple[Any, str]]:
    return [(thing, COLOURS[n % len(COLOURS)]) for n, thing in enumerate(things)]


def _text(value: Any, room: int = 32) -> str:
    """Long names lose their middle, since those of one family often differ only at the end."""
    text = printable(str(value))
    return text if len(text) <= room else f"{text[: room // 2 - 1]}…{text[-(room // 2) :]}"
