"""The five classes through skl2onnx, run by ONNX Runtime."""

import subprocess
import sys

import numpy as np
import pytest
from sklearn import naive_bayes as originals
from sklearn.datasets import load_digits
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, OrdinalEncoder

from deciban import naive_bayes
from tests.support import INTERACTING, library, table_set, text_set

skl2onnx, runtime = library("skl2onnx"), library("onnxruntime")
DIGITS, NUMBERS = load_digits(return_X_y=True)
each_class = pytest.mark.parametrize("name", naive_bayes.__all__)


def start(model, X, **settings):
    options = runtime.SessionOptions()
    options.intra_op_num_threads = 1
    return runtime.InferenceSession(skl2onnx.to_onnx(model, X[:1], **settings).SerializeToString(), options)


def check(model, X, **settings):
    labels, probabilities = start(model, X, options={"zipmap": False}, **settings).run(None, {"X": X})
    expected = model.predict_proba(X.astype(float))
    np.testing.assert_allclose(probabilities, expected, rtol=0, atol=1e-4)
    is_clear = np.ptp(np.sort(expected)[:, -2:], axis=1) > 1e-4
    assert labels[is_clear].tolist() == model.predict(X.astype(float))[is_clear].tolist()


@each_class
@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int64])
def test_the_answers_are_those_of_python(name, dtype):
    model = getattr(naive_bayes, name)().fit(DIGITS[:900], NUMBERS[:900])
    check(model, DIGITS[900:].astype(dtype))


@each_class
@pytest.mark.parametrize("opset", [13, 17, None])
def test_gaps_are_skipped_and_labels_may_be_any_text(name, opset):
    X = np.where(np.random.default_rng(0).random(DIGITS.shape) < 0.1, np.nan, DIGITS).astype(np.float32)
    model = getattr(naive_bayes, name)().fit(X[:900], np.array(["猫", "é", "c"])[NUMBERS[:900] % 3])
    check(model, X[900:], target_opset=opset)


@pytest.mark.parametrize(
    "model",
    [
        naive_bayes.ComplementNB(norm=True, class_prior=[0.9, 0.1]),
        naive_bayes.MultinomialNB(alpha=0),
        naive_bayes.BernoulliNB(alpha=0, binarize=7.5),
        naive_bayes.GaussianNB(priors=[1, 0]),
        make_pipeline(MinMaxScaler(), naive_bayes.BernoulliNB(binarize=None)),
    ],
    ids=repr,
)
def test_settings(model):
    check(model.fit(DIGITS, NUMBERS > 4), DIGITS)


@each_class
@pytest.mark.parametrize(
    "options", [None, {"zipmap": "columns"}, {"zipmap": False, "output_class_labels": True}]
)
def test_inputs_and_outputs_are_those_of_the_originals(name, options):
    X = DIGITS.astype(np.int64 if name == "CategoricalNB" else np.float32)
    ours, theirs = (
        start(getattr(home, name)().fit(X, NUMBERS), X, options=options) for home in (naive_bayes, originals)
    )
    assert [(each.name, each.type) for each in ours.get_outputs()] == [
        (each.name, each.type) for each in theirs.get_outputs()
    ]
    assert [*map(np.shape, ours.run(None, {"X": X[:3]}))] == [*map(np.shape, theirs.run(None, {"X": X[:3]}))]


@pytest.mark.parametrize("name", ["letter", "spambase", *INTERACTING])
def test_public_tables(name):
    (X, y), rows = table_set(name, "train"), table_set(name, "test")[0].to_pandas()
    coder = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=np.nan).fit(X := X.to_pandas())
    check(naive_bayes.CategoricalNB().fit(coder.transform(X), y), coder.transform(rows).astype(np.float32))
    if name != "chess":
        check(naive_bayes.GaussianNB().fit(X.to_numpy(), y), rows.to_numpy(np.float32))


@pytest.mark.parametrize("name", ["20news_body", "waimai_zh", "tweets_ar"])
def test_public_texts(name):
    (texts, y), words = text_set(name, "train"), CountVectorizer(max_features=5000)
    X, rows = words.fit_transform(texts[::4]), words.transform(text_set(name, "test")[0][::10])
    for sort in (naive_bayes.MultinomialNB, naive_bayes.ComplementNB, naive_bayes.BernoulliNB):
        check(sort().fit(X, y[::4]), rows.toarray().astype(np.float32))


def test_skl2onnx_may_be_imported_later_and_is_not_imported_unasked():
    session = """
import sys, numpy
from deciban.naive_bayes import GaussianNB
assert "skl2onnx" not in sys.modules
from skl2onnx import to_onnx
to_onnx(GaussianNB().fit(numpy.eye(2), [0, 1]), numpy.eye(2, dtype="float32"))
"""
    subprocess.run([sys.executable, "-c", session], check=True)
