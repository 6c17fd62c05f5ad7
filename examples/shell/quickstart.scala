// Paste this into a shell started with:
//   spark-shell --jars ferrolake-spark_4.1_2.13-<version>.jar \
//     --conf spark.sql.extensions=io.delta.sql.DeltaSparkSessionExtension \
//     --conf spark.sql.catalog.spark_catalog=org.apache.spark.sql.delta.catalog.DeltaCatalog

import io.delta.tables.DeltaTable
import org.apache.spark.sql.DataFrame

def show(title: String, rows: DataFrame): Unit = {
  println(s"== $title")
  rows.orderBy(rows.columns.head).show()
}

val path = java.nio.file.Files.createTempDirectory("quickstart").toUri.toString

spark.range(0, 5).write.format("delta").save(path)
show("Created", spark.read.format("delta").load(path))

spark.range(6, 10).write.format("delta").mode("overwrite").save(path)
show("Overwritten", spark.read.format("delta").load(path))

val table = DeltaTable.forPath(path)
table.update(condition = expr("id % 2 == 0"), set = Map("id" -> expr("id + 10")))
show("Updated", table.toDF)

table.delete(condition = expr("id % 2 == 0"))
show("Deleted", table.toDF)

val people = Seq(1 -> "张三", 7 -> "李四", 9 -> "王五", 10 -> "赵六").toDF("id", "name")
val newId = Map("id" -> col("newData.id"))
val merge = table.as("oldData").merge(people.as("newData"), "oldData.id = newData.id")
merge.whenMatched.update(newId).whenNotMatched.insert(newId).execute()
show("Merged", table.toDF)

show("Version 0", spark.read.format("delta").option("versionAsOf", 0).load(path))
show("History", table.history().select("version", "operation"))
