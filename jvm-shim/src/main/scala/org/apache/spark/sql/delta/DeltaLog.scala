package org.apache.spark.sql.delta

import java.io.File

import scala.annotation.unused

import io.ferrolake.table
import io.ferrolake.bridge.Core
import io.ferrolake.commands.Names
import io.ferrolake.compat.classic
import io.ferrolake.table.storage.Location
import org.apache.hadoop.fs.Path
import org.apache.spark.sql.SparkSession
import org.apache.spark.sql.catalyst.TableIdentifier
import org.apache.spark.sql.catalyst.catalog.CatalogTable
import org.apache.spark.sql.types.StructType

/** The few calls into delta-spark's internals that programs commonly make. */
class DeltaLog private (root: Location) {
  def dataPath: Path = root.hadoopPath
  def logPath: Path = new Path(dataPath, "_delta_log")
  def tableExists: Boolean = update().version >= 0
  def snapshot: Snapshot = update()
  def unsafeVolatileSnapshot: Snapshot = update()

  /** The newest version. The arguments tune a cache that Ferrolake checks on every use. */
  def update(@unused stalenessAcceptable: Boolean = false, @unused checkIfUpdatedSinceTs: Option[Long] = None,
      @unused catalogTableOpt: Option[CatalogTable] = None): Snapshot = update()

  def update(): Snapshot =
    table.Snapshot
      .latest(root)
      .fold(new Snapshot(-1, new StructType))(latest =>
        new Snapshot(latest.version, latest.table.storedSchema))
}

object DeltaLog {
  def forTable(spark: SparkSession, dataPath: String): DeltaLog =
    new DeltaLog(Location.of(classic(spark), dataPath))
  def forTable(spark: SparkSession, dataPath: Path): DeltaLog = forTable(spark, dataPath.toString)
  def forTable(spark: SparkSession, dataPath: File): DeltaLog = forTable(spark, dataPath.getAbsolutePath)

  def forTable(spark: SparkSession, tableName: TableIdentifier): DeltaLog =
    new DeltaLog(Names
        .find(classic(spark), tableName)
        .getOrElse(throw Names.notDelta(tableName.unquotedString))
        .root)

  def clearCache(): Unit = Core.clearCache()
}

/** @param version -1 where there is no table */
class Snapshot private[delta] (val version: Long, val schema: StructType)
