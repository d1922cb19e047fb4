"""`SparkClassifier` beside Spark's own text pipeline, on one cluster of two executor processes."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator
from functools import partial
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

    # Each file is a partition, so that both executors stay busy to the end.
    options = {"spark.driver.memory": "3g", "spark.sql.files.maxPartitionBytes": "48m"}
    with tempfile.TemporaryDirectory() as name, cluster(Path(name), 3072, options) as spark:
        megabytes = write_parquet(Path(name, "rows"), size)
        write_parquet(Path(name, "few"), 5_000_000)
        frame, few = (spark.read.parquet(str(Path(name, folder))) for folder in ("rows", "few"))
        stages = [
            Tokenizer(inputCol="text", outputCol="words"),
            CountVectorizer(inputCol="words", outputCol="features"),
            NaiveBayes(),
        ]
        times = {}
        for key, estimator in {
            "plain": SparkClassifier(plain=True),
            "theirs": Pipeline(stages=stages),
            "default": SparkClassifier(),
        }.items():
            # Classes are loaded and Python workers started on both executors before the clock runs.
            estimator.fit(few.repartition(2))
            times[key] = best_time(partial(estimator.fit, frame), repeats=2, budget=20)

    peer_name = "Tokenizer + CountVectorizer + NaiveBayes"
    for mode, target in (("plain", 3), ("default", None)):
        work = f"`SparkClassifier.fit`, {mode} mode, {megabytes:.0f} MB of text, two executors"
        yield Result(
            work, peer_name, megabytes / times[mode], megabytes / times["theirs"], "MB/s", target, True
        )
