package io.delta.tables

import scala.annotation.varargs

import io.ferrolake.commands.upkeep.Optimize
import io.ferrolake.compat.SparkSession
import io.ferrolake.read.LakeTable
import org.apache.spark.sql.DataFrame
import org.apache.spark.sql.catalyst.analysis.UnresolvedAttribute
import org.apache.spark.sql.ferrolake.Plans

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
    Plans.frame(spark,
      new Optimize(_ => table, conditions,
        Optimize.goal(spark, columns.map(UnresolvedAttribute.parseAttributeName), isFull = false)).plan)
}
