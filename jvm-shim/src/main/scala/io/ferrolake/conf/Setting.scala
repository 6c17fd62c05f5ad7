package io.ferrolake.conf

import java.util.concurrent.ConcurrentHashMap

import scala.collection.mutable

import io.ferrolake.bridge.Host

private[ferrolake] final case class Setting private (key: String, default: Option[String], meaning: String)

/** The settings of delta-spark that Ferrolake follows, and its own. */
private[ferrolake] object Setting {
  private val Prefix = "spark.databricks.delta."
  private val all = mutable.Buffer.empty[Setting]
  private val needNoWarning = ConcurrentHashMap.newKeySet[String]

  val ConsentPrefix: String = Prefix + "streaming.allowSourceColumn"
  val DefaultsPrefix: String = Prefix + "properties.defaults."

  delta("properties.defaults.<property>", null, "A `delta.` property for new tables.")
  delta("streaming.allowSourceColumn<change>", null,
    "Lets streams pass a `Rename`, `Drop`, `RenameAndDrop` or `TypeChange`: its version, or `always`.")

  val Application: Setting = delta("write.txnAppId", null, "With `txnVersion`, makes statements idempotent.")
  val ApplicationVersion: Setting =
    delta("write.txnVersion", null, "A statement is skipped if the table has this version or a later one.")
  val AutoCompact: Setting =
    delta("autoCompact.enabled", null, "Compacts after writes. Outranks `delta.autoOptimize.autoCompact`.")
  val AutoCompactFiles: Setting =
    delta("autoCompact.minNumFiles", "50", "The small files in a partition that start a compaction.")
  val AutoCompactMaxSize: Setting =
    delta("autoCompact.maxFileSize", "134217728", "The bytes that auto compaction puts into a file.")
  val AutoCompactMinSize: Setting =
    delta("autoCompact.minFileSize", null, "Below this a file is small. Half of `maxFileSize` unless set.")
  val AutoMerge: Setting = delta("schema.autoMerge.enabled", "false", "Lets writes and merges add columns.")
  val AutomaticWidening: Setting = delta("typeWidening.allowAutomaticWidening", "always",
    "When schema evolution widens a type: `always`, `same_family_type` or `never`.")
  val Checksums: Setting =
    delta("writeChecksumFile.enabled", "true", "Writes a `.crc` file for each version.")
  val CollectStatistics: Setting = delta("stats.collect", "true", "Logs statistics of new files.")
  val CubeMaxSize: Setting = delta("optimize.clustering.mergeStrategy.minCubeSize.targetCubeSize",
    "161061273600", "The bytes that clustering orders together.")
  val CubeMinSize: Setting = delta("optimize.clustering.mergeStrategy.minCubeSize.threshold", "107374182400",
    "Files that were clustered together stay once they have these bytes.")
  val DynamicOverwrite: Setting =
    delta("dynamicPartitionOverwrite.enabled", "true", "Follows `partitionOverwriteMode=dynamic`.")
  val EventTimeOrder: Setting = delta("withEventTimeOrder.enabled", "false", "Refused if true.")
  val FutureChanges: Setting = delta("changeDataFeed.timestampOutOfRange.enabled", "false",
    "Lets a read of changes reach past the last commit.")
  val LastCommit: Setting = delta("lastCommitVersionInSession", null, "Set by each commit.")
  val MetadataQueries: Setting =
    delta("optimizeMetadataQuery.enabled", "true", "Answers `count`, `min` and `max` from the log.")
  val OptimizeDeletedShare: Setting = delta("optimize.maxDeletedRowsRatio", "0.05",
    "OPTIMIZE also takes files with a larger share of deleted rows.")
  val OptimizeMaxSize: Setting =
    delta("optimize.maxFileSize", "1073741824", "The bytes that OPTIMIZE puts into a file.")
  val OptimizeMinSize: Setting = delta("optimize.minFileSize", "1073741824", "OPTIMIZE takes smaller files.")
  val OptimizeWrite: Setting = delta("optimizeWrite.enabled", null,
    "Shuffles new rows into few files. Outranks `delta.autoOptimize.optimizeWrite`.")
  val OptimizeWriteSize: Setting =
    delta("optimizeWrite.binSize", "512", "The MiB of shuffled rows for one file.")
  val OrderNeedsStatistics: Setting = delta("optimize.zorder.checkStatsCollection.enabled", "true",
    "Refuses ZORDER BY a column that has no statistics.")
  val PartSize: Setting = delta("checkpoint.partSize", null, "The actions in each part of a checkpoint.")
  val PathSuffixes: Setting = delta("timeTravel.resolveOnIdentifier.enabled", "true",
    "Reads `@v7` at the end of a path as time travel.")
  val ReplaceWhereCheck: Setting =
    delta("replaceWhere.constraintCheck.enabled", "true", "Refuses new rows outside `replaceWhere`.")
  val ReplaceWhereData: Setting =
    delta("replaceWhere.dataColumns.enabled", "true", "Lets `replaceWhere` name any column.")
  val ResetVersion: Setting =
    delta("write.txnVersion.autoReset.enabled", "false", "Unsets `txnVersion` after a statement has used it.")
  val RetentionCheck: Setting = delta("retentionDurationCheck.enabled", "true",
    "Refuses a VACUUM with a shorter retention than the table's.")
  val Skipping: Setting = delta("stats.skipping", "true", "Skips files by their statistics.")
  val StreamPastRenames: Setting =
    delta("streaming.unsafeReadOnIncompatibleColumnMappingSchemaChanges.enabled", "false",
      "Streams past renamed and dropped columns without a schema log.")
  val UnknownProperties: Setting =
    delta("allowArbitraryProperties.enabled", "false", "Accepts `delta.` properties that are not known.")
  val UserMetadata: Setting =
    delta("commitInfo.userMetadata", null, "A note for the history. The write option outranks it.")
  val VacuumCommits: Setting =
    delta("vacuum.logging.enabled", null, "Records a VACUUM in the history. On unless the table is on S3.")
  val VacuumIgnoresShort: Setting = delta("vacuum.retentionWindowIgnore.enabled", "true",
    "A RETAIN between zero and the table's retention counts as the table's.")
  val VacuumLite: Setting = delta("vacuum.lite.enabled", "false", "Makes LITE the default of VACUUM.")
  val Vectors: Map[String, Setting] = Seq("delete", "update", "merge")
    .map(statement =>
      statement -> delta(s"$statement.deletionVectors.persistent", "true",
        s"Lets each $statement write deletion vectors."))
    .toMap

  val BroadcastSize: Setting = own("merge.broadcastSize", null,
    "A MERGE broadcasts a source up to this size. Unless set, Spark's threshold or 64 MiB, whichever is more.")
  val CopiedGroupSize: Setting =
    own("optimize.copiedRowGroupSize", "8m", "Compaction copies row groups of this size as bytes.")
  val PieceSize: Setting = own("optimize.minTaskSize", "16m",
    "OPTIMIZE splits the work on one file into tasks of at least this size.")
  val TaskMemory: Setting = own("write.taskMemory", null,
    "What a task may buffer outside the heap. Unless set, its share of half the executor's overhead, from 16 to 256 MiB.")

  /** The text of `docs/settings.md`. */
  def reference: String = {
    def table(prefix: String) = all
      .filter(_.key.startsWith(prefix))
      .sortBy(_.key)
      .map(setting =>
        s"| `${setting.key.stripPrefix(prefix)}` | ${setting.default.mkString} | ${setting.meaning} |\n")
      .mkString(s"## `$prefix`\n\n| Setting | Default | Meaning |\n|---|---|---|\n", "", "")
    "# Settings\n\n<!-- Generated from Setting.scala: see CONTRIBUTING.md. -->\n\n" +
      s"Any other setting of delta-spark is ignored, with one warning in the log.\n\n${table(Prefix)}\n${table("spark.ferrolake.")}"
  }

  /** Once for each key, and without the value, which may be a secret. */
  def warnIfIgnored(key: String): Unit =
    if (key.startsWith(Prefix) && !Seq(ConsentPrefix, DefaultsPrefix).exists(key.startsWith) && needNoWarning
        .add(key))
      Host.warn(s"Ferrolake ignores the setting $key.")

  private def delta(name: String, default: String, meaning: String): Setting =
    add(Prefix + name, default, meaning)
  private def own(name: String, default: String, meaning: String): Setting =
    add(s"spark.ferrolake.$name", default, meaning)

  private def add(key: String, default: String, meaning: String): Setting = {
    needNoWarning.add(key)
    (all += Setting(key, Option(default), meaning)).last
  }
}
