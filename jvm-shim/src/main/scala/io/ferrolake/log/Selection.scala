package io.ferrolake.log

import io.ferrolake.bridge.{BatchReader, Core, Handle}
import io.ferrolake.bridge.Json.Node
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.types.DataType

/** The files of a snapshot that a filter may match. They stay in Rust. */
final class Selection(table: Definition, handle: Long)
    extends Handle("selection", handle, Core.on(table.store)) {

  /** Rust knows it by this selection's id. */
  private[log] var partitionTest = Option.empty[InternalRow => Boolean]

  def summary: Selection.Summary = {
    val json = ask("summary")
    Selection.Summary(json.long("files"), json.long("bytes"), json.lift("rows").map(_.asLong),
      json.long("tableFiles"))
  }

  /** Maps each distinct row of partition values. */
  def mapPartitions[T](convert: InternalRow => T): Seq[T] =
    BatchReader.mapRows(ask("partitions").asLong, table.partitionSchema.map(_.dataType))(convert)

  def retainPartitions(keep: InternalRow => Boolean): Unit = {
    partitionTest = Some(keep)
    ask("retainPartitions", "keep" -> mapPartitions(keep), "test" -> id)
  }

  def limit(rows: Int): Unit = ask("limit", "rows" -> rows)

  /** None unless the log proves the value, which is null if there are no values. */
  def extreme(column: Seq[String], dataType: DataType, isMax: Boolean): Option[Any] =
    ask("extreme", "column" -> column, "isMax" -> isMax).present.map { sender =>
      BatchReader
        .mapRows(sender.asLong, Seq(dataType))(row =>
          if (row.isNullAt(0)) null else InternalRow.copyValue(row.get(0, dataType)))
        .head
    }

  def tasks(packing: Map[String, Any]): Seq[Array[Byte]] = fetch("tasks", packing.toSeq: _*)
}

object Selection {

  /** @param rows None if a file has no row count */
  final case class Summary(files: Long, bytes: Long, rows: Option[Long], tableFiles: Long)
}
