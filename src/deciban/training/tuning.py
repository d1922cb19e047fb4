"""Fits the weights, and keeps them fresh as rows are learnt and forgotten and models are merged."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from deciban.data.arrays import Floats, Mask
from deciban.data.parallel import without_blas_threads
from deciban.errors import InputError
from deciban.likelihoods.base import JOINT
from deciban.likelihoods.guessed import count_guessed_rows
from deciban.likelihoods.registry import build_likelihoods
from deciban.likelihoods.views import Views
from deciban.schema.settings import Settings
from deciban.scoring import familiarity
from deciban.scoring.quadratic import Quadratic
from deciban.scoring.scorer import Scorer
from deciban.scoring.weights import FEWEST_ROWS, MOST_BIASES, PICKED, Layout, Weights
from deciban.statistics.counts import VIEWS
from deciban.statistics.sketch import SAMPLE_ROWS, Sketch
from deciban.statistics.tally import Tally
from deciban.training.fitting import fairness, late_classes, newton
from deciban.training.fitting.newton import Problem
from deciban.training.fitting.optimism import leave_out_of_weights
from deciban.training.fitting.steadying import steady
from deciban.training.leave_one_out import (
    Distinct,
    find_faded_unit,
    find_share_copied,
    gather_sample,
    measure_accuracy,
    measure_reference,
    problem_of,
    typical_weight,
)
from deciban.training.sample import Sample

#: Rows that are out of proportion to the model's classes must leave this many that are in it, for a `tune`.
FEWEST_IN_PROPORTION = 100
#: A `tune` can pass over this share of picked mistakes among its rows.
MOST_PICKED = 0.1


def _has_enough(weights: Weights, tally: Tally) -> bool:
    rows = max(tally.class_rows.sum() / weights.copies, len(weights.sketch.table))
    return rows >= FEWEST_ROWS or bool(count_guessed_rows(tally).any())


def choose_smoothing(weights: Weights, tally: Tally, settings: Settings, growth: float = 1.0) -> Weights:
    """With each column's smoothing chosen again if its counts have changed by a twentieth.

    The counts have just grown by the factor `growth` without any row's familiarity being measured on them.
    """
    smoothing = {}
    for block, likelihood in build_likelihoods(tally, settings).items():
        cells = tally.class_rows.sum() if block[0] == JOINT else tally.columns[block[0]].seen.filled
        chosen = weights.smoothing.get(block)
        if chosen and abs(cells - chosen[0]) <= 0.05 * chosen[0]:
            smoothing[block] = chosen
        elif settings.format_1 and chosen and "words" not in chosen[1] and isinstance(likelihood, Views):
            # Its weights were fitted for format 1's way of scoring text, which stays until a `tune`.
            smoothing[block] = cells, {"unit": weights.copies}
        else:
            grown = {"growth": _carry_growth(chosen, cells, growth)}
            chosen_now = replace(likelihood, smoothing=grown).choose_smoothing(weights.copies)
            smoothing[block] = cells, {**chosen_now, **(grown if grown["growth"] != 1 else {})}
    return replace(weights, smoothing=smoothing)


def _carry_growth(chosen: tuple[float, Mapping[str, Any]] | None, cells: float, growth: float) -> float:
    """A column's `Likelihood.growth` now. Rows that are learnt are measured, so they draw it back to 1."""
    if not chosen or not chosen[0] or not cells:
        return growth
    earlier, change = chosen[1].get("growth", 1.0), cells / chosen[0]
    return earlier * change if growth != 1 else earlier ** min(change**-3, 1)


def _row_weights(rows: Distinct, amounts: Floats, classes: int) -> Floats:
    """Each distinct row counts once, but the classes keep the shares that the user's weights gave them."""
    codes = rows.held.codes
    factors = np.bincount(codes, amounts, classes)[codes] / np.bincount(codes, rows.worth, classes)[codes]
    return rows.worth * factors * (rows.worth.sum() / amounts.sum())


def _adopt(weights: Weights, layout: Layout, loss: Quadratic) -> Weights:
    """A channel that has always been zero has earned no weight."""
    idle = layout.earned & (loss.curvature.diagonal() == 0) & (loss.gradient == 0)
    certain = not loss.curvature.any()
    return weights.with_loss(
        layout.blocks, loss._replace(point=np.where(idle & (not certain), 0, loss.point))
    )


def after_learning(
    weights: Weights,
    tally: Tally,
    settings: Settings,
    sample: Sample,
    rows_before: float,
    threads: int | None,
) -> Weights:
    """Weights for a tally that has just learnt the rows of which `sample` is the sample."""
    sketch = weights.sketch.plus(sample.sketch)
    weights = replace(weights, sketch=sketch, influence=weights.influence_in(sketch))
    return _update(
        weights, tally, settings, Sample(sample.sketch.cut(sketch.limit), sample.parts), rows_before, threads
    )


def refit(weights: Weights, tally: Tally, settings: Settings, sample: Sample, threads: int | None) -> Weights:
    """Weights from these rows alone, which the tally has learnt. A user chose them, so they may be skewed.

    Mistakes were picked to contradict the other rows, so each kind speaks against the other when left out.
    A few are passed over. With many, no honest fit can be had, and the same weights are returned.
    """
    rows = sample.sketch.table
    picked = np.append(weights.influence < 0, False)[weights.sketch.table.find(rows.keys, rows.classes)]
    if picked.sum() > MOST_PICKED * len(picked):
        return weights
    fair = Sample(Sketch(rows.take(~picked), sample.sketch.limit), sample.parts)
    fresh = Weights(sketch=weights.sketch, influence=weights.influence.clip(max=0))
    return _update(fresh, tally, settings, fair, 0, threads, chosen=True)


@without_blas_threads()
def _update(
    weights: Weights,
    tally: Tally,
    settings: Settings,
    sample: Sample,
    rows_before: float,
    threads: int | None,
    chosen: bool = False,
) -> Weights:
    classes, total = len(tally.labels), tally.class_rows.sum()
    if classes < 2 or not tally.used or not len(sample.sketch.table):
        return weights
    # A row costs more the more classes there are. Once they have no biases, fewer rows will do for the rest.
    sample = sample.shrink(np.inf, max(SAMPLE_ROWS * MOST_BIASES / classes, familiarity.MOST_ROWS))
    rows, examples = gather_sample(Scorer(tally, settings, Weights(), threads), weights.sketch, sample)
    copies = typical_weight(rows.held.copies if rows.held.near is None else rows.held.near, rows.worth)
    if tally.heaviest is not None:
        copies = find_faded_unit(weights.sketch, tally.heaviest)
    share = 1 - (rows_before / total) ** 3
    weights = replace(
        weights, copies=copies if tally.heaviest else (1 - share) * weights.copies + share * copies
    )
    if not _has_enough(weights, tally):
        return weights
    weights = choose_smoothing(weights, tally, settings)
    scorer = Scorer(tally, settings, weights, threads)
    layout = Layout(scorer.likelihoods, classes)
    problem, known = problem_of(scorer, layout, rows)
    weights = _fit(weights, scorer, layout, rows, examples.amounts, problem, known, rows_before, chosen)
    # A model of format 1 gets its first reference from a `tune`, on rows that stand for all.
    if weights.suspicion > fairness.SUSPECT or (
        settings.format_1 and rows_before and not weights.reference.is_ready
    ):
        return weights
    hashes = weights.sketch.table.keys if rows_before else rows.hashes
    limit = hashes[: familiarity.MOST_ROWS].max(initial=0)
    reference = measure_reference(scorer, rows, problem, weights.values(layout), limit)
    return replace(weights, reference=reference.plus(weights.reference, 1 - share))


def _fit(
    weights: Weights,
    scorer: Scorer,
    layout: Layout,
    rows: Distinct,
    amounts: Floats,
    problem: Problem,
    known: Mask,
    rows_before: float,
    chosen: bool,
) -> Weights:
    """With the loss of as many of the rows as are a fair draw. `known` is for those that have evidence."""
    codes, class_rows = rows.held.codes, scorer.tally.class_rows
    classes, total, priors = len(class_rows), class_rows.sum(), class_rows / class_rows.sum()
    problem = problem._replace(row_weights=_row_weights(rows, amounts, classes))
    # A class whose only row is left out cannot win, and teaches nothing.
    usable = known & (class_rows[codes] > rows.held.copies * (1 + 1e-9))
    earlier, balance = weights.loss(layout), weights.balance_for(classes)
    admitted = offered = np.bincount(codes, problem.row_weights, classes).astype(np.float64)
    at, late = weights.sketch.table.find(rows.hashes, codes), np.zeros(classes)
    if weights.fitted:
        balance = balance * earlier.curvature.diagonal()[layout.width :].all()
        fair = problem._replace(row_weights=problem.row_weights * usable)
        late = late_classes.find_lateness(weights.mass_for(classes), priors, rows_before / weights.copies)
        earlier = late_classes.hold(earlier, scorer, layout, fair, late)
        # That a late class's rows are mistaken is no sign that they were picked.
        fair = fair._replace(row_weights=fair.row_weights * (late[codes] == 0))
        weights = replace(weights, suspicion=fairness.suspicion_after(weights.suspicion, fair, earlier.point))
        if late[codes].any():
            earlier = earlier.at(newton.lowest(earlier, layout.centre, layout.bounded, layout.firmness))
            weights = _adopt(replace(weights, balance=balance), layout, earlier)
        if weights.suspicion > fairness.SUSPECT:
            influence = weights.influence.copy()
            influence[at[(at >= 0) & (np.append(influence, 0)[at] == 0) & (late[codes] == 0)]] = PICKED
            return replace(weights, influence=influence)
    if rows_before:
        admitted = fairness.in_proportion(offered, balance, priors)
        admitted = late_classes.limit_rows(admitted, balance, scorer, late)
    elif chosen:
        admitted = _to_tune_on(offered, priors, total / weights.copies)
    tested = problem.row_weights * (admitted[codes] / offered[codes])
    problem = problem._replace(row_weights=tested * usable)
    # Rows that teach the weights nothing, such as the first of a class, still count towards the accuracy.
    if not (tested if weights.fitted else problem.row_weights).any() or (
        not weights.fitted and rows_before and admitted.sum() < 0.5 * offered.sum()
    ):
        return weights

    # Evidence from smaller counts goes stale, so earlier rows fade.
    fade = (rows_before / (rows_before + (total - rows_before) * admitted.sum() / offered.sum())) ** 3
    faded = steady(earlier.times(fade), scorer, layout, 1 - fade)
    loss = newton.fit(problem, faded, layout.centre, layout.bounded, scorer.threads, layout.firmness)
    influence = np.where(weights.influence < 0, PICKED, fade * weights.influence)
    influence[at[at >= 0]] = influence[at[at >= 0]].clip(0) + problem.row_weights[at >= 0]
    mass, balance = fade * weights.mass_for(classes) + admitted, fade * balance + admitted
    problem = leave_out_of_weights(problem, loss, layout, mass.sum())
    if (limit := fairness.find_fair_limit(weights.sketch)) is None:
        accuracy = measure_accuracy(scorer, problem, known, loss.point, tested)
    else:
        accuracy = fairness.expect_accuracy(problem, known, loss.point, tested * (rows.hashes < limit))
    accuracy = accuracy.copied_by(find_share_copied(rows, amounts)).plus(weights.accuracy, fade)
    weights = replace(weights, mass=mass, balance=balance, influence=influence, accuracy=accuracy)
    return _adopt(weights, layout, loss)


def _to_tune_on(offered: Floats, priors: Floats, learnt: float) -> Floats:
    admitted = fairness.in_proportion(offered, 0 * offered, priors)
    if admitted.sum() < min(FEWEST_IN_PROPORTION, 0.5 * offered.sum()) or offered.sum() < min(
        FEWEST_ROWS, learnt / 10
    ):
        raise InputError(
            "These rows are too few, or no fair sample of the model's classes, to fit its weights on. "
            "Tune on all the rows, or on some picked at random. Nothing was changed."
        )
    return offered if admitted.sum() > 0.9 * offered.sum() else admitted


def _make_positive(loss: Quadratic, mass: float) -> Quadratic:
    """After a subtraction: no negative curvature, and no slope steeper than a loss above zero allows."""
    curved = np.flatnonzero(loss.curvature.any(axis=0))
    bends, directions = np.linalg.eigh(loss.curvature[np.ix_(curved, curved)])
    bends = np.maximum(bends, 0)
    limit = np.sqrt(2 * bends * mass)
    result = Quadratic.flat(loss.point)
    result.gradient[curved] = directions @ np.clip(directions.T @ loss.gradient[curved], -limit, limit)
    result.curvature[np.ix_(curved, curved)] = (directions * bends) @ directions.T
    return result


@without_blas_threads()
def after_forgetting(
    weights: Weights, before: Tally, after: Tally, settings: Settings, sample: Sample, threads: int | None
) -> Weights:
    """Takes the rows' part out of the loss, as far as it has not faded."""
    sketch = weights.sketch.minus(sample.sketch)
    if not _has_enough(replace(weights, sketch=sketch), after):
        return Weights(sketch=sketch, influence=np.zeros(len(sketch.table)))
    at = weights.sketch.table.find(sample.sketch.table.keys, sample.sketch.table.classes)
    shares = np.minimum(
        sample.sketch.table.values[:, 0] / np.append(weights.sketch.table.values[:, 0], 1)[at], 1
    )
    parts = shares * np.append(weights.influence, 0)[at].clip(0)
    if parts.any() and len(before.labels) > 1:
        scorer = Scorer(before, settings, weights, threads)
        layout, rows = (
            Layout(scorer.likelihoods, len(before.labels)),
            gather_sample(scorer, weights.sketch, sample)[0],
        )
        problem, known = problem_of(scorer, layout, rows)
        mass = np.maximum(
            weights.mass_for(len(before.labels)) - np.bincount(rows.held.codes, parts, len(before.labels)), 0
        )
        loss = weights.loss(layout)
        loss = loss.plus(newton.expansion(problem._replace(row_weights=parts * known), loss.point)[1], -1)
        loss = _make_positive(loss, mass.sum())
        influence = weights.influence.copy()
        influence[at[at >= 0]] -= parts[at >= 0]
        balance = np.minimum(weights.balance_for(len(mass)), mass)
        weights = replace(weights, mass=mass, balance=balance, influence=influence)
        weights = _adopt(
            weights, layout, loss.at(newton.lowest(loss, layout.centre, layout.bounded, layout.firmness))
        )
    growth = after.class_rows.sum() / before.class_rows.sum()
    return choose_smoothing(weights.without(sample.sketch), after, settings, growth)


def after_pruning(weights: Weights, before: Tally, after: Tally, settings: Settings) -> Weights:
    """A text's weights were fitted to sums of many features, so they give way to the general ones as those go."""
    if after is not before:
        # Rows now meet fewer known features than the training rows did.
        weights = replace(weights, reference=familiarity.Reference())
    if not weights.fitted or after is before or len(after.labels) < 2:
        return weights
    layout = Layout(build_likelihoods(after, settings), len(after.labels))
    kept = np.ones(len(layout.start))
    for (name, _), place in layout.places.items():
        if after.kinds.get(name) == "text" and place.stop - place.start > 1:
            was, left = (
                sum(
                    c.totals.by_class(0).sum()
                    for view, c in side.columns[name].tables().items()
                    if view in VIEWS
                )
                for side in (before, after)
            )
            kept[place] = np.sqrt(left / was) if was else 1
    kept[layout.width :] = kept.min()
    point, gradient, curvature = weights.loss(layout)
    scales = np.sqrt(np.maximum(kept, 1e-3))
    loss = Quadratic(
        point + (1 - kept) * (layout.start - point), kept * gradient, curvature * np.outer(scales, scales)
    )
    return _adopt(weights, layout, loss)


def _find_growth(parts: list[tuple[Weights, float]], says: list[float]) -> float:
    """The size of the whole over that of the models which measured its familiarity. Each part has so much say."""
    total, logs = sum(size for _, size in parts), 0.0
    for (weights, size), say in zip(parts, says, strict=True):
        if say:
            own = max((chosen.get("growth", 1.0) for _, chosen in weights.smoothing.values()), default=1.0)
            logs += say / sum(says) * np.log(own * total / size)
    return float(np.exp(logs))


@without_blas_threads()
def after_merging(parts: list[tuple[Weights, float]], tally: Tally, settings: Settings) -> Weights:
    """The weights that best suit the losses of all parts, each given with its number of rows."""
    sketch = Sketch()
    for weights, _ in parts:
        sketch = sketch.plus(weights.sketch)
    classes, rows = len(tally.labels), [size for _, size in parts]
    # A part's rows were scored on its own counts alone, so they fade as they would in learning, but less.
    # Fading draws the weights to the general ones, which give combinations nothing. With those it is slighter still.
    likelihoods = build_likelihoods(tally, settings)
    power = 0.5 if any(column == JOINT for column, _ in likelihoods) else 1.5
    faded = [(weights, (size / max(sum(rows), 1e-300)) ** power) for weights, size in parts]
    merged = Weights(
        sketch=sketch,
        influence=np.sum([fade * weights.influence_in(sketch) for weights, fade in faded], axis=0),
        mass=np.sum([fade * weights.mass_for(classes) for weights, fade in faded], axis=0),
        balance=np.sum([fade * weights.balance_for(classes) for weights, fade in faded], axis=0),
        copies=float(np.average([weights.copies for weights, _ in parts], weights=rows))
        if any(rows)
        else 1.0,
    )
    for weights, fade in faded:
        accuracy, reference = (
            merged.accuracy.plus(weights.accuracy, fade),
            merged.reference.plus(weights.reference, fade),
        )
        merged = replace(merged, accuracy=accuracy, reference=reference)
    growth = _find_growth(parts, [fade * weights.reference.weights.sum() for weights, fade in faded])
    if not merged.fitted:
        return choose_smoothing(merged, tally, settings, growth) if _has_enough(merged, tally) else merged
    layout = Layout(likelihoods, classes)
    loss = Quadratic.flat(layout.start)
    for weights, fade in faded:
        loss = loss.plus(weights.loss(layout), fade)
    return _adopt(
        choose_smoothing(merged, tally, settings, growth),
        layout,
        loss.at(newton.lowest(loss, layout.centre, layout.bounded, layout.firmness)),
    )
