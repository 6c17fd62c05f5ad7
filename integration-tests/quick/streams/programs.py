"""What the tests run beside Spark. A module of its own, so that child processes can import it."""

import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from delta.tables import DeltaTable
from pyspark.sql import SparkSession

WAYS = ("sink", "upsert", "writer")


def rows(spark: SparkSession, source: str, columns: str = "*", **options: object) -> list[tuple[object, ...]]:
    return sorted(
        map(tuple, spark.read.load(format=source, **options).selectExpr(columns).collect()), key=repr
    )


def produce(spark: SparkSession, lines: list[str], **options: str) -> None:
    spark.createDataFrame([(line,) for line in lines], "value STRING").write.save(format="kafka", **options)


def run_example(spark: SparkSession, name: str, *arguments: str) -> str:
    """Returns what it printed."""
    jvm = spark._jvm
    array = spark.sparkContext._gateway.new_array(jvm.String, len(arguments))
    array[:] = arguments
    log = Path("ferrolake.log")
    start = log.stat().st_size
    getattr(jvm.io.ferrolake.examples.streaming, name).main(array)
    return log.read_bytes()[start:].decode()


def run_example_until(spark: SparkSession, counts: dict[str, int], name: str, *arguments: str) -> None:
    """Stops the example once these tables have as many rows."""

    def is_filled(path: str) -> bool:
        return DeltaTable.isDeltaTable(spark, path) and spark.read.load(path, "delta").count() >= counts[path]

    spark.streams.resetTerminated()
    with ThreadPoolExecutor(1) as thread:
        example = thread.submit(run_example, spark, name, *arguments)
        while not example.done() and not all(map(is_filled, counts)):
            time.sleep(0.3)
        for query in spark.streams.active:
            query.stop()
        example.result()


def start_copies(spark: SparkSession, folder: Path, tasks: int, files: int) -> int:
    """Streams `source` into a table for each way. Returns the JVM's process id."""
    from ferrolake.streaming import upsert

    source = (
        spark.readStream.format("delta").load(f"{folder}/source", maxFilesPerTrigger=files).repartition(tasks)
    )
    sink, merging, by_row = (
        source.writeStream.option("checkpointLocation", f"{folder}/{way}-checkpoint") for way in WAYS
    )
    sink.format("delta").start(f"{folder}/sink")
    merging.foreachBatch(upsert(DeltaTable.forPath(spark, f"{folder}/upsert"), "id", "name")).start()
    table = DeltaTable.forPath(spark, f"{folder}/writer")
    by_row._jwrite.foreach(spark._jvm.io.ferrolake.streaming.RowWriter.into(table._jdt)).start()
    return spark._jvm.ProcessHandle.current().pid()


def await_copies(spark: SparkSession, to_the_end: bool) -> None:
    """Waits for a batch of each query, or for all."""
    while not all(query.lastProgress for query in spark.streams.active):
        spark.streams.awaitAnyTermination(0.1)
    assert len(spark.streams.active) == len(WAYS)
    for query in spark.streams.active if to_the_end else []:
        query.processAllAvailable()
