"""The five classes give scikit-learn's numbers, but for the differences that docs/scikit-learn.md lists."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import naive_bayes as reference
from sklearn.datasets import load_digits, load_iris, load_wine
from sklearn.model_selection import cross_val_score

from deciban import DecibanError, naive_bayes
from deciban.naive_bayes import BernoulliNB, CategoricalNB, ComplementNB, GaussianNB, MultinomialNB

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

X, Y = load_digits(return_X_y=True)
NAN = np.nan
COUNTING = [MultinomialNB, ComplementNB, BernoulliNB]
METHODS = ("predict_joint_log_proba", "predict_log_proba", "predict_proba")


@pytest.fixture(params=naive_bayes.__all__)
def kind(request):
    return getattr(naive_bayes, request.param)


def assert_same(ours, theirs, rows, attributes=True):
    for name, value in vars(theirs).items():
        if name.endswith("_") and attributes:
            pairs = zip(getattr(ours, name), value, strict=True) if isinstance(value, list) else None
            for mine, other in pairs or [(getattr(ours, name), value)]:
                assert_allclose(mine, other, rtol=1e-9, atol=1e-12, err_msg=name)
    for method in METHODS:
        assert_allclose(getattr(ours, method)(rows), getattr(theirs, method)(rows), rtol=1e-9, atol=1e-9)
    assert_array_equal(ours.predict(rows), theirs.predict(rows))


def assert_like_scikit_learn(ours, rows, labels, weights=None):
    theirs = getattr(reference, type(ours).__name__)(**ours.get_params())
    assert_same(ours.fit(rows, labels, weights), theirs.fit(rows.astype(float), labels, weights), rows)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("form", [np.asarray, np.asfortranarray, sparse.csr_array, sparse.coo_matrix])
@pytest.mark.parametrize(
    "estimator",
    [
        MultinomialNB(),
        MultinomialNB(alpha=np.linspace(0.1, 2, 64), fit_prior=False),
        MultinomialNB(class_prior=np.arange(1, 11) / 55),
        ComplementNB(alpha=0.3),
        ComplementNB(alpha=np.linspace(0.1, 2, 64), norm=True),
        BernoulliNB(binarize=0.4),
        BernoulliNB(binarize=None, alpha=0.01),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_counts_equal_scikit_learn(estimator, form, weighted):
    weights = np.random.default_rng(0).random(len(Y)) if weighted else None
    assert_like_scikit_learn(estimator, form(X / 17), Y, weights)


@pytest.mark.parametrize(
    "dtype", [bool, np.int8, np.uint16, np.int32, np.uint64, np.float16, np.float32, ">f8"]
)
def test_every_type_of_number(kind, dtype):
    rows = X[:200].astype(dtype)
    assert_same(kind().fit(rows, Y[:200]), kind().fit(rows.astype(float), Y[:200]), rows)


@pytest.mark.parametrize("estimator", COUNTING)
def test_a_matrix_large_enough_for_threads(estimator):
    rng = np.random.default_rng(0)
    rows = sparse.random_array((3000, 70_000), density=0.002, format="csr", random_state=rng)
    assert_like_scikit_learn(estimator(), rows, rng.integers(7, size=3000))
    fitted = estimator().fit(rows, np.arange(3000) % 7)
    assert_array_equal(fitted.predict_proba(rows[:1]), fitted.predict_proba(rows)[:1])


@pytest.mark.parametrize(
    "estimator", [CategoricalNB(alpha=0.5, min_categories=9), GaussianNB(var_smoothing=1e-3)]
)
def test_categories_and_numbers_equal_scikit_learn(estimator):
    assert_like_scikit_learn(estimator, np.tile(X, (4, 1)), np.tile(Y, 4))


@pytest.mark.parametrize("load", [load_iris, load_wine])
def test_the_default_floor_is_a_share_of_each_columns_variance(load):
    rows, labels = load(return_X_y=True)
    ours, bare = GaussianNB().fit(rows, labels), reference.GaussianNB(var_smoothing=0).fit(rows, labels)
    assert_allclose(ours.epsilon_, 1e-9 * rows.var(axis=0))
    assert_allclose(ours.var_, bare.var_ + ours.epsilon_, rtol=1e-12)
    assert_allclose(ours.predict_proba(rows), bare.predict_proba(rows), atol=1e-6)


def test_a_timestamp_column_spoils_only_the_explicit_floor():
    rows, labels = load_iris(return_X_y=True)
    stamped = np.column_stack([rows, np.random.default_rng(0).uniform(1.5e9, 1.7e9, len(rows))])
    assert cross_val_score(GaussianNB(), stamped, labels).mean() >= 0.94
    assert cross_val_score(GaussianNB(var_smoothing=1e-9), stamped, labels).mean() < 0.5


@pytest.mark.parametrize("scale", [1e-200, 1e-10, 1e10, 1e200])
def test_units_do_not_matter(scale):
    rows, labels = load_iris(return_X_y=True)
    scaled = rows * [1, scale, 1, 1]
    expected = GaussianNB().fit(rows, labels).predict_proba(rows)
    assert_allclose(GaussianNB().fit(scaled, labels).predict_proba(scaled), expected, atol=1e-9)


@pytest.mark.parametrize(
    ("values", "labels", "asked", "answer"),
    [
        ([0, 0, 0, 4, 5, 6], "aaabbb", 0, "a"),
        ([1, 2, 3, 10], "aaab", 9.9, "b"),
        ([1, 2, 3, 10, 10], "aaabb", 9.9, "b"),
        *[([1, 2, 3, 7, 8, 9], "aaabbb", far, "b") for far in (20, 1e20, 1.7e308)],
    ],
)
def test_thin_classes_and_far_values(values, labels, asked, answer):
    fitted = GaussianNB().fit(np.c_[values], list(labels))
    assert fitted.predict([[asked]]) == [answer]
    assert fitted.predict_proba([[asked]]).sum() == pytest.approx(1)


@pytest.mark.parametrize("smoothing", [None, 0, 1e-9])
def test_a_constant_column_adds_nothing(smoothing):
    rows, labels = load_iris(return_X_y=True)
    expected = GaussianNB(var_smoothing=smoothing).fit(rows[10:], labels[10:]).predict_proba(rows)
    fitted = GaussianNB(var_smoothing=smoothing).fit(np.insert(rows, 1, 0.1, axis=1)[10:], labels[10:])
    for value in (0.1, 0.11, 1e12):
        assert_allclose(fitted.predict_proba(np.insert(rows, 1, value, axis=1)), expected, atol=1e-9)


def test_float32_is_summed_in_float64():
    rows = (1e4 + np.random.default_rng(0).normal(size=(100_000, 2))).astype(np.float32)
    fitted = GaussianNB().fit(rows, np.arange(len(rows)) % 2)
    assert_allclose(fitted.var_[0], rows[::2].astype(float).var(axis=0), rtol=1e-8)


def test_any_batching_equals_one_fit(kind):
    rows = np.where(np.random.default_rng(0).random(X.shape) < 0.05, NAN, X)
    batched = kind()
    for part in np.split(np.argsort(Y, kind="stable"), [1, 2, 300, 1796]):
        batched.partial_fit(rows[part], Y[part], classes=range(10))
    whole = kind().fit(rows, Y)
    assert_same(batched, whole, rows)
    assert_array_equal(batched.predict_proba(rows), whole.predict_proba(rows))


@pytest.mark.parametrize("asks", [7, 1000])
def test_a_stream_of_single_rows_through_one_buffer_equals_one_fit(asks):
    weights = np.where(np.arange(700) % 5, 1, 0.3)
    streamed, row, weight = GaussianNB(), np.empty((1, 64)), np.empty(1)
    for at in range(700):
        row[:], weight[:] = X[at], weights[at]
        streamed.partial_fit(row, Y[at : at + 1], range(10), None if at % 5 else weight)
        if at % asks == 0:
            so_far = GaussianNB().fit(X[: at + 1], Y[: at + 1], weights[: at + 1])
            assert_array_equal(streamed.theta_[0], so_far.theta_[0])
    with pytest.raises(DecibanError, match="infinity"):
        streamed.partial_fit(np.full((1, 64), np.inf), [0])
    whole = GaussianNB().fit(X[:700], Y[:700], weights)
    assert_array_equal(streamed.theta_, whole.theta_)
    assert_array_equal(streamed.var_, whole.var_)


def test_a_pickle_has_the_latest_rows_in_its_sums_and_not_as_they_came():
    row = np.random.default_rng(0).random((1, 64))
    saved = pickle.dumps(GaussianNB().fit(X, Y).partial_fit(row, [3]))
    assert row.tobytes() not in saved
    assert_array_equal(pickle.loads(saved).theta_, GaussianNB().fit(np.vstack([X, row]), [*Y, 3]).theta_)


def test_an_integer_weight_equals_repeating_the_row(kind):
    weights = np.random.default_rng(0).integers(4, size=100)
    repeated = kind().fit(X[:100].repeat(weights, axis=0), Y[:100].repeat(weights))
    assert_same(kind().fit(X[:100], Y[:100], weights), repeated, X)


@pytest.mark.parametrize("estimator", [GaussianNB, CategoricalNB, BernoulliNB])
def test_a_missing_value_equals_leaving_its_column_out(estimator):
    asked = X[:50].copy()
    asked[:, 20] = NAN
    without = estimator().fit(np.delete(X, 20, axis=1), Y).predict_proba(np.delete(asked, 20, axis=1))
    assert_allclose(estimator().fit(X, Y).predict_proba(asked), without, atol=1e-9)


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_missing_is_not_zero(form):
    fitted = BernoulliNB().fit(form([[1, NAN], [1, 1], [0, 0], [0, 0]]), list("aabb"))
    assert fitted.predict_proba(form([[NAN, 1]]))[0, 0] == pytest.approx(8 / 11)


def test_a_row_of_missing_values_gets_the_priors(kind):
    fitted = kind().fit([[0, NAN], [1, NAN], [3, NAN], [NAN, NAN]], list("aaab"))
    expected = [0.5, 0.5] if kind is ComplementNB else [0.75, 0.25]
    assert_allclose(fitted.predict_proba([[None, None]]), [expected])


@pytest.mark.parametrize("unseen", [2, 10**15, 1e300])
def test_an_unseen_category_is_skipped(unseen):
    fitted = CategoricalNB().fit([[0], [0], [1], [1], [1]], list("aabbb"))
    assert_allclose(fitted.predict_proba([[unseen]]), [[0.4, 0.6]])


def test_complement_honours_an_explicit_prior():
    rows, labels = [[2, 1], [1, 3]], ["a", "b"]
    shifted = ComplementNB().fit(rows, labels).predict_proba(rows) * [0.9, 0.1]
    found = ComplementNB(class_prior=[0.9, 0.1]).fit(rows, labels).predict_proba(rows)
    assert_allclose(found, shifted / shifted.sum(axis=1, keepdims=True))


@pytest.mark.parametrize(
    "estimator",
    [
        *(kind(alpha=0) for kind in (*COUNTING, CategoricalNB)),
        ComplementNB(alpha=0, norm=True),
        GaussianNB(var_smoothing=0),
    ],
    ids=repr,
)
@pytest.mark.parametrize("seed", range(20))
def test_probabilities_are_never_nan(estimator, seed):
    rng = np.random.default_rng(seed)
    rows = rng.choice([0, 0, 1, 2, NAN], (4, rng.integers(1, 4)))
    estimator = pickle.loads(pickle.dumps(estimator)).partial_fit(rows, rng.integers(3, size=4), range(4))
    asked = rng.choice([0, 1, 2, 1e308, NAN], (30, rows.shape[1]))
    probabilities = estimator.predict_proba(asked)
    assert_allclose(probabilities.sum(axis=1), 1)
    assert_allclose(np.exp(estimator.predict_log_proba(asked)), probabilities)
    assert_allclose(probabilities[np.arange(30), estimator.predict(asked)], probabilities.max(axis=1))


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_without_smoothing_classes_are_ruled_out(form):
    rows, labels = form([[1, 0], [1, 0], [1, 0], [0, 1]]), list("aaab")
    asked = form([[1, 0], [0, 1], [1, 1]])
    for estimator in (MultinomialNB, BernoulliNB):
        assert_allclose(
            estimator(alpha=0).fit(rows, labels).predict_proba(asked), [[1, 0], [0, 1], [0.75, 0.25]]
        )


@pytest.mark.parametrize(
    "labels", [[True, False], [-5, 2**62], [2.0, 1.0], ["b", "a"], np.array(["b", "a"], object)]
)
def test_labels_keep_their_type(kind, labels):
    predicted = kind().fit([[3, 0], [0, 3]], labels).predict([[3, 0], [0, 3]]).tolist()
    assert [(label, type(label)) for label in predicted] == [(label, type(label)) for label in labels]


GOOD = {"X": [[1, 0], [0, 1]], "y": ["a", "b"]}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"y": ["a", "B"]}, r"target label\(s\) \['B'\] in y do not exist"),
        ({"y": ["a", None]}, "Unknown label type"),
        ({"y": [0.5, 1]}, "Unknown label type: continuous"),
        ({"y": [NAN, 1]}, "y contains NaN"),
        ({"y": [[0, 1], [1, 0]]}, "y should be a 1d array"),
        ({"y": ["a"]}, "inconsistent numbers of samples"),
        ({"y": None}, "requires y"),
        ({"X": [[1, np.inf], [0, 1]]}, "Column 1 contains infinity"),
        ({"X": np.ones((2, 3))}, "X has 3 features"),
        ({"X": [1, 0]}, "Expected 2D array"),
        ({"X": [["p", "q"], ["r", "s"]]}, "strings"),
        ({"X": [[{}, 1], [0, 1]]}, "dict"),
        ({"X": np.ones((0, 2)), "y": []}, "0 sample"),
        ({"sample_weight": [1, -1]}, "Negative values in data passed to `sample_weight`"),
        ({"sample_weight": [1, NAN]}, "sample_weight contains NaN"),
        ({"sample_weight": [1e308, 1e308]}, "sample_weight is too large"),
        ({"sample_weight": [1]}, "sample_weight.shape"),
        ({"classes": ["a", "c"]}, "not the same as on last call"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(kind, change, message):
    fitted = kind().fit(**GOOD)
    before = pickle.dumps(fitted)
    with pytest.raises(DecibanError, match=message) as caught:
        fitted.partial_fit(**GOOD | change)
    assert isinstance(caught.value, ValueError)
    assert pickle.dumps(fitted) == before


@pytest.mark.parametrize(
    ("estimator", "rows", "message"),
    [
        (MultinomialNB(class_prior=[0.5, 0.7]), [[1], [1]], "That of class_prior is 1.2"),
        (MultinomialNB(alpha=-1), [[1], [1]], "'alpha' parameter of MultinomialNB"),
        (MultinomialNB(alpha=[NAN]), [[1], [1]], "alpha contains NaN"),
        (MultinomialNB(), sparse.csr_array([[1, -1], [1, 0]]), "Negative values.*column 1"),
        (MultinomialNB(), [[1e308, 1e308], [1, 0]], "too large"),
        (BernoulliNB(binarize=None), [[0, 3], [1, 0]], "Column 1 has values above 1"),
        (CategoricalNB(), [[0, 0.5], [1, 0]], "Column 1 has fractional values"),
        (CategoricalNB(), [[0, 10**12], [1, 0]], "Column 1 would have"),
        (GaussianNB(), sparse.csr_array([[1], [2]]), "[Ss]parse"),
        (GaussianNB(priors="ab"), [[1], [2]], "'priors' parameter"),
    ],
)
def test_bad_parameters_and_values(estimator, rows, message):
    with pytest.raises(DecibanError, match=message):
        estimator.fit(rows, ["a", "b"])
    assert not hasattr(estimator, "n_features_in_")


@pytest.mark.parametrize("estimator", COUNTING)
def test_a_malformed_sparse_matrix_is_refused(estimator):
    broken = sparse.csr_array(np.eye(2))
    fitted = estimator().fit(broken, [0, 1])
    broken.indices[1] = 10**9
    for call in (lambda: fitted.predict(broken), lambda: fitted.fit(broken, [0, 1])):
        with pytest.raises(DecibanError, match="malformed"):
            call()
