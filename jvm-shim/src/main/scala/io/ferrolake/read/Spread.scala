package io.ferrolake.read

import io.ferrolake.table.Selection
import org.apache.spark.sql.catalyst.expressions.{Ascending, BoundReference, InterpretedOrdering, SortOrder}
import org.apache.spark.sql.catalyst.plans.physical.HashPartitioning
import org.apache.spark.sql.types.StructType

/** Gives each task the partitions that a shuffle by some partition columns would, in the order of those columns. */
final case class Spread(columns: Seq[String], tasks: Int) {

  /** For each task, positions among the selection's partitions. */
  def of(files: Selection, partitioning: StructType): Seq[Seq[Long]] = {
    val keys = columns.map(name =>
      BoundReference(partitioning.fieldIndex(name), partitioning(name).dataType, nullable = true))
    val task = HashPartitioning(keys, tasks).partitionIdExpression
    val byTask = files
      .mapPartitions(_.copy())
      .zipWithIndex
      .sortBy(_._1)(new InterpretedOrdering(keys.map(SortOrder(_, Ascending))))
      .groupMap(partition => task.eval(partition._1).asInstanceOf[Int])(_._2.toLong)
    (0 until tasks).map(byTask.getOrElse(_, Nil))
  }
}
