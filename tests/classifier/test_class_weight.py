"""`class_weight` and `feature_importances_`, as scikit-learn's users expect them."""

import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from sklearn.datasets import make_classification
from sklearn.feature_selection import RFE, SelectFromModel
from sklearn.metrics import recall_score

import deciban
from deciban import Classifier
from deciban.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore::deciban.errors.DataWarning")
both_modes = pytest.mark.parametrize("plain", [True, False], ids=["plain", "default"])
X, Y = make_classification(
    2000, 10, n_informative=3, n_redundant=0, weights=[0.9], shuffle=False, random_state=1
)


@both_modes
def test_a_weight_multiplies_the_odds_of_its_class(plain):
    usual, weighted = (
        Classifier(plain, class_weight=w).fit(X, Y).predict_log_proba(X) for w in (None, {1: 5})
    )
    np.testing.assert_allclose(np.diff(weighted) - np.diff(usual), np.log(5))


@both_modes
def test_balanced_finds_more_of_a_rare_class(plain):
    usual, balanced = (Classifier(plain, class_weight=w).fit(X[::2], Y[::2]) for w in (None, "balanced"))
    recalls = [recall_score(Y[1::2], model.predict(X[1::2])) for model in (usual, balanced)]
    assert recalls[1] > recalls[0] + 0.1
    by_hand = usual.set_params(class_weight=dict(enumerate(1 / np.bincount(Y[::2]))))
    np.testing.assert_allclose(by_hand.predict_proba(X), balanced.predict_proba(X))


def test_class_weights_are_kept_and_follow_their_classes(tmp_path):
    model = Classifier(class_weight={1: 5}).partial_fit(X[::2], Y[::2]).partial_fit(X[1::2], Y[1::2])
    model.save(tmp_path / "model")
    expected = model.predict_proba(X)
    for again in (deciban.load(tmp_path / "model"), pickle.loads(pickle.dumps(model)), model.relabel({1: 7})):
        np.testing.assert_allclose(again.predict_proba(X), expected)
    assert model.class_weight == {7: 5}


@pytest.mark.parametrize("weights", ["even", {1: -1}, {1: np.nan}, {"1": 2}, {0: 0, 1: 0}, [1, 2]])
def test_impossible_class_weights_are_refused(weights):
    with pytest.raises(InputError, match="class_weight"):
        Classifier(class_weight=weights).fit(X, Y)


@both_modes
def test_selection_finds_the_informative_columns(plain):
    X, y = make_classification(
        2000,
        10,
        n_informative=3,
        n_redundant=0,
        n_clusters_per_class=1,
        n_classes=4,
        shuffle=False,
        random_state=2,
    )
    chosen = SelectFromModel(Classifier(plain)).fit(X, y)
    assert chosen.get_support(indices=True).tolist() == [0, 1, 2]
    assert chosen.estimator_.feature_importances_.sum() == pytest.approx(1)
    assert RFE(Classifier(plain), n_features_to_select=3, step=4).fit(X, y).support_[:3].all()


def test_columns_that_matter_only_together_are_important():
    X = np.random.default_rng(0).integers(2, size=(1000, 6))
    assert SelectFromModel(Classifier()).fit(X, X[:, 1] ^ X[:, 4]).get_support(indices=True).tolist() == [
        1,
        4,
    ]


@both_modes
def test_importances_follow_the_columns_of_a_frame(plain):
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=600)
    hint = np.where(rng.random((3, 600)) < 0.85, y, 1 - y)
    frame = pd.DataFrame(
        {
            "skipped": y,
            "chatter": [" ".join(f"w{n}" for n in rng.integers(300, size=12)) for _ in y],
            "note": [f"it is {['good', 'bad'][h]} on day w{rng.integers(300)}" for h in hint[0]],
            "id": np.arange(600),
            "shop": np.array(["north", "south"])[hint[1]],
            "branch": [f"b{n}" for n in rng.integers(100, size=600)],
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(hint[2], "D"),
        }
    )
    chosen = SelectFromModel(Classifier(plain, ignore="skipped")).fit(frame, y)
    assert chosen.get_feature_names_out().tolist() == ["note", "shop", "day"]


@both_modes
def test_each_column_of_a_sparse_matrix_has_an_importance(plain):
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=500)
    counts = rng.poisson(0.3 + np.outer(y, np.isin(np.arange(40), [3, 17])))
    counts[:, -1] = 0
    importances = Classifier(plain).fit(scipy.sparse.csr_array(counts), y).feature_importances_
    assert len(importances) == 40 and sorted(importances.argsort()[-2:]) == [3, 17] and importances[-1] == 0
