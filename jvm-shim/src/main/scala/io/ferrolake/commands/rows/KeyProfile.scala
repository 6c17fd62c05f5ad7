package io.ferrolake.commands.rows

import scala.collection.mutable

import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.util.TypeUtils
import org.apache.spark.sql.types._
import org.apache.spark.unsafe.types.UTF8String

/** An expression of the target and one of the source that must be equal for a match. */
private[commands] final case class JoinKey(target: Expression, source: Expression, matchesNull: Boolean)

/** The values that one key has in the source of a MERGE: their range, and all of them if they are few. */
private final class KeyProfile(dataType: DataType, limit: Int) extends Serializable {
  @transient private lazy val order = TypeUtils.getInterpretedOrdering(dataType)
  private var min, max: Any = null
  private var hasNull = false

  // Equal arrays, and the two zeros, are different objects.
  private var values =
    Option.unless(Seq(BinaryType, FloatType, DoubleType).contains(dataType))(mutable.HashSet.empty[Any])

  def add(value: Any): Unit = if (value == null) hasNull = true
  else {
    if (min == null || order.lt(value, min)) min = value
    if (max == null || order.gt(value, max)) max = value
    value match {
      case text: UTF8String if text.numBytes > KeyProfile.MaxListedBytes => values = None
      case _ => if (values.exists(_.addOne(value).size > limit)) values = None
    }
  }

  def addAll(other: KeyProfile): Unit = {
    if (other.values.isEmpty) values = None
    other.values.getOrElse(Seq(other.min, other.max).filter(_ != null)).foreach(add)
    hasNull ||= other.hasNull
  }

  def range(key: JoinKey): Expression = orNull(key,
    if (min == null) Literal.FalseLiteral
    else
      And(GreaterThanOrEqual(key.target, Literal(min, dataType)),
        LessThanOrEqual(key.target, Literal(max, dataType))))

  /** None if it would say little more than the range. */
  def list(key: JoinKey): Option[Expression] = values
    .filterNot(values =>
      (min, max) match {
        case (min: Number, max: Number) => max.doubleValue - min.doubleValue < 2.0 * values.size
        case _ => false
      })
    .map(values => orNull(key, InSet(key.target, values.toSet)))

  private def orNull(key: JoinKey, test: Expression) =
    if (key.matchesNull && hasNull) Or(IsNull(key.target), test) else test
}

private object KeyProfile {
  val MaxListed: Int = 1 << 18
  private val MaxListedBytes = 64

  def suits(dataType: DataType): Boolean = dataType match {
    case _: NumericType | StringType | BinaryType | BooleanType | DateType | TimestampType |
        TimestampNTZType =>
      true
    case _ => false
  }
}
