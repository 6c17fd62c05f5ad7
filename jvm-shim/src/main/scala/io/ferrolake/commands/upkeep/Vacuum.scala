package io.ferrolake.commands.upkeep

import scala.jdk.CollectionConverters._
import scala.util.{Try, Using}

import io.ferrolake.bridge.Condition
import io.ferrolake.bridge.wire.{ListedPath, Report, VacuumHandle}
import io.ferrolake.commands.{Change, Statement}
import io.ferrolake.compat.SparkSession
import io.ferrolake.read.LakeTable
import io.ferrolake.table.Snapshot
import io.ferrolake.table.settings.Settings
import org.apache.spark.sql.Row
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan
import org.apache.spark.sql.ferrolake.Plans
import org.apache.spark.sql.types.StructType

/** Rust decides which files go. Tasks list the folders, level by level, and delete. */
final case class Vacuum(table: SparkSession => LakeTable, retainedHours: Option[Double] = None,
    isLite: Option[Boolean] = None, inventory: Option[LogicalPlan] = None, isDryRun: Boolean = false)
    extends Statement {
  override def resultSchema: StructType = StructType.fromDDL("path STRING")

  override def run(spark: SparkSession): Seq[Row] = {
    val (lake, settings) = (table(spark), new Settings(spark))
    val (tasks, shares) =
      (new Tasks(spark, lake.root.store, s"VACUUM ${lake.root}"),
        spark.sparkContext.defaultParallelism.toLong)
    // Not a number must not count as zero, which would delete the most.
    val millis = retainedHours.map(hours => if (hours >= 0) (hours * 3600e3).ceil.toLong else -1)
    Using.resource(Snapshot.required(lake.writableRoot).vacuum(settings.vacuum(millis))) { vacuum =>
      inventory match {
        case Some(plan) => tasks.named("reading the inventory")(readInventory(spark, plan, vacuum))
        case None if isLite.getOrElse(settings.vacuumsLite) => vacuum.searchLog()
        case None =>
          Iterator
            .continually(vacuum.nextFolders(shares))
            .takeWhile(_.nonEmpty)
            .flatMap(tasks.run("listing files", _)((core, _, folders) => core.listFolders(folders)))
            .foreach(vacuum.acceptListing)
      }
      if (isDryRun) vacuum.doomedPaths().map(Row(_))
      else {
        def record(report: Report): Unit =
          if (settings.recordsVacuum(lake.root.hadoopPath.toUri.getScheme)) Change.of(lake)(_.record(report))
        record(vacuum.start())
        val deleted = Try(Iterator
            .continually(vacuum.nextRound(shares))
            .takeWhile(_.nonEmpty)
            .flatMap(tasks.run("deleting files", _)((core, _, share) => core.deleteShare(share)))
            .foreach(vacuum.acceptDeletion))
        val recorded = Try(record(vacuum.end(deleted.isFailure)))
        deleted.flatMap(_ => recorded).get
        Seq(Row(lake.root.path))
      }
    }
  }

  private def readInventory(spark: SparkSession, plan: LogicalPlan, vacuum: VacuumHandle): Unit = {
    val (rows, wanted) = (Plans.frame(spark, plan),
      StructType.fromDDL("path STRING, length BIGINT, isDir BOOLEAN, modificationTime BIGINT"))
    if (!wanted.forall(column =>
        rows.schema.exists(found =>
          found.name.equalsIgnoreCase(column.name) && found.dataType == column.dataType)))
      throw Condition.InventorySchema(s"An inventory needs the columns ${wanted.toDDL}.")
    rows
      .selectExpr(wanted.names.toSeq: _*)
      .na
      .drop()
      .toLocalIterator()
      .asScala
      .map(row => ListedPath(row.getString(0), row.getLong(1).max(0), row.getLong(3), row.getBoolean(2)))
      .grouped(10000)
      .foreach(vacuum.acceptInventory)
  }
}
