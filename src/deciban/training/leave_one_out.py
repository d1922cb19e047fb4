"""Training rows scored as if they had never been learnt: honest evidence, with no data set aside."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from deciban.data.arrays import Codes, Floats, Keys, Mask, Positions
from deciban.data.batch import Batch, Examples
from deciban.data.cells import Texts
from deciban.data.parallel import mapped, shares
from deciban.kernels import strings
from deciban.kernels.scores import leaders
from deciban.likelihoods.base import JOINT, Block, Held, Likelihood
from deciban.schema.matching import Schema
from deciban.scoring.familiarity import Best, Reference
from deciban.scoring.scorer import Scorer, threads_for
from deciban.scoring.weights import Accuracy, Layout
from deciban.statistics.sketch import Sketch
from deciban.training.fitting.newton import Problem
from deciban.training.sample import VARIANT_BITS, Sample, hash_rows

#: With more classes than this, a row is fitted against its best rivals and some random others.
FEW_CLASSES = 24
RIVALS, STRANGERS = 7, 8
#: A thread takes about this many bytes of rows and channels at a time.
MOST_WORK = 8 << 20
#: In a wide table it takes so many for each column, or the calls would cost more than the rows.
WORK_A_COLUMN = 1 << 16
MOST_SCORES = 1 << 24
#: Copies of a row are no chance if a class is expected to have fewer such rows than this.
LEAST_EXPECTED = 0.1
#: They are chance if there are more of them than this share of the distinct rows,
FEW_GROUPS, MANY_ROWS = 0.25, 100
#: or if, of a table's rows that have an equal, this share has one under another label.
MIXED_SHARE = 0.05
#: A row is faint if it has less than this share of the weight of the heaviest, or that of a row in the heaviest fifth.
FAINT, LIGHT = 1e-3, 0.05
#: In a history, the newest rows weigh about so many times a typical one. A row with this share of that still counts
#: as a whole row of evidence.
RECENT, STILL_HEARD = 4, 1 / 16


class Distinct(NamedTuple):
    """Distinct rows, with their hashes, the weight to leave out for each, and how many examples each is worth."""

    batch: Batch
    hashes: Keys
    held: Held
    worth: Floats
    #: A key that each row shares with its near copies.
    groups: Keys

    def take(self, rows: Positions) -> Distinct:
        return Distinct(
            self.batch.take(rows),
            self.hashes[rows],
            self.held.take(rows),
            self.worth[rows],
            self.groups[rows],
        )


def _repeat_by_chance(scorer: Scorer, rows: Examples, hashes: Keys, copies: Floats, sketch: Sketch) -> Mask:
    """Which rows have equals only as a narrow table does, and so are separate examples."""
    # Among many distinct rows the typical weight is that of one row. Among a few, it is of many.
    one = typical_weight(copies if len(sketch.table) >= MANY_ROWS else copies.clip(max=1))
    by_chance = copies > FEW_GROUPS * len(sketch.table) * one
    if not len(repeated := np.flatnonzero(copies > 1)):
        return by_chance & False
    # Copies have one label. Equal rows under several show that this table's rows repeat by themselves.
    table = sketch.table
    equal, mixed = table.by_feature(table.values[:, 0]), np.diff(table.starts) > 1
    if not any(each.kind == "text" for each in scorer.main.values()):
        by_chance |= equal[mixed].sum() >= MIXED_SHARE * equal[mixed | (equal > 1)].sum() and mixed.sum() > 1
    batch, codes = rows.batch.take(repeated), rows.codes[repeated]
    expected = scorer.tally.class_rows[codes]
    for likelihood in scorer.ready_for(batch, joint=False).values():
        if found := likelihood.take_from(batch):
            expected[found[1]] *= likelihood.chance(found[0], codes[found[1]])
        if expected.max() < LEAST_EXPECTED:
            break
    by_chance[repeated] |= expected >= np.maximum(LEAST_EXPECTED, 0.05 * copies[repeated])
    return by_chance & (copies > 1)


def _find_copies(likelihood: Likelihood, cells: Any, held: Held, threads: int | None) -> tuple[Floats, Keys]:
    if not isinstance(cells, Texts) or len(runs := shares(cells.work(), threads, MOST_WORK)) < 2:
        return likelihood.find_copies(cells, held)
    found = mapped(lambda run: likelihood.find_copies(cells.take(run), held.take(run)), runs, threads)
    return np.concatenate([near for near, _ in found]), np.concatenate([shared for _, shared in found])


def leave_out(scorer: Scorer, rows: Examples, hashes: Keys, sketch: Sketch) -> Distinct:
    """All copies of a row are left out together, or they would vouch for each other, and so are near copies.

    `sketch` has these rows, and perhaps more. In a narrow table equal rows also occur by chance, and in a file of
    a few templates so do near copies. Those are separate examples, and only one is left out.
    """
    copies = sketch.copies(hashes, rows.codes)
    if (heaviest := scorer.tally.heaviest) is not None:
        # In a history, a row that is like an earlier one is a habit, and the next row will be like it too.
        left = np.minimum(copies, heaviest)
        worth = np.minimum(rows.amounts, copies) / np.maximum(left, _find_recent_weight(sketch, heaviest))
        return Distinct(rows.batch, hashes, Held(rows.codes, left), worth, hashes)
    by_chance = _repeat_by_chance(scorer, rows, hashes, copies, sketch)
    one = 1.0 if 2 * by_chance.sum() >= len(rows) else typical_weight(copies[~by_chance])
    left = np.where(by_chance, np.minimum(one, copies), copies)
    worth = np.where(by_chance, rows.amounts / left, np.minimum(copies / typical_weight(copies), 1))
    if not any(each.is_text and each.kind == "text" for each in scorer.main.values()):
        return Distinct(rows.batch, hashes, Held(rows.codes, left), worth, hashes)
    wordings = Sketch(sketch.table.rekeyed(sketch.table.keys >> VARIANT_BITS, sketch.table.classes))
    near = wordings.copies(hashes >> VARIANT_BITS, rows.codes)
    near = np.where(by_chance | (near > FEW_GROUPS * len(wordings.table) * left), left, near)
    groups = np.where(near > left, hashes >> VARIANT_BITS, hashes)
    for likelihood in scorer.ready_for(rows.batch, joint=False).values():
        if likelihood.is_text and (found := likelihood.take_from(rows.batch)):
            held = Held(rows.codes, near).take(found[1])
            near[found[1]], shared = _find_copies(likelihood, found[0], held, scorer.threads)
            groups[found[1]] = np.where(shared > 0, shared, groups[found[1]])
    return Distinct(rows.batch, hashes, Held(rows.codes, left, near), worth * left / near, groups)


def gather_sample(scorer: Scorer, sketch: Sketch, sample: Sample) -> tuple[Distinct, Examples]:
    """A sample's rows, with as many copies as the model's sketch knows of."""
    rows, hashes = sample.rows(), sample.sketch.table.keys
    return leave_out(scorer, rows, hashes, sketch.cover(sample.sketch)), rows


def gather_copies(
    scorer: Scorer, sketch: Sketch, rows: Examples, schema: Schema
) -> tuple[Distinct, Positions]:
    """The distinct ones among some rows, and which of them each row is."""
    hashes = hash_rows(rows.batch, schema)
    here = Sketch.of(hashes, rows)
    _, firsts, which = np.unique(here.table.find(hashes, rows.codes), return_index=True, return_inverse=True)
    return leave_out(scorer, rows.take(firsts), hashes[firsts], sketch.cover(here)), which


def find_share_copied(rows: Distinct, amounts: Floats) -> float:
    """The share of the rows that repeat another, other than by chance, if each row that was given weighs 1."""
    together = rows.held.copies if rows.held.near is None else rows.held.near
    return float(1 - (amounts / np.maximum(together, 1)).sum() / amounts.sum())


def typical_weight(weights: Floats, worth: Floats | None = None) -> float:
    """The median by weight. Rows of next to no weight do not move it, and nor do a few with very many copies."""
    if (weights == weights[0]).all():
        return float(weights[0])
    weights = weights[order := np.argsort(weights, kind="stable")]
    least = max(FAINT * weights[-min(len(weights), 5)], LIGHT * weights[int(0.8 * (len(weights) - 1))])
    solid = weights[weights.searchsorted(least) :]
    usual = (solid[len(solid) // 2] + solid[(len(solid) - 1) // 2]) / 2
    votes = np.cumsum(np.minimum(weights, usual) * (1 if worth is None else worth[order]))
    return float(weights[(votes / votes[-1]).searchsorted(0.5)])


def _find_recent_weight(sketch: Sketch, heaviest: float) -> float:
    """In a history, the weight from which a row is worth a whole example. One very heavy row does not set it."""
    copies = sketch.table.values[:, 0]
    return min(RECENT * typical_weight(copies), heaviest) if len(copies) else heaviest


def find_faded_unit(sketch: Sketch, heaviest: float) -> float:
    """In a history, the weight that counts as one row. An old row must still speak where no newer one does."""
    lightest = float(sketch.table.values.min(initial=heaviest))
    return max(STILL_HEARD * _find_recent_weight(sketch, heaviest), lightest)


def _candidates(scorer: Scorer, ready: Mapping[Block, Likelihood], rows: Distinct) -> tuple[Codes, Floats]:
    """Each row's own class and then its rivals, with the offsets of their scores.

    They are picked in the sorted order of the classes, so that the order of their arrival makes no difference.
    """
    classes, order = len(scorer.classes), scorer.order
    log_priors = np.log(scorer.tally.class_rows / scorer.tally.class_rows.sum())
    own = np.argsort(order)[rows.held.codes][:, None]
    if classes <= FEW_CLASSES:
        candidates = order[(own + np.arange(classes)) % classes]
        return candidates.astype(np.int32), log_priors[candidates]
    first = {name: likelihood.first_weights(False) for name, likelihood in ready.items()}
    scores = scorer.evidence(rows.batch, ready, rows.held, first).logs
    best = np.hstack([own, leaders(scores, log_priors, order, own.ravel(), RIVALS)])
    # The others are spread evenly over the remaining classes, from a start that the row's hash picks.
    rest = classes - 1 - RIVALS
    start = strings.mixed(rows.hashes, rows.hashes) % np.uint64(rest)
    others = (start.astype(np.int64)[:, None] + np.arange(STRANGERS) * rest // STRANGERS) % rest
    for taken in np.sort(best).T:
        others += others >= taken[:, None]
    candidates = order[np.hstack([best, others])]
    offsets = log_priors[candidates]
    offsets[:, -STRANGERS:] += np.log(rest / STRANGERS)
    return candidates.astype(np.int32), offsets


def problem_of(scorer: Scorer, layout: Layout, rows: Distinct) -> tuple[Problem, Mask]:
    """The rows' leave-one-out channels, and which rows have any evidence once they are left out."""
    ready, size = scorer.ready_for(rows.batch), rows.batch.size
    count = len(scorer.classes) if len(scorer.classes) <= FEW_CLASSES else 1 + RIVALS + STRANGERS
    channels = np.zeros((size, count, layout.width), np.float32)
    problem = Problem(channels, np.empty((size, count), np.int32), np.empty((size, count)), rows.worth)
    known = np.zeros(size, bool)

    def fill(run: Positions) -> None:
        part, here = rows.take(run) if len(run) < size else rows, slice(run[0], run[-1] + 1)
        problem.candidates[here], problem.offsets[here] = _candidates(scorer, ready, part)
        # A table's columns have one channel each. Those are gathered channel by channel, to write memory in order.
        own, is_table = channels[here], layout.width < 2 * len(ready)
        if is_table:
            own = np.zeros((layout.width, len(run), count), np.float32).transpose(1, 2, 0)
        for block, likelihood in ready.items():
            if (taken := likelihood.take_from(part.batch)) is None:
                continue
            cells, given = taken
            found, any_known = likelihood.channels(
                cells, part.held.take_for(likelihood, given), problem.candidates[here][given]
            )
            place = own[:, :, layout.places[block]]
            if block in layout.blocks or block[0] == JOINT:
                place[given, :, : found.shape[2]] = found
            else:  # It may share its weights with other columns.
                place[given, :, : found.shape[2]] += found
            known[here][given] |= any_known
        if is_table:
            channels[here] = own

    work = rows.batch.work() + 4 * count * layout.width + 8 * len(scorer.classes)
    threads = threads_for(rows.batch, len(scorer.classes), scorer.threads)
    for likelihood in ready.values():
        likelihood.expect_held(rows.held.take_for(likelihood, slice(None)), threads)
    mapped(fill, shares(work, threads, max(MOST_WORK, len(ready) * WORK_A_COLUMN)), threads)
    return problem, known


def measure_accuracy(scorer: Scorer, problem: Problem, known: Mask, point: Floats, worth: Floats) -> Accuracy:
    """How many of a problem's rows are classed rightly under these weights."""
    rivals = slice(_count_rivals(scorer))
    scores = np.where(known[:, None], problem.score(point), problem.offsets)[:, rivals]
    if scorer.settings.shifts_priors:
        scores = scores + scorer.shift[np.argsort(scorer.order)][problem.candidates[:, rivals]]
    # The true class comes first, so a tie gets only its share.
    right = (scores.argmax(axis=1) == 0) / np.count_nonzero(scores >= scores[:, :1], axis=1).clip(1)
    return Accuracy(float(right @ worth), float(worth.sum()))


def measure_reference(
    scorer: Scorer, rows: Distinct, problem: Problem, point: Floats, limit: np.uint64
) -> Reference:
    """The signs of familiarity of the rows whose hash is at most `limit`."""
    if not len(some := np.flatnonzero(rows.hashes <= limit)):
        return Reference()
    # The rows are usually in the order of their hashes, and then their channels need no copy.
    span = slice(len(some)) if some[-1] < len(some) else some
    rows, problem = rows.take(some), Problem._make(part[span] for part in problem)
    best = Best.of(problem.score(point)[:, : _count_rivals(scorer)], problem.candidates)
    return Reference(
        rows.hashes, scorer.measure_signs(rows.batch, best, rows.held).astype(np.float32), rows.worth
    )


def _count_rivals(scorer: Scorer) -> int:
    """The candidates that stand for one class each."""
    return len(scorer.classes) if len(scorer.classes) <= FEW_CLASSES else 1 + RIVALS


def estimate_accuracy(scorer: Scorer, get_sample: Callable[[], Sample]) -> Accuracy:
    """How many of a sample's rows a model that fits no weights gets right without them."""
    if not len((sample := get_sample()).sketch.table):
        return Accuracy()
    classes, (rows, examples) = len(scorer.classes), gather_sample(scorer, sample.sketch, sample)
    # Each row has a score for every class, so with thousands of classes fewer rows must do.
    size, step = min(rows.batch.size, max(MOST_SCORES // classes, 1000)), max((1 << 23) // classes, 1)
    right = np.empty(size, bool)
    for start in range(0, size, step):
        part = rows.take(np.arange(start, min(start + step, size)))
        answers = scorer.order[scorer.joint(part.batch, part.held).logs.argmax(axis=1)]
        right[start : start + step] = answers == part.held.codes
    found = Accuracy(float(right @ rows.worth[:size]), float(rows.worth[:size].sum()))
    return found.copied_by(find_share_copied(rows, examples.amounts))
