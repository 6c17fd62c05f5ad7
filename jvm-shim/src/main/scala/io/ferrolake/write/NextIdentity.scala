package io.ferrolake.write

import io.ferrolake.bridge.wire
import io.ferrolake.bridge.wire.Watermark
import org.apache.spark.TaskContext
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{LeafExpression, Nondeterministic}
import org.apache.spark.sql.catalyst.expressions.codegen.CodegenFallback
import org.apache.spark.sql.types.{DataType, LongType}
import org.apache.spark.util.AccumulatorV2

/** Task i of n takes the values i, i + n, i + 2n and so on of what is left of the sequence. */
private final case class NextIdentity(sequence: wire.Identity, used: Furthest)
    extends LeafExpression with Nondeterministic with CodegenFallback {
  @transient private var next, stride = 0L

  override def dataType: DataType = LongType
  override def nullable: Boolean = false
  override def stateful: Boolean = true

  override protected def initializeInternal(partition: Int): Unit = {
    next = partition.toLong
    stride = Option(TaskContext.get()).fold(1L)(_.numPartitions().toLong)
  }

  override protected def evalInternal(row: InternalRow): Any = {
    used.add(next)
    next += stride
    valueAfter(next - stride)
  }

  /** None unless a task has taken a value. */
  def watermark: Option[Watermark] =
    Option.unless(used.isZero)(Watermark(sequence.column, valueAfter(used.value)))

  private def valueAfter(skipped: Long): Long = {
    val first = sequence.last.fold(sequence.start)(Math.addExact(_, sequence.step))
    Math.addExact(first, Math.multiplyExact(skipped, sequence.step))
  }
}

/** -1 until a number is added. */
private final class Furthest(private var furthest: Long = -1) extends AccumulatorV2[Long, Long] {
  override def value: Long = furthest
  override def isZero: Boolean = furthest < 0
  override def copy(): Furthest = new Furthest(furthest)
  override def reset(): Unit = furthest = -1
  override def add(number: Long): Unit = furthest = furthest.max(number)
  override def merge(other: AccumulatorV2[Long, Long]): Unit = add(other.value)
}
