package io.ferrolake.commands.upkeep

import scala.util.Try

import io.ferrolake.bridge.Condition
import io.ferrolake.commands.{Change, Results, Statement}
import io.ferrolake.compat.{AnalysisError, SparkSession}
import io.ferrolake.read.LakeTable
import io.ferrolake.table.{Snapshot, TimeTravel}
import org.apache.spark.sql.Row
import org.apache.spark.sql.catalyst.expressions.{Cast, Literal}
import org.apache.spark.sql.types.{StringType, StructType, TimestampType}

final class Restore(table: SparkSession => LakeTable, asked: TimeTravel) extends Statement {

  /** To restore the latest version is to do nothing. A table that cannot be found fails when the statement runs. */
  private lazy val isIdle = Try {
    val latest = Snapshot.required(table(SparkSession.active).writableRoot)
    asked.version(latest) == latest.version
  }.getOrElse(false)

  override def resultSchema: StructType = if (isIdle) new StructType else Results.ofMetrics(Restore.Metrics)

  override def run(spark: SparkSession): Seq[Row] = if (isIdle) Nil else restore(spark)

  private def restore(spark: SparkSession): Seq[Row] = Change.of(table(spark)) { transaction =>
    transaction.settings.refuseUnsupported("restores")
    val report = transaction.restore(find(transaction.base.get),
      checksFiles = !spark.sessionState.conf.ignoreMissingFiles)
    transaction.commitReport(report,
      "version" -> Some(asked).collect { case TimeTravel.Version(number) => number },
      "timestamp" -> Some(asked).collect { case TimeTravel.Time(micros) =>
        Cast(Literal(micros, TimestampType), StringType, Some(transaction.settings.zone)).eval().toString
      })
    Seq(Row.fromSeq(Restore.Metrics.map(report.metrics.get(_).asLong)))
  }

  /** A version past the retention will do, since its files are checked. */
  private def find(latest: Snapshot): Snapshot =
    try asked.resolve(latest, checksRetention = false)
    catch {
      case AnalysisError(name, message) if Restore.Conditions.contains(name) =>
        throw Restore.Conditions(name)(message.stripPrefix(s"[$name] "))
    }
}

private object Restore {
  private val Metrics = Seq("tableSizeAfterRestore", "numOfFilesAfterRestore", "numRemovedFiles",
    "numRestoredFiles", "removedFilesSize", "restoredFilesSize")

  private val Conditions = Map(Condition.VersionNotFound.name -> Condition.RestoreVersion,
    Condition.TimestampBeforeEarliest.name -> Condition.RestoreTooEarly,
    Condition.TimestampAfterLatest.name -> Condition.RestoreTooLate)
}
