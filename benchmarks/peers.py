"""fastText and Vowpal Wabbit, with settings that are chosen on a validation split of each text set.

The search takes half an hour, so its results are kept in peers.json. To search again:

    python -m benchmarks.peers [SET...]
"""

from __future__ import annotations

import json
import re
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from benchmarks.harness import DATA, text_set

CHOSEN = Path(__file__).with_name("peers.json")
#: The cheapest value of a setting wins unless another is so many points more accurate.
LEEWAY = 0.2
SHORT_TEXT = 400
_TOKEN = re.compile(r"[\u3400-\u9fff]|[^\W\u3400-\u9fff]+|[^\w\s]")


class Trained(NamedTuple):
    #: From prepared lines to the number of each one's class.
    predict: Callable[[list[str]], Any]
    #: The time of the training, without that of preparing its input.
    seconds: float


def prepare(texts: list[str]) -> list[str]:
    """Lower-case words, signs and Chinese characters between spaces, without the two that Vowpal Wabbit reserves."""
    return [" ".join(_TOKEN.findall(text.lower())).translate({58: "\uff1a", 124: "\uff5c"}) for text in texts]


def _keep_signs(lines: list[str], signs: bool) -> list[str]:
    return lines if signs else [" ".join(re.findall(r"\w+", line)) for line in lines]


def _write_shuffled(folder: str, lines: list[str]) -> str:
    path = Path(folder, "train.txt")
    path.write_text("".join(f"{lines[row]}\n" for row in np.random.default_rng(0).permutation(len(lines))))
    return str(path)


def train_fasttext(
    lines: list[str], codes: Any, threads: int = 2, letters: bool = False, signs: bool = True, **settings
) -> Trained:
    import fasttext

    lines = _keep_signs(lines, signs)
    settings |= {"minn": 3, "maxn": 5} if letters else {}
    with tempfile.TemporaryDirectory() as folder:
        path = _write_shuffled(folder, [f"__label__{c} {line}" for c, line in zip(codes, lines, strict=True)])
        start = time.perf_counter()
        model = fasttext.train_supervised(path, dim=50, thread=threads, verbose=0, **settings)
        seconds = time.perf_counter() - start
    return Trained(
        lambda asked: np.array([int(best[0][9:]) for best in model.predict(_keep_signs(asked, signs))[0]]),
        seconds,
    )


def train_vowpal(lines: list[str], codes: Any, threads: int = 2, signs: bool = True, **settings) -> Trained:
    """One pass with pairs. It parses on one thread and learns on another, whatever `threads` is."""
    from vowpalwabbit import Workspace

    lines, classes = _keep_signs(lines, signs), max(codes) + 1
    labels = [2 * c - 1 if classes == 2 else c + 1 for c in codes]
    options = ["--binary" if classes == 2 else f"--oaa={classes}", "--ngram=2", "--quiet"]
    options += [f"--{name}={value}" for name, value in settings.items()]
    with tempfile.TemporaryDirectory() as folder:
        path = _write_shuffled(folder, [f"{y} | {line}" for y, line in zip(labels, lines, strict=True)])
        start = time.perf_counter()
        model = Workspace(arg_list=[*options, f"--data={path}"])
        seconds = time.perf_counter() - start

    def predict(asked: list[str]) -> Any:
        found = np.array([model.predict(f"| {line}") for line in _keep_signs(asked, signs)])
        return (found > 0).astype(int) if classes == 2 else found - 1

    return Trained(predict, seconds)


TRAINERS = {"fastText": train_fasttext, "Vowpal Wabbit": train_vowpal}


def list_choices(peer: str, is_short: bool) -> dict[str, tuple[Any, list[Any]]]:
    """Each setting's first value, and the values to try, cheapest first. They are settled one after another."""
    # In long texts, rows of dashes and quoting marks can drown the words.
    signs = {} if is_short else {"signs": (True, [True, False])}
    if peer == "fastText":
        return {
            "lr": (1.0, [0.3, 1.0, 3.0]),
            "letters": (False, [False, True][: 1 + is_short]),
            "epoch": (20, [2, 5, 10, 20, 40, 80]),
            "wordNgrams": (2, [1, 2]),
            **signs,
        }
    return {
        "loss_function": ("logistic", ["logistic", "squared", "hinge"]),
        "learning_rate": (0.5, [0.5, 0.15, 1.5, 5]),
        "bit_precision": (24, [18, 21, 24]),
        **signs,
    }


def load(name: str) -> tuple[list[str], Any, list[str], Any]:
    """A set's prepared training lines and the numbers of their classes, and the same of its test file."""
    (texts, labels), (asked, truth) = text_set(name, "train"), text_set(name, "test")
    codes = np.unique([*labels, *truth], return_inverse=True)[1]
    return prepare(texts), codes[: len(texts)], prepare(asked), codes[len(texts) :]


def choose(peer: str, name: str) -> dict[str, Any]:
    lines, codes, asked, truth = load(name)
    held = np.random.default_rng(0).permutation(len(lines)) < len(lines) // 5
    parts = [([lines[at] for at in np.flatnonzero(rows)], codes[rows]) for rows in (~held, held)]
    choices, scores = list_choices(peer, np.mean([*map(len, lines)]) < SHORT_TEXT), dict[str, float]()

    def validate(settings: dict[str, Any]) -> float:
        if (key := json.dumps(settings)) not in scores:
            try:
                trained = TRAINERS[peer](*parts[0], threads=1, **settings)
                scores[key] = 100 * np.mean(trained.predict(parts[1][0]) == parts[1][1])
            except RuntimeError:  # fastText diverges at too high a rate
                scores[key] = 0
        return scores[key]

    settings = {setting: first for setting, (first, _) in choices.items()}
    for setting, (_, values) in choices.items():
        found = [validate({**settings, setting: value}) for value in values]
        settings[setting] = values[int(np.argmax(np.array(found) >= max(found) - LEEWAY))]
    accuracy = np.mean(TRAINERS[peer](lines, codes, threads=1, **settings).predict(asked) == truth)
    return {"settings": settings, "accuracy": round(100 * float(accuracy), 2)}


def read_chosen() -> dict[str, dict[str, Any]]:
    """For each set and peer, its `settings` and their `accuracy` on the test file."""
    return json.loads(CHOSEN.read_text()) if CHOSEN.exists() else {}


if __name__ == "__main__":
    for name in sys.argv[1:] or sorted(path.name for path in (DATA / "text").iterdir()):
        found = {peer: choose(peer, name) for peer in TRAINERS}
        print(name, found, flush=True)
        sets = sorted({**read_chosen(), name: found}.items())
        CHOSEN.write_text("{\n" + ",\n".join(f'"{n}": {json.dumps(own)}' for n, own in sets) + "\n}\n")
