package org.apache.spark.sql.delta

import org.apache.spark.SparkThrowable
import org.apache.spark.sql.AnalysisException
import org.apache.spark.sql.catalyst.trees.Origin

/** An error whose condition is not in Spark's catalogue, so Spark must not look it up there. */
trait DeltaThrowable extends SparkThrowable { self: Throwable =>
  protected def condition: String
  override def getCondition: String = condition
  override def getDefaultMessageTemplate: String = "<message>"
  override def getMessageParameters: java.util.Map[String, String] =
    java.util.Collections.singletonMap("message", getMessage.stripPrefix(s"[$condition] "))
}

class DeltaAnalysisException(protected val condition: String, message: String)
    extends AnalysisException(message, None, None, None, Some(condition)) with DeltaThrowable {

  /** Spark's version would return a plain AnalysisException. */
  override def withPosition(origin: Origin): AnalysisException = this
}

class DeltaArithmeticException(protected val condition: String, message: String)
    extends ArithmeticException(message) with DeltaThrowable

class DeltaIllegalArgumentException(protected val condition: String, message: String)
    extends IllegalArgumentException(message) with DeltaThrowable

class DeltaIllegalStateException(protected val condition: String, message: String)
    extends IllegalStateException(message) with DeltaThrowable

class DeltaUnsupportedOperationException(protected val condition: String, message: String)
    extends UnsupportedOperationException(message) with DeltaThrowable

class DeltaTableFeatureException(protected val condition: String, message: String)
    extends RuntimeException(message) with DeltaThrowable
