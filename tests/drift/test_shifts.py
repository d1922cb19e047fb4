"""Which changes `drift` names and which it lets pass, on made-up rows."""

import functools
import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import scipy.sparse

import deciban
from deciban import Classifier, DecibanError
from tests.support import ROOT
from tests.tagging.rows import draw_table

pytestmark = pytest.mark.filterwarnings("ignore::deciban.DataWarning")
START = pd.Timestamp("2024-01-01")
WORDS = np.array([f"{a}{b}{c}" for a in "bcdfghklmn" for b in "aeiou" for c in "prstvwxz"])
in_both_modes = pytest.mark.parametrize("plain", [False, True], ids=["default", "plain"])


def draw(rows, seed, share=0.3):
    """A table with a column of every sort, and its labels."""
    random = np.random.default_rng(seed)
    y = (random.random(rows) < share).astype(int)
    words = WORDS[
        (random.zipf(1.4, (rows, 6)) + 2 * y[:, None] * (random.random((rows, 6)) < 0.3)) % len(WORDS)
    ]
    table = {
        "age": np.round(random.normal(35 + 10 * y, 8)),
        "gain": np.where(random.random(rows) < 0.08, random.lognormal(7 + y, 1.2), 0),
        "rate": np.where(random.random(rows) < 0.1, np.nan, random.choice([0.1, 0.2, 0.3], rows)),
        "plan": np.where(random.random(rows) < 0.3 + 0.4 * y, "gold", "basic"),
        "town": WORDS[random.zipf(1.7, rows) % len(WORDS)],
        "when": START
        + pd.to_timedelta(random.integers(800, size=rows) * 24 + random.integers(8, 18, rows), "h"),
        "note": [" ".join(row) for row in words],
        "flag": np.ones(rows),
    }
    return pd.DataFrame(table), np.array(["no", "yes"])[y]


@functools.cache
def train(plain=False):
    return Classifier(plain=plain, n_jobs=1).fit(*draw(4000, 0))


NEW = draw(2000, 1)[0]
CHANGES = {
    "days for years": ("age", lambda x: x * 365),
    "older": ("age", lambda x: x + 6),
    "wider": ("age", lambda x: 3 * x - 76),
    "words for numbers": ("age", lambda x: np.where(x > 40, "old", "young")),
    "cents": ("gain", lambda x: x * 100),
    "thousands": ("gain", lambda x: x / 1000),
    "gaps filled": ("rate", lambda x: x.fillna(0.2)),
    "gaps": ("plan", lambda x: x.mask(x.index % 8 == 0)),
    "all gaps": ("age", lambda x: x * np.nan),
    "capitals": ("plan", lambda x: x.str.upper()),
    "codes for names": ("plan", lambda x: (x == "gold").astype(int)),
    "a new value": ("plan", lambda x: x.mask(x.index % 30 == 0, "trial")),
    "values that all differ": ("town", lambda x: x + x.index.astype(str)),
    "time zone": ("when", lambda x: x + pd.Timedelta(hours=5)),
    "a footer": ("note", lambda x: x.mask(x.index % 10 == 0, x + " sent from my phone")),
    "cut short": ("note", lambda x: x.str[:7]),
    "another language": ("note", lambda x: x.str[::-1]),
    "no longer constant": ("flag", lambda x: x.mask(x.index % 20 == 0, 2)),
}


@in_both_modes
@pytest.mark.parametrize("change", CHANGES)
def test_it_names_the_changed_column_and_no_other(change, plain):
    name, apply = CHANGES[change]
    found = train(plain).drift(NEW.assign(**{name: apply(NEW[name])}))
    assert list(found.shifted_columns) == [name] and found.shifted and not found.classes_shifted
    assert found.classes["yes"] == pytest.approx(0.3, abs=0.06)
    assert json.loads(json.dumps(found.to_dict(), allow_nan=False))["columns"][name]["shifted"]


@in_both_modes
def test_unchanged_rows_raise_no_alarm_however_few_or_many(plain):
    for seed, rows in enumerate([1, 1, 2, 3, 5, 10, 10, 30, 30, 100, 300, 60_000], 10):
        found = train(plain).drift(draw(rows, seed)[0])
        assert not found.shifted, found


def test_what_is_no_shift():
    model, few = train(), NEW[:150]
    assert not model.drift(draw(4000, 0)[0]).shifted
    assert not model.drift(few.sample(20_000, replace=True, random_state=0)).shifted
    assert not model.drift(NEW.astype({"rate": "float32", "gain": "float32"})).shifted
    assert not model.drift(NEW.assign(when=START + (NEW.when - NEW.when.dt.normalize()))).shifted
    left_out = [{name: cell for name, cell in row.items() if cell == cell} for row in few.to_dict("records")]
    assert not model.drift(left_out).shifted
    assert not model.pruned(min_count=30).drift(NEW).shifted
    assert model.drift(few[:1].sample(500, replace=True)).shifted


@in_both_modes
@pytest.mark.parametrize("weight", [0.001, 1000])
def test_the_scale_of_the_weights_makes_no_difference(weight, plain):
    model = Classifier(plain=plain).fit(*draw(300, 0), sample_weight=np.full(300, weight))
    assert not model.drift(NEW).shifted
    assert list(model.drift(NEW.assign(age=NEW.age + 10)).shifted_columns) == ["age"]


@in_both_modes
def test_other_shares_of_the_classes_are_no_shift_of_the_columns(plain):
    rows = draw(3000, 2, share=0.8)[0]
    found = train(plain).drift(rows)
    assert found.classes_shifted and not found.shifted_columns
    assert found.classes["yes"] == pytest.approx(0.8, abs=0.04)
    both = train(plain).drift(rows.assign(age=rows.age * 365))
    assert both.classes_shifted and list(both.shifted_columns) == ["age"]
    assert both.classes["yes"] == pytest.approx(0.8, abs=0.06)


@pytest.mark.parametrize("setting", [{"priors": {"yes": 1, "no": 0}}, {"class_weight": "balanced"}])
def test_priors_do_not_move_the_estimate(setting):
    model = Classifier(**setting, n_jobs=1).fit(*draw(4000, 0))
    assert model.drift(NEW).classes == pytest.approx(train().drift(NEW).classes)


def test_it_says_how():
    found = train().drift(NEW.assign(age=NEW.age * 365, plan=NEW.plan.replace("gold", "GOLD")))
    age, plan = found.columns["age"], found.columns["plan"]
    assert age.changes[0].trait.startswith("over ") and age.changes[0].found == 1
    assert age.means[1] == pytest.approx(365 * NEW.age.mean())
    assert sum(each.expected for each in age.profile) == pytest.approx(1)
    assert plan.new == {"GOLD": (NEW.plan == "gold").mean()}
    assert found.unfamiliar > 0.99 and found.unfamiliar_shifted
    assert repr(found).startswith("In 2,000 rows, 2 of 8 columns have shifted, and more are unfamiliar")


def test_a_stream_gives_what_one_batch_gives():
    rows = NEW.assign(age=NEW.age + 5, note=NEW.note + " bye")
    whole = train().drift(rows)
    for stream in (
        (rows[start : start + 300] for start in range(0, len(rows), 300)),
        pa.table(rows).to_reader(100),
        iter(rows.to_dict("records")),
    ):
        assert repr(train().drift(stream)) == repr(whole)


def test_a_common_new_word_outlasts_a_flood_of_rare_ones():
    model = Classifier(plain=True).fit(["cheap", "lunch"], ["spam", "ham"])
    texts = (
        " ".join(["lunch", *["zebra"] * (n % 2), *(f"x{n}y{m}" for m in range(10))]) for n in range(44_000)
    )
    assert model.drift(texts).columns["text"].new == {"zebra": 0.5}


def test_ignore_and_min_shift():
    rows = NEW.assign(age=NEW.age + 6)
    assert "age" not in train().drift(rows, ignore="Age").columns
    assert not train().drift(rows, min_shift=1).shifted
    for bad in ({"ignore": ["height"]}, {"min_shift": 0}, {"min_shift": float("nan")}):
        with pytest.raises(DecibanError, match=next(iter(bad))):
            train().drift(rows, **bad)
    assert train().drift(rows, ignore=rows.columns).columns == {}


def test_rows_that_cannot_be_compared_are_refused():
    with pytest.raises(DecibanError, match="no rows"):
        train().drift(NEW[:0])
    with pytest.raises(DecibanError, match="uses the column 'age'"):
        train().drift(NEW.drop(columns="age"))
    typo = train().drift(NEW.assign(age=NEW.age.astype(str).mask(NEW.index == 3, "4O")))
    assert not typo.shifted and "'4O'" in typo.notes[0]


@in_both_modes
def test_matrices_and_huge_numbers(plain):
    random = np.random.default_rng(0)
    y, counts = np.arange(600) % 2, random.poisson(0.5, (1200, 6))
    model = Classifier(plain=plain).fit(scipy.sparse.csr_array(counts[:600]), y)
    assert not model.drift(scipy.sparse.csr_array(counts[600:])).shifted
    found = model.drift(scipy.sparse.csr_array(counts[600:] * (np.arange(6) != 4)))
    assert [each.trait for each in found.columns["counts"].changes] == ["'4'"]
    numbers = random.normal(size=(1200, 3)) * [1e300, 1e-300, 1]
    model = Classifier(plain=plain).fit(numbers[:600], y)
    assert not model.drift(numbers[600:]).shifted
    assert set(model.drift(numbers[600:] * [1e6, 1e6, 1]).shifted_columns) == {"0", "1"}


def test_on_a_file(tmp_path):
    train().save(tmp_path / "m")
    with deciban.open(tmp_path / "m") as opened:
        assert opened.drift(NEW).to_dict() == train().drift(NEW).to_dict()


def test_models_of_the_first_format_can_be_watched():
    model = deciban.load(ROOT / "tests" / "mail" / "version-0.1.0.model")
    assert model.drift([dict.fromkeys(model.columns_, "zebra crossing")] * 200).shifted


@in_both_modes
def test_a_model_of_tags(plain):
    model, rows = (
        deciban.Tagger(plain=plain).fit(*draw_table(1500)),
        pd.DataFrame(draw_table(1000, seed=1)[0]),
    )
    found = model.drift(rows)
    assert not found.shifted and found.training_classes["online"] == pytest.approx(1 / 3, abs=0.04)
    found = model.drift(rows.assign(shop="web"))
    assert list(found.shifted_columns) == ["shop"] and found.classes["online"] > 0.9
    assert found.classes_shifted != plain


@in_both_modes
def test_vectors(plain):
    random = np.random.default_rng(0)
    y = np.arange(2000) % 2
    points = random.standard_t(5, (2000, 24)) + y[:, None] * 0.4 + random.normal(size=24)

    def as_rows(vectors):
        return {"place": vectors.tolist(), "door": ["front", "front", "back", "back"] * (len(vectors) // 4)}

    model, new = Classifier(plain=plain).fit(as_rows(points[:1000]), y[:1000]), points[1000:]
    assert not model.drift(as_rows(new)).shifted and not model.drift(as_rows(new[:4])).shifted
    for changed in (new * 5, new / 20, new + np.eye(24)[3]):
        assert list(model.drift(as_rows(changed)).shifted_columns) == ["place"]
    with pytest.raises(DecibanError, match="24"):
        model.drift(as_rows(new[:, :20]))


@in_both_modes
def test_rows_that_have_faded_count_for_little(plain):
    (old, before), (recent, since) = draw(3000, 3), draw(300, 4)
    old = old.assign(age=old.age - 15, day=pd.date_range("2020-01-01", "2023-01-01", len(old)))
    rows = pd.concat([old, recent.assign(day=pd.date_range("2023-10-01", "2024-01-01", len(recent)))])
    model = Classifier(plain=plain, half_life=30, time="day").fit(rows, [*before, *since])
    assert not model.drift(NEW).shifted
    assert "age" in model.drift(NEW.assign(age=NEW.age - 15)).shifted_columns


def test_uneven_weights_raise_no_alarm():
    weights = np.random.default_rng(0).lognormal(4, 2, 600)
    assert not Classifier().fit(*draw(600, 0), sample_weight=weights).drift(NEW).shifted


def test_rows_that_repeat_by_chance_count_in_full():
    rows, y = draw(20_000, 0)
    model, new = Classifier().fit(rows[["plan", "rate"]], y), NEW[["plan", "rate"]]
    assert not model.drift(new).shifted
    assert model.drift(new.assign(rate=new.rate.mask(new.index % 5 == 0, 0.3))).columns["rate"].shifted
