"""A real Spark on this machine, with two executor processes, that listens on loopback alone."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import deciban

LOOPBACK = "127.0.0.1"


@contextmanager
def cluster(folder: Path, megabytes: int, options: Mapping[str, object] = {}) -> Iterator[Any]:
    """A session whose files all lie in `folder`, and whose executors have so many megabytes each."""
    import pyspark
    from pyspark.sql import SparkSession

    # Spark's workers keep their logs under its home, which may be read-only.
    home = folder / "home"
    home.mkdir()
    for part in ("bin", "jars", "python"):
        (home / part).symlink_to(Path(pyspark.__file__).parent / part)
    (home / "RELEASE").touch()
    before = dict(os.environ)
    os.environ.update(
        SPARK_HOME=str(home),
        SPARK_LOCAL_IP=LOOPBACK,
        SPARK_LOCAL_HOSTNAME=LOOPBACK,
        SPARK_SCALA_VERSION="2.13",
        PYSPARK_PYTHON=sys.executable,
    )
    builder = SparkSession.builder.master(f"local-cluster[2,1,{megabytes}]")
    for name, value in {
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.log.level": "ERROR",
        "spark.driver.host": LOOPBACK,
        "spark.driver.bindAddress": LOOPBACK,
        "spark.executor.memory": f"{megabytes}m",
        "spark.executorEnv.PYTHONPATH": Path(deciban.__file__).parent.parent,
        "spark.executorEnv.OPENBLAS_NUM_THREADS": 1,
        "spark.scheduler.minRegisteredResourcesRatio": 1,
        "spark.scheduler.maxRegisteredResourcesWaitingTime": "300s",
        "spark.local.dir": folder / "scratch",
        "spark.sql.warehouse.dir": folder / "warehouse",
        **options,
    }.items():
        builder = builder.config(name, str(value))
    try:
        session = builder.getOrCreate()
        try:
            yield session
        finally:
            session.stop()
    finally:
        os.environ.clear()
        os.environ.update(before)
