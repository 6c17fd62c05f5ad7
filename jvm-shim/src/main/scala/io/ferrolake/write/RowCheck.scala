package io.ferrolake.write

import io.ferrolake.bridge.{Condition, ErrorKind}
import org.apache.spark.sql.catalyst.expressions.{Expression, If, Literal}
import org.apache.spark.sql.catalyst.expressions.objects.StaticInvoke
import org.apache.spark.sql.catalyst.plans.logical.{Filter, LogicalPlan}
import org.apache.spark.sql.types.BooleanType
import org.apache.spark.unsafe.types.UTF8String

/** Fails a query at the first row for which a rule is false or null. */
object RowCheck {
  def apply(rows: LogicalPlan, rule: Expression, condition: Condition, explanation: Expression)
      : LogicalPlan = {
    // Not deterministic, so that Spark neither evaluates it early nor moves it below other filters.
    val failure = StaticInvoke(getClass, BooleanType, "fail",
      Seq(Literal(condition.name), Literal(condition.kind.toString), explanation), isDeterministic = false)
    Filter(If(rule, Literal.TrueLiteral, failure), rows)
  }

  def fail(name: UTF8String, kind: UTF8String, explanation: UTF8String): Boolean =
    throw Condition(name.toString, ErrorKind.named(kind.toString))(explanation.toString)
}
