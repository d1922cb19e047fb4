"""The five classes as scikit-learn estimators."""

import doctest
import inspect
import pickle
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn import naive_bayes as reference
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_digits
from sklearn.exceptions import NotFittedError
from sklearn.feature_selection import VarianceThreshold
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

from deciban import DecibanError, naive_bayes

X, Y = load_digits(return_X_y=True)
X, Y = X[:400], Y[:400]
#: These two ignore the categorical tag, and give uniform fractions as category codes.
FRACTIONAL = ("check_classifiers_one_label_sample_weights", "check_sample_weight_equivalence_on_dense_data")


@pytest.fixture(params=naive_bayes.__all__)
def kind(request):
    return getattr(naive_bayes, request.param)


@pytest.mark.filterwarnings("ignore")
def test_check_estimator(kind):
    results = estimator_checks.check_estimator(kind(), on_fail=None, on_skip=None)
    failed = {one["check_name"]: one["exception"] for one in results if one["status"] == "failed"}
    assert set(failed) == (set(FRACTIONAL) if kind is naive_bayes.CategoricalNB else set()), failed
    assert all("fractional" in str(error.__cause__ or error) for error in failed.values())
    assert sum(one["status"] == "passed" for one in results) >= 58
    assert {one["check_name"] for one in results if one["status"] == "skipped"} <= {"check_array_api_input"}


class BinnedCategoricalNB(naive_bayes.CategoricalNB):
    def fit(self, X, y, sample_weight=None):
        return super().fit(np.floor(8 * X), y, sample_weight)

    def predict(self, X):
        return super().predict(np.floor(8 * X))

    def predict_proba(self, X):
        return super().predict_proba(np.floor(8 * X))


@pytest.mark.parametrize("check", FRACTIONAL)
def test_categorical_passes_the_other_two_checks_once_their_data_is_coded(check):
    getattr(estimator_checks, check)("CategoricalNB", BinnedCategoricalNB())


def test_parameters_methods_and_attributes_are_those_of_scikit_learn(kind):
    ours, theirs = kind().fit(X, Y), getattr(reference, kind.__name__)().fit(X, Y)
    different = {"var_smoothing": None} if kind is naive_bayes.GaussianNB else {}
    assert ours.get_params() == theirs.get_params() | different
    assert {name for name in dir(theirs) if not name.startswith("_")} <= set(dir(ours))
    for method in ("fit", "partial_fit"):
        signatures = [list(inspect.signature(getattr(one, method)).parameters) for one in (ours, theirs)]
        assert signatures[0] == signatures[1]
    assert not any(base.__module__ == reference.__name__ for base in kind.__mro__)


def test_pipeline_search_calibration_clone_and_pickle(kind):
    parameter = "var_smoothing" if kind is naive_bayes.GaussianNB else "alpha"
    grid = {f"{kind.__name__.lower()}__{parameter}": [0.1, 1.0]}
    search = GridSearchCV(make_pipeline(VarianceThreshold(), kind()), grid, cv=3, error_score="raise")
    assert search.fit(X, Y).best_score_ > 0.7
    assert CalibratedClassifierCV(kind(), cv=3).fit(X, Y).score(X, Y) > 0.8
    fitted = kind().fit(X[:200], Y[:200])
    assert not hasattr(clone(fitted), "classes_")
    copy = pickle.loads(pickle.dumps(fitted))
    for one in (fitted, copy):
        one.partial_fit(X[200:], Y[200:])
    np.testing.assert_array_equal(copy.predict_proba(X), fitted.predict_proba(X))


def test_an_estimator_rebuilt_from_its_public_attributes_predicts_alike(kind):
    fitted, rebuilt = kind().fit(X, Y), kind()
    vars(rebuilt).update({name: value for name, value in vars(fitted).items() if name.endswith("_")})
    np.testing.assert_allclose(rebuilt.predict_proba(X), fitted.predict_proba(X), atol=1e-12)


def test_frames_keep_their_column_names(kind):
    frame = pd.DataFrame(X[:, 20:23], columns=["a", "b", "c"])
    fitted = kind().fit(frame, pd.Series(Y).astype(str))
    assert fitted.feature_names_in_.tolist() == ["a", "b", "c"]
    with pytest.raises(DecibanError, match="feature names should match"):
        fitted.predict(frame[["b", "a", "c"]])
    with pytest.raises(DecibanError, match="Column 'b' contains infinity"):
        fitted.predict(frame.assign(b=np.inf))
    assert not hasattr(fitted.fit(X, Y), "feature_names_in_")


def test_predicting_too_early_raises_both_kinds_of_error(kind):
    with pytest.raises(NotFittedError) as caught:
        kind().predict(X)
    assert isinstance(caught.value, DecibanError)


def test_docstring_examples(kind):
    (example,) = doctest.DocTestFinder(recurse=False).find(kind, globs=vars(sys.modules[kind.__module__]))
    failed, attempted = doctest.DocTestRunner().run(example)
    assert attempted
    assert not failed
