package io.ferrolake.stream

import io.ferrolake.bridge.Errors
import io.ferrolake.table.settings.Options
import org.apache.spark.sql.SparkSession
import org.apache.spark.sql.streaming.OutputMode

/** A micro-batch, known by ids that last across restarts of its query. */
final case class Batch(queryId: String, number: Long) {

  /** `options`, so that a table takes the batch once. */
  def once(options: Options): Options =
    options.updated("txnAppId" -> queryId, "txnVersion" -> number.toString)

  def parameters(mode: OutputMode): Map[String, String] =
    Map("outputMode" -> mode.toString, "queryId" -> queryId, "epochId" -> number.toString)
}

object Batch {
  val Operation: String = "STREAMING UPDATE"

  def current(spark: SparkSession, number: Long): Batch = of(spark.sparkContext.getLocalProperty, number)

  private[stream] def of(property: String => String, number: Long): Batch =
    Batch(Option(property("sql.streaming.queryId")).getOrElse(
        throw Errors.unsupported("Writing a batch from outside a streaming query")), number)
}
