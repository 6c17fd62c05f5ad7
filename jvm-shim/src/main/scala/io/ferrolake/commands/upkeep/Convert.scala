package io.ferrolake.commands.upkeep

import io.ferrolake.bridge.{Errors, Json}
import io.ferrolake.catalog.Names
import io.ferrolake.commands.{Statement, Totals}
import io.ferrolake.conf.Options
import io.ferrolake.log.{Snapshot, Transaction}
import org.apache.spark.sql.Row
import org.apache.spark.sql.catalyst.catalog.CatalogStorageFormat
import org.apache.spark.sql.classic.SparkSession
import org.apache.spark.sql.types.StructType

/** CONVERT TO DELTA. The catalog entry changes last, so running it again completes one that was cut short. */
final class Convert(name: Seq[String], partitions: Option[StructType], skipsStatistics: Boolean)
    extends Statement {
  override def run(spark: SparkSession): Seq[Row] = {
    ParquetFiles.named(spark, name, "CONVERT TO DELTA") match {
      case Some(files) => convert(spark, files)
      case None => Snapshot.required(Names.lake(spark, name, "CONVERT TO DELTA").root)
    }
    Nil
  }

  private def convert(spark: SparkSession, files: ParquetFiles): Unit = {
    Transaction.run(spark, files.root, Options.empty)(transaction =>
      if (transaction.base.isEmpty) describe(transaction, files))
    files.entry.foreach { entry =>
      spark.sessionState.catalog.alterTable(entry.copy(provider = Some("delta"), schema = new StructType,
        partitionColumnNames = Nil, bucketSpec = None, properties = Map.empty, stats = None,
        tracksPartitionsInCatalog = true,
        storage = CatalogStorageFormat.empty.copy(locationUri = Some(entry.location))))
      spark.catalog.refreshTable(entry.identifier.quotedString)
    }
  }

  private def describe(transaction: Transaction, files: ParquetFiles): Unit = {
    val columns = files.entry.map(_.partitionSchema).orElse(partitions).getOrElse(new StructType)
    if (partitions.exists(!_.catalogString.equalsIgnoreCase(columns.catalogString)))
      throw Errors("DELTA_UNEXPECTED_PARTITION_SCHEMA_FROM_USER",
        s"The catalog says that the table is partitioned by (${columns.toDDL}).")
    files.adopt(transaction, columns, Map.empty, skipsStatistics)
    val count = new Totals(transaction)("addedFiles")
    transaction.commit("CONVERT",
      Map[String, Any]("numFiles" -> count, "partitionedBy" -> Json.text(columns.names),
        "collectStats" -> (!skipsStatistics && transaction.settings.collectsStatistics),
        "sourceFormat" -> "parquet") ++ files.entry.map("catalogTable" -> _.identifier.toString),
      Map("numConvertedFiles" -> count))
  }
}
