"""Test accuracy of the default mode on every public set, beside the peers' recorded scores."""

from __future__ import annotations

import warnings

import numpy as np

from deciban import Classifier, DataWarning
from tests.accuracy.measures import baselines, data, judged

PEERS = {
    "text": {"sklearn_nb": "MultinomialNB", "peer_a": "TF-IDF + LinearSVC", "peer_b": "fastText"},
    "tables": {"sklearn_nb": "GaussianNB", "peer_a": "LogisticRegression", "peer_b": "Khiops"},
}


def table(kind: str) -> list[list[str]]:
    """The rows of a table for people, with its header and the means."""
    warnings.simplefilter("ignore", DataWarning)
    figures = {
        name: [
            *judged(Classifier().fit(*data(name, "train")), name),
            *(float(peers[peer]) for peer in PEERS[kind]),
        ]
        for name, peers in baselines(kind).items()
    }
    figures["**Mean**"] = np.mean(list(figures.values()), axis=0).tolist()
    rows = [
        [name, f"{accuracy:.1f}", *(f"{peer:.1f}" for peer in peers), f"{loss:.3f}", f"{ece:.3f}"]
        for name, (accuracy, loss, ece, *peers) in figures.items()
    ]
    return [["Set", "Deciban", *PEERS[kind].values(), "Our log loss", "Our ECE"], *rows]
