"""Fits a tagger's weights on rows that are left out in turn, and keeps them fresh as rows come and go."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from deciban.data.arrays import Floats, Keys, Positions
from deciban.data.labels import Label, codes_in
from deciban.data.parallel import mapped, without_blas_threads
from deciban.kernels import strings
from deciban.schema.settings import Settings
from deciban.scoring.weights import FEWEST_ROWS, Weights
from deciban.statistics.sketch import Sketch
from deciban.statistics.table import Table
from deciban.statistics.tally import Tally
from deciban.tagging import solver
from deciban.tagging.labels import ClassSets
from deciban.tagging.scorer import TagScorer, to_probabilities
from deciban.tagging.solver import Cases
from deciban.tagging.weights import Losses, TagWeights
from deciban.training.leave_one_out import Distinct, find_faded_unit, leave_out, typical_weight
from deciban.training.sample import VARIANT_BITS, Sample
from deciban.training.tuning import choose_smoothing

#: A row is fitted on its own tags, on about so many others at random, and on each other with so many times its
#: probability. So the work follows the rows, however many tags there are.
STRANGERS, RIVALS = 3, 8
#: Rows with a tag, or without it, count for at most so many times their fair share, and so many rows more.
SLACK, SPARE_ROWS = 1.5, 2.0
#: Later rows count by the share of their tags that is within those bounds, to this power.
SKEW_POWER = 4


class Fitted(NamedTuple):
    """Of `weights`, a tagger uses the sketch, the influence of its rows, and the smoothing."""

    weights: Weights
    own: TagWeights


class Drawn(NamedTuple):
    """A sample whose classes are numbers among `sets`, which are sets of the codes of `labels`."""

    sample: Sample
    sets: ClassSets
    labels: Sequence[Label]

    @property
    def sketch(self) -> Sketch:
        """As a tagger keeps it: without the tags."""
        return self.sample.sketch.reclassed(np.zeros(len(self.sets.sets), np.int32))


class Tuner:
    """Fits weights for one tally."""

    def __init__(self, tally: Tally, settings: Settings, threads: int | None) -> None:
        self.tally, self.settings, self.threads = tally, settings, threads

    def _make_scorer(self, fitted: Fitted) -> TagScorer:
        return TagScorer(self.tally, self.settings, *fitted, self.threads)

    def _can_fit(self, weights: Weights) -> bool:
        tally = self.tally
        if len(tally.labels) < 2 or not tally.used:
            return False
        return max(tally.class_rows[0] / weights.copies, len(weights.sketch.table)) >= FEWEST_ROWS

    def _leave_out(self, scorer: TagScorer, drawn: Drawn, sketch: Sketch) -> Distinct:
        """As for one label: a row goes with its copies and near copies, if those have the same tags."""
        rows, hashes = drawn.sample.rows(), drawn.sample.sketch.table.keys
        # Copies in earlier batches are taken to have had the same tags.
        zeros = np.zeros(len(rows), np.int32)
        copies = rows.amounts * np.maximum(
            sketch.copies(hashes, zeros) / drawn.sketch.copies(hashes, zeros), 1
        )
        places, codes = drawn.sets.list_classes(rows.codes)
        keys = hashes.copy()
        np.add.at(keys, places, _hash_labels(drawn.labels)[codes] << VARIANT_BITS)
        cells = Sketch(Table.summed(keys, zeros, copies[:, None]))
        return leave_out(scorer.base, replace(rows, codes=zeros), keys, cells)

    def _gather_cases(self, scorer: TagScorer, drawn: Drawn, rows: Distinct, worth: Floats) -> Cases:
        ready, tags, width = scorer.ready_for(rows.batch), len(scorer.tags), len(scorer.layout.start)
        numbers = drawn.sample.sketch.table.classes
        columns = codes_in(drawn.labels, self.tally.labels)
        # Whether a case is drawn depends on its row and its tag alone.
        draws = strings.mixed(rows.hashes, rows.hashes), _hash_labels(scorer.labels)

        def gather(run: Positions) -> Cases:
            part = rows.take(run)
            truths = drawn.sets.to_matrix(numbers[run], len(drawn.labels) + 1).take(columns, axis=1)
            near = part.held.copies if part.held.near is None else part.held.near
            left = {False: truths * part.held.copies[:, None], True: truths * near[:, None]}
            channels, known = np.zeros((len(run), tags, width)), np.zeros(len(run), bool)
            for place, given, found in scorer.read(part.batch, ready, left):
                channels[given, :, place] += found.values
                known[given] |= found.known
            channels[:, :, 0] = known[:, None]
            log_odds = scorer.log_priors + np.einsum("rtc,tc->rt", channels, scorer.weights)
            chances = np.minimum(truths[:, 1:] + RIVALS * to_probabilities(log_odds) + STRANGERS / tags, 1)
            # A tag whose only row is left out cannot be found, and teaches nothing.
            usable = (worth[run, None] > 0) & (self.tally.class_rows > left[False] * (1 + 1e-9))[:, 1:]
            row, tag = np.nonzero(usable & ((draws[0][run, None] + draws[1]) / 2.0**64 <= chances))
            weights = worth[run][row] / chances[row, tag]
            return Cases(
                tag, channels[row, tag], scorer.log_priors[tag], truths[row, tag + 1].astype(int), weights
            )

        cases = Cases._make(
            map(np.concatenate, zip(*mapped(gather, *scorer.split(rows.batch, width)), strict=True))
        )
        order = np.argsort(cases.tags.astype(np.min_scalar_type(tags)), kind="stable")
        return Cases._make(part[order] for part in cases)

    def _keep_in_proportion(self, cases: Cases, earlier: Floats) -> tuple[Cases, float]:
        """Rows that were picked for having a tag, as those of a new tag are, say little of how common it is.

        Also gives the share of the rows' tags that counts.
        """
        class_rows, offered = self.tally.class_rows, cases.sum_weights(len(earlier))
        priors = np.column_stack(
            [np.maximum(class_rows[0] - class_rows[1:], 1e-9 * class_rows[0]), class_rows[1:]]
        )
        others = (earlier + offered)[:, ::-1]
        most = SLACK * (others + SPARE_ROWS) * priors / priors[:, ::-1] + SPARE_ROWS - earlier
        shares = (most / np.maximum(offered, 1e-300)).clip(0, 1)
        share = float(np.average(shares[:, 1], weights=offered[:, 1] + 1e-300))
        return cases._replace(weights=cases.weights * shares[cases.tags, cases.truths]), share

    def _settle(self, own: TagWeights, scorer: TagScorer, losses: Losses, outcomes: Floats) -> TagWeights:
        shared = solver.find_shared(losses.points, scorer.layout.start)
        return replace(own, shared=shared, losses=losses, outcomes=outcomes)

    def learn(self, fitted: Fitted, drawn: Drawn, rows_before: float) -> Fitted:
        """For a tally that has just learnt the rows of which `drawn` is the sample."""
        sketch = fitted.weights.sketch.plus(drawn.sketch)
        weights = replace(fitted.weights, sketch=sketch, influence=fitted.weights.influence_in(sketch))
        sample = Sample(drawn.sample.sketch.cut(sketch.limit), drawn.sample.parts)
        return self.fit(fitted._replace(weights=weights), drawn._replace(sample=sample), rows_before)

    def fit(self, fitted: Fitted, drawn: Drawn, rows_before: float) -> Fitted:
        weights, table = fitted.weights, drawn.sample.sketch.table
        if len(self.tally.labels) < 2 or not self.tally.used or not len(table):
            return fitted
        # Evidence from smaller counts goes stale, so earlier rows fade.
        fade = min(rows_before / self.tally.class_rows[0], 1) ** 3
        rows = self._leave_out(self._make_scorer(fitted), drawn, weights.sketch)
        copies = typical_weight(rows.held.copies if rows.held.near is None else rows.held.near, rows.worth)
        if self.tally.heaviest is not None:
            copies = find_faded_unit(weights.sketch, self.tally.heaviest)
        weights = replace(weights, copies=fade * weights.copies + (1 - fade) * copies)
        weights = choose_smoothing(weights, self.tally, self.settings)
        if not self._can_fit(weights):
            return Fitted(weights, fitted.own)
        scorer = self._make_scorer(Fitted(weights, fitted.own))
        own = fitted.own.over(scorer.labels, scorer.layout)
        cases = self._gather_cases(scorer, drawn, rows, rows.worth)
        cases, share = self._keep_in_proportion(cases, fade * own.outcomes.sum(axis=2))
        # Rows that were picked for one tag are no fair draw for the others either. They displace fewer earlier ones.
        share = share**SKEW_POWER if rows_before else 1.0
        cases, fade = cases._replace(weights=share * cases.weights), fade**share
        earlier = Losses(own.losses.points, fade * own.losses.gradients, fade * own.losses.curvatures)
        with without_blas_threads():
            losses = solver.fit(cases, earlier, scorer.layout.start)
        influence, at = fade * weights.influence, weights.sketch.table.find(table.keys, 0 * table.classes)
        np.add.at(influence, at[at >= 0], share * rows.worth[at >= 0])
        outcomes = fade * own.outcomes + cases.count_outcomes(losses.points)
        return Fitted(replace(weights, influence=influence), self._settle(own, scorer, losses, outcomes))

    def forget(self, fitted: Fitted, drawn: Drawn) -> Fitted:
        """For a tally that still has these rows. Their part of the loss goes, as far as it has not faded."""
        weights, table = fitted.weights, drawn.sample.sketch.table
        at = weights.sketch.table.find(table.keys, 0 * table.classes)
        shares = np.minimum(table.values[:, 0] / np.append(weights.sketch.table.values[:, 0], 1)[at], 1)
        parts, own = shares * np.append(weights.influence, 0)[at], fitted.own
        if parts.any() and own.fitted and len(self.tally.labels) > 1:
            scorer = self._make_scorer(fitted)
            own = own.over(scorer.labels, scorer.layout)
            cases = self._gather_cases(scorer, drawn, self._leave_out(scorer, drawn, weights.sketch), parts)
            # No tag can give back more rows than it was fitted on.
            held = own.outcomes.sum(axis=2)
            most = np.minimum(held / np.maximum(cases.sum_weights(len(held)), 1e-300), 1)
            cases = cases._replace(weights=cases.weights * most[cases.tags, cases.truths])
            outcomes = np.maximum(own.outcomes - cases.count_outcomes(own.losses.points), 0)
            losses = _make_positive(own.losses.plus(cases.expand(own.losses.points)[1], -1), outcomes)
            own = self._settle(
                own, scorer, losses.at(solver.find_lowest(losses, scorer.layout.start)), outcomes
            )
            influence = weights.influence.copy()
            np.subtract.at(influence, at[at >= 0], parts[at >= 0])
            weights = replace(weights, influence=influence.clip(0))
        return Fitted(weights.without(drawn.sketch), own)

    def review(self, fitted: Fitted) -> Fitted:
        """For a tally that has lost rows, and with them perhaps tags and columns."""
        weights = choose_smoothing(fitted.weights, self.tally, self.settings)
        if not self._can_fit(weights):
            return Fitted(replace(weights, influence=0 * weights.influence), TagWeights())
        scorer = self._make_scorer(Fitted(weights, fitted.own))
        return Fitted(weights, fitted.own.over(scorer.labels, scorer.layout))

    def merge(self, parts: Sequence[tuple[Fitted, float]]) -> Fitted:
        """The weights that best suit the losses of all parts, each given with its number of rows."""
        sketch, total = Sketch(), max(sum(rows for _, rows in parts), 1e-300)
        for part, _ in parts:
            sketch = sketch.plus(part.weights.sketch)
        # A part's rows were scored on its own counts alone, so they fade as they would in learning, but less.
        faded = [(part, (rows / total) ** 1.5) for part, rows in parts]
        weights = Weights(
            sketch=sketch,
            influence=np.sum([fade * part.weights.influence_in(sketch) for part, fade in faded], axis=0),
            copies=sum(rows * part.weights.copies for part, rows in parts) / total or 1.0,
        )
        weights, own = self.review(Fitted(weights, TagWeights()))
        if not own.labels:
            return Fitted(weights, own)
        scorer, losses, outcomes = self._make_scorer(Fitted(weights, own)), own.losses, own.outcomes
        for part, fade in faded:
            theirs = part.own.over(scorer.labels, scorer.layout)
            losses, outcomes = losses.plus(theirs.losses, fade), outcomes + fade * theirs.outcomes
        losses = losses.at(solver.find_lowest(losses, scorer.layout.start))
        return Fitted(weights, self._settle(own, scorer, losses, outcomes))


def _hash_labels(labels: Sequence[Label]) -> Keys:
    return strings.from_objects(list(labels)).hashes()


def _make_positive(losses: Losses, outcomes: Floats) -> Losses:
    """After a subtraction: no negative curvature, and no slope steeper than a loss above zero allows."""
    bends, directions = np.linalg.eigh(losses.curvatures)
    bends = np.maximum(bends, 0)
    limits = np.sqrt(2 * bends * outcomes.sum(axis=2).min(axis=1)[:, None])
    slopes = np.einsum("tcd,tc->td", directions, losses.gradients).clip(-limits, limits)
    curvatures = (directions * bends[:, None]) @ directions.transpose(0, 2, 1)
    return Losses(losses.points, np.einsum("tcd,td->tc", directions, slopes), curvatures)
