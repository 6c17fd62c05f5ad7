package io.ferrolake.conf

import java.util.Locale

import io.ferrolake.bridge.Json.obj
import org.apache.spark.sql.classic.SparkSession
import org.apache.spark.sql.internal.SQLConf

/** The session's settings, in the shapes that Rust takes. */
final class Settings(spark: SparkSession) {
  private val conf = spark.sessionState.conf

  def zone: String = conf.sessionLocalTimeZone

  /** A `spark.databricks.delta.` setting. */
  def delta(name: String): Option[String] = Option(conf.getConfString(Settings.DeltaPrefix + name, null))
  def deltaFlag(name: String, default: Boolean): Boolean = delta(name).fold(default)(_.trim.toBoolean)

  def defaultProperties: Map[String, String] = {
    val prefix = Settings.DeltaPrefix + "properties.defaults."
    conf.getAllConfs.collect {
      case (key, value) if key.startsWith(prefix) => s"delta.${key.stripPrefix(prefix)}" -> value
    }
  }

  def read: Map[String, Any] = obj("batchRows" -> conf.parquetVectorizedReaderBatchSize,
    "caseSensitive" -> conf.caseSensitiveAnalysis,
    "datetimeRebase" -> rebase(SQLConf.PARQUET_REBASE_MODE_IN_READ.key),
    "int96Rebase" -> rebase(SQLConf.PARQUET_INT96_REBASE_MODE_IN_READ.key))

  def write(options: Options): Map[String, Any] = obj(
    "codec" -> options.get("compression").getOrElse(conf.parquetCompressionCodec).toLowerCase(Locale.ROOT),
    "sparkVersion" -> spark.version, "datetimeRebase" -> rebase(SQLConf.PARQUET_REBASE_MODE_IN_WRITE.key))

  /** What a task may buffer outside the heap before it writes row groups early. */
  def writeMemoryBytes: Long =
    org.apache.spark.network.util.JavaUtils.byteStringAsBytes(
      conf.getConfString("spark.ferrolake.write.taskMemory", "256m"))

  def packing: Map[String, Any] = obj(
    "parallelism" -> conf.filesMinPartitionNum
      .orElse(conf.getConf(SQLConf.LEAF_NODE_DEFAULT_PARALLELISM))
      .getOrElse(spark.sparkContext.defaultParallelism), "maxTaskBytes" -> conf.filesMaxPartitionBytes,
    "openCost" -> conf.filesOpenCostInBytes, "splitsFiles" -> true)

  private def rebase(key: String): String = conf.getConfString(key).toUpperCase(Locale.ROOT)
}

object Settings {
  val DeltaPrefix: String = "spark.databricks.delta."
}
