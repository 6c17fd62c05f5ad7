"""Runs one workload on both engines, taking turns so that they never compete for the machine."""

import os
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any
from uuid import uuid4

from pyspark.sql import SparkSession

from benchmarks.distance import timed
from benchmarks.inputs import Inputs
from benchmarks.report import Comparison, Files, Run
from benchmarks.workloads import Workload
from harness.spark_process import SparkProcess
from harness.store_proxy import StoreProxy


@dataclass(frozen=True)
class Bench:
    ours: SparkProcess
    peer: SparkProcess
    inputs: Inputs
    # A folder or a bucket, as Hadoop spells it.
    scratch: str
    warmups: int
    runs: int
    # Stands before the bucket.
    proxy: StoreProxy | None = None

    def compare(self, name: str, workload: Workload) -> Comparison:
        run = partial(self._change, workload) if workload.kind == "change" else self._prepare_query(workload)
        ours, theirs = [], []
        for _ in range(self.warmups + self.runs):
            theirs.append(run(self.peer))
            ours.append(run(self.ours))
        return Comparison(name, ours[self.warmups :], theirs[self.warmups :], self._floor(workload))

    def _change(self, workload: Workload, engine: SparkProcess) -> Run:
        # A path per run, so that no engine finds the table in a cache.
        table = f"{self.scratch}/{uuid4()}"
        sql = self.inputs.expand(workload.sql, table)
        if workload.start:
            self.peer.call(_copy, self.inputs.starting_table(workload.start), table)
            engine.call(_open, table)
        # Otherwise an engine that syncs its files would also wait for the copy and for the other's writes.
        os.sync()
        run = timed(engine, sql, self.proxy)
        fingerprint = self.peer.call(_fingerprint, table)
        files = None if workload.start else self.peer.call(_files, table)
        self.peer.call(_delete, table)
        return replace(run, table=fingerprint, files=files)

    def _prepare_query(self, workload: Workload) -> Callable[[SparkProcess], Run]:
        table = workload.start and self._shared(workload.start)
        for engine in (self.peer, self.ours):
            if table and workload.kind == "query":
                engine.call(_open, table)
            for view in workload.views:
                engine.call(_open_as, view, self._shared(view))
        sql = self.inputs.expand(workload.sql, table)

        def run(engine: SparkProcess) -> Run:
            if workload.kind == "cold query":
                engine.close()
            return timed(engine, sql, self.proxy)

        return run

    def _shared(self, start: str) -> str:
        """The one copy of a starting table that all queries read."""
        table = f"{self.scratch}/{start}"
        self.peer.call(_copy, self.inputs.starting_table(start), table)
        return table

    def _floor(self, workload: Workload) -> float | None:
        if not workload.floor:
            return None
        if workload.start:
            self.ours.call(_repeat_first_batch, self._shared(workload.start), "repeated")
        sql = self.inputs.expand(workload.floor.replace("{table}", "repeated"))
        return median([self.ours.call(_drain, sql) for _ in range(self.warmups + self.runs)][self.warmups :])


def _hadoop(spark: SparkSession, name: str) -> tuple[Any, Any]:
    """A file system, and the path in it."""
    jvm: Any = spark._jvm
    path = jvm.org.apache.hadoop.fs.Path(name)
    return path.getFileSystem(spark._jsc.hadoopConfiguration()), path


def _copy(spark: SparkSession, start: Path, table: str) -> None:
    system, path = _hadoop(spark, table)
    if not system.exists(path):
        system.copyFromLocalFile(_hadoop(spark, str(start))[1], path)


def _delete(spark: SparkSession, table: str) -> None:
    system, path = _hadoop(spark, table)
    system.delete(path, True)


def _open(spark: SparkSession, table: str) -> None:
    """Loads the log before the clock starts, as a long-running program would have."""
    spark.read.format("delta").load(table).head()


def _open_as(spark: SparkSession, view: str, table: str) -> None:
    if not spark.catalog.tableExists(view):
        spark.read.format("delta").load(table).createTempView(view)
        spark.table(view).head()


def _repeat_first_batch(spark: SparkSession, table: str, view: str) -> None:
    spark.read.format("delta").load(table).createOrReplaceTempView("sample")
    source = spark.read.format("org.apache.spark.sql.execution.RepeatedBatch")
    source.load(sample="sample", rows=spark.table("sample").count()).createOrReplaceTempView(view)


def _drain(spark: SparkSession, sql: str) -> float:
    started = time.perf_counter()
    spark.sql(sql).write.format("noop").mode("append").save()
    return time.perf_counter() - started


def _files(spark: SparkSession, table: str) -> Files:
    size = spark.sql(f"DESCRIBE DETAIL delta.`{table}`").collect()[0].sizeInBytes
    return Files(size, _drain(spark, f"SELECT * FROM delta.`{table}`"))


def _fingerprint(spark: SparkSession, table: str) -> str:
    """The table's schema, and a digest of its rows that ignores their order."""
    frame = spark.read.format("delta").load(table)
    # Spark does not hash maps.
    values = ", ".join(
        f"map_entries({name})" if kind.startswith("map") else name for name, kind in frame.dtypes
    )
    totals = frame.selectExpr("count(*)", f"sum(CAST(xxhash64({values}) AS DECIMAL(38, 0)))")
    [(rows, digest)] = totals.collect()
    return f"{rows} rows with digest {digest} of {frame.schema.simpleString()}"
