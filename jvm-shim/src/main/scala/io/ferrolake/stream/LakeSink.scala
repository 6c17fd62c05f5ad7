package io.ferrolake.stream

import io.ferrolake.bridge.Condition
import io.ferrolake.compat.{BatchSink, SparkSession}
import io.ferrolake.table.settings.Options
import io.ferrolake.table.storage.Location
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan
import org.apache.spark.sql.streaming.OutputMode

/** Where `writeStream` sends its batches. */
final class LakeSink(root: Location, options: Options, partitionBy: Seq[String], mode: OutputMode)
    extends BatchSink {
  if (mode == OutputMode.Update)
    throw Condition.OutputMode("A Delta table takes the output modes append and complete.")

  override protected def write(spark: SparkSession, batchId: Long, rows: LogicalPlan): Unit =
    WriteBatch(spark, root, Batch.current(spark, batchId), options, partitionBy, mode, rows)

  override def toString: String = s"DeltaSink[$root]"
}
