package io.delta.tables

import scala.annotation.nowarn

import io.ferrolake.bridge.Errors
import org.apache.spark.sql.{DataFrame, SparkSession}

/** The methods of delta-spark's `DeltaTable` that Ferrolake refuses by name. */
@nowarn("cat=unused")
private[tables] trait UnbuiltOperations {
  def vacuum(): DataFrame = throw Errors.unsupported("vacuum")
  def vacuum(retentionHours: Double): DataFrame = vacuum()
  def optimize(): Nothing = throw Errors.unsupported("optimize")
  def restoreToVersion(version: Long): DataFrame = throw Errors.unsupported("restoreToVersion")
  def restoreToTimestamp(timestamp: String): DataFrame = throw Errors.unsupported("restoreToTimestamp")
  def generate(mode: String): Unit = throw Errors.unsupported("generate")
  def dropFeatureSupport(featureName: String): Unit = throw Errors.unsupported("dropFeatureSupport")
  def dropFeatureSupport(featureName: String, truncateHistory: Boolean): Unit =
    dropFeatureSupport(featureName)
}

@nowarn("cat=unused")
private[tables] trait UnbuiltFactories {
  def convertToDelta(spark: SparkSession, identifier: String): DeltaTable =
    throw Errors.unsupported("convertToDelta")
}
