package io.ferrolake.read

import io.ferrolake.bridge.wire.Units
import io.ferrolake.compat.SparkSession
import io.ferrolake.table.Definition
import io.ferrolake.table.settings.Options
import org.apache.spark.sql.connector.metric.CustomMetric
import org.apache.spark.sql.connector.read.{Batch, InputPartition, PartitionReaderFactory, Scan}
import org.apache.spark.sql.types.StructType

/** A scan whose tasks Rust planned and Rust reads. */
abstract class NativeScan(spark: SparkSession, table: Definition, columns: StructType, options: Options,
    work: Option[ScanWork] = None, testsEveryRow: Boolean = false)
    extends Scan {
  protected val spec: TaskReaders =
    TaskReaders(spark, table, columns, options, mayIgnoreFiles, work, testsEveryRow)

  protected def mayIgnoreFiles: Boolean = true

  override def readSchema: StructType = columns
  override def columnarSupportMode: Scan.ColumnarSupportMode =
    if (work.exists(_.inSpark.nonEmpty)) Scan.ColumnarSupportMode.UNSUPPORTED
    else Scan.ColumnarSupportMode.SUPPORTED
  override def supportedCustomMetrics: Array[CustomMetric] = ScanMetrics.all

  /** Batches with equal keys must give equal rows. The tasks are planned when Spark asks for them. */
  protected def batch(key: Any)(tasks: => (Seq[Units], TaskFilter)): Batch =
    NativeScan.Tasks(key, spec)(() => tasks)
}

private object NativeScan {
  private final case class Tasks(key: Any, createReaderFactory: PartitionReaderFactory)(plan: () => (
          Seq[Units], TaskFilter))
      extends Batch {
    override def planInputPartitions: Array[InputPartition] = (ScanTask.all _).tupled(plan())
  }
}
