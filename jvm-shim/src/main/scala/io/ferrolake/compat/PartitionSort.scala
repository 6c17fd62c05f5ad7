package io.ferrolake.compat

import org.apache.spark.TaskContext
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.expressions.codegen.GenerateOrdering
import org.apache.spark.sql.execution.UnsafeExternalRowSorter
import org.apache.spark.sql.execution.UnsafeExternalRowSorter.PrefixComputer
import org.apache.spark.sql.ferrolake.TaskState
import org.apache.spark.sql.types.{DataType, StructField, StructType}
import org.apache.spark.util.collection.unsafe.sort.PrefixComparators

/** Brings the rows of each partition together, for a task that meets more partitions than it can have files open.
  * Spark does it, because it can spill, and encrypts what it spills if the job asks for that.
  */
final class PartitionSort(types: Seq[DataType], keys: Seq[Int]) extends Serializable {
  def apply(rows: Iterator[InternalRow]): Iterator[InternalRow] = {
    val columns = keys.map(at => BoundReference(at, types(at), nullable = true))
    val hash = new XxHash64(columns)
    val prefixes = new PrefixComputer {
      private val prefix = new PrefixComputer.Prefix
      override def computePrefix(row: InternalRow): PrefixComputer.Prefix = {
        prefix.value = hash.eval(row).asInstanceOf[Long]
        prefix
      }
    }
    val sorter = UnsafeExternalRowSorter.create(StructType(types.map(StructField("", _))),
      GenerateOrdering.generate(columns.map(SortOrder(_, Ascending))), PrefixComparators.LONG, prefixes,
      TaskState.pageBytes, false)
    TaskContext.get().addTaskCompletionListener[Unit](_ => sorter.cleanupResources())
    val flatten = UnsafeProjection.create(types.toArray)
    sorter.sort(rows.map(flatten(_)))
  }
}
