"""Runs a query and sums up its final plan. Runs beside Spark."""

import time
from collections import Counter

from py4j.java_gateway import JavaObject
from pyspark.sql import SparkSession

_WRAPPERS = {"AdaptiveSparkPlanExec": "executedPlan", "QueryStageExec": "plan"}


def load(spark: SparkSession, source: str, table: str, partition_by: list[str]) -> None:
    rows = spark.read.parquet(source)
    rows = rows.repartition(*partition_by) if partition_by else rows
    rows.write.format("delta").partitionBy(partition_by).save(table)


def open_tables(spark: SparkSession, tables: dict[str, str]) -> None:
    for name, path in tables.items():
        spark.read.format("delta").load(path).createTempView(name)


def profile(spark: SparkSession, query: str) -> tuple[list[tuple], Counter]:
    start = time.monotonic()
    frame = spark.sql(query)
    rows = sorted(map(tuple, frame.collect()), key=repr)
    counts = Counter({"milliseconds": int(1000 * (time.monotonic() - start))})
    _count(frame._jdf.queryExecution().executedPlan(), counts, set())
    return rows, counts


def _count(node: JavaObject, counts: Counter, seen: set[int]) -> None:
    kind = node.getClass().getSimpleName()
    if node.id() in seen or kind.startswith("Reused"):
        return
    seen.add(node.id())
    inner = [getattr(node, method)() for suffix, method in _WRAPPERS.items() if kind.endswith(suffix)]
    if kind in ("BatchScanExec", "FileSourceScanExec"):
        counts.update({"scans": 1, "files read": node.metrics().apply("numFiles").value()})
    elif kind == "ShuffleExchangeExec":
        counts.update({"shuffles": 1, "rows shuffled": node.metrics().apply("shuffleRecordsWritten").value()})
    elif kind in ("SortMergeJoinExec", "CartesianProductExec", "BroadcastNestedLoopJoinExec"):
        counts["joins without a hash table"] += 1
    below = node.children().concat(node.subqueries())
    for child in inner + [below.apply(at) for at in range(below.size())]:
        _count(child, counts, seen)
