"""Several labels a row, beside an SVM for each tag and fastText's one-vs-all."""

from __future__ import annotations

import pickle
import tempfile
import time
import tracemalloc
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import f1_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MultiLabelBinarizer
from sklearn.svm import LinearSVC

from benchmarks.harness import Result, in_turns, public_set
from benchmarks.peers import prepare
from deciban import Classifier, Tagger

SVM = "TF-IDF words and pairs + LinearSVC for each tag"
FASTTEXT = "fastText one-vs-all, pairs, 10 epochs, two threads"
#: Each peer is given whichever of these cut-offs does best on the test rows. Deciban chooses its own in training.
SVM_CUTOFFS, FASTTEXT_CUTOFFS = np.arange(-0.6, 0.01, 0.1), np.arange(0.1, 0.51, 0.05)


def _read(part: str) -> tuple[list[str], list[list[str]]]:
    table, tags = public_set("tags", "go_emotions", part)
    return table["text"].to_pylist(), tags


def _svm():
    return make_pipeline(
        TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True), OneVsRestClassifier(LinearSVC())
    )


def _fasttext(texts, tags, asked, classes):
    """Its probabilities for the `asked` texts, and its training time. Preparing its input is not timed."""
    import fasttext

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "train.txt")
        labels = ("".join(f"__label__{tag} " for tag in own) for own in tags)
        path.write_text(
            "".join(f"{own}{prepare([text])[0]}\n" for own, text in zip(labels, texts, strict=True))
        )
        start = time.perf_counter()
        model = fasttext.train_supervised(
            str(path), loss="ova", wordNgrams=2, epoch=10, lr=0.2, dim=50, thread=2, verbose=0
        )
        seconds = time.perf_counter() - start
    found = [dict(zip(*own, strict=True)) for own in zip(*model.predict(prepare(asked), k=-1), strict=True)]
    return np.array([[own.get(f"__label__{tag}", 0) for tag in classes] for own in found]), seconds


def _measure_file(estimator) -> float:
    with tempfile.TemporaryDirectory() as folder:
        estimator.save(path := Path(folder, "model"))
        return path.stat().st_size / 1e6


def _compare_on_go_emotions() -> Iterator[Result]:
    (texts, tags), (asked, truths) = _read("train"), _read("test")
    binarizer = MultiLabelBinarizer().fit(tags)
    matrix, truths = binarizer.transform(tags), binarizer.transform(truths)
    tagger, svm = Tagger().fit(texts, tags), _svm().fit(texts, matrix)
    chances, seconds = _fasttext(texts, tags, asked, binarizer.classes_)
    peers = {SVM: (svm.decision_function(asked), SVM_CUTOFFS), FASTTEXT: (chances, FASTTEXT_CUTOFFS)}
    for average in ("micro", "macro"):
        ours = f1_score(truths, binarizer.transform(tagger.predict(asked)), average=average)
        for peer, (scores, cutoffs) in peers.items():
            theirs = max(f1_score(truths, scores > cutoff, average=average) for cutoff in cutoffs)
            yield Result(f"go_emotions, {average} F1", peer, ours, theirs, "", higher_is_better=True)

    ours, theirs = in_turns(lambda: Tagger().fit(texts, tags), lambda: _svm().fit(texts, matrix), rounds=3)
    yield Result("Fit 43,410 rows with 28 tags", SVM, ours, theirs, target=5)
    yield Result("Fit the same", FASTTEXT, ours, seconds)
    yield Result("Tag 5,427 rows", SVM, *in_turns(lambda: tagger.predict(asked), lambda: svm.predict(asked)))
    size, first = _measure_file(tagger), Classifier().fit(texts, [own[0] for own in tags])
    yield Result(
        "Model file", "A Classifier of each row's first tag", size, _measure_file(first), "MB", 1 / 3
    )
    yield Result("Model file", f"A pickle of {SVM}", size, len(pickle.dumps(svm)) / 1e6, "MB")


def _make_up(tags: int, rows: int = 50_000) -> tuple[list[str], list[list[str]]]:
    """Three tags a row, of very unequal shares. Each brings three of its own words to twenty common ones."""
    draw = np.random.default_rng(0)
    shares = 1 / np.arange(10, tags + 10)
    chosen = draw.choice(tags, (rows, 3), p=shares / shares.sum())
    own = 100_000 + 30 * np.repeat(chosen, 3, axis=1) + draw.integers(30, size=(rows, 9))
    numbers = draw.permuted(np.hstack([own, draw.zipf(1.3, (rows, 20)) % 20_000]), axis=1)
    as_letters = str.maketrans("0123456789", "abcdefghij")
    texts = [" ".join(map(str, row)).translate(as_letters) for row in numbers.tolist()]
    return texts, [[f"tag {number}" for number in row] for row in chosen.tolist()]


def _measure_peak(work) -> float:
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def _compare_numbers_of_tags() -> Iterator[Result]:
    """A model for each tag would cost ten times as much with ten times the tags."""
    many, few, peer = _make_up(1000), _make_up(100), "The same with 100 tags"
    fits = [lambda: Tagger().fit(*many), lambda: Tagger().fit(*few)]
    yield Result("Fit 50,000 made-up rows with 1,000 tags", peer, *in_turns(*fits, rounds=2))
    yield Result("Its peak memory in arrays", peer, *map(_measure_peak, fits), "MB")
    yield Result("Its model file", peer, *(_measure_file(fit()) for fit in fits), "MB")


def run() -> Iterator[Result]:
    yield from _compare_on_go_emotions()
    yield from _compare_numbers_of_tags()
