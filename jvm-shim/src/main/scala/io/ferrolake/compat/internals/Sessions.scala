package org.apache.spark.sql.ferrolake

import org.apache.spark.SparkContext
import org.apache.spark.sql.Column
import org.apache.spark.sql.catalyst.expressions.Expression
import org.apache.spark.sql.classic.SparkSession

/** What a session and its cluster know. */
object Sessions {
  def copyOf(spark: SparkSession): SparkSession = spark.cloneSession()
  def expression(spark: SparkSession, column: Column): Expression = spark.expression(column)

  /** Unless its cores are set, an executor of a standalone cluster takes all of its machine's. */
  def tasksPerExecutor(context: SparkContext): Int = {
    val cores =
      if (context.isLocal) SparkContext.numDriverCores(context.master)
      else
        context.conf
          .getOption("spark.executor.cores")
          .map(_.toInt)
          .orElse(context.statusStore.executorList(activeOnly = true).map(_.totalCores).maxOption)
          .getOrElse(1)
    (cores / context.conf.getInt("spark.task.cpus", 1)).max(1)
  }
}
