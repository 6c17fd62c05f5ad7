package io.ferrolake.table

import io.ferrolake.bridge.{BatchReader, wire}
import io.ferrolake.bridge.wire.SelectionHandle
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.types.DataType

/** The files of a snapshot that a filter may match. They stay in Rust. */
final class Selection(table: Definition, opened: SelectionHandle)
    extends SelectionHandle(opened.id, opened.core) {

  /** Rust knows it by this selection's id. */
  private[table] var partitionTest = Option.empty[InternalRow => Boolean]

  /** Maps each distinct row of partition values. */
  def mapPartitions[T](convert: InternalRow => T): Seq[T] =
    BatchReader.mapRows(partitions(), table.partitionSchema.map(_.dataType))(convert)

  def retainWhere(keep: InternalRow => Boolean): Unit = {
    partitionTest = Some(keep)
    retainPartitions(mapPartitions(keep))
  }

  /** None unless the log proves the value, which is null if there are no values. */
  def extremeValue(column: Seq[String], dataType: DataType, isMax: Boolean): Option[Any] =
    extreme(column, isMax).map { sender =>
      BatchReader
        .mapRows(sender, Seq(dataType))(row =>
          if (row.isNullAt(0)) null else InternalRow.copyValue(row.get(0, dataType)))
        .head
    }
}

object Selection {
  val AllRows: wire.Filter = wire.Filter.And(Nil)
}
