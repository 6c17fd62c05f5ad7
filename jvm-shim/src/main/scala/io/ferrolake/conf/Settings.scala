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

  def allowsFutureChanges: Boolean = flag(Setting.FutureChanges)
  def allowsUnknownProperties: Boolean = flag(Setting.UnknownProperties)
  def answersFromLog: Boolean = flag(Setting.MetadataQueries)
  def automaticWidening: String = text(Setting.AutomaticWidening).get.toLowerCase(Locale.ROOT)
  def checksReplaceWhere: Boolean = flag(Setting.ReplaceWhereCheck)
  def collectsStatistics: Boolean = flag(Setting.CollectStatistics)
  def mergesSchemas: Boolean = flag(Setting.AutoMerge)
  def ordersOnlyByStatistics: Boolean = flag(Setting.OrderNeedsStatistics)
  def overwritesDynamically: Boolean = flag(Setting.DynamicOverwrite)
  def readsPathSuffixes: Boolean = flag(Setting.PathSuffixes)
  def replacesByData: Boolean = flag(Setting.ReplaceWhereData)
  def skipsByStatistics: Boolean = flag(Setting.Skipping)
  def streamsInEventTimeOrder: Boolean = flag(Setting.EventTimeOrder)
  def streamsPastRenames: Boolean = flag(Setting.StreamPastRenames)
  def userMetadata: Option[String] = text(Setting.UserMetadata)
  def vacuumsLite: Boolean = flag(Setting.VacuumLite)
  def writesChecksums: Boolean = flag(Setting.Checksums)

  /** @param statement delete, update or merge */
  def writesVectors(statement: String): Boolean = flag(Setting.Vectors(statement))

  def applicationVersion: (Option[String], Option[Long]) =
    (text(Setting.Application), text(Setting.ApplicationVersion).map(_.trim.toLong))
  def applicationVersionUsed(): Unit =
    if (flag(Setting.ResetVersion)) conf.unsetConf(Setting.ApplicationVersion.key)
  def committed(version: Long): Unit = conf.setConfString(Setting.LastCommit.key, version.toString)

  /** The versions at which all streams, or that with this hash of its checkpoint, may pass a kind of change. */
  def consents(kind: String, checkpointHash: Int): Seq[String] = for {
    name <- kind +: Option.when(kind != "TypeChange")("RenameAndDrop").toSeq
    scope <- Seq("", s".ckpt_$checkpointHash")
    answer <- Option(conf.getConfString(Setting.ConsentPrefix + name + scope, null))
  } yield answer

  def warnOfIgnored(): Unit = conf.getAllConfs.keys.foreach(Setting.warnIfIgnored)

  def defaultProperties: Map[String, String] = {
    val prefix = Setting.DefaultsPrefix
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
      "partSize" -> text(Setting.PartSize).map(_.trim.toLong.max(0)))

  /** What a task may buffer outside the heap. By default, its share of half the executor's overhead. */
  def writeMemoryBytes: Long = bytes(Setting.TaskMemory).getOrElse {
    val cluster = spark.sparkContext.getConf
    val byFactor = (cluster.getSizeAsMb("spark.executor.memory", "1g") * cluster.getDouble(
      "spark.executor.memoryOverheadFactor", 0.1)).toLong
    val overhead = cluster.getSizeAsMb("spark.executor.memoryOverhead", byFactor.max(384).toString) << 20
    (overhead / 2 / cluster.getInt("spark.executor.cores", 1)).max(16L << 20).min(256L << 20)
  }

  def mergeBroadcastBytes: Long = bytes(Setting.BroadcastSize).getOrElse {
    if (conf.autoBroadcastJoinThreshold < 0) -1 else conf.autoBroadcastJoinThreshold.max(64L << 20)
  }

  def compactsAfterWrites: Option[Boolean] = choice(Setting.AutoCompact)
  def filesToCompact: Int = text(Setting.AutoCompactFiles).get.trim.toInt.max(0)
  def copiedRowGroupBytes: Long = bytes(Setting.CopiedGroupSize).get
  def optimizesWrites: Option[Boolean] = choice(Setting.OptimizeWrite)
  def optimizedWriteBytes: Long = JavaUtils.byteStringAsMb(text(Setting.OptimizeWriteSize).get).max(1) << 20

  def optimize(isAutomatic: Boolean): Map[String, Any] = {
    val max = bytes(if (isAutomatic) Setting.AutoCompactMaxSize else Setting.OptimizeMaxSize).get
    obj("maxFileBytes" -> max,
      "minFileBytes" -> bytes(if (isAutomatic) Setting.AutoCompactMinSize else Setting.OptimizeMinSize)
        .getOrElse(max / 2), "maxDeletedShare" -> text(Setting.OptimizeDeletedShare).get.toDouble,
      "minCubeBytes" -> bytes(Setting.CubeMinSize), "maxCubeBytes" -> bytes(Setting.CubeMaxSize),
      "parallelism" -> spark.sparkContext.defaultParallelism, "minPieceBytes" -> bytes(Setting.PieceSize))
  }

  /** On S3, a writer that uses delta-spark could overwrite the two commits, or lose its own to them. */
  def recordsVacuum(scheme: String): Boolean =
    choice(Setting.VacuumCommits).getOrElse(!scheme.startsWith("s3"))

  def vacuum: Map[String, Any] = obj("checksRetention" -> flag(Setting.RetentionCheck),
    "ignoresShortRetention" -> flag(Setting.VacuumIgnoresShort))

  def packing: Map[String, Any] = obj(
    "parallelism" -> conf.filesMinPartitionNum
      .orElse(conf.getConf(SQLConf.LEAF_NODE_DEFAULT_PARALLELISM))
      .getOrElse(spark.sparkContext.defaultParallelism), "maxTaskBytes" -> conf.filesMaxPartitionBytes,
    "openCost" -> conf.filesOpenCostInBytes, "splitsFiles" -> true)

  /** Spark's default cost of opening a file would spread small local ones over tasks that take longer to start. */
  def scanPacking(isLocal: Boolean): Map[String, Any] =
    if (isLocal && !conf.contains(SQLConf.FILES_OPEN_COST_IN_BYTES.key)) packing + ("openCost" -> (256 << 10))
    else packing

  private def rebase(key: String): String = conf.getConfString(key).toUpperCase(Locale.ROOT)
  private def bytes(setting: Setting): Option[Long] = text(setting).map(JavaUtils.byteStringAsBytes)
  private def choice(setting: Setting): Option[Boolean] = text(setting).map(_.trim.toBoolean)
  private def text(setting: Setting): Option[String] =
    Option(conf.getConfString(setting.key, null)).orElse(setting.default)
  private def flag(setting: Setting): Boolean = choice(setting).get
}

private object Settings {
  private val ParquetSizes = Map("rowGroupBytes" -> "parquet.block.size",
    "rowGroupRows" -> "parquet.block.row.count.limit", "pageRows" -> "parquet.page.row.count.limit")
}
