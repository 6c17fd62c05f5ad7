package io.ferrolake.commands

import io.ferrolake.bridge.{Errors, Json}
import io.ferrolake.catalog.Locations
import io.ferrolake.conf.Options
import io.ferrolake.log.{Definition, Transaction}
import io.ferrolake.write.Alignment
import org.apache.spark.sql.SaveMode
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan
import org.apache.spark.sql.catalyst.util.{removeInternalMetadata, CharVarcharUtils}
import org.apache.spark.sql.classic.SparkSession
import org.apache.spark.sql.delta.SparkInternals
import org.apache.spark.sql.execution.datasources.DataSourceUtils
import org.apache.spark.sql.types.StructType

/** `DataFrameWriter.save`. */
object Save {
  def apply(spark: SparkSession, path: String, mode: SaveMode, options: Options, query: LogicalPlan): Unit = {
    if (options.get(DataSourceUtils.CLUSTERING_COLUMNS_KEY).nonEmpty) throw Errors.unsupported("clusterBy")
    if (Seq("versionAsOf", "timestampAsOf").exists(options.get(_).nonEmpty))
      throw Errors.unsupported("Writing to an earlier version")
    val partitionBy = options
      .get(DataSourceUtils.PARTITIONING_COLUMNS_KEY)
      .fold(Seq.empty[String])(DataSourceUtils.decodePartitioningColumns)
    Change(spark, Locations.qualify(spark, path), options) { transaction =>
      if (transaction.base.nonEmpty && mode == SaveMode.ErrorIfExists) {
        throw Errors("DELTA_PATH_EXISTS",
          s"A Delta table exists at ${transaction.root}. Use the mode overwrite or append.")
      }
      if (transaction.base.isEmpty || mode != SaveMode.Ignore) {
        val (write, metrics) = rows(transaction, mode == SaveMode.Overwrite, partitionBy, query)
        write.commit(mode, partitionBy, metrics)
      }
    }
  }

  private[commands] def rows(transaction: Transaction, overwrites: Boolean, partitionBy: Seq[String],
      query: LogicalPlan): (Write, Map[String, Long]) = {
    val asked = if (overwrites) Replaced.byOverwrite(transaction) else Replaced.Nothing
    val replacesSchema = overwrites && transaction.options.flag("overwriteSchema").contains(true) && !asked
      .isInstanceOf[Replaced.Where]
    if (replacesSchema && asked == Replaced.WrittenPartitions && partitionBy.nonEmpty) {
      throw Errors("DELTA_OVERWRITE_SCHEMA_WITH_DYNAMIC_PARTITION_OVERWRITE",
        "overwriteSchema cannot be combined with a dynamic partition overwrite.")
    }
    val write = new Write(transaction, if (replacesSchema) Replaced.Everything else asked)
    transaction.base.map(_.table) match {
      case None =>
        transaction.define(schemaFor(query.schema), partitionBy, transaction.options.tableProperties, None)
      case Some(old) if replacesSchema =>
        transaction.define(schemaFor(query.schema), partitionBy, old.properties, old.description,
          withDefaults = false)
      case Some(old) => checkFits(old, partitionBy, query.schema)
    }
    (write, write.rows(query, Alignment.Exact))
  }

  private def schemaFor(data: StructType): StructType =
    SparkInternals.nullable(CharVarcharUtils.replaceCharVarcharWithStringInSchema(
        Definition.withoutFormatMetadata(removeInternalMetadata(data))))

  private def checkFits(table: Definition, partitionBy: Seq[String], data: StructType): Unit = {
    val partitions = table.partitionSchema.names.toSeq
    if (partitionBy.nonEmpty && !partitionBy.corresponds(partitions)(_.equalsIgnoreCase(_))) {
      throw Errors("DELTA_METADATA_MISMATCH",
        s"The table is partitioned by ${Json.text(partitions)}, not by ${Json.text(partitionBy)}.")
    }
    partitions.filterNot(name => data.names.exists(name.equalsIgnoreCase)).foreach { name =>
      throw Errors("DELTA_PARTITION_COLUMN_NOT_FOUND", s"The data lacks the partition column $name.")
    }
    if (data.size == partitions.size)
      throw Errors("DELTA_NON_PARTITION_COLUMN_ABSENT", "The data has no column besides partition columns.")
  }
}
