package org.apache.spark.sql.ferrolake

import org.apache.spark.sql.catalyst.expressions.{BinaryArithmetic, Cast, EvalMode, Expression}
import org.apache.spark.sql.catalyst.expressions.aggregate.Sum

/** How an expression treats a result that does not exist. */
object Arithmetic {

  /** Whether its integers wrap around, and a division by zero is null, as without ANSI mode. */
  def isLenient(expression: Expression): Boolean = expression match {
    case operator: BinaryArithmetic => operator.evalContext.evalMode == EvalMode.LEGACY
    case sum: Sum => sum.evalContext.evalMode == EvalMode.LEGACY
    case cast: Cast => cast.evalMode == EvalMode.LEGACY
    case _ => false
  }
}
