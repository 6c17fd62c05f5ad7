"""Runs one workload on both engines, taking turns so that they never compete for the machine."""

import os
import shutil
import time
from dataclasses import dataclass
from pathlib import Path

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
    scratch: Path
    warmups: int
    runs: int

    def compare(self, name: str, workload: Workload) -> Comparison:
        ours, theirs = [], []
        for number in range(self.warmups + self.runs):
            # A path per run, so that no engine finds the table in a cache.
            theirs.append(self._run(self.peer, workload, self.scratch / f"{name}-{number}-theirs"))
            ours.append(self._run(self.ours, workload, self.scratch / f"{name}-{number}-ours"))
        return Comparison(name, ours[self.warmups :], theirs[self.warmups :])

    def _run(self, engine: SparkProcess, workload: Workload, table: Path) -> Run:
        if workload.start:
            shutil.copytree(self.inputs.starting_table(workload.start, self.peer), table)
            engine.call(_open, table)
        # Otherwise an engine that syncs its files would also wait for the copy and for the other's writes.
        os.sync()
        seconds, result = engine.call(_time, self.inputs.expand(workload.sql, table))
        run = Run(seconds, result, self.peer.call(_fingerprint, table))
        shutil.rmtree(table)
        return run


def _open(spark: SparkSession, table: Path) -> None:
    """Loads the log before the clock starts, as a long-running program would have."""
    spark.read.format("delta").load(str(table)).head()


def _time(spark: SparkSession, sql: str) -> tuple[float, tuple[str, ...]]:
    started = time.perf_counter()
    rows = spark.sql(sql).collect()
    return time.perf_counter() - started, tuple(sorted(map(repr, rows)))


def _fingerprint(spark: SparkSession, table: Path) -> str:
    """The table's schema, and a digest of its rows that ignores their order."""
    frame = spark.read.format("delta").load(str(table))
    rows, digest = frame.selectExpr("count(*)", "sum(CAST(xxhash64(*) AS DECIMAL(38, 0)))").collect()[0]
    return f"{rows} rows with digest {digest} of {frame.schema.simpleString()}"
