package io.ferrolake.bridge

import io.ferrolake.bridge.wire.{ReceiverHandle, Written}
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.types.DataType
import org.apache.spark.sql.vectorized.ColumnarBatch

/** Hands rows or columns to a receiver in Rust. Closing it before `finish` deletes what it wrote.
  *
  * @param batchBytes about how much to gather before it is handed over
  */
final class BatchWriter(receiver: ReceiverHandle, types: Seq[DataType], batchBytes: Long)
    extends ReceiverHandle(receiver.id, Core) {
  private[this] var arena = new Arena
  private[this] var builders = types.map(ArrayBuilder(_, arena)).toArray
  private[this] val headers = new Arena
  private[this] val header, bufferList, childList = headers.buffer()
  private[this] val maxRows =
    (batchBytes / types.map(ArrowLayout.rowBytes).sum.max(1)).max(1).min(BatchWriter.MaxRows).toInt
  private[this] var pendingRows = 0
  private[this] var crowded = false

  /** How many rows of Spark's vectors to try at once. */
  private[this] var sliceRows = maxRows

  /** Whether the rest of the rows should come sorted by their partition. */
  def isCrowded: Boolean = crowded

  def write(row: InternalRow): Unit = {
    ArrayBuilder.appendRow(builders, row)
    pendingRows += 1
    if (pendingRows == maxRows || arena.variableBytes > batchBytes) flush()
  }

  /** Columns that a scan lent go back to Rust as they are. Others are copied, in slices that fit. */
  def write(batch: ColumnarBatch): Unit = {
    val columns = Vector.tabulate(batch.numCols)(batch.column)
    val lent = columns.collect { case own: ArrowVector => own.address }
    var done = if (lent.size == columns.size) batch.numRows else 0
    send(done, lent)
    while (done < batch.numRows) {
      val rows = sliceRows.min(batch.numRows - done)
      arena.limit = if (rows == 1) Long.MaxValue else 2 * batchBytes
      try {
        builders.lazyZip(columns).foreach(_.fill(_, done, rows))
        if (arena.variableBytes < batchBytes / 2) sliceRows = (2 * sliceRows).min(maxRows)
        pendingRows = rows
        done += rows
        flush()
      } catch {
        case Arena.Full =>
          sliceRows = (rows / 4).max(1)
          reset()
      }
    }
    arena.limit = Long.MaxValue
  }

  override def finish(): Written = {
    flush()
    super.finish()
  }

  private def flush(): Unit = send(pendingRows, builders.map(_.lend()).toSeq)

  private def send(rows: Int, columns: Seq[Long]): Unit = if (rows > 0) {
    val batch = header.fill(Seq(rows.toLong, 0, 0, 1, columns.size.toLong, bufferList.fill(Seq(0)),
      childList.fill(columns), 0, 0, 0))
    crowded = Errors.translating(Native.writeBatch(id, batch))
    reset()
  }

  /** Each column keeps room for its largest batch. They may have had those at different times. */
  private def reset(): Unit = {
    pendingRows = 0
    if (arena.heldBytes > 4 * batchBytes + (types.size << 10)) {
      arena.close()
      arena = new Arena
      builders = types.map(ArrayBuilder(_, arena)).toArray
    } else {
      builders.foreach(_.clear())
      arena.variableBytes = 0
    }
  }

  override def close(): Unit = try super.close()
  finally Seq(arena, headers).foreach(_.close())
}

private object BatchWriter {
  private final val MaxRows = 4096L
}
