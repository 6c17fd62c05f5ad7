package io.ferrolake.commands

import io.ferrolake.bridge.{Errors, Json}
import io.ferrolake.conf.Options
import io.ferrolake.log.{Definition, Redefinition, Transaction}
import io.ferrolake.storage.Location
import io.ferrolake.write.Alignment
import org.apache.spark.sql.SaveMode
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan
import org.apache.spark.sql.classic.SparkSession
import org.apache.spark.sql.execution.datasources.DataSourceUtils
import org.apache.spark.sql.types.StructType

/** `DataFrameWriter.save`. */
object Save {
  def apply(spark: SparkSession, path: String, mode: SaveMode, options: Options, query: LogicalPlan): Unit = {

    val partitionBy = columns(options, DataSourceUtils.PARTITIONING_COLUMNS_KEY)
    Change(spark, Location.of(spark, path, options), options) { transaction =>
      if (transaction.base.nonEmpty && mode == SaveMode.ErrorIfExists) {
        throw Errors("DELTA_PATH_EXISTS",
          s"A Delta table exists at ${transaction.root}. Use the mode overwrite or append.")
      }
      if (transaction.base.isEmpty || mode != SaveMode.Ignore) {
        val replaced = if (mode == SaveMode.Overwrite) Replaced.byOverwrite(transaction) else Replaced.Nothing
        val (write, metrics) = rows(transaction, replaced, partitionBy, clusterBy(transaction), query)
        write.commit(mode, partitionBy, metrics)
      }
    }
  }

  private def columns(options: Options, key: String) =
    options.get(key).fold(Seq.empty[String])(DataSourceUtils.decodePartitioningColumns)

  private[commands] def clusterBy(transaction: Transaction): Seq[Seq[String]] =
    columns(transaction.options, DataSourceUtils.CLUSTERING_COLUMNS_KEY).map(
      transaction.spark.sessionState.sqlParser.parseMultipartIdentifier)

  private[commands] def rows(transaction: Transaction, asked: Replaced, partitionBy: Seq[String],
      clusterBy: Seq[Seq[String]], query: LogicalPlan, style: Alignment.Style = Alignment.Exact)
      : (Write, Map[String, Long]) = {
    val replacesSchema = Seq(Replaced.Everything, Replaced.WrittenPartitions).contains(
      asked) && transaction.options.flag("overwriteSchema").contains(true)
    if (replacesSchema && asked == Replaced.WrittenPartitions && partitionBy.nonEmpty) {
      throw Errors("DELTA_OVERWRITE_SCHEMA_WITH_DYNAMIC_PARTITION_OVERWRITE",
        "overwriteSchema cannot be combined with a dynamic partition overwrite.")
    }
    val write = new Write(transaction, if (replacesSchema) Replaced.Everything else asked)
    val redefinition = Redefinition(Redefinition.Overwrite, Some(Definition.ofData(query.schema)),
      Some(partitionBy), Some(clusterBy).filter(_.nonEmpty))
    transaction.base match {
      case None =>
        Redefine(transaction,
          redefinition.copy(kind = Redefinition.Table,
            properties = Redefinition.setting(transaction.options.tableProperties)))
      case Some(_) if replacesSchema => Redefine(transaction, redefinition)
      case Some(old) => checkFits(old.table, partitionBy, query.schema)
    }
    (write, write.rows(query, style))
  }

  private def checkFits(table: Definition, partitionBy: Seq[String], data: StructType): Unit = {
    val partitions = table.partitionSchema.names.toSeq
    def isSupplied(name: String) =
      table.generationExpressions.contains(name) || table.storedSchema.exists(it =>
        it.name == name && it.getCurrentDefaultValue().nonEmpty)
    (partitionBy ++ partitions)
      .filterNot(name => data.names.exists(name.equalsIgnoreCase) || isSupplied(name))
      .foreach { name =>
        throw Errors("DELTA_PARTITION_COLUMN_NOT_FOUND", s"The data lacks the partition column $name.")
      }
    if (partitionBy.nonEmpty && !partitionBy.corresponds(partitions)(_.equalsIgnoreCase(_))) {
      throw Errors("DELTA_METADATA_MISMATCH",
        s"The table is partitioned by ${Json.text(partitions)}, not by ${Json.text(partitionBy)}.")
    }
    if (data.names.forall(name => partitions.exists(name.equalsIgnoreCase)))
      throw Errors("DELTA_NON_PARTITION_COLUMN_ABSENT", "The data has no column besides partition columns.")
  }
}
