"""What several suites run beside Spark. A module of its own, so that child processes can import it."""

from concurrent.futures import ThreadPoolExecutor

from pyspark.sql import SparkSession


def run(spark: SparkSession, *statements: str) -> list[tuple[object, ...]]:
    """The sorted rows of the last statement."""
    rows = [spark.sql(statement).collect() for statement in statements][-1]
    return sorted(map(tuple, rows), key=repr)


def append_from_threads(spark: SparkSession, table: str, ids: range, threads: int) -> None:
    def append(number: int) -> None:
        spark.range(number, number + 1, 1, 1).write.format("delta").mode("append").save(table)

    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(append, ids))
