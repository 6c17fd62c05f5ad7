package io.ferrolake.table.settings

import org.apache.spark.SparkContext
import org.apache.spark.sql.ferrolake.Sessions

/** What one task may hold outside the heap, and how that is divided.
  *
  * A task that copies a table holds two batches of its scan, a copy of one, and the writer's buffers.
  */
final case class TaskMemory(bytes: Long) {
  def scanBatchBytes: Long = (bytes / 8).max(1 << 20).min(32 << 20)

  /** Such a batch is held twice, in buffers that double as they grow. */
  def sentBatchBytes: Long = (bytes / 24).max(256 << 10).min(8 << 20)

  /** Rust holds each in 32 bytes. */
  def joinKeys: Int = (scanBatchBytes / 32).toInt
  def writerBytes: Long = bytes / 8 * 5
}

object TaskMemory {

  /** Its share of half the overhead of the JVM that it runs in. */
  def of(context: SparkContext): TaskMemory = {
    val (conf, process) = (context.getConf, if (context.isLocal) "spark.driver" else "spark.executor")
    val byFactor =
      conf.getSizeAsMb(s"$process.memory", "1g") * conf.getDouble(s"$process.memoryOverheadFactor", 0.1)
    val least = conf.getSizeAsMb(s"$process.minMemoryOverhead", "384m")
    // Without a unit, these settings are in MiB.
    val overhead = conf.getSizeAsMb(s"$process.memoryOverhead", byFactor.toLong.max(least).toString) << 20
    TaskMemory((overhead / 2 / Sessions.tasksPerExecutor(context)).max(16L << 20).min(256L << 20))
  }
}
