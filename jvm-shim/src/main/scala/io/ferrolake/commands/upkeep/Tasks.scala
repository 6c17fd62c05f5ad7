package io.ferrolake.commands.upkeep

import io.ferrolake.bridge.{Core, Json}
import io.ferrolake.storage.Store
import org.apache.spark.TaskContext
import org.apache.spark.sql.classic.SparkSession

/** Spark jobs whose tasks are each one call into Rust. */
private[upkeep] final class Tasks(spark: SparkSession, store: Store, title: String) {
  private val context = spark.sparkContext

  /** Returns each task's output. */
  def run(step: String, request: String, shares: Seq[Array[Byte]], fields: (String, Any)*): Seq[Array[Byte]] =
    if (shares.isEmpty) Nil
    else
      named(step) {
        val (store, json) = (this.store, Json.text(fields.toMap))
        context
          .parallelize(shares, shares.size)
          .map(Core
              .on(store)
              .task(request, _, Json.merged(json, "task" -> TaskContext.getPartitionId()).toSeq: _*)
              .attachments
              .head)
          .collect()
          .toSeq
      }

  /** Names the jobs in Spark's UI. They stay in the caller's group, and so are cancelled with it. */
  def named[T](step: String)(jobs: => T): T = {
    val outer = context.getLocalProperty("spark.job.description")
    context.setJobDescription(s"$title: $step")
    try jobs
    finally context.setJobDescription(outer)
  }
}
