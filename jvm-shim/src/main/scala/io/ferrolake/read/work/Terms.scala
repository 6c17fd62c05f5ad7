package io.ferrolake.read.work

import java.nio.charset.StandardCharsets.ISO_8859_1

import scala.collection.mutable

import io.ferrolake.bridge.wire
import io.ferrolake.bridge.wire.{Operation, Rounding, ValueKind}
import org.apache.spark.sql.types._
import org.apache.spark.unsafe.types.UTF8String

/** A place in a list of [[Terms]].
  *
  * @param isSure whether Rust has its value for every row
  */
private final case class Term(index: Long, isSure: Boolean)

/** Builds the list that Rust evaluates, in which equal terms stand once. */
private final class Terms {
  private val known = mutable.LinkedHashMap.empty[wire.Term, Term]

  def all: Seq[wire.Term] = known.keys.toSeq
  def size: Int = known.size

  def apply(operation: Operation, inputs: Term*): Term = add(operation, inputs, isSure = true)

  /** For an operation that may have no result for a row. */
  def doubtful(operation: Operation, inputs: Term*): Term = add(operation, inputs, isSure = false)

  def literal(kind: ValueKind, value: Option[String]): Term = apply(Operation.Literal(kind, value))
  def integer(value: BigInt): Term = literal(ValueKind.Integer, Some(value.toString))

  def plus(term: Term, value: Long): Term =
    if (value == 0) term else apply(Operation.Add, term, integer(value))
  def times(term: Term, factor: BigInt): Term =
    if (factor == 1) term else apply(Operation.Multiply, term, integer(factor))
  def over(term: Term, divisor: BigInt, rounding: Rounding = Rounding.Floor): Term =
    if (divisor == 1) term else apply(Operation.Divide(rounding), term, integer(divisor))

  /** Never negative. */
  def modulo(term: Term, divisor: Long): Term =
    apply(Operation.Subtract, term, times(over(term, divisor), divisor))
  def within(term: Term, limit: BigInt): Term = doubtful(Operation.Within(limit.toString), term)

  private def add(operation: Operation, inputs: Seq[Term], isSure: Boolean): Term =
    known.getOrElseUpdate(wire.Term(operation, inputs.map(_.index)),
      Term(known.size.toLong, isSure && inputs.forall(_.isSure)))
}

private object Terms {

  /** The allow-list of types. A string with a collation is not equal to `StringType`. */
  def kindOf(dataType: DataType): Option[ValueKind] = Some(dataType).collect {
    case BooleanType => ValueKind.Flag
    case ByteType | ShortType | IntegerType | LongType | DateType | TimestampType | TimestampNTZType =>
      ValueKind.Integer
    case decimal: DecimalType if decimal.scale >= 0 => ValueKind.Integer
    case FloatType | DoubleType => ValueKind.Real
    case StringType | BinaryType => ValueKind.Bytes
  }

  /** A value that is not null. */
  def spelled(value: Any, dataType: DataType): Option[String] = Some((dataType, value)).collect {
    case (_, flag: Boolean) => if (flag) "1" else "0"
    case (FloatType | DoubleType, number: Number) =>
      java.lang.Double.doubleToRawLongBits(number.doubleValue).toString
    case (of: DecimalType, decimal: Decimal) if decimal.toJavaBigDecimal.scale <= of.scale =>
      decimal.toJavaBigDecimal.setScale(of.scale).unscaledValue.toString
    case (_, number @ (_: Byte | _: Short | _: Int | _: Long)) => number.toString
    case (_, text: UTF8String) => new String(text.getBytes, ISO_8859_1)
    case (_, bytes: Array[Byte]) => new String(bytes, ISO_8859_1)
  }
}
