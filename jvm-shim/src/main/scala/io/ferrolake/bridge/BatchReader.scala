package io.ferrolake.bridge

import scala.util.Using

import io.ferrolake.bridge.wire.SenderHandle
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.types.DataType
import org.apache.spark.sql.vectorized.{ColumnarBatch, ColumnVector}

/** Batches from Rust. Each is valid until the next one arrives or the reader is closed. */
final class BatchReader(sender: SenderHandle, val types: Seq[DataType])
    extends SenderHandle(sender.id, Core) {
  def next(): Option[ColumnarBatch] = nextOf(types)

  /** For a sender whose batches differ. `types` is evaluated once the batch is there. */
  def nextOf(types: => Seq[DataType]): Option[ColumnarBatch] =
    Some(Errors.translating(Native.nextBatch(id))).filter(_ != 0).map { batch =>
      val columns = types.zipWithIndex.map { case (dataType, at) =>
        new ArrowVector(dataType, ArrowLayout.child(batch, at), 0)
      }
      new ColumnarBatch(columns.toArray[ColumnVector], ArrowLayout.field(batch, ArrowLayout.Length).toInt)
    }

  def currentUnit: Int = Errors.translating(Native.currentUnit(id))
}

object BatchReader {

  /** Maps the rows of a sender's only batch. `convert` must copy what it keeps. */
  def mapRows[T](sender: SenderHandle, types: Seq[DataType])(convert: InternalRow => T): Seq[T] =
    Using.resource(new BatchReader(sender, types)) {
      _.next().toSeq.flatMap(batch => Vector.tabulate(batch.numRows)(row => convert(batch.getRow(row))))
    }
}
