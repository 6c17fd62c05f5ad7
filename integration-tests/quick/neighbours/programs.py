"""What the tests run beside Spark. A module of its own, so that child processes can import it."""

import gc
import time
from pathlib import Path

from pyspark.sql import SparkSession

from harness.programs import append_from_threads


def append_from_brief_threads(spark: SparkSession, table: str, ids: range) -> None:
    """Each has a thread in the JVM too, which ends with it."""
    for number in ids:
        append_from_threads(spark, table, range(number, number + 1), 1)
        gc.collect()
        time.sleep(0.1)


def rows_and_plan(spark: SparkSession, query: str) -> tuple[list[tuple[object, ...]], str]:
    frame = spark.sql(query)
    rows = sorted(map(tuple, frame.collect()), key=repr)
    return rows, frame._jdf.queryExecution().executedPlan().toString().partition("== Initial Plan")[0]


def copy_stream(spark: SparkSession, folder: str, batches: int | None) -> None:
    """Streams `source` into `target`, two files in a batch, for some batches or to the end."""
    rows = spark.readStream.format("delta").options(maxFilesPerTrigger=2).load(f"{folder}/source")
    writer = rows.writeStream.format("delta").option("checkpointLocation", f"{folder}/checkpoint")
    query = writer.trigger(availableNow=True).start(f"{folder}/target")
    query.awaitTermination()
    if batches is not None:
        _rewind(Path(folder), batches)


def _rewind(folder: Path, batches: int) -> None:
    """Leaves what a query would that died in the batch after these, before it committed."""

    def number(file: Path) -> int:
        return int(file.name.removeprefix(".").removesuffix(".crc"))

    later = [
        *(file for file in folder.glob("checkpoint/offsets/*") if number(file) > batches),
        *(file for file in folder.glob("checkpoint/commits/*") if number(file) >= batches),
        *(file for file in folder.glob("target/_delta_log/0*") if int(file.name[:20]) >= batches),
    ]
    for file in later:
        file.unlink(missing_ok=True)
        file.with_name(f".{file.name}.crc").unlink(missing_ok=True)
