"""A tagger's one scoring path. For each tag t that n_t of n rows have,

    log odds = log(n_t / (n - n_t)) + bias_t + weights_t . channels_t

The channels are those of `deciban.tagging.evidence`. A row with no evidence gets the first term alone.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping

import numpy as np

from deciban.data.arrays import Floats, Mask, Positions
from deciban.data.batch import Batch
from deciban.data.labels import Label
from deciban.data.parallel import mapped, shares
from deciban.errors import InputError
from deciban.likelihoods.base import Block, Scores
from deciban.schema.settings import Settings
from deciban.scoring.scorer import Scorer, refusing_long_texts, threads_for
from deciban.scoring.weights import Weights, limit_stand_in
from deciban.statistics.tally import Tally
from deciban.tagging.evidence import Channels, Evidence, choose_evidence, is_evidence
from deciban.tagging.labels import name_tag
from deciban.tagging.weights import Layout, TagWeights

#: A thread works out about so many bytes of channels at a time.
MOST_WORK = 4 << 20
#: Beside a tag that every row has, "not this tag" is taken to have this much of a row.
LEAST_REST = 0.5


def to_probabilities(log_odds: Floats) -> Floats:
    return 1 / (1 + np.exp(-np.maximum(log_odds, -700)))


class TagScorer:
    """One state of a tagger, ready to score from any thread. Tags are in the order of their classes' codes."""

    def __init__(
        self, tally: Tally, settings: Settings, weights: Weights, own: TagWeights, threads: int | None
    ) -> None:
        if len(tally.labels) < 2:
            raise InputError(
                "The model has learnt no tags yet. It needs a row with one before it can predict."
            )
        #: The model as one of several classes, for its likelihoods and its schema.
        self.base = Scorer(tally, settings, Weights(smoothing=weights.smoothing), threads)
        self.labels = tally.labels[1:]
        self.tags: list[Label] = [*map(name_tag, self.labels)]
        #: The places of the tags, in sorted order.
        self.order: Positions = np.array(sorted(range(len(self.tags)), key=self.tags.__getitem__))
        self.evidence = {
            block: choose_evidence(each) for block, each in self.base.likelihoods.items() if is_evidence(each)
        }
        self.layout = Layout({block: each.start for block, each in self.evidence.items()})
        #: As [tags, channels]. Channel 0 is the bias.
        self.weights = own.values(self.labels, self.layout)[:-1]
        fitted, curvatures = self.weights.copy(), own.curvatures(self.layout)
        for block, place in self.layout.places.items():
            if (replaced := self.evidence[block].likelihood.stands_in_for) is not None:
                self.weights[:, place] = limit_stand_in(
                    fitted[:, place], fitted[:, self.layout.places[replaced]], curvatures[place]
                )
        self.cutoffs = own.choose_cutoffs(self.labels)
        rows, rest = tally.class_rows[1:], tally.class_rows[0] - tally.class_rows[1:]
        self.log_priors = np.log(rows / np.where(rest > 1e-9 * rows, rest, LEAST_REST * weights.copies))

    def ready_for(self, batch: Batch) -> dict[Block, Evidence]:
        with refusing_long_texts():
            return {block: ready for block, each in self.evidence.items() if (ready := each.ready_for(batch))}

    def split(self, batch: Batch, width: int) -> tuple[list[Positions], int | None]:
        """Runs of rows whose channels, so many for each tag, take little memory; and the threads for them."""
        threads = threads_for(batch, len(self.tags), self.base.threads) if batch.size > 1 else 1
        return shares(batch.work() + 8 * width * len(self.tags), threads, MOST_WORK), threads

    def read(
        self, batch: Batch, ready: Mapping[Block, Evidence], left: Mapping[bool, Floats] | None = None
    ) -> Iterator[tuple[slice, Positions | slice, Channels]]:
        """Each likelihood's place among the weights, the rows that it reads, and their channels.

        `left` has the weights to leave out, for a likelihood that reads text and for one that does not.
        """
        for block, each in ready.items():
            if found := each.likelihood.take_from(batch):
                with refusing_long_texts():
                    channels = each.channels(
                        found[0], left[each.likelihood.is_text][found[1]] if left else None
                    )
                yield self.layout.places[block], found[1], channels

    def score(self, batch: Batch) -> Scores:
        """The log odds as [rows, tags], and which rows have evidence."""
        ready = self.ready_for(batch)
        logs: Floats = np.zeros((batch.size, len(self.tags)))
        known: Mask = np.zeros(batch.size, bool)

        def fill(run: Positions) -> None:
            here = slice(run[0], run[-1] + 1)
            for place, rows, channels in self.read(
                batch.take(run) if len(run) < batch.size else batch, ready
            ):
                logs[here][rows] += np.einsum("rtc,tc->rt", channels.values, self.weights[:, place])
                known[here][rows] |= channels.known
            logs[here] += self.log_priors + known[here, None] * self.weights[:, 0]

        mapped(fill, *self.split(batch, max((len(each.start) for each in ready.values()), default=1)))
        return Scores(logs, known)
