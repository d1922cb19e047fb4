"""Every container gives the same model, and labels keep their type."""

import datetime
import enum
import uuid
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse as sp

import deciban
from deciban import Classifier

either_mode = pytest.mark.parametrize("plain", [True, False], ids=["plain", "default"])
pytestmark = pytest.mark.filterwarnings("error", "ignore::deciban.DataWarning")

ROWS = 60
LABELS = ["yes" if row % 3 else "no" for row in range(ROWS)]


def table():
    random = np.random.default_rng(0)
    words = np.array(["pay", "café", "late", "好", "order", "never", "the", "parcel", "great", "came"])
    start = datetime.datetime(2024, 1, 1)
    columns = {
        "note": [" ".join(random.choice(words[bool(row % 3) :], 5)) for row in range(ROWS)],
        "colour": random.choice(["red", "green", "blue"], ROWS).tolist(),
        "count": random.integers(0, 9, ROWS).tolist(),
        "size": (random.integers(0, 99, ROWS) / 4).tolist(),
        "member": (random.random(ROWS) < 0.5).tolist(),
        "when": [start + datetime.timedelta(hours=int(hours)) for hours in random.integers(0, 900, ROWS)],
    }
    for at, cells in enumerate(columns.values()):
        cells[at] = cells[at + 30] = None
    return columns


def sliced(columns):
    padded = pa.table({name: cells[-3:] + cells for name, cells in columns.items()}).slice(3)
    return pa.concat_tables([padded[:0], padded[:7], padded[7:]])


def retyped(columns, **types):
    return pa.table({name: pa.array(cells, types.get(name)) for name, cells in columns.items()})


def zoned(columns):
    frame = pd.DataFrame(columns)
    return frame.assign(when=frame["when"].dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo"))


def masked(columns):
    def column(cells):
        filler = next(cell for cell in cells if cell is not None)
        return np.ma.array([filler if c is None else c for c in cells], mask=[c is None for c in cells])

    return {name: column(cells) for name, cells in columns.items()}


class OwnFrame(pd.DataFrame):
    pass


TABLES = {
    "dicts": lambda c: [dict(zip(c, row, strict=True)) for row in zip(*c.values(), strict=True)],
    "reversed": lambda c: dict(reversed(c.items())),
    "pandas": lambda c: pd.DataFrame(c, index=range(ROWS, 0, -1)),
    "pandas objects": lambda c: pd.DataFrame(c, dtype=object),
    "pandas nullable": lambda c: pd.DataFrame(c).convert_dtypes(),
    "pandas arrow": lambda c: pa.table(c).to_pandas(types_mapper=pd.ArrowDtype),
    "pandas categories": lambda c: pd.DataFrame(c).astype({"colour": "category", "size": "float32"}),
    "pandas records": lambda c: pd.DataFrame(c).to_dict("records"),
    "pandas subclass": OwnFrame,
    "time zone": zoned,
    "polars": pl.DataFrame,
    "polars categories": lambda c: pl.DataFrame(c).cast({"colour": pl.Categorical, "count": pl.UInt8}),
    "polars enum": lambda c: pl.DataFrame(c).cast({"colour": pl.Enum(["x", "red", "green", "blue"])}),
    "arrow slices": sliced,
    "arrow batch": pa.record_batch,
    "arrow views": lambda c: retyped(
        c, note=pa.string_view(), colour=pa.large_string(), when=pa.timestamp("s")
    ),
    "arrow dictionary": lambda c: retyped(c, colour=pa.dictionary(pa.uint8(), pa.string())),
    "masked": masked,
    "structured": lambda c: pd.DataFrame(c).to_records(index=False),
    "numpy scalars": lambda c: {**c, "when": list(np.array(c["when"], "datetime64[ns]"))},
    "decimals": lambda c: {**c, "size": [None if v is None else Decimal(v) for v in c["size"]]},
    "untidy strings": lambda c: {
        **c,
        "colour": [v and " " * (row % 2) + v for row, v in enumerate(c["colour"])],
        "member": [None if v is None else str(v) for v in c["member"]],
    },
    "iso dates": lambda c: {**c, "when": [v and v.isoformat() for v in c["when"]]},
}


@either_mode
@pytest.mark.parametrize("container", TABLES.values(), ids=TABLES)
def test_every_table_gives_the_same_model(container, plain):
    expected = Classifier(plain=plain).fit(table(), LABELS)
    found = Classifier(plain=plain).fit(container(table()), LABELS)
    assert found.model_.kinds() == expected.model_.kinds()
    assert sorted(found.model_.kinds().values()) == ["category"] * 2 + ["date"] + ["number"] * 2 + ["text"]
    assert found.predict_proba(table()) == pytest.approx(expected.predict_proba(table()), abs=1e-6)
    assert expected.predict_proba(container(table())) == pytest.approx(expected.predict_proba(table()))


TEXTS = {
    "tuple": tuple,
    "generator": iter,
    "objects": lambda texts: np.array(texts, object),
    "numpy strings": lambda texts: np.array([text or "" for text in texts]),
    "numpy long strings": lambda texts: np.array(texts, np.dtypes.StringDType(na_object=None)),
    "pandas": lambda texts: pd.Series(texts, name="body"),
    "pandas categories": lambda texts: pd.Series(texts, dtype="category"),
    "pandas index": pd.Index,
    "pandas array": pd.array,
    "polars": pl.Series,
    "arrow": lambda texts: pa.chunked_array([texts[:9], texts[9:]]),
    "tokens": lambda texts: [text and text.split() for text in texts],
    "pandas tokens": lambda texts: pd.Series(texts).str.split(),
    "polars tokens": lambda texts: pl.Series(texts).str.split(" "),
    "arrow tokens": lambda texts: pa.array([["x"]] + [text and text.split() for text in texts])[1:],
}


@pytest.mark.parametrize("container", TEXTS.values(), ids=TEXTS)
def test_every_sequence_of_texts_gives_the_same_model(container):
    texts = table()["note"]
    expected = Classifier(plain=True).fit(texts, LABELS).predict_proba(texts)
    found = Classifier(plain=True).fit(container(texts), LABELS)
    assert found.columns_ == {"text": "multinomial"}
    assert found.predict_proba(container(texts)) == pytest.approx(expected)


@either_mode
@pytest.mark.parametrize(
    "container",
    [
        sp.csr_matrix,
        sp.csc_array,
        sp.coo_array,
        sp.lil_matrix,
        sp.dok_array,
        sp.bsr_array,
        np.float32,
        pd.DataFrame,
    ],
)
def test_every_matrix_gives_the_same_model(container, plain):
    counts = np.random.default_rng(0).poisson(0.7, (ROWS, 12))
    expected = Classifier(plain=plain, likelihood="multinomial").fit(counts, LABELS)
    found = Classifier(plain=plain, likelihood="multinomial").fit(container(counts), LABELS)
    assert found.n_features_in_ == 12 and not hasattr(found, "feature_names_in_")
    for rows in (counts, counts.tolist(), sp.csr_array(counts), container(counts)):
        assert found.predict_proba(rows) == pytest.approx(expected.predict_proba(counts), abs=1e-6)


@either_mode
@pytest.mark.parametrize(
    "X",
    [
        table()["note"],
        pd.DataFrame(table()),
        pl.DataFrame(table()),
        pa.table(table()),
        np.eye(ROWS, 3),
        sp.csr_array(np.eye(ROWS, 3)),
    ],
    ids=lambda X: type(X).__module__,
)
def test_no_rows_give_no_answers(X, plain):
    classifier = Classifier(plain=plain).partial_fit([], []).partial_fit(X[:0], []).partial_fit(X, LABELS)
    for none in (X[:0], []):
        assert classifier.predict_proba(none).shape == (0, 2)
        assert classifier.predict(none).shape == (0,) and classifier.decide(none) == []
        assert classifier.partial_fit(none, []).forget(none, []).model_.rows == ROWS


def test_texts_that_are_all_missing_or_begin_with_a_number():
    classifier = Classifier(plain=True).fit([404, "lunch"], ["spam", "ham"])
    assert classifier.predict(["404"])[0] == "spam"
    for gaps in (pd.Series([np.nan]), pa.nulls(1), pl.Series([None])):
        assert classifier.decide(gaps)[0].status == "no_evidence"


def test_a_series_goes_to_the_column_of_its_name():
    frame = pd.DataFrame({"title": ["cheap", "lunch"], "body": ["aa bb cc", "dd ee ff"]})
    classifier = Classifier(plain=True, likelihood=dict.fromkeys(frame, "multinomial")).fit(
        frame, ["spam", "ham"]
    )
    assert classifier.predict(frame["title"]).tolist() == ["spam", "ham"]


class Size(enum.Enum):
    SMALL, LARGE = 1, 2


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        (pd.cut([1, 9] * 5, [0, 5, 10]), "category"),
        (pd.Series(pd.cut([1, 9] * 5, [0, 5, 10])).astype("interval"), "category"),
        (pd.PeriodIndex(["2024-01", "2024-02"] * 5, freq="M"), "category"),
        (pd.Categorical([1, "many"] * 5), "category"),
        (pd.Categorical([3, 4] * 5), "category"),
        ([Size.SMALL, Size.LARGE] * 5, "category"),
        ([uuid.UUID(int=1), uuid.UUID(int=2)] * 5, "category"),
        ([datetime.time(9), datetime.time(17)] * 5, "category"),
        ([datetime.timedelta(1), datetime.timedelta(9)] * 5, "number"),
        (pd.to_timedelta([1, 9] * 5, unit="D"), "number"),
        ([datetime.date(2024, 1, 1), datetime.date(9999, 12, 31)] * 5, "date"),
    ],
)
def test_other_types_of_cell(cells, kind):
    frame, labels = pd.DataFrame({"x": cells, "other": 1}), ["a", "b"] * 5
    classifier = Classifier().fit(frame, labels)
    assert classifier.model_.kinds()["x"] == kind
    assert (
        classifier.predict(frame).tolist() == classifier.predict(frame.to_dict("records")).tolist() == labels
    )


@either_mode
def test_columns_match_by_name(plain):
    frame = pd.DataFrame(table())
    classifier = Classifier(plain=plain, ignore=["colour"]).fit(frame, LABELS)
    assert classifier.feature_names_in_.tolist() == list(frame) and classifier.n_features_in_ == 6
    expected = classifier.predict_proba(frame)
    shuffled = frame.iloc[:, ::-1].drop(columns="colour").assign(extra=[{}] * ROWS)
    for rows in (shuffled, frame.drop(columns="colour").to_numpy()):
        assert (classifier.predict_proba(rows) == expected).all()
    with pytest.raises(deciban.DecibanError, match="'size'"):
        classifier.predict(frame.drop(columns="size"))
    assert classifier.decide([{}])[0].status == "no_evidence"


@pytest.mark.parametrize(
    ("y", "classes"),
    [
        ([10, 9], [9, 10]),
        ([2**70, -1], [-1, 2**70]),
        ([2**63 + 1, -1], [-1, 2**63 + 1]),
        ([True, False], [False, True]),
        ([1.5, 0.0], [0.0, 1.5]),
        (["10", "09"], ["09", "10"]),
        (["a\0", "a"], ["a", "a\0"]),
        (np.array([1, 0], np.uint8), [0, 1]),
        ([np.True_, np.False_], [False, True]),
        (np.array(["b", "a"], object), ["a", "b"]),
        (pd.Series([1, 0], [5, 3], "Int64"), [0, 1]),
        (pd.Series([True, False], dtype="boolean"), [False, True]),
        (pd.Series(pd.Categorical(["b", "a"], ["c", "b", "a"])), ["a", "b"]),
        (pl.Series(["b", "a"], dtype=pl.Categorical), ["a", "b"]),
        (pa.array(["b", "a"], pa.string_view()), ["a", "b"]),
        (pa.chunked_array([[True], [False]]), [False, True]),
    ],
)
def test_labels_keep_their_type(y, classes, tmp_path):
    Classifier().fit(["cheap", "lunch"], y).save(tmp_path / "model")
    classifier = deciban.load(tmp_path / "model")
    assert repr(classifier.classes_.tolist()) == repr(classes)
    assert repr(classifier.predict(["lunch", "cheap"]).tolist()) == repr(classes)
    assert repr(list(classifier.decide(["cheap"])[0].probabilities)) == repr(classes)


@pytest.mark.parametrize(
    "y",
    [
        [1, None, 2],
        np.array([1, np.nan, 2]),
        np.ma.array([1, 1, 2], mask=[0, 1, 0]),
        pd.Series([1, None, 2], dtype="Int64"),
        pa.array([1, None, 2]).dictionary_encode(),
    ],
)
def test_rows_without_a_label_are_skipped_and_counted(y):
    with pytest.warns(deciban.DataWarning, match="no label"):
        assert Classifier().fit(["aa", "bb", "cc"], y).model_.class_rows == {1: 1, 2: 1}
