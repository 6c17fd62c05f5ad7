package io.ferrolake.stream

import io.ferrolake.bridge.Condition
import io.ferrolake.compat.classic
import io.ferrolake.table.settings.Options
import io.ferrolake.table.storage.Location
import org.apache.spark.sql.DataFrame
import org.apache.spark.sql.execution.streaming.Sink
import org.apache.spark.sql.ferrolake.Plans
import org.apache.spark.sql.streaming.OutputMode

/** A V1 sink, because Spark tells no other kind about `partitionBy`. */
final class LakeSink(root: Location, options: Options, partitionBy: Seq[String], mode: OutputMode)
    extends Sink {
  if (mode == OutputMode.Update)
    throw Condition.OutputMode("A Delta table takes the output modes append and complete.")

  override def addBatch(batchId: Long, data: DataFrame): Unit = {
    val spark = classic(data.sparkSession)
    WriteBatch(spark, root, Batch.current(spark, batchId), options, partitionBy, mode, Plans.computed(data))
  }

  override def toString: String = s"DeltaSink[$root]"
}
