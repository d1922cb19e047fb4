"""scikit-learn's own tests of its Naive Bayes, loaded from the installed package and run on our classes."""

import functools
import importlib.util
import inspect
import sys
from types import ModuleType
from unittest import mock

import pytest

from deciban import naive_bayes

LEFT_OUT = {
    "test_gnb_check_update_with_no_data": "calls the private _update_mean_variance",
    "test_gnb_array_api_compliance": "tests the array API",
}
#: Its CategoricalNB case gives iris's fractional measurements as category codes, which we refuse.
FRACTIONAL_CODES = "test_discretenb_provide_prior_with_partial_fit"


def load_suite():
    spec = importlib.util.find_spec("sklearn.tests.test_naive_bayes")
    suite, ours = importlib.util.module_from_spec(spec), ModuleType("sklearn.naive_bayes")
    vars(ours).update({name: getattr(naive_bayes, name) for name in naive_bayes.__all__})
    # The first run imports what the suite needs, which restoring sys.modules would otherwise unload.
    spec.loader.exec_module(suite)
    with mock.patch.dict(sys.modules, {"sklearn.naive_bayes": ours}):
        spec.loader.exec_module(suite)
    if "atol" not in inspect.getsource(suite.test_predict_joint_proba):
        # Older releases compare rounding errors near 0 there. Later ones allow this much.
        suite.assert_allclose = functools.partial(suite.assert_allclose, atol=1e-12)
    return suite


SUITE = load_suite()
TESTS = {name: test for name, test in vars(SUITE).items() if name.startswith("test_")}
globals().update({name: test for name, test in TESTS.items() if name not in (*LEFT_OUT, FRACTIONAL_CODES)})


@pytest.fixture(params=[0, 42])
def global_random_seed(request):
    return request.param


@pytest.fixture
def global_dtype():
    """scikit-learn's default. Its float32 run wants float32 attributes, and ours are always float64."""
    return float


def test_the_suite_is_whole_and_runs_on_our_classes():
    assert len(TESTS) >= 32
    assert set(SUITE.ALL_NAIVE_BAYES_CLASSES) == {getattr(naive_bayes, name) for name in naive_bayes.__all__}


@pytest.mark.parametrize("name", ["BernoulliNB", "ComplementNB", "MultinomialNB"])
def test_discretenb_provide_prior_with_partial_fit(name):
    TESTS[FRACTIONAL_CODES](getattr(naive_bayes, name))


def test_categorical_refuses_the_fractional_codes_of_that_test():
    with pytest.raises(ValueError, match="fractional"):
        TESTS[FRACTIONAL_CODES](naive_bayes.CategoricalNB)
