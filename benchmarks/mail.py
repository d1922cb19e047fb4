"""The spam filter beside bogofilter, on the SpamAssassin public corpus. Both are run as commands."""

from __future__ import annotations

import functools
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.harness import DATA, Result, in_turns
from tests.mail import trials
from tests.mail.rig import DECIBAN, daemon
from tests.mail.trials import Sample, Scored

PEER = "bogofilter"
LABELS = ("ham", "spam")


def output(*words: object, stdin: bytes = b"", statuses: Sequence[int] = (0,)) -> bytes:
    done = subprocess.run(list(map(str, words)), input=stdin, capture_output=True)
    if done.returncode not in statuses:
        raise RuntimeError(f"{words[0]} exited {done.returncode}: {done.stderr.decode()}")
    return done.stdout


class Filter:
    """A filter whose state is one folder."""

    def __init__(self, home: Path) -> None:
        self.home = home

    def train(self, folders: dict[str, Path]) -> None:
        shutil.rmtree(self.home, ignore_errors=True)
        self.home.mkdir()
        for label, folder in folders.items():
            self.learn(label, folder)

    def learn(self, label: str, folder: Path) -> None:
        raise NotImplementedError

    def check(self, folder: Path) -> dict[str, tuple[str, float]]:
        """The verdict and the score of each file."""
        raise NotImplementedError


class Deciban(Filter):
    def command(self, verb: str) -> list[object]:
        return [*DECIBAN, "mail", verb, "--model", self.home / "mail.model"]

    def learn(self, label: str, folder: Path) -> None:
        output(*self.command("learn"), f"--{label}", folder)

    def check(self, folder: Path) -> dict[str, tuple[str, float]]:
        lines = map(json.loads, output(*self.command("check"), "--json", folder).splitlines())
        return {line["path"]: (line["verdict"], line["score"]) for line in lines}


class Bogofilter(Filter):
    def run(self, *words: object, stdin: bytes = b"") -> bytes:
        # -C: the built-in settings. -T would round the scores, and ties would count against it.
        terse = ["-v", "--header-format=%c %.17f", "--spamicity-tags=spam,ham,unsure"]
        return output(PEER, "-C", "-d", self.home, *terse, *words, stdin=stdin, statuses=(0, 1, 2))

    def learn(self, label: str, folder: Path) -> None:
        self.run("-s" if label == "spam" else "-n", "-B", folder)

    def check(self, folder: Path) -> dict[str, tuple[str, float]]:
        lines = (line.rsplit(None, 2) for line in self.run("-B", folder).decode().splitlines())
        return {path: (verdict, float(score)) for path, verdict, score in lines}

    def online(self, samples: Sequence[Sample]) -> list[Scored]:
        self.train({})
        scored = []
        for number, sample in enumerate(samples):
            if number >= trials.ONLINE_START:
                verdict, score = self.run(stdin=sample.raw).decode().split()
                scored.append(Scored(sample.label, verdict, float(score)))
            self.run("-s" if sample.label == "spam" else "-n", stdin=sample.raw)
        return scored


def written(samples: Sequence[Sample], folder: Path) -> Path:
    """`folder`, holding just these messages, in files named by their number."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    for number, sample in enumerate(samples, 1):
        (folder / str(number)).write_bytes(sample.raw)
    return folder


def by_label(samples: Sequence[Sample], scratch: Path) -> dict[str, Path]:
    return {label: written([s for s in samples if s.label == label], scratch / label) for label in LABELS}


def trial(
    filters: Sequence[Filter], scratch: Path, train: Sequence[Sample] | None, test: Sequence[Sample]
) -> list[list[Scored]]:
    """Each filter's verdicts on `test`. With no `train`, they keep what they have learnt."""
    if train is not None:
        folders = by_label(train, scratch)
        for each in filters:
            each.train(folders)
    folder = written(test, scratch / "test")
    return [
        [Scored(sample.label, *found[str(folder / str(number))]) for number, sample in enumerate(test, 1)]
        for found in (each.check(folder) for each in filters)
    ]


def accuracy(samples: Sequence[Sample], ours: Deciban, theirs: Bogofilter, scratch: Path) -> Iterator[Result]:
    folds: list[list[Scored]] = [[], []]
    padded: list[list[Scored]] = [[], []]
    for train, test in trials.folds(samples):
        for total, given in [(folds, (train, test)), (padded, (None, trials.padded(train, test)))]:
            for pooled, scored in zip(total, trial([ours, theirs], scratch, *given), strict=True):
                pooled += scored
    dated = trial([ours, theirs], scratch, *trials.by_date(samples))
    with ThreadPoolExecutor(1) as beside:
        peer = beside.submit(theirs.online, samples)
        online = [trials.online(samples), peer.result()]
    for work, scored, measure, unit, target in [
        ("Mail, five folds: 1 - AUC", folds, trials.misranked, "%", 1.0),
        ("Mail, last fifth by date: 1 - AUC", dated, trials.misranked, "%", 1.0),
        ("Mail, online: 1 - AUC", online, trials.misranked, "%", 1.0),
        ("Mail, five folds: ham lost, of 4,150", folds, trials.ham_lost, "messages", None),
        ("Mail, five folds: spam missed, of 1,896", folds, trials.spam_missed, "messages", 1.0),
        ("Mail, spam padded with 200 words of ham: called ham", padded, trials.called_ham, "%", None),
    ]:
        yield Result(work, PEER, measure(scored[0]), measure(scored[1]), unit, target)


def medians(samples: Sequence[Sample], *commands: Sequence[object]) -> list[float]:
    """Each command's median wall time on one message, in milliseconds. They take turns."""
    times: list[list[float]] = [[] for _ in commands]
    for sample in samples:
        for command, taken in zip(commands, times, strict=True):
            start = time.perf_counter()
            output(*command, stdin=sample.raw)
            taken.append(time.perf_counter() - start)
    return [1000 * statistics.median(taken) for taken in times]


def longest_delivery(spamc: Sequence[object], learning: Sequence[object], sample: Sample) -> float:
    longest = 0.0
    with subprocess.Popen(list(map(str, learning)), stdout=subprocess.DEVNULL) as learner:
        while learner.poll() is None:
            start = time.perf_counter()
            if b"reason=" in output(*spamc, stdin=sample.raw)[:500]:
                raise RuntimeError("a message was passed on without a score")
            longest = max(longest, time.perf_counter() - start)
            time.sleep(0.01)
    return longest


def speed(samples: Sequence[Sample], ours: Deciban, theirs: Bogofilter, scratch: Path) -> Iterator[Result]:
    folders, everything = by_label(samples, scratch), written(samples, scratch / "test")
    os.sync()  # or the first to sync its own file would wait for these
    for work, step in [("learn", lambda f: f.train(folders)), ("check", lambda f: f.check(everything))]:
        times = in_turns(*(functools.partial(step, each) for each in (ours, theirs)), rounds=7)
        yield Result(f"Mail: {work} 6,046 messages", PEER, *times, target=1.0)

    importing = [sys.executable, "-c", "import numpy"]
    times = medians(samples[::300], ours.command("filter"), importing)
    yield Result("Mail: one message through `mail filter`", "Python importing NumPy", *times, "ms", 0.4)

    with daemon(ours.home / "mail.model") as port:
        spamc = ["spamc", "-F", os.devnull, "-d", "127.0.0.1", "-p", port, "-x"]
        times = medians(samples[::30], spamc, [PEER, "-C", "-d", theirs.home, "-p", "-e"])
        yield Result("Mail: one message through `spamc`", PEER, *times, "ms", 0.5)
        # Moving most of the ham to spam rewrites the whole model.
        moved = written([s for s in samples if s.label == "ham"][100:], scratch / "moved")
        wait = longest_delivery(spamc, [*ours.command("learn"), "--spam", moved], samples[0])
        yield Result("Mail: longest delivery during a bulk learn", "half a second", wait, 0.5, target=1.0)


def run() -> Iterator[Result]:
    samples = trials.corpus(DATA / "mail")
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        filters = Deciban(scratch / "deciban"), Bogofilter(scratch / PEER)
        yield from speed(samples, *filters, scratch)
        yield from accuracy(samples, *filters, scratch)
