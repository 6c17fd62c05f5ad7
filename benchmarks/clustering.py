"""Shows how much of a table a filter on each ordered column must read, after either engine has ordered it."""

import shutil
from pathlib import Path
from typing import Any

from pyspark.sql import DataFrame, SparkSession

from benchmarks.inputs import Inputs
from harness.spark_process import SparkProcess

NAME = "clustering"
COLUMNS = ("l_partkey", "l_shipdate")
FILES = 32
PROBES = 20
ROWS = "SELECT * FROM {lineitem} WHERE l_linenumber = 1"
WAYS = {
    "ZORDER BY": [f"OPTIMIZE {{table}} ZORDER BY {', '.join(COLUMNS)}"],
    "CLUSTER BY": [f"ALTER TABLE {{table}} CLUSTER BY ({', '.join(COLUMNS)})", "OPTIMIZE {table}"],
}


def report(ours: SparkProcess, peer: SparkProcess, inputs: Inputs, scratch: Path) -> bool:
    """Prints the figures, and says whether the engines kept the same rows. delta-spark judges both tables."""
    start = scratch / NAME
    peer.call(_run, [inputs.expand(f"CREATE TABLE {{table}} USING delta AS {ROWS}", start)])
    file_bytes = sum(file.stat().st_size for file in start.glob("*.parquet")) // FILES
    print(f"{NAME}: MB in the files that a filter on one value needs, mean of {PROBES} values")
    digests = set()
    for way, statements in WAYS.items():
        for engine in (peer, ours):
            table = shutil.copytree(start, scratch / f"{NAME}-{way}-{engine.name}")
            setting = f"SET spark.databricks.delta.optimize.maxFileSize = {file_bytes}"
            engine.call(_run, [setting, *(inputs.expand(sql, table) for sql in statements)])
            digest, sizes = peer.call(_probe, table)
            digests.add(digest)
            figures = ", ".join(f"{name} {size / 1e6:.2f}" for name, size in sizes.items())
            read = ", ".join(f"{name} {ours.call(_bytes_read, table, name) / 1e6:.2f}" for name in COLUMNS)
            print(f"  {way:10} by {engine.name:11}: {figures}; Ferrolake's scan reads {read}", flush=True)
    print("  Same rows." if len(digests) == 1 else "  WRONG rows.")
    return len(digests) == 1


def _run(spark: SparkSession, statements: list[str]) -> None:
    session = spark.newSession()
    for statement in statements:
        session.sql(statement)


def _probes(rows: DataFrame, column: str) -> list[Any]:
    values = sorted(row[0] for row in rows.select(column).distinct().collect())
    return [values[(2 * at + 1) * len(values) // (2 * PROBES)] for at in range(PROBES)]


def _bytes_read(spark: SparkSession, table: Path, column: str) -> float:
    """After skipping row groups and pages too."""
    rows = spark.read.format("delta").load(str(table))
    probes = _probes(rows, column)
    before = _all_bytes_read(spark)
    for value in probes:
        rows.where(rows[column] == value).collect()
    return (_all_bytes_read(spark) - before) / PROBES


def _all_bytes_read(spark: SparkSession) -> float:
    jvm: Any = spark._jvm
    return float(
        sum(counter.getBytesRead() for counter in jvm.org.apache.hadoop.fs.FileSystem.getAllStatistics())
    )


def _probe(spark: SparkSession, table: Path) -> tuple[int, dict[str, float]]:
    rows = spark.read.format("delta").load(str(table))
    bounds = [f"struct(min({name}) low, max({name}) high) {name}" for name in COLUMNS]
    rows.selectExpr("*", "_metadata.file_path", "_metadata.file_size").createOrReplaceTempView("rows")
    files = spark.sql(
        f"SELECT file_size, {', '.join(bounds)} FROM rows GROUP BY file_path, file_size"
    ).collect()
    sizes = {"all": float(sum(file.file_size for file in files))}
    for name in COLUMNS:
        probes = _probes(rows, name)
        needed = (
            file.file_size for value in probes for file in files if file[name].low <= value <= file[name].high
        )
        sizes[name] = sum(needed) / PROBES
    return rows.selectExpr("sum(hash(*))").collect()[0][0], sizes
