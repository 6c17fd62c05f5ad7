"""Runs one workload on both engines, taking turns so that they never compete for the machine."""

import os
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pyspark.sql import SparkSession

from benchmarks.inputs import Inputs
from benchmarks.report import Comparison, Run
from benchmarks.workloads import Workload
from harness.spark_process import SparkProcess


@dataclass(frozen=True)
class Bench:
    ours: SparkProcess
    peer: SparkProcess
    inputs: Inputs
    # A folder or a bucket, as Hadoop spells it.
    scratch: str
    warmups: int
    runs: int

    def compare(self, name: str, workload: Workload) -> Comparison:
        ours, theirs = [], []
        for number in range(self.warmups + self.runs):
            # A path per run, so that no engine finds the table in a cache.
            theirs.append(self._run(self.peer, workload, f"{self.scratch}/{name}-{number}-theirs"))
            ours.append(self._run(self.ours, workload, f"{self.scratch}/{name}-{number}-ours"))
        return Comparison(name, ours[self.warmups :], theirs[self.warmups :])

    def _run(self, engine: SparkProcess, workload: Workload, table: str) -> Run:
        if workload.start:
            self.peer.call(_copy, self.inputs.starting_table(workload.start, self.peer), table)
            engine.call(_open, table)
        # Otherwise an engine that syncs its files would also wait for the copy and for the other's writes.
        os.sync()
        seconds, result = engine.call(_time, self.inputs.expand(workload.sql, table))
        run = Run(seconds, result, self.peer.call(_fingerprint, table))
        self.peer.call(_delete, table)
        return run


def _hadoop(spark: SparkSession, name: str) -> tuple[Any, Any]:
    """A file system, and the path in it."""
    jvm: Any = spark._jvm
    path = jvm.org.apache.hadoop.fs.Path(name)
    return path.getFileSystem(spark._jsc.hadoopConfiguration()), path


def _copy(spark: SparkSession, start: Path, table: str) -> None:
    system, path = _hadoop(spark, table)
    system.copyFromLocalFile(_hadoop(spark, str(start))[1], path)


def _delete(spark: SparkSession, table: str) -> None:
    system, path = _hadoop(spark, table)
    system.delete(path, True)


def _open(spark: SparkSession, table: str) -> None:
    """Loads the log before the clock starts, as a long-running program would have."""
    spark.read.format("delta").load(table).head()


def _time(spark: SparkSession, sql: str) -> tuple[float, tuple[str, ...]]:
    started = time.perf_counter()
    rows = spark.sql(sql).collect()
    return time.perf_counter() - started, tuple(sorted(map(repr, rows)))


def _fingerprint(spark: SparkSession, table: str) -> str:
    """The table's schema, and a digest of its rows that ignores their order."""
    frame = spark.read.format("delta").load(table)
    rows, digest = frame.selectExpr("count(*)", "sum(CAST(xxhash64(*) AS DECIMAL(38, 0)))").collect()[0]
    return f"{rows} rows with digest {digest} of {frame.schema.simpleString()}"
