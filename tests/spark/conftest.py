import importlib.util
import socket

import pytest

from tests import support


@pytest.fixture(scope="session")
def connect_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@pytest.fixture(scope="session")
def spark(tmp_path_factory, connect_port):
    """One cluster for all tests, which also serves Spark Connect."""
    support.program("java")
    if importlib.util.find_spec("pyspark") is None:
        support.unavailable("pyspark is not installed")
    from benchmarks.cluster import LOOPBACK, cluster

    # The tests are short, so the optimising compiler would cost more than it saves.
    quick = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
    options = {
        "spark.driver.extraJavaOptions": quick,
        "spark.executor.extraJavaOptions": quick,
        "spark.log.level": "OFF",
        "spark.sql.shuffle.partitions": 4,
        "spark.sql.execution.arrow.maxRecordsPerBatch": 500,
        "spark.sql.session.timeZone": "America/Lima",
        "spark.plugins": "org.apache.spark.sql.connect.SparkConnectPlugin",
        "spark.connect.grpc.binding.address": LOOPBACK,
        "spark.connect.grpc.binding.port": connect_port,
    }
    with cluster(tmp_path_factory.mktemp("spark"), 1024, options) as session:
        yield session
