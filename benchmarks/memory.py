"""Holds the memory outside the heap against a task's share, for the data that strains it. Ferrolake alone."""

import shutil
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

from pyspark.sql import SparkSession

from benchmarks.distance import timed_rows
from benchmarks.native_memory import native_bytes
from harness.engines import ferrolake
from harness.spark_process import SparkProcess

NAME = "memory"
ALLOWED_RATIO = 1.25

_WIDE = ", ".join(f"xxhash64(id, {column}) % 1000 c{column}" for column in range(2000))
_REPEATED = "SELECT id, repeat(sha1(string(id DIV 4000)), 5000) text FROM range(0, 32000, 1, 8)"
_SKEWED = """SELECT id, if(id BETWEEN 100000 AND 101000, repeat(sha1(string(id)), 25000), string(id)) text
    FROM range(0, 2000000, 1, 2)"""
_MANY = "SELECT id, string(id * 7) text FROM range(0, 30000000, 1, 2)"
_CREATE = "CREATE TABLE {table} USING delta"
# What a first JVM writes, and the statement that a second one runs.
_CASES = {
    "2,000 columns to 200 partitions": (
        None,
        f"{_CREATE} PARTITIONED BY (p) AS SELECT id % 200 p, {_WIDE} FROM range(0, 20000, 1, 2)",
    ),
    "OPTIMIZE of repeated 200 KB strings": (_REPEATED, "OPTIMIZE {table}"),
    "the same with ZORDER BY": (_REPEATED, "OPTIMIZE {table} ZORDER BY id"),
    "write of 1 MB strings among short ones": (None, f"{_CREATE} AS {_SKEWED}"),
    "scan of those": (_SKEWED, "SELECT max(length(text)) FROM {table}"),
    "UPDATE of those": (_SKEWED, "UPDATE {table} SET text = concat(text, '!') WHERE id % 2 = 0"),
    "30 million groups": (_MANY, "SELECT max(n) FROM (SELECT text, sum(id) n FROM {table} GROUP BY text)"),
}


def report(scratch: Path, settings: Mapping[str, str]) -> bool:
    print(
        f"{NAME}: the peaks of Rust and of the shim's batches, added, against the share of the running tasks"
    )
    folder, ratios = scratch / NAME, []
    table = f"delta.`{folder}`"
    for name, (rows, statement) in _CASES.items():
        shutil.rmtree(folder, ignore_errors=True)
        with closing(SparkProcess(ferrolake(), scratch, settings)) as engine:
            if rows:
                engine.call(timed_rows, f"{_CREATE} AS {rows}".format(table=table))
                # A peak lasts as long as its JVM.
                engine.close()
            seconds, _ = engine.call(timed_rows, statement.format(table=table))
            peak, share = engine.call(_peak_and_share)
        ratios.append(peak / share)
        print(
            f"  {name:40} {seconds:6.2f} s, {peak >> 20} of {share >> 20} MiB, {ratios[-1]:.2f}x", flush=True
        )
    return max(ratios) <= ALLOWED_RATIO


def _peak_and_share(spark: SparkSession) -> tuple[int, int]:
    jvm: Any = spark._jvm
    share = (
        jvm.io.ferrolake.table.settings.TaskMemory.of(spark._jsc.sc()).bytes()
        * spark.sparkContext.defaultParallelism
    )
    return native_bytes(spark, "peak") + jvm.io.ferrolake.bridge.Arena.peakBytes(), share
