package io.ferrolake.compat

import org.apache.spark.SparkThrowable
import org.apache.spark.sql.AnalysisException

/** Matches an error by its condition, without the part after a dot. */
object ErrorCondition {
  def unapply(error: SparkThrowable): Option[String] = Option(error.getCondition).map(_.takeWhile(_ != '.'))
}

/** The same for an error of analysis, with its message but not the plan that Spark prints after it. */
object AnalysisError {
  def unapply(error: AnalysisException): Option[(String, String)] =
    ErrorCondition.unapply(error).map((_, error.message))
}
