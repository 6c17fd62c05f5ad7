package io.ferrolake.bridge

import io.delta.exceptions
import io.ferrolake.bridge.Json.Node
import io.ferrolake.compat.{IsSpark3, NamedError}
import org.apache.commons.lang3.exception.ExceptionUtils
import org.apache.spark.SparkException
import org.apache.spark.sql.delta.{DeltaAnalysisException, DeltaArithmeticException, DeltaIllegalArgumentException, DeltaIllegalStateException, DeltaTableFeatureException, DeltaThrowable, DeltaUnsupportedOperationException}
import org.apache.spark.sql.delta.schema.DeltaInvariantViolationException
import org.apache.spark.sql.ferrolake.TaskState

/** Gives each kind of [[Condition]] the exception class that delta-spark programs catch. */
object Errors {
  def unsupported(what: String): Throwable = Condition.Unsupported(s"$what is not supported by Ferrolake.")

  def named(condition: String): Condition = Condition.all.find(_.name == condition).get

  /** Adds the table to the message of an error of ours, unless a call further in has. */
  def about[T](table: => String)(work: => T): T =
    try work
    catch {
      case error: Throwable =>
        ExceptionUtils.getThrowables(error).collect { case own: DeltaThrowable => own.setTable(table) }
        throw error
    }

  /** Spark 3 replaces an IllegalArgumentException of ALTER TABLE by a SparkException without its condition. */
  def keptByAlterTable[T](work: => T): T =
    try work
    catch {
      case error: DeltaIllegalArgumentException if IsSpark3 =>
        throw new SparkException(error.getMessage, error, Some(error.getErrorClass),
          Map.empty[String, String])
    }

  private def joined(explanation: String, remedy: String) =
    if (remedy.isEmpty) explanation
    else s"${explanation.trim}${if (explanation.trim.endsWith(".")) "" else "."} $remedy"

  private[bridge] def exception(condition: Condition, explanation: String,
      parameters: Map[String, String] = Map.empty): Throwable = {
    val name = NamedError.reported(condition.name)
    val message = s"[$name] ${joined(explanation, condition.remedy)}"
    condition.kind match {
      case ErrorKind.Analysis => new DeltaAnalysisException(name, message)
      case ErrorKind.Arithmetic => new DeltaArithmeticException(name, message)
      case ErrorKind.Cancelled => TaskState.killed()
      case ErrorKind.ConcurrentAppend => new exceptions.ConcurrentAppendException(message)
      case ErrorKind.ConcurrentDeleteDelete => new exceptions.ConcurrentDeleteDeleteException(message)
      case ErrorKind.ConcurrentDeleteRead => new exceptions.ConcurrentDeleteReadException(message)
      case ErrorKind.ConcurrentTransaction => new exceptions.ConcurrentTransactionException(message)
      case ErrorKind.ConcurrentWrite => new exceptions.ConcurrentWriteException(message)
      case ErrorKind.IllegalArgument => new DeltaIllegalArgumentException(name, message)
      case ErrorKind.IllegalState => new DeltaIllegalStateException(name, message)
      case ErrorKind.InvariantViolation => new DeltaInvariantViolationException(name, message)
      case ErrorKind.MetadataChanged => new exceptions.MetadataChangedException(message)
      case ErrorKind.ProtocolChanged => new exceptions.ProtocolChangedException(message)
      case ErrorKind.Spark => new SparkException(message, null, Some(name), parameters)
      case ErrorKind.TableFeature => new DeltaTableFeatureException(name, message)
      case ErrorKind.UnsupportedOperation => new DeltaUnsupportedOperationException(name, message)
    }
  }

  /** A failure of Hadoop's goes back to the caller as it was thrown, for programs catch those classes too. */
  private[bridge] def translating[T](native: => T): T =
    try native
    catch {
      case error: NativeException =>
        val condition = named(error.condition)
        throw Option(error.getCause)
          .filter(_ => condition == Condition.Storage)
          .getOrElse(exception(condition, error.getMessage, Json.parse(error.parameters).stringMap))
    }
}
