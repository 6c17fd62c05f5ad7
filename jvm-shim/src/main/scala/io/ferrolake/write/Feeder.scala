package io.ferrolake.write

import scala.jdk.CollectionConverters._
import scala.util.Using

import io.ferrolake.bridge.BatchWriter
import io.ferrolake.bridge.wire.{ReceiverHandle, TaskOutput}
import io.ferrolake.compat.PartitionSort
import org.apache.spark.TaskContext
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.ferrolake.TaskState
import org.apache.spark.sql.types.DataType
import org.apache.spark.sql.vectorized.ColumnarBatch
import org.roaringbitmap.longlong.Roaring64NavigableMap

/** @param seen the numbers in the column after those that were written, if the rows had one */
private final case class TaskResult(output: Option[TaskOutput], seen: Array[Long] = Array.empty)

/** What a writing task does with its input. Once Rust has too many partitions open, the rest comes sorted. */
private final class Feeder(open: Int => ReceiverHandle, types: Seq[DataType], batchBytes: Long,
    sort: PartitionSort)
    extends Serializable {
  def batches(picks: Seq[Int])(task: TaskContext, input: Iterator[ColumnarBatch]): TaskResult =
    writing(task, input) { (writer, _) =>
      val picked = input.map(batch => new ColumnarBatch(picks.map(batch.column).toArray, batch.numRows))
      while (!writer.isCrowded && picked.hasNext) writer.write(picked.next())
      if (writer.isCrowded) sort(picked.flatMap(_.rowIterator.asScala)).foreach(writer.write)
    }

  def rows(isNumbered: Boolean)(task: TaskContext, input: Iterator[InternalRow]): TaskResult =
    writing(task, input) { (writer, seen) =>
      val width = types.size
      while (!writer.isCrowded && input.hasNext) {
        val row = input.next()
        if (isNumbered && !row.isNullAt(width)) seen.addLong(row.getLong(width))
        writer.write(row)
      }
      if (writer.isCrowded) sort(input).foreach(writer.write)
    }

  private def writing(task: TaskContext, input: Iterator[_])(write: (BatchWriter,
          Roaring64NavigableMap) => Unit): TaskResult =
    if (!input.hasNext) TaskResult(None)
    else
      Using.resource(new BatchWriter(open(task.partitionId()), types, batchBytes)) { writer =>
        val seen = new Roaring64NavigableMap
        write(writer, seen)
        val written = writer.finish()
        TaskState.recordOutput(task, written.rows, written.bytes)
        TaskResult(Some(written.output), seen.toArray)
      }
}
