package io.ferrolake.read.work

import io.ferrolake.bridge.wire.{Operation, Rounding, ValueKind}
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.ferrolake.Arithmetic.{isNullByZero, wraps}
import org.apache.spark.sql.types._

/** Spark's arithmetic and casts, in terms of integers without a size and of doubles. */
private final class Numbers(terms: Terms) {
  import Numbers._

  def operators: Translation.Operators = Function.unlift { case (expression, inputs) =>
    (expression, inputs, expression.children.map(_.dataType)) match {
      case (cast: Cast, Seq(input), Seq(from)) => converted(cast, input, from)
      case (_: UnscaledValue, Seq(input), _) => Some(input)
      case (_: UnaryMinus, Seq(input), Seq(of @ Exact(_))) => Some(negated(input, of))
      case (_: Abs, Seq(input), Seq(of @ Exact(_))) =>
        Some(terms(Operation.If, terms(Operation.Less, input, terms.integer(0)), negated(input, of), input))
      case (_: BinaryArithmetic, Seq(a, b), Seq(DoubleType, DoubleType)) => ofDoubles(expression, a, b)
      case (operator: BinaryArithmetic, Seq(a, b), Seq(Integral(_), Integral(_))) =>
        ofIntegers(operator, a, b)
      case (operator: BinaryArithmetic, Seq(a, b), Seq(left: DecimalType, right: DecimalType)) =>
        ofDecimals(operator, a, left.scale, b, right.scale)
      case _ => None
    }
  }

  def toDouble(input: Term, from: DataType): Option[Term] = Some(from).collect {
    case FloatType | DoubleType => input
    case Exact(decimal) => terms(Operation.ToDouble(decimal.scale), input)
  }

  private def converted(cast: Cast, input: Term, from: DataType): Option[Term] = (from, cast.dataType) match {
    case (_, DoubleType) => toDouble(input, from)
    case (BooleanType, Integral(_)) =>
      val number = terms(Operation.If, input, terms.integer(1), terms.integer(0))
      Some(terms(Operation.If, terms(Operation.IsNull, input), terms.literal(ValueKind.Integer, None),
        number))
    case (Integral(narrow), Integral(wide)) => Some(if (narrow <= wide) input else fitted(input, cast))
    case (decimal: DecimalType, to @ Integral(_)) =>
      Some(terms.within(terms.over(input, ten(decimal.scale), Rounding.TowardZero), greatest(to)))
    case (Exact(source), target: DecimalType) =>
      val result = rescaled(input, source.scale, target.scale)
      val fits =
        target.scale >= source.scale && target.precision - target.scale >= source.precision - source.scale
      Some(if (fits) result else terms.within(result, greatest(target)))
    case _ => None
  }

  private def ofDoubles(operator: Expression, a: Term, b: Term): Option[Term] = Some(operator).collect {
    case Plain(operation) => terms(operation, a, b)
    case _: Divide =>
      unlessByZero(operator, b, ValueKind.Real)(terms.doubtful(Operation.Divide(Rounding.Floor), a, b))
  }

  private def ofIntegers(operator: BinaryArithmetic, a: Term, b: Term): Option[Term] =
    Some(operator).collect {
      case Plain(operation) => fitted(terms(operation, a, b), operator)
      case _: Remainder if isPositive(operator.right) => terms(Operation.Remainder, a, b)
      case _: Remainder =>
        unlessByZero(operator, b, ValueKind.Integer)(terms.doubtful(Operation.Remainder, a, b))
      case _: IntegralDivide =>
        val quotient = terms(Operation.Divide(Rounding.TowardZero), a, b)
        if (isPositive(operator.right)) quotient
        else unlessByZero(operator, b, ValueKind.Integer)(terms.within(quotient, Long.MaxValue))
    }

  /** Spark rounds the true result once, half up. Only a type that it had to cut to 38 digits may not hold that. */
  private def ofDecimals(operator: BinaryArithmetic, a: Term, left: Int, b: Term, right: Int)
      : Option[Term] = {
    def finished(exact: Term, scale: Int, result: DecimalType) = {
      val rounded = rescaled(exact, scale, result.scale)
      if (result.precision < DecimalType.MAX_PRECISION) rounded else terms.within(rounded, greatest(result))
    }
    Some((operator, operator.dataType)).collect {
      case (_: Multiply, result: DecimalType) if left + right <= MaxScale =>
        finished(terms(Operation.Multiply, a, b), left + right, result)
      case (Plain(operation), result: DecimalType) if operation != Operation.Multiply =>
        val scale = left.max(right)
        finished(terms(operation, rescaled(a, left, scale), rescaled(b, right, scale)), scale, result)
      case (_: Divide, result: DecimalType)
          if left <= result.scale + right && result.scale + right <= MaxScale =>
        val quotient =
          terms(Operation.Divide(Rounding.HalfAwayFromZero), rescaled(a, left, result.scale + right), b)
        unlessByZero(operator, b, ValueKind.Integer)(terms.within(quotient, greatest(result)))
    }
  }

  /** Spark rounds a negated decimal to 34 digits. */
  private def negated(input: Term, dataType: DataType) =
    terms.within(terms.times(input, -1), greatest(dataType).min(ten(34) - 1))

  private def rescaled(input: Term, from: Int, to: Int) =
    if (to >= from) terms.times(input, ten(to - from))
    else terms.over(input, ten(from - to), Rounding.HalfAwayFromZero)

  private def fitted(result: Term, integer: Expression) =
    if (wraps(integer)) terms(Operation.Wrap(integer.dataType.defaultSize * 8), result)
    else terms.within(result, greatest(integer.dataType))

  private def unlessByZero(operator: Expression, divisor: Term, kind: ValueKind)(quotient: Term) =
    if (!isNullByZero(operator)) quotient
    else
      terms(Operation.If, terms(Operation.Equal, divisor, terms.literal(kind, Some("0"))),
        terms.literal(kind, None), quotient)
}

private object Numbers {

  /** With more digits after the point, everyday values would overflow 128 bits and send every batch back to Spark. */
  private val MaxScale = 24

  /** Of a decimal, unscaled. */
  def greatest(dataType: DataType): BigInt = dataType match {
    case decimal: DecimalType => ten(decimal.precision) - 1
    case integer => (BigInt(1) << (integer.defaultSize * 8 - 1)) - 1
  }

  private def ten(digits: Int): BigInt = BigInt(10).pow(digits)

  private def isPositive(expression: Expression): Boolean = expression match {
    case Literal(number: Number, _) => number.longValue > 0
    case _ => false
  }

  /** Gives its digits. */
  private object Integral {
    def unapply(dataType: DataType): Option[Int] =
      Option.when(Seq(ByteType, ShortType, IntegerType, LongType).contains(dataType))(
        greatest(dataType).toString.length)
  }

  /** Gives a decimal that holds every value. */
  private object Exact {
    def unapply(dataType: DataType): Option[DecimalType] = Some(dataType).collect {
      case decimal: DecimalType => decimal
      case Integral(digits) => DecimalType(digits, 0)
    }
  }

  private object Plain {
    def unapply(operator: Expression): Option[Operation] = Some(operator).collect {
      case _: Add => Operation.Add
      case _: Subtract => Operation.Subtract
      case _: Multiply => Operation.Multiply
    }
  }
}
