"""Cross-validating the default model, the textbook variants and their rivals on the same folds."""

from __future__ import annotations

import functools
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from deciban.errors import InputError
from deciban.evaluation import boosting
from deciban.evaluation.dataset import Dataset
from deciban.evaluation.folds import Fold
from deciban.evaluation.variants import FoldResult, FoldScorer, Variants, score_probabilities
from deciban.schema.settings import Settings
from deciban.statistics.intervals import Z95, wilson

LOGISTIC, LIGHTGBM, BASELINE = "logistic regression", "LightGBM", "commonest class"
RIVALS = LOGISTIC, LIGHTGBM
#: Logistic regression keeps a dense row of coefficients a class, so it is left out above this many.
MOST_LOGISTIC_CLASSES = 1000
#: LightGBM grows a hundred trees for each class.
MOST_BOOSTED_CLASSES = 100


@dataclass
class Entry:
    """One line of the table, over the held-out rows of all folds."""

    name: str
    #: What was tuned, such as "alpha", and the value that each fold chose.
    setting: str = ""
    values: list[float] = field(default_factory=list)
    #: The wall time of the whole cross-validation, tuning included.
    seconds: float = 0.0
    folds: list[FoldResult] = field(default_factory=list, repr=False)

    @property
    def right(self) -> Any:
        return np.concatenate([result.right for result in self.folds])

    @property
    def accuracy(self) -> float:
        return float(self.right.mean())

    @property
    def interval(self) -> tuple[float, float]:
        return wilson(int(self.right.sum()), len(self.right))

    @property
    def log_loss(self) -> float:
        return float(np.concatenate([result.losses for result in self.folds]).mean())

    def lead_over(self, other: Entry) -> tuple[float, float]:
        """The gain in accuracy, and its standard error. Both scored the same rows, so the test is paired."""
        gains = self.right.astype(np.float64) - other.right
        return float(gains.mean()), float(gains.std() / math.sqrt(len(gains)))

    def run(self, score: FoldScorer, fold: Fold) -> None:
        start = time.perf_counter()
        result = score(fold)
        self.seconds += time.perf_counter() - start
        self.folds.append(result)
        self.values += [] if result.setting is None else [result.setting]

    def to_dict(self) -> dict[str, Any]:
        scores = {
            "accuracy": self.accuracy,
            "accuracy_interval": list(self.interval),
            "log_loss": self.log_loss,
        }
        tuned = {self.setting: self.values} if self.values else {}
        return {"name": self.name, **scores, "seconds": self.seconds, **tuned}


class Point(NamedTuple):
    """{model: accuracy} with about `rows` training rows in each fold."""

    rows: int
    accuracy: dict[str, float]


@dataclass(frozen=True)
class Comparison:
    #: The rows that were scored. In time order, the first period never is.
    rows: int
    folds: int
    entries: dict[str, Entry]
    curve: list[Point]
    notes: list[str]

    @property
    def verdict(self) -> str:
        baseline, default = self.entries[BASELINE], next(iter(self.entries.values()))
        ours = f"the {default.name} model"
        models = [entry for entry in self.entries.values() if entry is not baseline]
        # Of several textbook variants one may lead by luck, so those must lead by more standard errors.
        leads = [(entry is default or entry.name in RIVALS, *entry.lead_over(baseline)) for entry in models]
        if not any(gain > (2 if planned else 3) * error for planned, gain, error in leads):
            return "No model is clearly more accurate than chance, which is to guess the commonest class."
        sentences = [_judge(self.entries[name], default) for name in RIVALS if name in self.entries]
        best = max((entry for entry in models if entry.name not in RIVALS), key=lambda entry: entry.accuracy)
        gain, error = best.lead_over(default)
        if gain > Z95 * error:
            sentences.append(f"Plain {best.name} is {_points(gain)} more accurate than {ours}.")
        return " ".join(sentences) or f"No textbook variant is clearly more accurate than {ours}."

    def to_dict(self) -> dict[str, Any]:
        return {
            "rows": self.rows,
            "folds": self.folds,
            "models": [entry.to_dict() for entry in self.entries.values()],
            "verdict": self.verdict,
            "curve": [point._asdict() for point in self.curve],
            "notes": self.notes,
        }


def _judge(rival: Entry, default: Entry) -> str:
    (gain, error), ours = rival.lead_over(default), f"the {default.name} model"
    winner, loser = (rival.name, ours) if gain >= 0 else (ours, rival.name)
    if abs(gain) > Z95 * error:
        sentence = f"{winner} wins: it is {_points(gain)} more accurate than {loser}."
    elif abs(gain) >= 0.0005:
        sentence = f"{winner} is {_points(gain)} ahead of {loser}, which could be luck."
    else:
        sentence = f"{rival.name} and {ours} are level."
    return sentence[0].upper() + sentence[1:]


def _points(gain: float) -> str:
    return f"{abs(gain) * 100:.{1 if abs(gain) >= 0.0005 else 2}f} points"


def cross_validate(
    dataset: Dataset,
    settings: Settings,
    folds: int = 5,
    curve: bool = False,
    logistic: bool = True,
    progress: Callable[[int, int, str], None] = lambda done, total, name: None,
    lightgbm: bool = True,
) -> Comparison:
    """Every model on every fold of `dataset`. `progress` hears of each step as it starts."""
    if folds < 2:
        raise InputError(f"Cross-validation needs at least 2 folds, not {folds}.")
    variants, first = Variants(dataset, settings), "plain" if settings.plain else "default"
    models: list[tuple[Entry, FoldScorer]] = [(Entry(first), variants.score_default)]
    models += [(Entry(name, "alpha"), score) for name, score in variants.list_textbook()]
    split = dataset.folds(folds, variants.kinds, settings)
    notes = list(dataset.notes)
    on_curve: dict[str, FoldScorer] = {first: variants.score_default}
    if logistic and len(dataset.classes) > MOST_LOGISTIC_CLASSES:
        notes.append(
            f"Logistic regression is left out: it needs too much memory for {len(dataset.classes):,} classes."
        )
    elif logistic:
        on_curve[LOGISTIC] = _make_logistic(dataset, variants)
        models.append((Entry(LOGISTIC, "C"), on_curve[LOGISTIC]))
    kinds = set(variants.kinds.values())
    if lightgbm and kinds.intersection(boosting.KINDS) and boosting.is_installed():
        if len(dataset.classes) > MOST_BOOSTED_CLASSES:
            notes.append(f"LightGBM is left out: it takes too long for {len(dataset.classes):,} classes.")
        else:
            notes += ["LightGBM does not read the columns of text."] * ("text" in kinds)
            models.append((Entry(LIGHTGBM), functools.partial(_score_boosted, dataset, variants)))
    commonest = functools.partial(_score_commonest, dataset)
    models.append((Entry(BASELINE), commonest))

    sizes = _curve_sizes(split, len(dataset.classes)) if curve else []
    smaller = [{name: Entry(name) for name in on_curve} for _ in sizes]
    steps = [(entry, score, fold) for entry, score in models for fold in split]
    for size, entries in zip(sizes, smaller, strict=True):
        thinned = [dataset.subsample(fold, size) for fold in split]
        steps += [(entries[name], score, fold) for name, score in on_curve.items() for fold in thinned]
    for done, (entry, score, fold) in enumerate(steps):
        progress(done, len(steps), entry.name)
        # With one class to learn from, as early in time order, every model can only name it.
        entry.run(score if np.ptp(dataset.truth[fold.train]) else commonest, fold)

    whole = {entry.name: entry for entry, _ in models}
    sized = [*zip(sizes, smaller, strict=True), (math.inf, whole)] if curve else []
    points = [
        Point(
            round(np.mean([min(size, len(fold.train)) for fold in split])),
            {name: entries[name].accuracy for name in on_curve},
        )
        for size, entries in sized
    ]
    return Comparison(sum(len(fold.test) for fold in split), len(split), whole, points, notes)


def _make_logistic(dataset: Dataset, variants: Variants) -> FoldScorer:
    from deciban.evaluation.logistic import Logistic

    peer = Logistic(dataset.table, dataset.truth, len(dataset.classes))

    def score(fold: Fold) -> FoldResult:
        inner = dataset.inner_folds(fold.train)[0]
        probabilities, strength = peer.proba(fold, variants.kinds_of(fold.train), inner)
        return score_probabilities(probabilities, dataset.truth[fold.test])._replace(setting=strength)

    return score


def _score_boosted(dataset: Dataset, variants: Variants, fold: Fold) -> FoldResult:
    kinds = variants.kinds_of(fold.train)
    probabilities = boosting.predict_boosted(dataset.table, dataset.truth, len(dataset.classes), fold, kinds)
    return score_probabilities(probabilities, dataset.truth[fold.test])


def _score_commonest(dataset: Dataset, fold: Fold) -> FoldResult:
    priors = np.bincount(dataset.truth[fold.train], minlength=len(dataset.classes)) / len(fold.train)
    return score_probabilities(
        np.broadcast_to(priors, (len(fold.test), len(priors))), dataset.truth[fold.test]
    )


def _curve_sizes(split: Sequence[Fold], classes: int) -> list[int]:
    """30, 100, 300, ...: from three rows a class to well short of a whole fold."""
    most = max(len(fold.train) for fold in split) / 1.5
    sizes = (digit * 10**power for power in range(1, 10) for digit in (1, 3))
    return [size for size in sizes if max(20, 3 * classes) <= size <= most]


def compare(
    X: Any,
    y: Any,
    folds: int = 5,
    groups: Any = None,
    times: Any = None,
    curve: bool = False,
    logistic: bool = True,
    lightgbm: bool = True,
    sample: bool = True,
    **settings: Any,
) -> Comparison:
    """Cross-validate on a list of texts or a table: stratified, or by `groups`, or in the order of `times`.

    `settings` are those of Classifier, such as `ignore`. On a table, LightGBM takes part if it is installed.
    With over 200 classes or columns a random sample may be used, unless `sample` is False. The notes say so.
    """
    dataset = Dataset(_as_table(X), y, groups, times)
    return cross_validate(
        dataset.draw_sample() if sample else dataset,
        Settings(**settings),
        folds,
        curve,
        logistic,
        lightgbm=lightgbm,
    )


def _as_table(X: Any) -> pa.Table:
    try:
        if hasattr(X, "iloc") and X.ndim == 2:
            return pa.Table.from_pandas(X, preserve_index=False)
        if isinstance(X, dict) or hasattr(X, "columns"):
            return pa.table(X)
        if isinstance(X, np.ndarray) and X.ndim == 2:
            return pa.table({str(i): column for i, column in enumerate(X.T)})
        values = pa.array(X, from_pandas=True)
        if pa.types.is_struct(values.type):
            return pa.Table.from_struct_array(values)
        return pa.table({"text": values if pa.types.is_list(values.type) else values.cast(pa.large_string())})
    except (pa.ArrowException, TypeError) as error:
        raise InputError(f"compare takes a list of texts or a table, but: {error}") from error
