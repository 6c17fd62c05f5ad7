"""What the writers run. A module of its own, so that child processes can import it."""

from pyspark.sql import SparkSession


def append_each(spark: SparkSession, table: str, ids: range) -> list[str]:
    """Returns the errors."""
    errors = []
    for number in ids:
        try:
            spark.sql(f"INSERT INTO {table} VALUES ({number})")
        except Exception as error:
            errors.append(str(error)[:1000])
    return errors
