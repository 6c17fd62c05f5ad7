package io.ferrolake.write

import io.ferrolake.bridge.Errors
import org.apache.spark.TaskContext
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{LeafExpression, Nondeterministic}
import org.apache.spark.sql.catalyst.expressions.codegen.CodegenFallback
import org.apache.spark.sql.types.{DataType, LongType, MetadataBuilder, StructField}
import org.apache.spark.util.AccumulatorV2

/** The sequence of an identity column. `last` is the furthest value handed out so far. */
final case class Identity(start: Long, step: Long, last: Option[Long], takesValues: Boolean) {
  def valueAfter(skipped: Long): Long =
    Math.addExact(last.fold(start)(Math.addExact(_, step)), Math.multiplyExact(skipped, step))

  /** Past a value that need not be in the sequence. */
  def reaching(value: Long): Identity = {
    val distance = (BigInt(value) - start) * step.sign
    val reached = (BigInt(start) + (distance + step.abs - 1) / step.abs * step).bigInteger.longValueExact
    if (distance < 0 || last.exists(known => (BigInt(known) - reached) * step.sign >= 0)) this
    else copy(last = Some(reached))
  }

  def check(field: StructField): Unit = {
    if (field.dataType != LongType)
      throw Errors("DELTA_IDENTITY_COLUMNS_UNSUPPORTED_DATA_TYPE",
        s"The identity column ${field.name} must be a BIGINT.")
    if (step == 0)
      throw Errors("DELTA_IDENTITY_COLUMNS_ILLEGAL_STEP",
        s"The identity column ${field.name} cannot have the step 0.")
  }

  def on(field: StructField): StructField = {
    val metadata = new MetadataBuilder()
      .withMetadata(field.metadata)
      .putLong(Identity.Start, start)
      .putLong(Identity.Step, step)
      .putBoolean(Identity.TakesValues, takesValues)
    field.copy(
      metadata = last.fold(metadata.remove(Identity.Last))(metadata.putLong(Identity.Last, _)).build())
  }
}

object Identity {
  private val Start = "delta.identity.start"
  private val Step = "delta.identity.step"
  private val Last = "delta.identity.highWaterMark"
  private val TakesValues = "delta.identity.allowExplicitInsert"

  def of(field: StructField): Option[Identity] =
    Some(field.metadata).filter(_.contains(Start)).map { metadata =>
      Identity(metadata.getLong(Start), metadata.getLong(Step),
        Option.when(metadata.contains(Last))(metadata.getLong(Last)), metadata.getBoolean(TakesValues))
    }
}

/** Task i of n takes the values i, i + n, i + 2n and so on of what is left of the sequence. */
private final case class NextIdentity(sequence: Identity, used: Furthest)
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
    sequence.valueAfter(next - stride)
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
