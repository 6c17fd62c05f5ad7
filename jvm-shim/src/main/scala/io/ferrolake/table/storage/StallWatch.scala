package io.ferrolake.table.storage

import scala.concurrent.duration._

import org.apache.spark.{FutureAction, TaskContext}
import org.apache.spark.sql.SparkSession

/** Spark cancels only jobs. So while the driver waits for a store, it keeps an idle job running in the caller's name. */
private[storage] final class StallWatch {
  private var jobs = Vector.empty[FutureAction[Unit]]
  private var next = Deadline.now

  def wasCancelled(): Boolean = TaskContext.get() == null && synchronized {
    // Those of an earlier wait say nothing of this one.
    if ((next + 1.second).isOverdue()) jobs = Vector.empty
    val isCancelled = jobs.flatMap(_.value).exists(_.failed.toOption.exists(StallWatch.isCancellation))
    jobs = jobs.filterNot(_.isCompleted)
    if (next.isOverdue()) {
      next = 1.second.fromNow
      // They overlap, so that no cancellation falls between two.
      if (jobs.size < 2 && !isCancelled) jobs ++= StallWatch.idleJob()
    }
    isCancelled
  }
}

private object StallWatch {

  /** Spark 3 has no class or condition for a cancellation. */
  private def isCancellation(error: Throwable) =
    Option(error.getMessage).exists(_.matches("(?s).*Job \\d+ cancelled.*"))

  private def idleJob() = SparkSession.getActiveSession.orElse(SparkSession.getDefaultSession).map { spark =>
    val context = spark.sparkContext
    context.submitJob[Int, Unit, Unit](context.parallelize(Seq(0), 1), _ => Thread.sleep(1500), Seq(0),
      (_, _) => (), ())
  }
}
