package io.ferrolake.read

import io.ferrolake.bridge.wire.{ReadMetrics, Summary}
import org.apache.spark.sql.connector.metric.{CustomMetric, CustomSumMetric, CustomTaskMetric}

/** The figures of a scan in the SQL tab. Spark creates each by its class name. */
object ScanMetrics {
  sealed abstract class Sum(val name: String, val description: String) extends CustomSumMetric

  final class FilesRead extends Sum("numFiles", "number of files read")
  final class FilesSkipped extends Sum("numFilesSkipped", "number of files skipped")
  final class BytesRead extends Sum("bytesRead", "bytes read")
  final class RowGroupsSkipped extends Sum("rowGroupsSkipped", "row groups skipped")
  final class RowsSkipped extends Sum("rowsSkipped", "rows skipped inside files")
  final class RowsDeleted extends Sum("rowsDeleted", "rows dropped by deletion vectors")

  private final case class Value(name: String, value: Long) extends CustomTaskMetric

  def all: Array[CustomMetric] =
    Array(new FilesRead, new FilesSkipped, new BytesRead, new RowGroupsSkipped, new RowsSkipped,
      new RowsDeleted)

  def ofPlan(summary: Summary): Array[CustomTaskMetric] =
    Array(Value("numFiles", summary.files), Value("numFilesSkipped", summary.tableFiles - summary.files))

  def ofTask(read: ReadMetrics): Array[CustomTaskMetric] =
    Array(Value("bytesRead", read.bytesRead), Value("rowGroupsSkipped", read.rowGroupsSkipped),
      Value("rowsSkipped", read.rowsSkipped), Value("rowsDeleted", read.rowsDeleted))
}
