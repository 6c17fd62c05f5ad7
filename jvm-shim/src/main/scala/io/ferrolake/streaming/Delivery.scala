package io.ferrolake.streaming

import scala.collection.mutable
import scala.collection.concurrent.TrieMap

import io.ferrolake.bridge.{Core, Errors, Json}
import io.ferrolake.bridge.Json.{obj, Node}
import io.ferrolake.storage.Store
import org.apache.spark.TaskContext
import org.apache.spark.sql.streaming.OutputMode

/** The table that a [[RowWriter]] appends to. The last three are JSON: the core's `Definition` and two of its specs. */
private final case class Destination(store: Store, location: String, table: String, write: String,
    commit: String)

/** What one task gives one table in an epoch. It is handed over when the task succeeds, whether a wrapper around the
  * writer opened and closed it once, several times or never.
  */
private final class Delivery private (task: TaskContext, batch: Batch, to: Destination) {
  private val outputs = mutable.Buffer.empty[Array[Byte]]

  private var isSpoiled = false
  private var isCommitted = false

  /** The mark for new files, unless the table has the epoch already. */
  def open(): Option[Any] = {
    val mark =
      Core.on(to.store).task("openEpoch", Array.empty, "epoch" -> epoch, "commit" -> commit).value.present
    isCommitted = mark.isEmpty
    mark
  }

  def add(output: Array[Byte]): Unit = synchronized(outputs += output)

  /** Rows that a writer took are gone, so the task must not succeed. */
  def spoil(): Unit = isSpoiled = true

  private def handOver(): Unit = if (!task.isFailed() && !task.isInterrupted() && !isCommitted) {
    if (isSpoiled)
      throw Errors("FERROLAKE_EPOCH_LOST",
        s"A RowWriter for ${to.location} failed in epoch ${batch.number}, but its task went on. Nothing was committed.")
    Core
      .on(to.store)
      .task("deliverEpoch", outputs.toArray.flatten, "epoch" -> epoch, "task" -> task.partitionId(),
        "commit" -> commit)
  }

  private def commit = Json.merged(to.commit, "parameters" -> batch.parameters(OutputMode.Append))

  /** The job group is the id of the query's run. */
  private def epoch = obj("table" -> Json.raw(to.table), "query" -> batch.queryId, "number" -> batch.number,
    "execution" -> s"${task.getLocalProperty("spark.jobGroup.id")}-${task.stageId()}",
    "tasks" -> task.numPartitions())
}

private object Delivery {
  private val running = TrieMap.empty[(Long, String), Delivery]

  def of(task: TaskContext, epoch: Long, to: Destination): Delivery = synchronized {
    val key = (task.taskAttemptId(), to.location)
    running.getOrElseUpdate(key, {
        val delivery = new Delivery(task, Batch.of(task.getLocalProperty, epoch), to)
        task.addTaskCompletionListener[Unit](_ => running.remove(key).foreach(_.handOver()))
        delivery
      })
  }
}
