package io.ferrolake.compat

import org.apache.spark.SparkThrowable
import org.apache.spark.sql.AnalysisException

/** An error whose condition is not in Spark's catalogue, so Spark must not look it up there. */
trait NamedError extends SparkThrowable { self: Throwable =>
  protected def condition: String
  override def getCondition: String = condition
  override def getDefaultMessageTemplate: String = "<message>"
  override def getMessageParameters: java.util.Map[String, String] =
    java.util.Collections.singletonMap("message", getMessage.stripPrefix(s"[$condition] "))
}

/** Matches an error by its condition, without the part after a dot. */
object ErrorCondition {
  def unapply(error: SparkThrowable): Option[String] = Option(error.getCondition).map(_.takeWhile(_ != '.'))
}

/** The same for an error of analysis, with its message but not the plan that Spark prints after it. */
object AnalysisError {
  def unapply(error: AnalysisException): Option[(String, String)] =
    ErrorCondition.unapply(error).map((_, error.message))
}
