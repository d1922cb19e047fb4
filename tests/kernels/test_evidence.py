"""The evidence kernel against a direct statement of its formulas."""

from collections import defaultdict
from random import Random

import numpy as np
import pytest

from deciban.kernels.index import Index
from deciban.kernels.scan import Recipe, Rows
from deciban.kernels.views.evidence import CHANNEL_NAMES
from deciban.statistics.table import Table
from tests.kernels import reference
from tests.kernels.inputs import EVERYTHING, from_texts, make_evidence

M = 0.7
WIDTH = 5 * len(CHANNEL_NAMES)
STRANGERS = ["", "nothing known", "! !", "w0", "unseen w1 ! w1 w3"]


class Corpus:
    """Texts with common and rare words. Each row is counted a number of times, so that every band is reached."""

    def __init__(self, classes, rows=50):
        random = Random(classes)
        vocabulary, odds = ["!", *(f"w{i}" for i in range(300))], [1 / (i + 1) for i in range(301)]
        self.classes = classes
        self.texts = [
            " ".join(random.choices(vocabulary, odds, k=random.choice([1, 3, 8, 150]))) for _ in range(rows)
        ]
        self.texts[0] = "alone !"
        self.own = np.array(random.choices(range(classes), k=rows), np.int32)
        self.copies = np.array(random.choices([0.25, 1, 1, 1, 2, 10, 300], k=rows))
        self.views = [reference.views(text, EVERYTHING) for text in self.texts]
        self.weights = np.random.default_rng(classes).uniform(0, 2, WIDTH)

    def counts(self, without=None):
        """For each view, {key: k_c}."""
        counts = [defaultdict(lambda: np.zeros(self.classes)) for _ in range(5)]
        for row, views in enumerate(self.views):
            for view, keys in enumerate(views if row != without else []):
                for key in set(keys):
                    counts[view][key][self.own[row]] += self.copies[row]
        return counts

    def evidence(self, counts, even=False):
        indexes = []
        for view in counts:
            grid = np.array(list(view.values()))
            features, owners = grid.nonzero()
            keys = np.array(list(view), np.uint64)[features]
            table = Table.summed(keys, owners.astype(np.int32), grid[features, owners][:, None])
            indexes.append(Index(table.keys, table.classes, table.values))
        return make_evidence(EVERYTHING, indexes, np.array([sum(view.values()) for view in counts]), M, even)


def view_channels(keys, counts, even):
    totals = sum(counts.values()) + 0.5
    s = totals / totals.sum()
    keys = list(dict.fromkeys(keys))
    place = np.array([at / len(keys) for at, key in enumerate(keys) if key in counts])
    k_c = np.array([counts[key] for key in keys if key in counts]).reshape(-1, len(s))
    k = k_c.sum(axis=1)
    p = (k_c + M * (1 / len(s) if even else s)) / (k[:, None] + M)
    ratio, excess = np.log(p / s), p - s
    band = np.digitize(k, [4, 16, 64, 256, 1024])
    strong = np.ptp(ratio, axis=1) > 2.5
    root = np.sqrt(max(len(k), 1))

    channels = {"strong": strong @ ratio / (strong.sum() + 1)}
    for name, term in {"ratio": ratio, "excess": excess, "strength": excess * abs(ratio)}.items():
        channels |= {f"{name} {number}": (band == number) @ term / root for number in range(6)}
        channels[f"early {name}"] = (1 - place) ** 4 @ term / root
        channels[f"late {name}"] = place**4 @ term / root
        channels[f"peak {name}"] = term.max(axis=0, initial=0)
    return [channels[name] for name in CHANNEL_NAMES]


def channels_of(text, counts, even=False):
    """[classes, channels], and whether the text has a known word, or a word and known letters."""
    views = reference.views(text, EVERYTHING)
    known = any(key in counts[0] and key % 2 == 0 for key in views[0])
    known |= any(key % 2 == 0 for key in views[0]) and any(key in counts[3] for key in views[3])
    channels = [view_channels(keys, view, even) for keys, view in zip(views, counts, strict=True)]
    return np.concatenate(channels).T * known, known


@pytest.fixture(scope="module", params=[2, 3, 8, 21])
def corpus(request):
    return Corpus(request.param)


@pytest.mark.parametrize("even", [False, True])
def test_scores_follow_the_formulas(corpus, even):
    counts, texts = corpus.counts(), corpus.texts[:12] + STRANGERS
    scores, known = corpus.evidence(counts, even).scores(from_texts(texts), corpus.weights)
    for row, text in enumerate(texts):
        channels, has_words = channels_of(text, counts, even)
        np.testing.assert_allclose(scores[row], channels @ corpus.weights, atol=1e-9)
        assert known[row] == has_words


@pytest.mark.parametrize("even", [False, True])
def test_scores_keep_their_bits_once_so_many_rows_have_come_that_views_are_digested(corpus, even):
    evidence, texts = corpus.evidence(corpus.counts(), even), corpus.texts + STRANGERS
    before = evidence.scores(from_texts(texts), corpus.weights)
    held = evidence.scores(from_texts(corpus.texts), corpus.weights, corpus.own, corpus.copies)
    many = evidence.scores(from_texts(texts * 40), corpus.weights)
    for first, later in zip(before, many, strict=True):
        np.testing.assert_array_equal(later[: len(texts)], first)
    again = evidence.scores(from_texts(corpus.texts), corpus.weights, corpus.own, corpus.copies)
    np.testing.assert_array_equal(again[0], held[0])


@pytest.mark.parametrize("lowest", [0, 1 << 63, 2**64 - 2000])
@pytest.mark.parametrize("count", [0, 1, 5, 500])
def test_a_digest_finds_keys_that_all_want_one_slot(lowest, count):
    keys = np.uint64(lowest) + np.arange(0, 2000, 2, dtype=np.uint64)
    known, owners = keys[::2][:count].copy(), np.arange(count, dtype=np.int32) % 2
    index = Index(known, owners, np.arange(1.0, count + 1)[:, None])
    evidence = make_evidence(Recipe(), [index], np.array([[9.0, 7.0]]), M, False)
    scores, found = evidence.scores(Rows(None, np.arange(1001), keys), np.ones(len(CHANNEL_NAMES)))
    assert keys[found].tolist() == known.tolist()
    assert scores[found].argmax(axis=1).tolist() == owners.tolist()


def test_leaving_a_row_out_equals_never_counting_it(corpus):
    evidence, rows = corpus.evidence(corpus.counts()), from_texts(corpus.texts)
    scores, known = evidence.scores(rows, corpus.weights, corpus.own, corpus.copies)
    every_class = np.tile(np.arange(corpus.classes, dtype=np.int32), (len(rows), 1))
    channels, _ = evidence.channels(rows, corpus.own, corpus.copies, every_class)
    for row in range(6):
        expected, has_words = channels_of(corpus.texts[row], corpus.counts(without=row))
        np.testing.assert_allclose(scores[row], expected @ corpus.weights, atol=1e-9)
        np.testing.assert_allclose(channels[row], expected, rtol=1e-4, atol=1e-4)
        assert known[row] == has_words


@pytest.mark.parametrize("count", [1, 2, 8, 9, 21])
def test_channels_times_weights_are_the_scores(corpus, count):
    evidence, rows = corpus.evidence(corpus.counts()), from_texts(corpus.texts)
    every_class = np.tile(np.arange(corpus.classes, dtype=np.int32), (len(rows), 1))
    candidates = np.random.default_rng(0).permuted(every_class, axis=1)[:, :count].copy()
    channels, has_channels = evidence.channels(rows, corpus.own, corpus.copies, candidates)
    scores, known = evidence.scores(rows, corpus.weights, corpus.own, corpus.copies)
    np.testing.assert_allclose(
        channels @ corpus.weights, np.take_along_axis(scores, candidates, 1), rtol=1e-4, atol=1e-3
    )
    assert has_channels.tolist() == known.tolist()


@pytest.mark.parametrize(("classes", "count"), [(2, 2), (5, 5), (21, 21), (21, 4), (90, 16)])
def test_channels_are_the_same_from_a_digest_of_the_features_that_other_rows_hold(classes, count):
    corpus, draw = Corpus(classes, 200), np.random.default_rng(0)
    evidence = corpus.evidence(corpus.counts())
    candidates = np.array([draw.permutation(classes)[:count] for _ in corpus.texts], np.int32)
    arguments = from_texts(corpus.texts), corpus.own, corpus.copies, candidates
    channels, known = evidence.channels(*arguments)
    # With a digest for heavier rows than these, the counts must be read instead.
    for least in (0.25, 2):
        for view in range(5):
            evidence.expect_held(view, np.full(10_000, float(least)))
        found = evidence.channels(*arguments)
        np.testing.assert_allclose(found[0], channels, rtol=1e-4, atol=1e-5)
        assert found[1].tolist() == known.tolist()


@pytest.mark.parametrize("even", [False, True])
def test_the_terms_of_a_row_add_up_to_its_scores(corpus, even):
    evidence = corpus.evidence(corpus.counts(), even)
    for text in corpus.texts[:12] + STRANGERS:
        total = sum(
            terms.sum(axis=0) for _, terms in evidence.terms(from_texts([text]), corpus.weights, 10**6)[0]
        )
        np.testing.assert_allclose(
            evidence.scores(from_texts([text]), corpus.weights)[0][0], total, atol=1e-9
        )
