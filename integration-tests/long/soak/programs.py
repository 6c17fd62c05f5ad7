"""What the test runs beside Spark. A module of its own, so that child processes can import it."""

from pathlib import Path
from random import Random
from threading import Timer

from py4j.protocol import Py4JJavaError
from pyspark.sql import SparkSession

ROWS = 400_000


def one_round(spark: SparkSession, path: Path, number: int) -> tuple[int, int]:
    """Returns the JVM's process id, and how many statements were cancelled."""
    table, rng, cancelled = f"delta.`{path}`", Random(number), 0
    rows = f"SELECT id, string(id * 7919) text, array(id) list FROM range(0, {ROWS}, 1, 4)"
    spark.sql(
        f"CREATE TABLE {table} USING delta"
        f" TBLPROPERTIES (delta.enableDeletionVectors = {number % 2 == 0}) AS {rows}"
    )
    statements = [
        f"MERGE INTO {table} t USING ({rows} WHERE id % 9 = 0) s"
        " ON t.id = s.id WHEN MATCHED THEN UPDATE SET *",
        f"SELECT max(hash(*)) FROM {table}",
        f"INSERT OVERWRITE {table} {rows}",
    ]
    for statement in statements:
        spark.sql(statement).collect()
        timer = Timer(rng.uniform(0, 0.4), spark.sparkContext.cancelAllJobs)
        timer.start()
        try:
            spark.sql(statement).collect()
        except Py4JJavaError as error:
            if "cancel" not in str(error):
                raise
            cancelled += 1
        timer.join()
    assert tuple(spark.sql(f"SELECT count(DISTINCT id), count(text) FROM {table}").head()) == (ROWS, ROWS)
    return spark._jvm.ProcessHandle.current().pid(), cancelled
