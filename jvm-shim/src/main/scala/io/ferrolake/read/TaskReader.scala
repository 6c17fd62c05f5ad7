package io.ferrolake.read

import io.ferrolake.bridge.{BatchReader, Core, Json}
import io.ferrolake.bridge.Json.Node
import io.ferrolake.conf.{Options, Settings}
import io.ferrolake.log.Definition
import io.ferrolake.storage.Store
import org.apache.hadoop.fs.{FileSystem, LocalFileSystem, Path}
import org.apache.spark.paths.SparkPath
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.classic.SparkSession
import org.apache.spark.sql.connector.metric.CustomTaskMetric
import org.apache.spark.sql.connector.read.{InputPartition, PartitionReader, PartitionReaderFactory}
import org.apache.spark.sql.delta.SparkInternals
import org.apache.spark.sql.types.StructType
import org.apache.spark.sql.vectorized.ColumnarBatch

/** @param units the parts of files to read, as Rust encoded them */
final class ScanTask(val index: Int, val units: Array[Byte], val filter: String) extends InputPartition

/** @param spec the fields of the core's `ScanSpec`, each as JSON */
final case class TaskReaders(columns: StructType, spec: Map[String, String])(store: Store)
    extends PartitionReaderFactory {
  override def supportColumnarReads(partition: InputPartition): Boolean = true

  override def createReader(partition: InputPartition): PartitionReader[InternalRow] =
    throw new IllegalStateException("Ferrolake's scans are columnar.")

  override def createColumnarReader(partition: InputPartition): PartitionReader[ColumnarBatch] = {
    val task = partition.asInstanceOf[ScanTask]
    val whole = (spec + ("filter" -> task.filter)).map { case (name, json) => name -> Json.raw(json) }
    val sender = Core.on(store).task("read", task.units, "spec" -> whole, "task" -> task.index).value.asLong
    new TaskReader(new BatchReader(sender, columns.map(_.dataType)), store)
  }
}

object TaskReaders {
  def ignoredFaults(spark: SparkSession, options: Options): Map[String, Boolean] = {
    val conf = spark.sessionState.conf
    Map("ignoreMissingFiles" -> conf.ignoreMissingFiles, "ignoreCorruptFiles" -> conf.ignoreCorruptFiles)
      .transform((option, default) => options.flag(option).getOrElse(default))
  }

  def apply(spark: SparkSession, table: Definition, columns: StructType, options: Options,
      mayIgnoreFiles: Boolean): TaskReaders = {
    val settings = new Settings(spark)
    val ignored = ignoredFaults(spark, options).transform((_, isAsked) => mayIgnoreFiles && isAsked)
    val spec = Json.obj("table" -> table.encoded, "columns" -> columns.json, "zone" -> settings.zone,
      "settings" -> settings.read(options)) ++ ignored
    TaskReaders(columns, spec.transform((_, value) => Json.text(value)))(table.store)
  }
}

/** Spark closes it when the task ends, however it ends. */
private final class TaskReader(batches: BatchReader, store: Store) extends PartitionReader[ColumnarBatch] {
  private var batch = Option.empty[ColumnarBatch]
  private var unit = -1
  private var metrics = Map.empty[String, Long].withDefaultValue(0L)
  private var isClosed = false

  override def get: ColumnarBatch = batch.get

  override def next(): Boolean = {
    batch = batches.next()
    if (batch.isEmpty) updateMetrics()
    else if (unit != batches.currentUnit) {
      unit = batches.currentUnit
      val file = ask("currentFile")
      val (start, end) = (file.get("bytes").long("start"), file.get("bytes").long("end"))
      SparkInternals.setInputFile(SparkPath.fromPath(new Path(file.get("path").asText)).urlEncoded, start,
        end - start)
      updateMetrics()
    }
    batch.nonEmpty
  }

  override def currentMetricsValues: Array[CustomTaskMetric] = ScanMetrics.ofTask(metrics)

  override def close(): Unit = if (!isClosed) {
    isClosed = true
    SparkInternals.unsetInputFile()
    batches.close()
  }

  private def ask(request: String) = Core.task(request, Array.empty, "sender" -> batches.id).value

  private def updateMetrics(): Unit = {
    val now = ask("readMetrics").stringMap.map { case (name, value) => name -> value.toLong }
    if (!store.readsThroughHadoop)
      TaskReader.hadoopCounters.incrementBytesRead(now("bytesRead") - metrics("bytesRead"))
    metrics = now
  }
}

private object TaskReader {

  /** Spark takes a task's input size from Hadoop's counters. */
  @annotation.nowarn("cat=deprecation")
  private val hadoopCounters = FileSystem.getStatistics("file", classOf[LocalFileSystem])
}
