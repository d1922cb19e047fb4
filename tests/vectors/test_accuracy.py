"""Small versions of the encoder's benchmark."""

import numpy as np
import pyarrow.parquet as pq
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from benchmarks.encoder import draw_few
from deciban import Classifier
from tests.accuracy.measures import data, figures, mean
from tests.support import ENCODER, public_data


def sample(name, part, size):
    X, y = data(name, part)
    rows = np.random.default_rng(0).permutation(len(y))[:size]
    return X[rows], y[rows]


def judge_few(name, seeds):
    """For each draw: the rows, and the figures with the encoder and without."""
    (X, y), asked = data(name, "train"), sample(name, "test", 300)
    for rows in (draw_few(y, seed) for seed in range(seeds)):
        found = [figures(Classifier(encoder=each).fit(X[rows], y[rows]), *asked) for each in (ENCODER, None)]
        yield (X[rows], y[rows]), asked, *found


def test_few_rows_beat_both_the_counts_and_a_regression(encoder):
    ours, counts, peers = [], [], []
    for name in ("trec", "cr", "mpqa", "sms_spam"):
        for (X, y), (asked, truth), with_it, without in judge_few(name, 3):
            peer = LogisticRegression(C=10).fit(encoder.encode(X), y)
            peers.append(100 * peer.score(np.nan_to_num(encoder.encode(asked)), truth))
            ours.append(with_it)
            counts.append(without)
    assert mean(ours).accuracy > max(np.mean(peers), mean(counts).accuracy + 8)
    assert mean(ours).ece < 0.08


def test_an_unknown_language_loses_nothing(encoder):
    *_, ours, counts = zip(*judge_few("waimai_zh", 6), strict=True)
    assert mean(ours).accuracy > mean(counts).accuracy - 0.5


def test_many_rows_gain_too_and_the_estimate_is_honest(encoder):
    rows, asked = sample("mpqa", "train", 2000), sample("mpqa", "test", 1000)
    ours, counts = (Classifier(encoder=each).fit(*rows) for each in (ENCODER, None))
    assert (found := figures(ours, *asked)).accuracy > figures(counts, *asked).accuracy + 2
    assert found.ece < 0.04 and abs(100 * ours.expected_accuracy_ - found.accuracy) < 3


def test_out_of_scope_rows_stand_out_more(encoder):
    strangers = pq.read_table(public_data("extra", "clinc150_out_of_scope.parquet"))["text"].to_pylist()
    asked, areas = [*sample("clinc150", "test", 250)[0], *strangers[::4]], []
    for each in (ENCODER, None):
        decisions = Classifier(encoder=each).fit(*sample("clinc150", "train", 1000)).decide(asked)
        areas.append(roc_auc_score(np.arange(500) < 250, [decision.familiarity for decision in decisions]))
    assert areas[0] > areas[1] + 0.02
