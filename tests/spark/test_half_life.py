"""A half-life and class weights on Spark."""

import numpy as np
import pyarrow as pa
import pytest

import deciban
from tests.learning.bank import make_export

pytestmark = [
    pytest.mark.xdist_group("spark"),
    pytest.mark.filterwarnings("ignore::deciban.errors.DataWarning"),
]


def test_partitions_of_different_ages_give_the_local_model(spark):
    X, y, _ = make_export(0, days=200, change=100)
    settings = {"half_life": 30, "time": "date", "class_weight": {"bills": 2}}
    frame = spark.createDataFrame(pa.Table.from_pylist(X).append_column("label", [y]))
    model = deciban.spark.SparkClassifier(**settings).fit(frame.repartitionByRange(3, "date"))
    local = deciban.Classifier(**settings).fit(X, y)
    assert model.to_local().inspect()["classes"] == local.inspect()["classes"]
    np.testing.assert_allclose(model.to_local().predict_proba(X), local.predict_proba(X), atol=1e-3)
    assert [row.prediction for row in model.transform(frame.drop("date")).collect()] == local.predict(
        X
    ).tolist()
