package io.ferrolake.catalog

import io.ferrolake.bridge.Errors
import io.ferrolake.log.Snapshot
import org.apache.hadoop.fs.{FileSystem, Path}
import org.apache.spark.sql.classic.SparkSession
import org.apache.spark.sql.delta.SparkInternals

/** Table paths, as Hadoop spells them. */
object Locations {
  def qualify(spark: SparkSession, path: String): String = {
    val parsed = new Path(path)
    fileSystem(spark, parsed).makeQualified(parsed).toString
  }

  def exists(spark: SparkSession, root: String): Boolean =
    fileSystem(spark, new Path(root)).exists(new Path(root))

  /** Empty folders, as a failed write leaves them, do not count. */
  def hasFiles(spark: SparkSession, root: String): Boolean = {
    val storage = fileSystem(spark, new Path(root))
    def isFilled(folder: Path): Boolean =
      storage.listStatus(folder).exists(entry => !entry.isDirectory || isFilled(entry.getPath))
    exists(spark, root) && isFilled(new Path(root))
  }

  def latest(spark: SparkSession, root: String): Snapshot =
    Snapshot.latest(root).getOrElse(throw missing(spark, root))

  def missing(spark: SparkSession, root: String): Throwable =
    if (exists(spark, root))
      Errors("DELTA_TABLE_NOT_FOUND", s"$root is not a Delta table: it has no transaction log.")
    else SparkInternals.sparkError("PATH_NOT_FOUND", "path" -> root)

  private def fileSystem(spark: SparkSession, path: Path): FileSystem =
    path.getFileSystem(spark.sessionState.newHadoopConf())
}
