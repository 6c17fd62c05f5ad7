"""Shows whether a batch costs more as a table's history grows. Ferrolake alone."""

import time
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pyspark.sql import SparkSession

from benchmarks.native_memory import native_bytes
from harness.engines import ferrolake
from harness.spark_process import SparkProcess

NAME = "long_stream"
BATCHES = 2000
SAMPLED = (200, 500, 1000, 1500, BATCHES)
# Spark's own records of finished work would otherwise grow for the first thousand batches.
SHORT_MEMORY = dict.fromkeys(
    ["spark.ui.retainedJobs", "spark.ui.retainedStages", "spark.sql.ui.retainedExecutions"], "20"
)


@dataclass(frozen=True)
class Sample:
    batch: int
    millis_per_batch: float
    heap_bytes: int
    native_bytes: int


def report(scratch: Path, settings: Mapping[str, str]) -> bool:
    """Prints the figures, and says whether the table got each row once."""
    with closing(SparkProcess(ferrolake(), scratch, {**settings, **SHORT_MEMORY})) as engine:
        samples, is_right = engine.call(_run, scratch / NAME)
    print(f"{NAME}: a table that feeds itself, one row and one commit in each batch")
    for sample in samples:
        print(
            f"  the 100 batches up to {sample.batch:>4}: {sample.millis_per_batch:5.1f} ms each, "
            f"heap {sample.heap_bytes >> 20} MiB, native {sample.native_bytes >> 10} KiB"
        )
    print("  Right rows." if is_right else "  WRONG rows.")
    return is_right


def _run(spark: SparkSession, table: Path) -> tuple[list[Sample], bool]:
    spark.range(0, 1, 1, 1).write.format("delta").save(str(table))
    rows = (
        spark.readStream.format("delta").load(str(table)).where(f"id < {BATCHES}").selectExpr("id + 1 AS id")
    )
    query = rows.writeStream.format("delta").start(str(table), checkpointLocation=f"{table}-checkpoint")
    jvm: Any = spark._jvm
    samples = []
    for batch in SAMPLED:
        first, last = (table / f"_delta_log/{version:020}.json" for version in (batch - 100, batch))
        while not last.exists():
            query.awaitTermination(1)
        # Spark frees a batch's broadcasts only after a collection has found them.
        for _ in range(2):
            jvm.System.gc()
            time.sleep(0.2)
        heap = jvm.java.lang.management.ManagementFactory.getMemoryPoolMXBeans()
        live = sum(usage.getUsed() for pool in heap if (usage := pool.getCollectionUsage()))
        native = native_bytes(spark, "held")
        samples.append(Sample(batch, (last.stat().st_mtime - first.stat().st_mtime) * 10, live, native))
    query.stop()
    ids = sorted(row.id for row in spark.read.format("delta").load(str(table)).collect())
    return samples, ids == list(range(BATCHES + 1))
