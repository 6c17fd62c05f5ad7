package io.ferrolake.conf

import java.util.concurrent.ConcurrentHashMap

import io.ferrolake.bridge.Host

private[conf] final case class DeltaSetting private (key: String, default: Option[String])

/** The settings of delta-spark that Ferrolake follows. */
private[conf] object DeltaSetting {
  private val Prefix = "spark.databricks.delta."
  private val needNoWarning = ConcurrentHashMap.newKeySet[String]

  val ConsentPrefix: String = Prefix + "streaming.allowSourceColumn"
  val DefaultsPrefix: String = Prefix + "properties.defaults."

  val Application: DeltaSetting = followed("write.txnAppId")
  val ApplicationVersion: DeltaSetting = followed("write.txnVersion")
  val AutoMerge: DeltaSetting = followed("schema.autoMerge.enabled", "false")
  val AutomaticWidening: DeltaSetting = followed("typeWidening.allowAutomaticWidening", "always")
  val Checksums: DeltaSetting = followed("writeChecksumFile.enabled", "true")
  val CollectStatistics: DeltaSetting = followed("stats.collect", "true")
  val DynamicOverwrite: DeltaSetting = followed("dynamicPartitionOverwrite.enabled", "true")
  val EventTimeOrder: DeltaSetting = followed("withEventTimeOrder.enabled", "false")
  val FutureChanges: DeltaSetting = followed("changeDataFeed.timestampOutOfRange.enabled", "false")
  val LastCommit: DeltaSetting = followed("lastCommitVersionInSession")
  val MetadataQueries: DeltaSetting = followed("optimizeMetadataQuery.enabled", "true")
  val PartSize: DeltaSetting = followed("checkpoint.partSize")
  val PathSuffixes: DeltaSetting = followed("timeTravel.resolveOnIdentifier.enabled", "true")
  val ReplaceWhereCheck: DeltaSetting = followed("replaceWhere.constraintCheck.enabled", "true")
  val ReplaceWhereData: DeltaSetting = followed("replaceWhere.dataColumns.enabled", "true")
  val ResetVersion: DeltaSetting = followed("write.txnVersion.autoReset.enabled", "false")
  val Skipping: DeltaSetting = followed("stats.skipping", "true")
  val StreamPastRenames: DeltaSetting = followed("streaming.unsafeReadOnIncompatibleColumnMappingSchemaChanges.enabled", "false")
  val UnknownProperties: DeltaSetting = followed("allowArbitraryProperties.enabled", "false")
  val UserMetadata: DeltaSetting = followed("commitInfo.userMetadata")
  val Vectors: Map[String, DeltaSetting] = Seq("delete", "update", "merge")
    .map(statement => statement -> followed(s"$statement.deletionVectors.persistent", "true"))
    .toMap

  /** Once for each key, and without the value, which may be a secret. */
  def warnIfIgnored(key: String): Unit =
    if (key.startsWith(Prefix) && !Seq(ConsentPrefix, DefaultsPrefix).exists(key.startsWith) && needNoWarning.add(key))
      Host.warn(s"Ferrolake ignores the setting $key.")

  private def followed(name: String, default: String = null): DeltaSetting = {
    needNoWarning.add(Prefix + name)
    DeltaSetting(Prefix + name, Option(default))
  }
}
