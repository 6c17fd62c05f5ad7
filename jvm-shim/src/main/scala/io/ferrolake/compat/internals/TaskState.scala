package org.apache.spark.sql.ferrolake

import java.util.concurrent.atomic.AtomicBoolean

import org.apache.spark.{SparkEnv, TaskContext, TaskKilledException}
import org.apache.spark.rdd.InputFileBlockHolder

/** What Spark keeps of the task that runs on this thread. */
object TaskState {
  def pageBytes: Long = SparkEnv.get.memoryManager.pageSizeBytes

  def killed(): Throwable =
    Option(TaskContext.get()).fold[Throwable](new InterruptedException("The statement was cancelled."))(
      task => new TaskKilledException(task.getKillReason().getOrElse("cancelled")))

  /** Tells whether the task has failed. Spark 3.5.0 has no `isFailed`. */
  def watchFailure(task: TaskContext): () => Boolean = {
    val hasFailed = new AtomicBoolean
    task.addTaskFailureListener((_: TaskContext, _: Throwable) => hasFailed.set(true))
    () => hasFailed.get
  }

  def setInputFile(uri: String, start: Long, length: Long): Unit =
    InputFileBlockHolder.set(uri, start, length)
  def unsetInputFile(): Unit = InputFileBlockHolder.unset()

  def countInput(task: TaskContext, rows: Long): Unit = task.taskMetrics().inputMetrics.incRecordsRead(rows)

  def recordOutput(task: TaskContext, rows: Long, bytes: Long): Unit = {
    task.taskMetrics().outputMetrics.setRecordsWritten(rows)
    task.taskMetrics().outputMetrics.setBytesWritten(bytes)
  }
}
