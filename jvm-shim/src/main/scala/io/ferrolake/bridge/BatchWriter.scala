package io.ferrolake.bridge

import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.types.DataType
import org.apache.spark.sql.vectorized.ColumnVector

/** Hands rows or columns to a receiver in Rust. Closing it before `finish` deletes what it wrote. */
final class BatchWriter(receiver: Long, types: Seq[DataType]) extends Handle("receiver", receiver) {
  private[this] val arena = new Arena
  private[this] val header, bufferList, childList = arena.buffer()
  private[this] val builders = types.map(ArrayBuilder(_, arena)).toArray
  private[this] var pendingRows = 0

  def write(row: InternalRow): Unit = {
    ArrayBuilder.appendRow(builders, row)
    pendingRows += 1
    if (pendingRows == BatchWriter.MaxRows || arena.variableBytes > BatchWriter.MaxBytes) flush()
  }

  /** Columns that a scan lent go back to Rust as they are. */
  def write(columns: Seq[ColumnVector], rows: Int): Unit = send(rows,
    columns.zip(builders).map {
      case (lent: ArrowVector, _) => lent.address
      case (column, builder) =>
        builder.fill(column, rows)
        builder.lend()
    })

  def finish(): Core.Answer = {
    flush()
    Core.task("finish", Array.empty, "receiver" -> id)
  }

  private def flush(): Unit = send(pendingRows, builders.map(_.lend()).toSeq)

  private def send(rows: Int, columns: Seq[Long]): Unit = if (rows > 0) {
    val batch = header.fill(Seq(rows.toLong, 0, 0, 1, columns.size.toLong, bufferList.fill(Seq(0)),
      childList.fill(columns), 0, 0, 0))
    Core.translating(Native.writeBatch(id, batch))
    builders.foreach(_.clear())
    pendingRows = 0
    arena.variableBytes = 0
  }

  override def close(): Unit = try super.close()
  finally arena.close()
}

private object BatchWriter {
  private final val MaxRows = 4096
  private final val MaxBytes = 8 << 20
}
