package io.ferrolake.streaming

import io.ferrolake.bridge.Errors
import io.ferrolake.commands.WriteBatch
import io.ferrolake.conf.Options
import io.ferrolake.storage.Location
import org.apache.spark.sql.DataFrame
import org.apache.spark.sql.classic.SparkSession
import org.apache.spark.sql.delta.SparkInternals
import org.apache.spark.sql.execution.streaming.Sink
import org.apache.spark.sql.streaming.OutputMode

/** A V1 sink, because Spark tells no other kind about `partitionBy`. */
final class LakeSink(root: Location, options: Options, partitionBy: Seq[String], mode: OutputMode)
    extends Sink {
  if (mode == OutputMode.Update)
    throw Errors("DELTA_UNSUPPORTED_OUTPUT_MODE", "A Delta table takes the output modes append and complete.")

  override def addBatch(batchId: Long, data: DataFrame): Unit = {
    val spark = data.sparkSession.asInstanceOf[SparkSession]
    WriteBatch(spark, root, Batch.current(spark, batchId), options, partitionBy, mode,
      SparkInternals.computed(data))
  }

  override def toString: String = s"DeltaSink[$root]"
}
