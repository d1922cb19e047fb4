"""Accuracy against training time on three sets of texts, for Deciban and each peer, as a table and a chart."""

from __future__ import annotations

import functools
import warnings
from typing import NamedTuple

import numpy as np

from benchmarks import peers
from benchmarks.harness import ROOT, in_turns, text_set
from benchmarks.text import bayes, svm
from deciban import Classifier, DataWarning

CHART = ROOT / "docs" / "accuracy-and-time.svg"
SETS = ("imdb", "20news_body", "banking77")
OURS, PLAIN, BAYES, SVM = "Deciban", "Deciban, plain", "MultinomialNB", "TF-IDF + LinearSVC"
#: How many times as long as our default fit each peer's is meant to take.
TARGETS = {
    "imdb": {BAYES: 3, SVM: 20, "fastText": 20, "Vowpal Wabbit": 3},
    "20news_body": {BAYES: 3, SVM: 20, "fastText": 20, "Vowpal Wabbit": 3},
    "banking77": {SVM: 5, "Vowpal Wabbit": 3},
}


class Finish(NamedTuple):
    accuracy: float
    seconds: float


def _race(name: str) -> dict[str, Finish]:
    (texts, labels), (asked, truth) = text_set(name, "train"), text_set(name, "test")
    is_short = np.mean([*map(len, texts)]) < peers.SHORT_TEXT
    models = {OURS: Classifier(), PLAIN: Classifier(plain=True), BAYES: bayes(), SVM: svm(is_short)}
    fits = [functools.partial(model.fit, texts, labels) for model in models.values()]
    times = in_turns(*fits[:3], budget=10) + in_turns(fits[3], rounds=1)
    found = {
        who: Finish(100 * model.score(asked, truth), seconds)
        for (who, model), seconds in zip(models.items(), times, strict=True)
    }
    lines, codes, *_ = peers.load(name)
    for peer, chosen in peers.read_chosen()[name].items():
        times = [peers.TRAINERS[peer](lines, codes, **chosen["settings"]).seconds]
        while len(times) < 5 and sum(times) < 5:
            times.append(peers.TRAINERS[peer](lines, codes, **chosen["settings"]).seconds)
        found[peer] = Finish(chosen["accuracy"], min(times))
    return found


def _draw(results: dict[str, dict[str, Finish]]) -> None:
    import matplotlib
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10, 3.6), layout="constrained")
    for axes, (name, found) in zip(figure.subplots(1, len(results)), results.items(), strict=True):
        for marker, (who, (accuracy, seconds)) in zip("o.vsD^", found.items(), strict=True):
            colour = "#1f5fbf" if who in (OURS, PLAIN) else "#666666"
            axes.plot(seconds, accuracy, marker, color=colour, markersize=9, label=who)
        axes.set(title=name, xscale="log", xlabel="seconds to train", ylabel="test accuracy, %")
        axes.xaxis.set_major_formatter("{x:g}")
        axes.margins(0.12)
        axes.grid(alpha=0.25)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=6, frameon=False)
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "deciban"}):
        figure.savefig(CHART, metadata={"Date": None, "Creator": None})


def table() -> list[list[str]]:
    warnings.simplefilter("ignore", DataWarning)
    results = {name: _race(name) for name in SETS}
    _draw(results)
    rows = [["Set", "Model", "Seconds to train", "Times better", "Target"]]
    for name, found in results.items():
        for who, (_, seconds) in found.items():
            ratio, target = seconds / found[OURS].seconds, TARGETS[name].get(who)
            wanted = f"{target}x{' (short)' * (ratio < target)}" if target else ""
            if who != PLAIN:
                rows.append([name, who, f"{seconds:.3g}", "" if who == OURS else f"{ratio:.3g}x", wanted])
    return rows
