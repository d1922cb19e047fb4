import json
import sys

import numpy as np
import pyarrow as pa
import pytest

from deciban.evaluation import compare, variants
from deciban.evaluation.dataset import Dataset
from deciban.evaluation.folds import Fold
from deciban.evaluation.variants import Variants
from deciban.model import fit
from deciban.schema.settings import Settings
from tests.support import ROOT, library, table_set, text_set


def mixed(rows=400, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.integers(3, size=rows)
    columns = {
        "text": [" ".join(f"w{w}" for w in rng.zipf(1.3, 9) + c) for c in y],
        "colour": [f"c{c + rng.integers(3)}" for c in y],
        "size": rng.poisson(3 + 2 * y).astype(float),
    }
    return pa.table(columns), y


@pytest.mark.parametrize(
    ("text", "number"),
    [
        ("multinomial", "gaussian"),
        ("binarized", "poisson"),
        ("bernoulli", "histogram"),
        ("complement", "gaussian"),
    ],
)
def test_a_folds_textbook_model_equals_one_fitted_on_its_rows(text, number):
    dataset = Dataset(*mixed())
    models, likelihoods = (
        Variants(dataset, Settings()),
        {"text": text, "number": number, "category": "categorical"},
    )
    for fold in dataset.folds(3, models.kinds):
        retrained = fit(
            *dataset.rows(fold.train), Settings(plain=True, likelihood={"text": text, "size": number})
        )
        test, _ = dataset.rows(fold.test)
        assert models.train_textbook(fold.train, likelihoods).proba(test) == pytest.approx(
            retrained.proba(test), abs=1e-9
        )


def many_values():
    table, y = mixed(4000)
    return pa.table({"size": np.random.default_rng(1).lognormal(y / 2), "colour": table["colour"]}), y


def turning_to_text():
    """The last rows, which are held out, would make the column a text."""
    y = np.arange(300) % 2
    notes = [f"{'ab'[c]} common" if row < 200 else f"free words number {row} here" for row, c in enumerate(y)]
    return pa.table({"note": notes, "other": y * 1.0 + np.arange(300) % 3}), y


@pytest.mark.parametrize("data", [mixed, many_values, turning_to_text])
def test_held_out_rows_leave_no_trace_in_the_default_model(data):
    dataset = Dataset(*data())
    train, test = np.split(np.arange(len(dataset.truth)), [len(dataset.truth) // 2])
    models, retrained = Variants(dataset, Settings()), fit(*dataset.rows(train), Settings())
    assert models.kinds_of(train) == retrained.kinds()
    expected = retrained.proba(dataset.rows(test)[0])[np.arange(len(test)), dataset.truth[test]]
    assert np.exp(-models.score_default(Fold(train, test)).losses) == pytest.approx(expected, abs=1e-5)


def test_the_last_period_does_not_sway_any_choice_or_earlier_fold():
    table, y = mixed()
    other, other_y = mixed(seed=1)
    changed = pa.concat_tables([table[:300], other[300:]]), np.r_[y[:300], (other_y[300:] + 1) % 3]
    one, two = (compare(X, labels, folds=3, times=np.arange(400)) for X, labels in ((table, y), changed))
    for name, entry in one.entries.items():
        assert entry.values == two.entries[name].values
        for mine, theirs in zip(entry.folds[:2], two.entries[name].folds[:2], strict=True):
            assert mine.losses == pytest.approx(theirs.losses, abs=1e-5), name


def test_shuffled_labels_give_chance():
    texts, labels = text_set("mr", "test")
    result = compare(texts[:1200], np.random.default_rng(0).permutation(labels)[:1200], folds=3)
    assert all(entry.accuracy == pytest.approx(0.5, abs=0.045) for entry in result.entries.values())
    assert "chance" in result.verdict


def test_repeated_texts_do_not_pass_for_skill():
    texts, _ = text_set("mr", "test")
    labels = np.random.default_rng(0).integers(2, size=300).tolist()
    result = compare(texts[:300] * 3, labels * 3, folds=3, logistic=False)
    assert max(entry.accuracy for entry in result.entries.values()) < 0.6


def test_groups_hide_what_only_a_group_knows(run, write):
    rng = np.random.default_rng(0)
    rows = [
        (f"name{g} note {g}x{n} said", "ab"[c], g)
        for g, c in enumerate(rng.integers(2, size=60))
        for n in range(8)
    ]
    write("d.csv", rows, ("text", "label", "Customer"))
    command = ("compare", "d.csv", "--label", "label", "--json", "--no-logistic")
    assert run(*command).json["models"][0]["accuracy"] > 0.95
    assert run(*command, "--group", "customer").json["models"][0]["accuracy"] < 0.7


def test_time_order_follows_dates_and_not_their_spelling(run, write):
    """The meaning of the words turns over at the new year, where the second half begins."""
    days = [f"{day}/{month}" for month in ("12/2023", "01/2024") for day in range(1, 31)]
    rows = [
        (f"{w} it is {n} {day}", "ab"[(w == "up") == (n < 30)], day)
        for n, day in enumerate(days)
        for w in ("up", "down")
    ]
    write("d.csv", rows[::-1], ("text", "label", "when"))
    result = run("compare", "d.csv", "--label", "label", "--time", "when", "--folds", 3, "--json").json
    assert (result["rows"], result["folds"]) == (90, 3)
    assert result["models"][0]["accuracy"] < 0.5
    assert "dates or numbers" in run("compare", "d.csv", "--label", "label", "--time", "text").err


def test_token_lists_dates_and_a_column_that_starts_late(run, tickets, tmp_path):
    rows = [
        {"words": text.split(), "on": f"2024-01-{n % 28 + 1:02}", "label": label}
        | ({"n": n % 7} if n > 99 else {})
        for n, (text, label) in enumerate(tickets)
    ]
    (tmp_path / "d.jsonl").write_text("\n".join(map(json.dumps, rows)))
    models = run("compare", "d.jsonl", "--folds", 2, "--json").json["models"]
    # LightGBM reads only the date and the number, which say nothing.
    models = [model for model in models if model["name"] != "LightGBM"]
    assert all(model["accuracy"] > 0.35 for model in models[:-1])
    X = {"words": [row["words"] for row in rows], "on": [row["on"] + "T10:30:00Z" for row in rows]}
    assert compare(X, [row["label"] for row in rows], folds=2).entries["logistic regression"].accuracy > 0.35
    assert "must be one of the columns" in run("compare", "d.jsonl", "--group", "label").err


def test_an_early_period_may_have_one_row_a_class():
    labels = list(range(30)) * 4
    result = compare([f"word{c}" for c in labels], labels, folds=3, times=np.arange(120), logistic=False)
    assert result.entries["default"].accuracy == 1


def test_it_says_when_logistic_regression_wins():
    rng = np.random.default_rng(0)
    shared, y = rng.normal(size=600) * 10, rng.integers(2, size=600)
    result = compare({"a": shared + y * 4 + rng.normal(size=600), "b": shared}, y, interactions=False)
    assert result.entries["logistic regression"].accuracy > 0.95
    assert result.verdict.startswith("Logistic regression wins")


def test_the_peer_is_as_good_as_its_reputation():
    result = compare(*table_set("penguins", "train"), folds=3)
    assert result.entries["logistic regression"].accuracy > 0.97
    result = compare(*text_set("youtube_spam", "train"), folds=3)
    assert result.entries["logistic regression"].accuracy > 0.94


def test_the_table_and_the_curve(run):
    result = run("compare", ROOT / "examples" / "tickets.csv", "--label", "label", "--curve", "--folds", 3)
    names = [line[2:23].strip() for line in result.out.splitlines()[3:10]]
    assert names == ["default", *variants.TEXT_VARIANTS, "logistic regression", "commonest class"]
    assert "alpha" in result.out and "log loss" in result.out and "number of training rows" in result.out


def test_more_rows_give_more_accuracy():
    texts, labels = text_set("subj", "test")
    curve = compare(texts, labels, folds=2, curve=True, logistic=False).curve
    assert [point.rows for point in curve] == [30, 100, 300, 1000]
    accuracies = [point.accuracy["default"] for point in curve]
    assert accuracies == sorted(accuracies)


@pytest.mark.parametrize("options", [[], ["--time", "n"], ["--curve", "--folds", 2]])
def test_tiny_sorted_data_with_a_lone_class(run, write, options):
    rows = [(f"{c} said {n}", c, n) for n, c in enumerate("aaaaabbbbbc")]
    result = run(
        "compare", write("d.csv", rows, ("text", "label", "n")), "--label", "label", "--json", *options
    )
    assert all(
        0 <= model["accuracy"] < 1 and np.isfinite(model["log_loss"]) for model in result.json["models"]
    )


def test_lightgbm_takes_part_on_tables_where_it_is_installed(monkeypatch):
    library("lightgbm")
    result = compare(*table_set("titanic", "train"), folds=2, logistic=False)
    assert result.entries["LightGBM"].accuracy > 0.75 and "LightGBM" in result.verdict
    assert "LightGBM does not read the columns of text." in result.notes
    penguins = table_set("penguins", "train")
    assert compare(*penguins, folds=2, logistic=False).entries["LightGBM"].accuracy > 0.95
    assert "LightGBM" not in compare(*penguins, folds=2, logistic=False, lightgbm=False).entries
    monkeypatch.setitem(sys.modules, "lightgbm", None)
    assert "LightGBM" not in compare(*penguins, folds=2, logistic=False).entries


def test_very_many_classes_are_sampled():
    y = np.repeat(np.arange(600), 10)
    X = (y + np.random.default_rng(0).normal(0, 0.1, len(y)))[:, None]
    sampled = compare(X, y, folds=2, logistic=False, lightgbm=False, plain=True)
    assert sampled.rows == 1730 and "1,730 of the 6,000 rows in 173 of the 600 classes" in sampled.notes[0]
    assert sampled.entries["plain"].accuracy > 0.95
    assert compare(X, y, folds=2, logistic=False, lightgbm=False, plain=True, sample=False).rows == 6000
