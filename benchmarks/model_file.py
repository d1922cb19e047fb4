"""The model file beside a pickled scikit-learn pipeline with the same words and pairs, trained on IMDB."""

from __future__ import annotations

import os
import pickle
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pyarrow.parquet as pq
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import Pipeline, make_pipeline

import deciban
from benchmarks.harness import DATA, Result, best_time

PEER = "CountVectorizer + MultinomialNB, pickled"


def _dump(pipeline: Pipeline, path: Path) -> None:
    """As durable as our own save."""
    with open(path, "wb") as file:
        pickle.dump(pipeline, file, pickle.HIGHEST_PROTOCOL)
        file.flush()
        os.fsync(file.fileno())


def _undump(path: Path) -> Pipeline:
    return pickle.loads(path.read_bytes())


def run() -> Iterator[Result]:
    table = pq.read_table(DATA / "text" / "imdb" / "train.parquet")
    texts, labels = table["text"].to_pylist(), table["label"].to_pylist()
    ours = deciban.Classifier(plain=True, ngrams=2).fit(texts, labels)
    theirs = make_pipeline(CountVectorizer(ngram_range=(1, 2), token_pattern=r"\w+"), MultinomialNB())
    theirs.fit(texts, labels)
    size = f"{ours.model_.summary()['features'] / 1e6:.1f} million features"
    X, y = texts[:1], labels[:1]

    with tempfile.TemporaryDirectory() as folder:
        model, pickled = Path(folder, "model"), Path(folder, "pickle")

        def save() -> None:
            model.unlink(missing_ok=True)
            ours.save(model)

        def learn_and_dump() -> None:
            pipeline = _undump(pickled)
            pipeline[-1].partial_fit(pipeline[0].transform(X), y)
            _dump(pipeline, pickled)

        yield Result(
            f"Save a model of {size}", PEER, best_time(save), best_time(lambda: _dump(theirs, pickled))
        )
        yield Result(
            "Size of that file", PEER, model.stat().st_size / 1e6, pickled.stat().st_size / 1e6, "MB"
        )
        for work, our_way, their_way in (
            ("Load it whole", lambda: deciban.load(model), lambda: _undump(pickled)),
            (
                "Open it and classify one text",
                lambda: deciban.open(model).predict(X),
                lambda: _undump(pickled).predict(X),
            ),
            (
                "Open it and learn one text, durably",
                lambda: deciban.open(model).partial_fit(X, y),
                learn_and_dump,
            ),
        ):
            yield Result(work, PEER, best_time(our_way), best_time(their_way))
