package io.ferrolake.parser

import io.ferrolake.compat.SparkSession
import org.apache.spark.sql.catalyst.expressions.{Alias, Expression, Literal}
import org.apache.spark.sql.catalyst.plans.logical.{OneRowRelation, Project}
import org.apache.spark.sql.ferrolake.Plans
import org.apache.spark.sql.types.StringType

/** Where a statement takes a value, it takes any expression that has one: variables, functions and subqueries too. */
object Constants {
  def evaluate(spark: SparkSession, expression: Expression): Literal = expression match {
    case literal: Literal => literal
    case _ =>
      val query = spark.sessionState.executePlan(Project(Seq(Alias(expression, "value")()), OneRowRelation()))
      val dataType = query.analyzed.output.head.dataType
      Option.when(query.analyzed.deterministic)(query.executedPlan.executeTake(2)) match {
        case Some(Array(row)) => Literal(row.get(0, dataType), dataType)
        case _ =>
          throw Plans.error("INVALID_NON_DETERMINISTIC_EXPRESSIONS", "sqlExprs" -> expression.sql)
      }
  }

  def text(value: Literal): Option[String] =
    Option(value.value).filter(_ => value.dataType.isInstanceOf[StringType]).map(_.toString)
}
