"""Sentence encoders and vector columns on a cluster."""

import numpy as np
import pyarrow as pa
import pytest

import deciban
from tests import support

pytestmark = pytest.mark.xdist_group("spark")


def test_it_gives_the_answers_of_python(spark):
    encoder = support.encoder()
    table, labels = deciban.read(support.ROOT / "examples" / "tickets.csv", label="label")
    points = np.random.default_rng(0).normal(size=(len(table), 3)).astype(np.float32)
    table = table.append_column("point", pa.array(list(points)))
    frame = spark.createDataFrame(table.append_column("label", pa.array(list(labels))))
    model = deciban.spark.SparkClassifier(encoder=encoder.name).fit(frame.repartition(2))
    assert model.to_local().inspect()["encoder"]["checksum"] == encoder.checksum
    found = [row.probability.toArray() for row in model.transform(frame.limit(20)).collect()]
    expected = deciban.Classifier(encoder=encoder.name).fit(table, labels).predict_proba(table[:20])
    np.testing.assert_allclose(found, expected, atol=1e-4)
