"""Opens tables of very many files in little memory. Ferrolake alone: the figures are sizes and growth."""

import json
import shutil
import time
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from queue import Queue
from statistics import median
from typing import Any

from pyspark.sql import DataFrame, Row, SparkSession

from benchmarks.native_memory import native_bytes
from harness.engines import ferrolake
from harness.spark_process import SparkProcess

NAME = "many_files"
COLUMNS = [f"c{number}" for number in range(32)]
FILE_COUNTS = (100_000, 1_000_000)
# The one file that exists. Reading any other would fail the query.
WANTED = 4321
FILTERS = {
    "one column": f"c0 = {WANTED}",
    "32 columns": " AND ".join(f"{column} = {WANTED}" for column in COLUMNS),
}


@dataclass(frozen=True)
class Opening:
    seconds: float
    planning_jobs: int
    is_right: bool
    peak_native_bytes: int


def report(data: Path, scratch: Path, settings: Mapping[str, str], runs: int) -> bool:
    """Prints the figures, and says whether every answer was right and needed no job for the log."""
    tables = {files: data / f"files-{files}" for files in FILE_COUNTS}
    with closing(SparkProcess(ferrolake(), scratch, settings)) as writer:
        for files, table in tables.items():
            if not table.exists():
                writer.call(_make, table, files)
    print(f"{NAME}: open and plan a point query, nothing cached, 1 GiB heap, median of {runs} runs")
    openings = []
    with closing(SparkProcess(ferrolake(), scratch, {**settings, "spark.driver.memory": "1g"})) as engine:
        for name, condition in FILTERS.items():
            seconds = []
            for files, table in tables.items():
                timed = [engine.call(_open, table, condition) for _ in range(1 + runs)][1:]
                openings += timed
                seconds.append(median(opening.seconds for opening in timed))
                peak = timed[-1].peak_native_bytes >> 20
                print(f"  {name}, {files:>9,} files: {seconds[-1]:6.2f} s, native peak so far {peak} MiB")
            print(
                f"  {name}: ten times the files take {seconds[1] / seconds[0]:.1f} times as long", flush=True
            )
    with closing(SparkProcess(ferrolake(), scratch, {**settings, "spark.driver.memory": "1g"})) as engine:
        start = engine.call(_start_stream, tables[FILE_COUNTS[-1]], scratch / "checkpoint")
        openings.append(start)
        peak = start.peak_native_bytes >> 20
        print(f"  a stream's first batch: {start.seconds:.2f} s, native peak {peak} MiB")
    is_right = all(opening.is_right and opening.planning_jobs == 0 for opening in openings)
    print(
        "  Right rows, and no Spark job for the log." if is_right else "  WRONG rows, or a job for the log."
    )
    return is_right


def _open(spark: SparkSession, table: Path, condition: str) -> Opening:
    jvm: Any = spark._jvm
    jvm.org.apache.spark.sql.delta.DeltaLog.clearCache()
    group = str(time.time_ns())
    spark.sparkContext.setJobGroup(group, "planning")
    started = time.perf_counter()
    query = spark.read.format("delta").load(str(table)).where(condition)
    query._jdf.queryExecution().toRdd().partitions()
    seconds = time.perf_counter() - started
    jobs = len(spark.sparkContext.statusTracker().getJobIdsForGroup(group))
    is_right = [tuple(row) for row in query.collect()] == [(WANTED,) * len(COLUMNS)]
    return Opening(seconds, jobs, is_right, native_bytes(spark, "peak"))


def _start_stream(spark: SparkSession, table: Path, checkpoint: Path) -> Opening:
    """The file that exists is the oldest, and so the first batch."""
    batches: Queue[list[Row]] = Queue()

    def take(batch: DataFrame, _: int) -> None:
        batches.put(batch.collect())

    started = time.perf_counter()
    rows = spark.readStream.format("delta").load(str(table), maxFilesPerTrigger=1)
    query = (
        rows.writeStream.foreachBatch(take)
        .trigger(processingTime="1 hour")
        .start(checkpointLocation=str(checkpoint))
    )
    is_right = list(map(tuple, batches.get(timeout=600))) == [(WANTED,) * len(COLUMNS)]
    seconds = time.perf_counter() - started
    query.stop()
    return Opening(seconds, 0, is_right, native_bytes(spark, "peak"))


def _make(spark: SparkSession, table: Path, files: int) -> None:
    """A checkpoint as delta-spark writes one by default, with JSON statistics. File n holds the value n."""
    draft = table.with_suffix(".draft")
    shutil.rmtree(draft, ignore_errors=True)
    row = spark.range(WANTED, WANTED + 1, 1, 1).selectExpr(*(f"id AS {column}" for column in COLUMNS))
    row.write.format("delta").save(str(draft))
    commit = draft / "_delta_log" / f"{0:020}.json"
    add = next(
        action["add"] for action in map(json.loads, commit.read_text().splitlines()) if "add" in action
    )

    def each(value: str) -> str:
        return f"named_struct({', '.join(f'{column!r}, {value}' for column in COLUMNS)})"

    adds = spark.range(0, files, 1, 1).selectExpr(f"""named_struct(
        'path', IF(id = {WANTED}, '{add["path"]}', concat('part-', md5(string(id)), '.snappy.parquet')),
        'partitionValues', CAST(map() AS MAP<STRING, STRING>), 'size', {add["size"]}L,
        'modificationTime', abs(id - {WANTED}), 'dataChange', false,
        'stats', to_json(named_struct('numRecords', 1,
          'minValues', {each("id")}, 'maxValues', {each("id")}, 'nullCount', {each("0")}))) AS add""")
    head = spark.read.schema("""
        protocol STRUCT<minReaderVersion: INT, minWriterVersion: INT>,
        metaData STRUCT<id: STRING, format: STRUCT<provider: STRING>, schemaString: STRING,
          partitionColumns: ARRAY<STRING>, configuration: MAP<STRING, STRING>>""").json(str(commit))
    actions = head.dropna(how="all").unionByName(adds, allowMissingColumns=True)
    actions.coalesce(1).write.parquet(str(draft / "checkpoint"))
    next(draft.glob("checkpoint/*.parquet")).rename(commit.with_suffix(".checkpoint.parquet"))
    shutil.rmtree(draft / "checkpoint")
    draft.rename(table)
