"""Limits are set on a process of the test's own: nothing here fills the machine."""

import json
import subprocess
import sys

import numpy as np
import pyarrow.csv
import pytest

import deciban
from benchmarks.scale import LAUNCH, TRAIN
from deciban.errors import InputError, MemoryLimitError
from deciban.model import Model
from deciban.schema.settings import Settings
from deciban.training import machine, memory
from tests.scale.rows import accuracy, counts_of, texts

on_linux = pytest.mark.skipif(
    sys.platform != "linux", reason="needs Linux's limits and its measure of memory"
)
MB = 1_000_000


def endless(rows, words, seed=0):
    """`texts`, and then words that never come again."""
    letters = np.random.default_rng(seed).integers(97, 123, (rows, words, 9), np.uint8)
    letters[:, :, 0] = 32
    table, tails = texts(rows, seed), letters.reshape(rows, -1).view(f"S{9 * words}").ravel()
    return table.set_column(
        0, "text", [[a + b.decode() for a, b in zip(table["text"].to_pylist(), tails, strict=True)]]
    )


def written(folder, table):
    pyarrow.csv.write_csv(table, folder / "rows.csv")
    return folder / "rows.csv"


def measured(*words):
    """The command's standard error, and its peak memory."""
    command = [sys.executable, "-c", LAUNCH, sys.executable, "-c", TRAIN, *map(str, words)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stderr, int(done.stdout)


@on_linux
@pytest.mark.parametrize(("mode", "rows"), [(["--plain"], 60_000), ([], 12_000)])
def test_the_process_stays_within_max_memory_and_says_that_it_pruned(tmp_path, mode, rows):
    path = written(tmp_path, endless(rows, 20).sort_by("label"))
    notes, peak = measured(
        "train", path, "--label", "label", "-o", tmp_path / "m", "--max-memory", "150MB", *mode
    )
    assert peak <= 150 * MB
    assert "rare features to stay within --max-memory" in notes
    pruned, unseen = deciban.load(tmp_path / "m"), endless(2000, 20, seed=1)
    assert pruned.model_.rows == rows
    assert (
        accuracy(pruned, unseen)
        > accuracy(deciban.Classifier(plain=True).fit(texts(rows), "label"), unseen) - 0.02
    )


@on_linux
def test_the_combinations_of_a_table_stay_within_max_memory(tmp_path):
    draw = np.random.default_rng(0)
    labels = draw.integers(0, 20, 21_000)
    values = (draw.normal(size=(20, 20))[labels] + draw.normal(size=(len(labels), 20))).round(2)
    table = pyarrow.table(
        {**{f"x{at}": column for at, column in enumerate(values.T)}, "label": labels.astype(str)}
    )
    path = written(tmp_path, table[1000:])
    notes, peak = measured("train", path, "--label", "label", "-o", tmp_path / "m", "--max-memory", "170MB")
    assert peak <= 170 * MB and "rare features to stay within --max-memory" in notes
    assert accuracy(deciban.load(tmp_path / "m"), table[:1000]) > 0.95


@on_linux
def test_learn_stays_within_max_memory_too(tmp_path):
    deciban.Classifier(plain=True).fit(endless(10_000, 20, seed=1), "label").save(tmp_path / "m")
    path = written(tmp_path, endless(40_000, 20))
    notes, peak = measured("learn", tmp_path / "m", path, "--label", "label", "--max-memory", "240MB")
    assert peak <= 240 * MB
    assert "Pruned" in notes
    assert deciban.load(tmp_path / "m").model_.rows == 50_000


def test_a_figure_too_small_to_work_in_is_refused_with_one_that_works(tmp_path):
    command = [sys.executable, "-m", "deciban", "train", written(tmp_path, texts(300)), "--label", "label"]
    command += ["-o", tmp_path / "m", "--json", "--max-memory"]
    refused = subprocess.run([*command, "20MB"], capture_output=True, text=True)
    assert refused.returncode and not (tmp_path / "m").exists()
    least = refused.stderr.split("Give ")[1].split()[0]
    assert json.loads(subprocess.check_output([*command, least]))["pruned_features"] == 0
    assert counts_of(deciban.load(tmp_path / "m")) == counts_of(deciban.Classifier().fit(texts(300), "label"))


@on_linux
def test_a_model_that_outgrows_a_limit_stops_with_the_option_and_leaves_no_file(tmp_path):
    limited = f"""
import psutil, resource, deciban.cli.train
from deciban.model import Model, Trainer
add = Trainer.add
def limit_once_started(*args, **named):
    Trainer.add = add
    resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + 400_000_000,) * 2)
    add(*args, **named)
Trainer.add = limit_once_started
{TRAIN}"""
    path = written(tmp_path, endless(20_000, 250))
    command = [sys.executable, "-c", limited, "train", path, "--label", "label", "-o", tmp_path / "m"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 1
    assert "has outgrown" in done.stderr and "--max-memory" in done.stderr and "Traceback" not in done.stderr
    assert not (tmp_path / "m").exists()


def test_training_stops_before_a_step_that_the_machine_has_no_room_for(monkeypatch):
    monkeypatch.setattr(memory, "SMALL_STEP", MB)
    monkeypatch.setattr(machine, "room", lambda: 10 * MB)
    training = Model(Settings(plain=True)).trainer()
    with pytest.raises(MemoryLimitError, match="--max-memory"):
        training.add(*endless(10_000, 20).columns)
    assert training.counts.pruned_features == 0


def test_little_room_makes_smaller_steps_and_the_same_model(monkeypatch):
    rows = texts(4000)
    expected = deciban.Classifier().fit(rows, "label")
    monkeypatch.setattr(memory, "SMALL_STEP", MB)
    monkeypatch.setattr(memory.Budget, "check", lambda *_: None)
    monkeypatch.setattr(machine, "room", lambda: 10 * MB)
    ours = deciban.Classifier().fit(rows, "label")
    assert counts_of(ours) == counts_of(expected)
    np.testing.assert_allclose(ours.predict_proba(rows), expected.predict_proba(rows))


def small_budget(spare):
    """One that leaves out this process's own size, which the other tests decide."""
    budget = memory.Budget()
    budget.limit, budget.spare = spare, spare
    return budget


@pytest.fixture
def allocators_untouched(monkeypatch):
    monkeypatch.setattr(machine, "return_freed_memory", lambda: None)


def test_pruning_drops_the_rarest_and_keeps_common_counts_exact(allocators_untouched):
    rows = endless(6000, 10)
    training = (model := Model(Settings(plain=True))).trainer(max_memory=small_budget(6 * MB))
    training.add(*rows.columns)
    notes = model.train(training).notes
    whole = deciban.Classifier(plain=True).fit(rows, "label").model_
    assert model.tally.nbytes <= MB
    assert notes == [
        f"Pruned {training.counts.pruned_features:,} rare features to stay within --max-memory (in Python, max_memory)."
    ]
    ours, all_counts = (
        [term.counts.tolist() for term in m.explain("w1 w2 w3").terms] for m in (model, whole)
    )
    assert ours == all_counts


def test_rows_with_ids_can_be_forgotten_after_pruning_and_ids_are_never_pruned(allocators_untouched):
    rows = endless(6000, 10)
    training = (model := Model(Settings(plain=True))).trainer(max_memory=small_budget(6 * MB))
    training.add(*rows.columns, ids=range(6000))
    model.train(training)
    assert training.counts.pruned_features
    model.forget(*rows.columns, ids=range(6000))
    assert model.rows == model.summary()["features"] == 0
    with pytest.raises(MemoryLimitError, match="ids of these rows"):
        Model(Settings(plain=True)).trainer(max_memory=small_budget(MB)).add(*rows.columns, ids=range(6000))


def test_the_sample_of_long_texts_is_bounded_whatever_their_order(monkeypatch):
    monkeypatch.setattr(memory, "MOST_SAMPLED", 20_000)
    rows, kept = texts(3000), []
    for table, size in ((rows, 3000), (rows.sort_by("label"), 100)):
        training = (model := Model()).trainer()
        for batch in table.to_batches(size):
            training.add(*batch.columns)
            assert training.sample.nbytes <= 30_000
        model.train(training)
        kept.append(model.weights.sketch.table.keys.tolist())
    assert kept[0] == kept[1] and len(kept[0]) > 200


@pytest.mark.parametrize("figure", ["2GB", -1, float("nan")])
def test_max_memory_must_be_bytes(figure):
    with pytest.raises(InputError, match="number of bytes"):
        deciban.Classifier().fit(["a", "b"], [0, 1], max_memory=figure)


@pytest.mark.parametrize(
    ("files", "rooms"),
    [
        ({}, []),
        (
            {
                "proc/self/cgroup": "0::/jobs/one\n",
                "sys/fs/cgroup/jobs/one/memory.max": "max\n",
                "sys/fs/cgroup/jobs/memory.max": "1000\n",
                "sys/fs/cgroup/jobs/memory.current": "900\n",
                "sys/fs/cgroup/jobs/memory.stat": "anon 400\nactive_file 200\ninactive_file 300\n",
            },
            [600],
        ),
        (
            {
                "proc/self/cgroup": "5:cpu,cpuacct:/other\n4:memory:/docker/abc\n0::/\n",
                "sys/fs/cgroup/memory/memory.limit_in_bytes": "2000\n",
                "sys/fs/cgroup/memory/memory.usage_in_bytes": "1500\n",
                "sys/fs/cgroup/memory/memory.stat": "inactive_file 1\ntotal_inactive_file 100\n",
            },
            [600],
        ),
    ],
    ids=["none", "version 2, limited above", "version 1, in a container"],
)
def test_control_groups_are_read_without_the_file_cache(tmp_path, files, rooms):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert list(machine.group_rooms(tmp_path)) == rooms


def test_very_many_classes_need_no_room_for_all_their_scores_at_once(monkeypatch):
    monkeypatch.setattr(machine, "room", lambda: 2000 * MB)
    X, y = [f"w{n % 10_000}x v{n}y" for n in range(30_000)], [f"c{n % 10_000}" for n in range(30_000)]
    assert deciban.Classifier().fit(X, y).predict(["w77x"]).tolist() == ["c77"]
