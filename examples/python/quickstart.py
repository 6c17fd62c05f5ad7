"""Writes, changes and reads a Delta table in a temporary folder.

It needs the stock `delta` package (pip install --no-deps delta-spark importlib_metadata zipp).
Give it to spark-submit, or paste it into a shell started with:

    pyspark --jars ferrolake-spark_4.1_2.13-<version>.jar \\
      --conf spark.sql.extensions=io.delta.sql.DeltaSparkSessionExtension \\
      --conf spark.sql.catalog.spark_catalog=org.apache.spark.sql.delta.catalog.DeltaCatalog
"""

import tempfile
from pathlib import Path

from delta.tables import DeltaTable
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.functions import col, expr


def show(title: str, rows: DataFrame) -> None:
    print(f"== {title}")
    rows.orderBy(rows.columns[0]).show()


spark = SparkSession.builder.getOrCreate()
path = Path(tempfile.mkdtemp(prefix="quickstart")).as_uri()

spark.range(0, 5).write.format("delta").save(path)
show("Created", spark.read.format("delta").load(path))

spark.range(6, 10).write.format("delta").mode("overwrite").save(path)
show("Overwritten", spark.read.format("delta").load(path))

table = DeltaTable.forPath(spark, path)
table.update(condition=expr("id % 2 == 0"), set={"id": expr("id + 10")})
show("Updated", table.toDF())

table.delete(condition=expr("id % 2 == 0"))
show("Deleted", table.toDF())

people = spark.createDataFrame([(1, "张三"), (7, "李四"), (9, "王五"), (10, "赵六")], "id INT, name STRING")
(
    table.alias("oldData")
    .merge(people.alias("newData"), "oldData.id = newData.id")
    .whenMatchedUpdate(set={"id": col("newData.id")})
    .whenNotMatchedInsert(values={"id": col("newData.id")})
    .execute()
)
show("Merged", table.toDF())

show("Version 0", spark.read.format("delta").option("versionAsOf", 0).load(path))
show("History", table.history().select("version", "operation"))
