"""RESTORE and VACUUM of a table with many files, on both engines."""

import time
from dataclasses import replace

from benchmarks.distance import timed
from benchmarks.measure import Bench
from benchmarks.report import Comparison, Run
from harness.programs import run
from harness.spark_process import SparkProcess

NAME = "crowded"
_FILES_AT_SCALE_1 = 10_000


def report(bench: Bench) -> bool:
    """One run each, after one on a small table. Returns whether the engines agreed."""
    # By default delta-spark would list the table in 10,000 tasks, which suits only a cluster.
    bench.peer.call(run, "SET spark.sql.sources.parallelPartitionDiscovery.parallelism = 8")
    files = round(_FILES_AT_SCALE_1 * bench.inputs.scale)
    theirs, ours = (
        [_both(bench, engine, count) for count in (10, files)][1] for engine in (bench.peer, bench.ours)
    )
    comparisons = [
        Comparison(f"{name} of {files} files", [our], [their])
        for name, our, their in zip(["restore", "vacuum"], ours, theirs, strict=True)
    ]
    print(*(comparison.line() for comparison in comparisons), sep="\n", flush=True)
    return not any(comparison.disagreement() for comparison in comparisons)


def _both(bench: Bench, engine: SparkProcess, files: int) -> tuple[Run, Run]:
    table = f"delta.`{bench.scratch}/crowded-{engine.name}-{files}`"
    bench.ours.call(
        run,
        "SET spark.sql.files.maxRecordsPerFile = 1",
        f"CREATE TABLE {table} USING delta AS SELECT * FROM range({files})",
        "RESET spark.sql.files.maxRecordsPerFile",
        f"DELETE FROM {table}",
    )
    engine.call(
        run, "SET spark.databricks.delta.retentionDurationCheck.enabled = false", f"SELECT * FROM {table}"
    )
    restore = timed(engine, f"RESTORE {table} TO VERSION AS OF 0", bench.proxy)
    engine.call(run, f"DELETE FROM {table}", f"SELECT * FROM {table}")
    # Stores give times in whole seconds.
    time.sleep(1)
    vacuum = timed(engine, f"VACUUM {table} RETAIN 0 HOURS", bench.proxy)
    left = bench.peer.call(run, f"VACUUM {table} RETAIN 0 HOURS DRY RUN")
    return restore, replace(vacuum, result=(f"{len(left)} files left",))
