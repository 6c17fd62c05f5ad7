package io.ferrolake.examples.streaming

import io.delta.tables.DeltaTable
import org.apache.spark.sql.{DataFrame, Row, SparkSession}
import org.apache.spark.sql.streaming.{DataStreamReader, DataStreamWriter, Trigger}

/** What the streaming examples share: a session, and a folder with their tables and checkpoints. */
final class Example(folder: String) {
  val spark: SparkSession = SparkSession
    .builder()
    .config("spark.sql.extensions", "io.delta.sql.DeltaSparkSessionExtension")
    .config("spark.sql.catalog.spark_catalog", "org.apache.spark.sql.delta.catalog.DeltaCatalog")
    .config("spark.sql.streaming.checkpointLocation", path("checkpoints"))
    .getOrCreate()

  def path(name: String): String = s"$folder/$name"

  val people: DeltaTable = table("people")
    .addColumn("id", "INT")
    .addColumn("name", "STRING")
    .addColumn("age", "INT")
    .property("delta.enableChangeDataFeed", "true")
    .execute()

  val rejects: DeltaTable =
    table("rejects").addColumn("line", "STRING").addColumn("reason", "STRING").execute()

  def delta: DataStreamReader = spark.readStream.format("delta")

  /** Writes what is new since the last run of the query with this name, and then stops. */
  def catchUp(name: String, rows: DataFrame): DataStreamWriter[Row] =
    rows.writeStream.queryName(name).trigger(Trigger.AvailableNow())

  private def table(name: String) = DeltaTable.createIfNotExists(spark).location(path(name))
}
