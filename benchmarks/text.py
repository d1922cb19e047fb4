"""Text, from a list of strings, beside scikit-learn and fastText."""

from __future__ import annotations

import functools
import re
import subprocess
import sys
import unicodedata
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline, make_union
from sklearn.svm import LinearSVC

from benchmarks import peers
from benchmarks.harness import ROOT, Result, best_time, in_turns, text_set
from deciban import Classifier

BAYES = "CountVectorizer + MultinomialNB"
SVM = "TF-IDF words and pairs + LinearSVC"
PLAIN_TARGETS = {"imdb": 60, "20news_body": 45}


def bayes(**options):
    return make_pipeline(CountVectorizer(**options), MultinomialNB())


def svm(characters=False):
    features = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True)
    if characters:
        features = make_union(
            features, TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 4), sublinear_tf=True)
        )
    return make_pipeline(features, LinearSVC())


def fitting(make: Callable, texts, labels) -> Callable[[], object]:
    return lambda: make().fit(texts, labels)


def _long_texts(name: str) -> Iterator[Result]:
    (texts, labels), (asked, _) = text_set(name, "train"), text_set(name, "test")
    plain = functools.partial(Classifier, plain=True)
    makers = plain, functools.partial(plain, n_jobs=1), bayes
    plain_fit, one_thread, bayes_fit = in_turns(
        *(fitting(make, texts, labels) for make in makers), rounds=7, budget=20
    )
    yield Result(f"Plain fit, {name}", BAYES, plain_fit, bayes_fit, target=PLAIN_TARGETS[name])
    times = in_turns(
        *(functools.partial(make().fit(texts, labels).predict, asked) for make in (plain, bayes))
    )
    yield Result(f"Plain predict, {name}", BAYES, *times, target=PLAIN_TARGETS[name])
    yield Result(f"Plain fit on two threads, {name}", "Deciban on one", plain_fit, one_thread, target=1.7)
    raw = np.frombuffer("".join(texts).encode(), np.uint8)
    scan = best_time(lambda: np.count_nonzero(raw == 32))
    yield Result(f"Plain fit, {name}", "The limit: counting the spaces in the same bytes", plain_fit, scan)

    if name == "imdb":
        ours, (known, codes, lines, _) = Classifier().fit(texts, labels), peers.load(name)
        peer = peers.train_fasttext(known, codes, **peers.read_chosen()[name]["fastText"]["settings"])
        times = in_turns(lambda: ours.predict(asked), lambda: peer.predict(lines))
        yield Result(f"Default predict, {name}", "fastText", *times, target=3)


_HAN = "\u3400-\u9fff"
_TOKEN = re.compile(
    f"[{_HAN}]|[^\\W_{_HAN}](?:[^\\W_{_HAN}]|[\u064b-\u065f])*|[\U0001f000-\U0001faff\u2600-\u27bf]"
)
_HAN_PAIR = re.compile(f"(?=([{_HAN}]{{2}}))")


def _same_features(text: str, pairs: bool) -> list[str]:
    text = unicodedata.normalize("NFKC", text).casefold()
    return _TOKEN.findall(text) + _HAN_PAIR.findall(text) if pairs else _TOKEN.findall(text)


def _other_scripts() -> Iterator[Result]:
    for name, script, copies in (
        ("waimai_zh", "Chinese", 1),
        ("tweets_ar", "Arabic", 1),
        ("tweets_ar", "Arabic", 10),
    ):
        texts, labels = (part * copies for part in text_set(name, "train"))
        peer = functools.partial(bayes, analyzer=functools.partial(_same_features, pairs=script == "Chinese"))
        makers = functools.partial(Classifier, plain=True), peer
        times = in_turns(*(fitting(make, texts, labels) for make in makers), rounds=10)
        work = f"Plain fit, {script}: {name}{f', {copies} times over' * (copies > 1)} ({len(texts):,} rows)"
        yield Result(work, f"{BAYES}, on the same features", *times, target=15)


def _one_by_one(model, asked: list[list[str]]) -> None:
    for row in asked:
        model.predict_proba(row)


def _short_texts() -> Iterator[Result]:
    makers = Classifier, functools.partial(svm, True)
    times = in_turns(*(fitting(make, *text_set("clinc150", "train")) for make in makers), budget=10)
    yield Result("Default fit, clinc150", "TF-IDF words, pairs and characters + LinearSVC", *times, target=5)
    for name in ("sms_spam", "banking77"):
        asked = [[text] for text in text_set(name, "test")[0][:500]]
        models = (make().fit(*text_set(name, "train")) for make in (Classifier, bayes))
        ours, theirs = in_turns(*(functools.partial(_one_by_one, model, asked) for model in models))
        work = f"One short text, default `predict_proba`, {name}"
        yield Result(work, BAYES, ours / len(asked), theirs / len(asked), target=8)


def peak_of_fit(which: str) -> None:
    """Print the megabytes that a fit on imdb adds at its peak. Linux can be told to forget the earlier peak."""

    def megabytes(field: str) -> float:
        return int(re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[1]) * 1024 / 1e6

    texts, labels = text_set("imdb", "train")
    model = Classifier() if which == "ours" else svm()
    Path("/proc/self/clear_refs").write_text("5")
    before = megabytes("VmRSS")
    model.fit(texts, labels)
    print(megabytes("VmHWM") - before)


def _memory() -> Iterator[Result]:
    code = "import sys, benchmarks.text; benchmarks.text.peak_of_fit(sys.argv[1])"
    peaks = [
        float(subprocess.check_output([sys.executable, "-c", code, which], cwd=ROOT))
        for which in ("ours", "svm")
    ]
    yield Result("Peak memory of the default fit above the data, imdb", SVM, *peaks, unit="MB", target=3)


def run() -> Iterator[Result]:
    for name in PLAIN_TARGETS:
        yield from _long_texts(name)
    yield from _other_scripts()
    yield from _short_texts()
    if sys.platform == "linux":
        yield from _memory()
