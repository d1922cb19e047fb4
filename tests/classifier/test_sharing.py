"""One classifier among threads, copies and forks, and on its file."""

import copy
import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import deciban
from deciban import Classifier

either_mode = pytest.mark.parametrize("plain", [True, False], ids=["plain", "default"])


@either_mode
def test_threads_that_learn_lose_nothing(plain):
    classifier = Classifier(plain=plain)

    def work(worker):
        for step in range(8):
            classifier.partial_fit([f"cheap w{worker}s{step}", "lunch"], [f"spam{worker}", "ham"])
            assert classifier.predict(["lunch"])[0] == "ham"

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    assert classifier.model_.class_rows == {"ham": 32, **{f"spam{worker}": 8 for worker in range(4)}}


@either_mode
@pytest.mark.parametrize("copied", [copy.copy, copy.deepcopy, lambda c: pickle.loads(pickle.dumps(c))])
def test_a_copy_learns_by_itself(copied, plain):
    classifier = (
        Classifier(plain=plain).fit(["cheap", "lunch"], ["spam", "ham"]).partial_fit(["pills"], ["spam"])
    )
    classifier.explain("cheap")
    assert copied(classifier).partial_fit(["desk"], ["work"]).predict(["desk"])[0] == "work"
    assert classifier.classes_.tolist() == ["ham", "spam"]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork here")
def test_use_after_fork():
    script = """
import os, signal, deciban
texts, labels = ["cheap pills " * 50, "lunch at noon " * 50] * 300, [1, 0] * 300
classifier = deciban.Classifier(n_jobs=2).fit(texts, labels).partial_fit(texts, labels)
if not (child := os.fork()):
    signal.alarm(60)
    os._exit(int(classifier.partial_fit(texts, labels).predict(texts).tolist() != labels))
assert os.waitpid(child, 0)[1] == 0
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_importing_loads_nothing_heavy():
    script = "import sys, deciban; assert not {'numpy', 'sklearn', 'scipy', 'pyarrow'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)


@either_mode
def test_an_opened_file_has_the_same_methods(plain, tmp_path):
    path, texts = tmp_path / "model", ["cheap", "lunch", "cheap desk"]
    Classifier(plain=plain).save(path)
    with deciban.open(path) as stored:
        memory = Classifier(plain=plain)
        for classifier in (stored, memory):
            classifier.fit([*texts, "pills", "noon"], ["spam", "ham", "work", "spam", "other"])
            classifier.partial_fit(["desk"], ["work"]).forget(["pills"], ["spam"]).tune(["desk"], ["work"])
            classifier.relabel({"spam": "junk"}).drop_class("other").save(tmp_path / "copy", replace=True)
        with pytest.raises(deciban.DecibanError, match="partial_fit"):
            stored.fit(["old", "older"], [1, 2])
        stored.save(path)
        derived = (
            stored.adjusted(),
            stored.merged(Classifier().partial_fit([], [])),
            pickle.loads(pickle.dumps(stored)),
        )
        for classifier in (stored, deciban.load(path), *derived):
            assert classifier.classes_.tolist() == ["ham", "junk", "work"]
            assert classifier.predict_proba(texts) == pytest.approx(memory.predict_proba(texts))
            assert classifier.explain("cheap").log_odds == pytest.approx(memory.explain("cheap").log_odds)


def test_fits_that_overlap_leave_blas_with_the_threads_that_it_had(monkeypatch):
    monkeypatch.delenv("OPENBLAS_NUM_THREADS", raising=False)
    X, y = [[row % 7, row % 3] for row in range(90)], [row % 3 for row in range(90)]
    Classifier().fit(X, y)
    with threadpool_limits(2, "blas"), ThreadPoolExecutor(4) as pool:
        before = threadpool_info()
        assert list(pool.map(lambda _: Classifier().fit(X, y).score(X, y), range(8))) == [1] * 8
        assert threadpool_info() == before
