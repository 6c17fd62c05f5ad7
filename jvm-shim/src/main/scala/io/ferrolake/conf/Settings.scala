package io.ferrolake.conf

import java.util.Locale

import io.ferrolake.bridge.Json.obj
import org.apache.spark.network.util.JavaUtils
import org.apache.spark.sql.classic.SparkSession
import org.apache.spark.sql.internal.SQLConf

/** The session's settings, in the shapes that Rust takes. */
final class Settings(spark: SparkSession) {
  private val conf = spark.sessionState.conf

  def zone: String = conf.sessionLocalTimeZone

  def allowsFutureChanges: Boolean = flag(DeltaSetting.FutureChanges)
  def allowsUnknownProperties: Boolean = flag(DeltaSetting.UnknownProperties)
  def answersFromLog: Boolean = flag(DeltaSetting.MetadataQueries)
  def automaticWidening: String = text(DeltaSetting.AutomaticWidening).get.toLowerCase(Locale.ROOT)
  def checksReplaceWhere: Boolean = flag(DeltaSetting.ReplaceWhereCheck)
  def collectsStatistics: Boolean = flag(DeltaSetting.CollectStatistics)
  def mergesSchemas: Boolean = flag(DeltaSetting.AutoMerge)
  def overwritesDynamically: Boolean = flag(DeltaSetting.DynamicOverwrite)
  def readsPathSuffixes: Boolean = flag(DeltaSetting.PathSuffixes)
  def replacesByData: Boolean = flag(DeltaSetting.ReplaceWhereData)
  def skipsByStatistics: Boolean = flag(DeltaSetting.Skipping)
  def streamsInEventTimeOrder: Boolean = flag(DeltaSetting.EventTimeOrder)
  def streamsPastRenames: Boolean = flag(DeltaSetting.StreamPastRenames)
  def userMetadata: Option[String] = text(DeltaSetting.UserMetadata)
  def writesChecksums: Boolean = flag(DeltaSetting.Checksums)

  /** @param statement delete, update or merge */
  def writesVectors(statement: String): Boolean = flag(DeltaSetting.Vectors(statement))

  def applicationVersion: (Option[String], Option[Long]) =
    (text(DeltaSetting.Application), text(DeltaSetting.ApplicationVersion).map(_.trim.toLong))
  def applicationVersionUsed(): Unit =
    if (flag(DeltaSetting.ResetVersion)) conf.unsetConf(DeltaSetting.ApplicationVersion.key)
  def committed(version: Long): Unit = conf.setConfString(DeltaSetting.LastCommit.key, version.toString)

  /** The versions at which all streams, or that with this hash of its checkpoint, may pass a kind of change. */
  def consents(kind: String, checkpointHash: Int): Seq[String] = for {
    name <- kind +: Option.when(kind != "TypeChange")("RenameAndDrop").toSeq
    scope <- Seq("", s".ckpt_$checkpointHash")
    answer <- Option(conf.getConfString(DeltaSetting.ConsentPrefix + name + scope, null))
  } yield answer

  def warnOfIgnored(): Unit = conf.getAllConfs.keys.foreach(DeltaSetting.warnIfIgnored)

  def defaultProperties: Map[String, String] = {
    val prefix = DeltaSetting.DefaultsPrefix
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
    "sparkVersion" -> spark.version, "datetimeRebase" -> rebase(SQLConf.PARQUET_REBASE_MODE_IN_WRITE.key),
    "zone" -> zone) ++
    Settings.ParquetSizes.flatMap { case (name, key) =>
      options
        .get(key)
        .orElse(Option(conf.getConfString(key, spark.sparkContext.hadoopConfiguration.get(key))))
        .map(name -> _.trim.toLong.max(1))
    }

  def checkpoint: Map[String, Any] =
    obj("parquet" -> write(Options.empty), "zone" -> zone,
      "partSize" -> text(DeltaSetting.PartSize).map(_.trim.toLong.max(0)))

  /** What a task may buffer outside the heap. By default, its share of half the executor's overhead. */
  def writeMemoryBytes: Long = bytes("spark.ferrolake.write.taskMemory").getOrElse {
    val cluster = spark.sparkContext.getConf
    val byFactor = (cluster.getSizeAsMb("spark.executor.memory", "1g") * cluster.getDouble(
      "spark.executor.memoryOverheadFactor", 0.1)).toLong
    val overhead = cluster.getSizeAsMb("spark.executor.memoryOverhead", byFactor.max(384).toString) << 20
    (overhead / 2 / cluster.getInt("spark.executor.cores", 1)).max(16L << 20).min(256L << 20)
  }

  def mergeBroadcastBytes: Long = bytes("spark.ferrolake.merge.broadcastSize").getOrElse {
    if (conf.autoBroadcastJoinThreshold < 0) -1 else conf.autoBroadcastJoinThreshold.max(64L << 20)
  }

  def packing: Map[String, Any] = obj(
    "parallelism" -> conf.filesMinPartitionNum
      .orElse(conf.getConf(SQLConf.LEAF_NODE_DEFAULT_PARALLELISM))
      .getOrElse(spark.sparkContext.defaultParallelism), "maxTaskBytes" -> conf.filesMaxPartitionBytes,
    "openCost" -> conf.filesOpenCostInBytes, "splitsFiles" -> true)

  private def rebase(key: String): String = conf.getConfString(key).toUpperCase(Locale.ROOT)
  private def bytes(key: String): Option[Long] =
    Option(conf.getConfString(key, null)).map(JavaUtils.byteStringAsBytes)
  private def text(setting: DeltaSetting): Option[String] =
    Option(conf.getConfString(setting.key, null)).orElse(setting.default)
  private def flag(setting: DeltaSetting): Boolean = text(setting).get.trim.toBoolean
}

private object Settings {
  private val ParquetSizes = Map("rowGroupBytes" -> "parquet.block.size",
    "rowGroupRows" -> "parquet.block.row.count.limit", "pageRows" -> "parquet.page.row.count.limit")
}
