"""What a sentence encoder adds to accuracy, and what it costs.

The sets' vectors are kept under ~/.cache/deciban. The first run spends about five minutes of processor time on them.
"""

from __future__ import annotations

import functools
import hashlib
import os
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from benchmarks.harness import DATA, Result, in_turns, text_set
from deciban import Classifier, DataWarning, Encoder
from deciban.encoders import files
from tests.accuracy.measures import figures
from tests.support import ENCODER

SETS = (
    "banking77",
    "clinc150",
    "trec",
    "cr",
    "mpqa",
    "mr",
    "subj",
    "ag_news_7600",
    "sms_spam",
    "youtube_spam",
)
#: In languages that the encoder does not know.
FOREIGN = ("waimai_zh", "germeval2018_de", "tweets_ar")
#: With few classes a draw is quick, and its accuracy varies by several points.
DRAWS, DRAWS_OF_MANY_CLASSES = 25, 3
CACHE = Path.home() / ".cache" / "deciban"


def find_cache(encoder: Encoder, texts: list[str]) -> Path:
    return CACHE / f"{hashlib.sha256(repr([encoder.checksum, texts]).encode()).hexdigest()[:32]}.npy"


def encode(texts: list[str]) -> np.ndarray:
    """The classifiers of this process get the same vectors."""
    encoder = Encoder.fetch(ENCODER)
    if not (path := find_cache(encoder, texts)).exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        np.save(path, encoder.encode(texts))
    encoder.reserve(len(texts))
    encoder.remember(texts, vectors := np.load(path))
    return np.nan_to_num(vectors)


@functools.cache
def _load(name: str, part: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    texts, labels = text_set(name, part)
    return np.array(texts, object), np.array(labels), encode(texts)


def draw_few(labels: np.ndarray, seed: int) -> np.ndarray:
    """20 rows a class, or 10 if there are over ten classes."""
    random, classes = np.random.default_rng(seed), np.unique(labels)
    size = 20 if len(classes) <= 10 else 10
    return np.concatenate([random.permutation(np.flatnonzero(labels == label))[:size] for label in classes])


def _judge(name: str, rows: np.ndarray | slice) -> list[float]:
    """Accuracy and ECE with the encoder, the same without, and the accuracy of the vectors with a regression."""
    (texts, labels, vectors), (asked, truth, asked_vectors) = _load(name, "train"), _load(name, "test")
    found = []
    for encoder in (ENCODER, None):
        own = figures(Classifier(encoder=encoder).fit(texts[rows], labels[rows]), asked, truth)
        found += [own.accuracy, own.ece]
    # For vectors of length 1, the default penalty is far too strong.
    peer = LogisticRegression(C=10, max_iter=300).fit(vectors[rows], labels[rows])
    return [*found, 100 * peer.score(asked_vectors, truth)]


def _compare_accuracy(size: str, least: float, most_ece: float) -> Iterator[Result]:
    found = {}
    for name in SETS + FOREIGN:
        labels = _load(name, "train")[1]
        seeds = range(DRAWS if len(set(labels)) <= 10 else DRAWS_OF_MANY_CLASSES)
        draws = [slice(None)] if size == "all" else [draw_few(labels, seed) for seed in seeds]
        found[name] = ours, _, without, *_ = np.mean([_judge(name, rows) for rows in draws], axis=0)
        floor = 93.2 if (name, size) == ("banking77", "all") else without - 0.5
        yield Result(f"{name}, {size} rows", "No encoder", ours, without, "%", floor / without, True)
    ours, ece, without, ece_without, peer = np.mean([found[name] for name in SETS], axis=0)
    title = f"Mean of the first ten, {size} rows"
    yield Result(title, "No encoder", ours, without, "%", least / without, True)
    yield Result(title, "Vectors + LogisticRegression", ours, peer, "%", 1, True)
    yield Result(f"Their ECE, {size} rows", "No encoder", ece, ece_without, "", ece_without / most_ece)


def _compare_out_of_scope() -> Result:
    (texts, labels, _), known = _load("clinc150", "train"), _load("clinc150", "test")[0].tolist()
    encode(strangers := pq.read_table(DATA / "extra" / "clinc150_out_of_scope.parquet")["text"].to_pylist())
    areas = []
    for encoder in (ENCODER, None):
        decisions = Classifier(encoder=encoder).fit(texts, labels).decide(known + strangers)
        areas.append(
            roc_auc_score(np.arange(len(decisions)) < len(known), [d.familiarity for d in decisions])
        )
    return Result("Out-of-scope AUC, clinc150", "No encoder", *areas, "", 1, True)


def _compare_fits(name: str) -> Result:
    texts, labels, _ = _load(name, "train")
    fits = [
        functools.partial(Classifier(encoder=each).fit, texts.tolist(), labels) for each in (ENCODER, None)
    ]
    return Result(f"Fit, {name}", "No encoder", *in_turns(*fits, rounds=3), target=0.5)


def _compare_encoding(name: str) -> Result:
    """The peer has 32 texts a batch, padded to the longest, and all cores."""
    encoder, texts = Encoder.fetch(ENCODER), text_set(name, "test")[0][:640]
    network = encoder.load()  # It keeps no vectors, and it has turned telemetry off.
    import onnxruntime
    from tokenizers import Tokenizer

    found, options = files.fetch(ENCODER)[0], onnxruntime.SessionOptions()
    options.intra_op_num_threads = os.cpu_count()
    session, tokeniser = (
        onnxruntime.InferenceSession(found.network, options),
        Tokenizer.from_file(str(found.tokeniser)),
    )
    compiled = tokeniser.compile()

    def loop() -> None:
        for start in range(0, len(texts), 32):
            tokens = [each.ids for each in compiled.encode_batch(texts[start : start + 32], padding=None)]
            ids = np.array([own + [0] * (max(map(len, tokens)) - len(own)) for own in tokens])
            mask = (ids > 0).astype(np.int64)
            states = session.run(None, {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids})[
                0
            ]
            (states * mask[:, :, None]).sum(axis=1)

    times = in_turns(lambda: network.encode(texts, -1), loop, rounds=2)
    return Result(f"Encode {len(texts)} texts, {name}", "A batched ONNX Runtime loop", *times, target=1)


def run() -> Iterator[Result]:
    warnings.simplefilter("ignore", DataWarning)
    yield from _compare_accuracy("all", 92.0, 0.025)
    yield from _compare_accuracy("few", 78.9, 0.07)
    yield _compare_out_of_scope()
    yield from map(_compare_fits, ("banking77", "mpqa", "ag_news_7600"))
    yield from map(_compare_encoding, ("banking77", "ag_news_7600"))
