package io.ferrolake.examples

import java.nio.file.Paths

import io.delta.tables.DeltaTable
import org.apache.spark.SparkConf
import org.apache.spark.sql.{DataFrame, SparkSession}
import org.apache.spark.sql.functions.{col, expr}

/** Writes, changes and reads a Delta table in the new or empty folder given as the argument. */
object Quickstart {
  def main(args: Array[String]): Unit = {
    require(args.length == 1, "usage: Quickstart FOLDER")
    val path = Paths.get(args(0)).toUri.toString

    withSession(new SparkConf())(writeAndOverwrite(_, path))

    val deltaConf = new SparkConf()
      .set("spark.sql.extensions", "io.delta.sql.DeltaSparkSessionExtension")
      .set("spark.sql.catalog.spark_catalog", "org.apache.spark.sql.delta.catalog.DeltaCatalog")
    withSession(deltaConf) { spark =>
      changeRows(spark, path)
      lookBack(spark, path)
    }
  }

  /** Plain reads and writes need neither the extension nor the catalog. */
  private def writeAndOverwrite(spark: SparkSession, path: String): Unit = {
    spark.range(0, 5).write.format("delta").save(path)
    show("Created", spark.read.format("delta").load(path))

    spark.range(6, 10).write.format("delta").mode("overwrite").save(path)
    show("Overwritten", spark.read.format("delta").load(path))
  }

  private def changeRows(spark: SparkSession, path: String): Unit = {
    import spark.implicits._
    val table = DeltaTable.forPath(path)

    table.update(condition = expr("id % 2 == 0"), set = Map("id" -> expr("id + 10")))
    show("Updated", table.toDF)

    table.delete(condition = expr("id % 2 == 0"))
    show("Deleted", table.toDF)

    val people = Seq(1 -> "张三", 7 -> "李四", 9 -> "王五", 10 -> "赵六").toDF("id", "name")
    table
      .as("oldData")
      .merge(people.as("newData"), "oldData.id = newData.id")
      .whenMatched()
      .update(Map("id" -> col("newData.id")))
      .whenNotMatched()
      .insert(Map("id" -> col("newData.id")))
      .execute()
    show("Merged", table.toDF)
  }

  private def lookBack(spark: SparkSession, path: String): Unit = {
    show("Version 0", spark.read.format("delta").option("versionAsOf", 0).load(path))
    show("History", DeltaTable.forPath(path).history().select("version", "operation"))
  }

  private def show(title: String, rows: DataFrame): Unit = {
    println(s"== $title")
    rows.orderBy(rows.columns.head).show()
  }

  private def withSession(conf: SparkConf)(body: SparkSession => Unit): Unit = {
    conf.setAppName("Quickstart").setIfMissing("spark.master", "local[1]")
    val spark = SparkSession.builder().config(conf).getOrCreate()
    try body(spark)
    finally spark.stop()
  }
}
