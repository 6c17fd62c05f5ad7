package io.ferrolake.compat

import org.apache.spark.sql.{DataFrame, SQLContext}
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan
import org.apache.spark.sql.execution.streaming.{Sink, Source}
import org.apache.spark.sql.ferrolake.Plans
import org.apache.spark.sql.sources.{StreamSinkProvider, StreamSourceProvider}
import org.apache.spark.sql.streaming.OutputMode
import org.apache.spark.sql.types.StructType

/** A V1 sink, because Spark tells no other kind about `partitionBy`. */
abstract class BatchSink extends Sink {
  protected def write(spark: SparkSession, batchId: Long, rows: LogicalPlan): Unit

  final override def addBatch(batchId: Long, data: DataFrame): Unit =
    write(classic(data.sparkSession), batchId, Plans.computed(data))
}

/** A source that is written through a [[BatchSink]]. Its streams are read through DataSourceV2. */
trait V1Streams extends StreamSourceProvider with StreamSinkProvider {
  protected def sink(spark: SparkSession, options: Map[String, String], partitionBy: Seq[String],
      mode: OutputMode): BatchSink

  /** Spark found no other way to read the stream. */
  protected def refuseV1Source(spark: SparkSession): Nothing

  override def createSink(context: SQLContext, parameters: Map[String, String], partitionBy: Seq[String],
      mode: OutputMode): Sink = sink(classic(context.sparkSession), parameters, partitionBy, mode)

  override def createSource(context: SQLContext, metadataPath: String, schema: Option[StructType],
      provider: String, parameters: Map[String, String]): Source =
    refuseV1Source(classic(context.sparkSession))
}
