"""`SparkClassifier` beside Spark's own text pipeline, on one cluster of two executor processes."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from benchmarks.cluster import cluster
from benchmarks.harness import Result, best_time
from benchmarks.scale import shuffles

SIZE = 520_000_000


def write_parquet(folder: Path, size: int) -> float:
    """Returns the megabytes of text. Labels are numbers, which Spark's classifier needs."""
    folder.mkdir()
    written, names = 0, None
    for at, table in enumerate(shuffles(size)):
        names = names or pc.unique(table["label"])
        labels = pc.index_in(table["label"], names).cast(pa.float64())
        pq.write_table(table.set_column(1, "label", labels), folder / f"{at}.parquet", row_group_size=20_000)
        written += pc.sum(pc.binary_length(table["text"])).as_py()
    return written / 1e6


def run(size: int = SIZE) -> Iterator[Result]:
    from pyspark.ml import Pipeline
    from pyspark.ml.classification import NaiveBayes
    from pyspark.ml.feature import CountVectorizer, Tokenizer

    from deciban.spark import SparkClassifier

    with (
        tempfile.TemporaryDirectory() as name,
        cluster(Path(name), 3072, {"spark.driver.memory": "3g"}) as spark,
    ):
        megabytes = write_parquet(Path(name, "rows"), size)
        frame = spark.read.parquet(str(Path(name, "rows")))
        peer = Pipeline(
            stages=[
                Tokenizer(inputCol="text", outputCol="words"),
                CountVectorizer(inputCol="words", outputCol="features"),
                NaiveBayes(),
            ]
        )
        estimators = {"theirs": peer, "plain": SparkClassifier(plain=True), "default": SparkClassifier()}
        # Each side's classes are loaded and compiled, and the Python workers started, before the clock runs.
        some = frame.sample(0.02, seed=0)
        for estimator in estimators.values():
            estimator.fit(some)
        times = {
            key: best_time(lambda e=estimator: e.fit(frame), 2, 30) for key, estimator in estimators.items()
        }

    peer_name = "Tokenizer + CountVectorizer + NaiveBayes"
    for mode, target in (("plain", 3), ("default", None)):
        work = f"`SparkClassifier.fit`, {mode} mode, {megabytes:.0f} MB of text, two executors"
        yield Result(
            work, peer_name, megabytes / times[mode], megabytes / times["theirs"], "MB/s", target, True
        )
