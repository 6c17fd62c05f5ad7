package io.delta.tables

import scala.annotation.varargs

import io.ferrolake.catalog.LakeTable
import io.ferrolake.commands.upkeep.{Goal, Optimize}
import org.apache.spark.sql.DataFrame
import org.apache.spark.sql.catalyst.analysis.UnresolvedAttribute
import org.apache.spark.sql.classic.SparkSession
import org.apache.spark.sql.delta.SparkInternals

/** An OPTIMIZE. Its result is one row: the table's path and the metrics. */
class DeltaOptimizeBuilder private[tables] (spark: SparkSession, table: LakeTable) {
  private var conditions = Seq.empty[String]

  /** Narrows it to the partitions for which this and all earlier conditions are true. */
  def where(partitionFilter: String): DeltaOptimizeBuilder = {
    conditions :+= partitionFilter
    this
  }

  def executeCompaction(): DataFrame = executeZOrderBy()

  @varargs def executeZOrderBy(columns: String*): DataFrame =
    SparkInternals.frame(spark,
      new Optimize(_ => table, conditions,
        Goal.Optimize(columns.map(UnresolvedAttribute.parseAttributeName), isFull = false)).plan)
}
