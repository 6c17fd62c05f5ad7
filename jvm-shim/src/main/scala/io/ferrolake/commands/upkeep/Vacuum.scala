package io.ferrolake.commands.upkeep

import scala.jdk.CollectionConverters._
import scala.util.{Try, Using}

import com.fasterxml.jackson.databind.JsonNode
import io.ferrolake.bridge.{Errors, Handle, Json}
import io.ferrolake.bridge.Json.{obj, Node}
import io.ferrolake.catalog.LakeTable
import io.ferrolake.commands.{Change, Statement}
import io.ferrolake.conf.Settings
import io.ferrolake.log.Snapshot
import org.apache.spark.sql.Row
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan
import org.apache.spark.sql.classic.SparkSession
import org.apache.spark.sql.delta.SparkInternals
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
        "tasks" -> spark.sparkContext.defaultParallelism)
    // Not a number must not count as zero, which would delete the most.
    val millis = retainedHours.map(hours => if (hours >= 0) (hours * 3600e3).ceil.toLong else -1)
    Using.resource(
      Snapshot.required(lake.writableRoot).vacuum(settings.vacuum + ("retainedMillis" -> millis))) { vacuum =>
      inventory match {
        case Some(plan) => tasks.named("reading the inventory")(readInventory(spark, plan, vacuum))
        case None if isLite.getOrElse(settings.vacuumsLite) => vacuum.ask("searchLog")
        case None =>
          Iterator
            .continually(vacuum.fetch("nextFolders", shares))
            .takeWhile(_.nonEmpty)
            .flatMap(tasks.run("listing files", "listFolders", _))
            .foreach(vacuum.send("acceptListing", _))
      }
      if (isDryRun) vacuum.ask("doomedPaths").strings.map(Row(_))
      else {
        def record(report: JsonNode): Unit =
          if (settings.recordsVacuum(lake.root.hadoopPath.toUri.getScheme)) Change.of(lake)(_.record(report))
        record(vacuum.ask("start"))
        val deleted = Try(Iterator
            .continually(vacuum.fetch("nextRound", shares))
            .takeWhile(_.nonEmpty)
            .foreach(
              tasks.run("deleting files", "deleteEntries", _).foreach(vacuum.send("acceptDeletion", _))))
        val recorded = Try(record(vacuum.ask("end", "failed" -> deleted.isFailure)))
        deleted.flatMap(_ => recorded).get
        Seq(Row(lake.root.path))
      }
    }
  }

  private def readInventory(spark: SparkSession, plan: LogicalPlan, vacuum: Handle): Unit = {
    val (rows, wanted) = (SparkInternals.frame(spark, plan),
      StructType.fromDDL("path STRING, length BIGINT, isDir BOOLEAN, modificationTime BIGINT"))
    if (!wanted.forall(column =>
        rows.schema.exists(found =>
          found.name.equalsIgnoreCase(column.name) && found.dataType == column.dataType)))
      throw Errors("DELTA_INVALID_INVENTORY_SCHEMA", s"An inventory needs the columns ${wanted.toDDL}.")
    rows
      .selectExpr(wanted.names.toSeq: _*)
      .na
      .drop()
      .toLocalIterator()
      .asScala
      .map(row =>
        obj("path" -> row(0), "size" -> row.getLong(1).max(0), "isFolder" -> row(2),
          "modifiedMillis" -> row(3)))
      .grouped(10000)
      .foreach(entries => vacuum.send("acceptInventory", Json.bytes(entries)))
  }
}
