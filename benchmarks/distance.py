"""Makes a store on loopback as slow as one in a cloud, for as long as a statement is timed."""

import time

from pyspark.sql import SparkSession

from benchmarks.report import Run
from harness.spark_process import SparkProcess
from harness.store_proxy import StoreProxy

LATENCY = 0.03
BYTES_PER_CONNECTION_AND_SECOND = 80e6


def timed(engine: SparkProcess, sql: str, proxy: StoreProxy | None) -> Run:
    if not proxy:
        return Run(*engine.call(timed_rows, sql))
    proxy.reset()
    proxy.latency, proxy.bytes_per_second = LATENCY, BYTES_PER_CONNECTION_AND_SECOND
    try:
        return Run(*engine.call(timed_rows, sql), requests=len(proxy.requests))
    finally:
        proxy.reset()


def timed_rows(spark: SparkSession, sql: str) -> tuple[float, tuple[str, ...]]:
    started = time.perf_counter()
    rows = spark.sql(sql).collect()
    return time.perf_counter() - started, tuple(sorted(map(repr, rows)))
