"""Run as a process of its own, since pyspark is either a Connect client or a driver, and never both."""

import sys
from pathlib import Path

import pyarrow.parquet as pq
from pyspark.ml import Pipeline, PipelineModel
from pyspark.sql import SparkSession

from deciban.spark import SparkClassifier, shipping

address, folder = sys.argv[1], Path(sys.argv[2])
spark = SparkSession.builder.remote(address).getOrCreate()
assert shipping.is_connect(spark)
frame = spark.read.parquet(str(folder / "rows.parquet")).repartition(3)

fitted = Pipeline(stages=[SparkClassifier(labelCol="label")]).fit(frame)
pq.write_table(fitted.transform(frame).select("ticket", "prediction").toArrow(), folder / "small.parquet")
fitted.save(str(folder / "pipeline"))
fitted.stages[0].save(str(folder / "stage"))
fitted.stages[0].write().overwrite().save(str(folder / "stage"))

loaded = PipelineModel.load(str(folder / "pipeline"))
loaded.stages[0].to_local().save(folder / "local.model")
shipping.MOST_IN_A_PLAN = 0
pq.write_table(loaded.transform(frame).select("ticket", "prediction").toArrow(), folder / "large.parquet")
spark.stop()
