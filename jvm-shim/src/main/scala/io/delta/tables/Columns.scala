package io.delta.tables

import io.ferrolake.compat.SparkSession
import org.apache.spark.sql.Column
import org.apache.spark.sql.catalyst.analysis.UnresolvedAttribute
import org.apache.spark.sql.catalyst.expressions.Expression
import org.apache.spark.sql.catalyst.plans.logical.Assignment
import org.apache.spark.sql.ferrolake.Sessions
import org.apache.spark.sql.functions.expr

/** Turns the API's columns into the expressions that statements take. */
private[tables] final class Columns(val spark: SparkSession) {
  def expression(column: Column): Expression = Sessions.expression(spark, column)

  def assignments(set: collection.Map[String, Column]): Seq[Assignment] =
    set.toSeq.map { case (name, value) =>
      Assignment(UnresolvedAttribute.quotedString(name), expression(value))
    }
}

private[tables] object Columns {
  def parsed(set: collection.Map[String, String]): Map[String, Column] = set.map { case (name, value) =>
    (name, expr(value))
  }.toMap
}
