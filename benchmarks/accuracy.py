"""Test accuracy of the default mode on every public set, beside the peers' recorded scores."""

from __future__ import annotations

import os
import warnings

import numpy as np

from benchmarks.peers import TRAINERS, read_chosen
from deciban import Classifier, DataWarning
from tests.accuracy.measures import baselines, data, figures, judged
from tests.support import INTERACTING

PEERS = {
    "text": {"sklearn_nb": "MultinomialNB", "peer_a": "TF-IDF + LinearSVC"},
    "tables": {"sklearn_nb": "GaussianNB", "peer_a": "LogisticRegression", "peer_b": "Khiops"},
}


def make_lightgbm():
    from lightgbm import LGBMClassifier

    return LGBMClassifier(reg_lambda=1, verbose=-1, n_jobs=os.cpu_count())


def code_categories(train, test):
    """Both frames as LightGBM takes them: with strings as the categories of the first, and plain names."""
    types = {name: train[name].astype("category").dtype for name in train.select_dtypes(exclude="number")}
    known = test.assign(
        **{name: test[name].where(test[name].isin(kind.categories)) for name, kind in types.items()}
    )
    return [frame.astype(types).set_axis(range(frame.shape[1]), axis=1) for frame in (train, known)]


def _judge_beside_lightgbm(name: str) -> list[float]:
    (X, y), (asked, truth) = data(name, "train"), data(name, "test")
    coded, coded_asked = code_categories(X, asked)
    found = [judged(Classifier(interactions=combined).fit(X, y), name) for combined in (True, False)]
    found.append(figures(make_lightgbm().fit(coded, y), coded_asked, truth))
    return [each.accuracy for each in found] + [each.log_loss for each in found]


def _tabulate_interactions() -> list[list[str]]:
    rows = [["Set", "Deciban", "Without interactions", "LightGBM", "Our log loss", "Without", "LightGBM's"]]
    for names in (list(baselines("tables")), INTERACTING):
        found = {name: _judge_beside_lightgbm(name) for name in names}
        found[f"**Mean of the {len(names)}**"] = np.mean(list(found.values()), axis=0).tolist()
        rows += [
            [name, *(f"{a:.1f}" for a in own[:3]), *(f"{b:.3f}" for b in own[3:])]
            for name, own in found.items()
        ]
    return rows


def table(kind: str) -> list[list[str]]:
    """The rows of a table for people, with its header and the means."""
    warnings.simplefilter("ignore", DataWarning)
    if kind == "interactions":
        return _tabulate_interactions()
    searched, tuned = read_chosen(), list(TRAINERS) if kind == "text" else []
    found = {
        name: [
            *judged(Classifier().fit(*data(name, "train")), name),
            *(float(peers[peer]) for peer in PEERS[kind]),
            *(searched[name][peer]["accuracy"] for peer in tuned),
        ]
        for name, peers in baselines(kind).items()
    }
    found["**Mean**"] = np.mean(list(found.values()), axis=0).tolist()
    rows = [
        [name, f"{accuracy:.1f}", *(f"{peer:.1f}" for peer in peers), f"{loss:.3f}", f"{ece:.3f}"]
        for name, (accuracy, loss, ece, *peers) in found.items()
    ]
    return [["Set", "Deciban", *PEERS[kind].values(), *tuned, "Our log loss", "Our ECE"], *rows]
