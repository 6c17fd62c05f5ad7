package io.ferrolake.bridge

import scala.util.Using

import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.types.DataType
import org.apache.spark.sql.vectorized.{ColumnVector, ColumnarBatch}

/** Batches from Rust. Each is valid until the next one arrives or the reader is closed. */
final class BatchReader(sender: Long, types: Seq[DataType]) extends Handle("sender", sender) {
  def next(): Option[ColumnarBatch] =
    Some(Core.translating(Native.nextBatch(id))).filter(_ != 0).map { batch =>
      val columns = types.zipWithIndex.map { case (dataType, at) =>
        new ArrowVector(dataType, ArrowLayout.child(batch, at), 0)
      }
      new ColumnarBatch(columns.toArray[ColumnVector], ArrowLayout.field(batch, ArrowLayout.Length).toInt)
    }

  def currentUnit: Int = Core.translating(Native.currentUnit(id))
}

object BatchReader {

  /** Maps the rows of a sender's only batch. `convert` must copy what it keeps. */
  def mapRows[T](sender: Long, types: Seq[DataType])(convert: InternalRow => T): Seq[T] =
    Using.resource(new BatchReader(sender, types)) {
      _.next().toSeq.flatMap(batch => Vector.tabulate(batch.numRows)(row => convert(batch.getRow(row))))
    }
}
