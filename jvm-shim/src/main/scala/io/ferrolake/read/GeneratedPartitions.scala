package io.ferrolake.read

import io.ferrolake.bridge.wire
import io.ferrolake.compat.SparkSession
import io.ferrolake.table.Definition
import io.ferrolake.write.Scope
import org.apache.spark.sql.AnalysisException
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.types.DataTypeUtils
import org.apache.spark.sql.catalyst.util.CharVarcharUtils
import org.apache.spark.sql.catalyst.util.DateTimeConstants.MICROS_PER_HOUR
import org.apache.spark.sql.types._
import org.apache.spark.unsafe.types.UTF8String

/** Turns a bound on a column into one on the partition columns that are generated from it and rise with it. */
private final class GeneratedPartitions(spark: SparkSession, table: Definition) {
  import GeneratedPartitions._

  private lazy val rules: Seq[Generated] = {
    lazy val columns = DataTypeUtils.toAttributes(table.schema)
    for {
      wire.Rule(name, sql) <- table.generatedColumns if table.partitionSchema.names.contains(name)
      // CHAR pads the value that its rule gives.
      partition <- columns.find(_.name == name) if CharVarcharUtils.getRawType(partition.metadata).isEmpty
      // A rule that this Spark cannot read stops writes, but no read.
      rule <-
        try Some(new Scope(spark, columns).parsed(sql))
        catch { case _: AnalysisException => None }
      if rule.dataType == partition.dataType && rule.references.size == 1
    } yield Generated(partition, rule)
  }

  /** Each row that passes all of `filters` passes these. */
  def hints(filters: Seq[Expression]): Seq[Expression] = for {
    (column, value, isLower) <- filters.flatMap(boundsIn)
    fromColumn = rules.filter(
      _.rule.references.exists(it => it.name == column.name && it.dataType == column.dataType))
    rising <- fromColumn.filter(it => rises(it.rule)).map(Seq(_)) :+ calendar(fromColumn) if rising.nonEmpty
    at <- inAnyZone(value, isLower)
    hint <- ordered(rising, at, isLower)
  } yield hint
}

private object GeneratedPartitions {
  private final case class Generated(partition: Attribute, rule: Expression) {
    def valueAt(input: Literal): Literal = Literal(rule
        .transformUp {
          case _: Attribute => input
          case zoned: TimeZoneAwareExpression => zoned.withTimeZone("UTC")
        }
        .eval(), rule.dataType)
  }

  private val MaxZoneMicros = 18 * MICROS_PER_HOUR

  /** From the year 1600 to 9000, where no rule can overflow. */
  private val (firstDay, lastDay) = (-135140L, 2567655L)

  /** Each with whether it is a lower one. */
  private def boundsIn(filter: Expression): Seq[(Attribute, Literal, Boolean)] = filter match {
    case comparison @ BinaryComparison(column: Attribute, value: Literal) if value.value != null =>
      val sides = comparison match {
        case _: GreaterThan | _: GreaterThanOrEqual => Seq(true)
        case _: LessThan | _: LessThanOrEqual => Seq(false)
        case _: EqualTo | _: EqualNullSafe => Seq(true, false)
        case _ => Nil
      }
      sides.map((column, value, _))
    case BinaryComparison(value: Literal, column: Attribute) =>
      boundsIn(filter.withNewChildren(Seq(column, value))).map(bound => bound.copy(_3 = !bound._3))
    case _ => Nil
  }

  /** The allow-list of rules whose value never falls while their input rises. `date_format` is not one: Spark's legacy
    * formatter gives a year no sign.
    */
  private def rises(rule: Expression): Boolean = rule match {
    case column: Attribute => Seq(DateType, TimestampNTZType, StringType).contains(column.dataType)
    case Cast(_: Attribute, DateType, _, _) => isTime(rule)
    case Year(time) => isTime(time)
    case TruncDate(time, _: Literal) => isTime(time)
    case Substring(column: Attribute, IntegerLiteral(0 | 1), _: Literal) => column.dataType == StringType
    case _ => false
  }

  /** A column, or its date. */
  private def isTime(expression: Expression): Boolean = expression match {
    case column: Attribute => Seq(DateType, TimestampType, TimestampNTZType).contains(column.dataType)
    case Cast(column: Attribute, DateType, _, _) => isTime(column)
    case _ => false
  }

  /** A year, and as many of month, day and hour as follow it. Together they rise. */
  private def calendar(rules: Seq[Generated]): Seq[Generated] = {
    val parts = Seq(classOf[Year], classOf[Month], classOf[DayOfMonth], classOf[Hour])
      .map(part => rules.find(it => part.isInstance(it.rule) && isTime(it.rule.children.head)))
    Some(parts.takeWhile(_.nonEmpty).flatten).filter(_.size > 1).getOrElse(Nil)
  }

  /** The input for the rules in UTC. Each writer applied them in its own session's zone, which the log does not name. */
  private def inAnyZone(bound: Literal, isLower: Boolean): Option[Literal] = {
    def isUsual(days: Long) = firstDay <= days && days <= lastDay
    Some(bound).collect {
      case Literal(micros: Long, TimestampType) if isUsual(micros / 24 / MICROS_PER_HOUR) =>
        bound.copy(value = if (isLower) micros - MaxZoneMicros else micros + MaxZoneMicros)
      case Literal(micros: Long, TimestampNTZType) if isUsual(micros / 24 / MICROS_PER_HOUR) => bound
      case Literal(days: Int, DateType) if isUsual(days.toLong) => bound
      // In other bytes, characters may start at other places than in the rows' strings.
      case Literal(text: UTF8String, StringType) if text.getBytes.forall(_ >= 0) => bound
    }
  }

  /** That the partitions, as the digits of one number, are on the bound's side of their values at `input`. */
  private def ordered(digits: Seq[Generated], input: Literal, isLower: Boolean): Option[Expression] = {
    val values = digits.map(digit => (digit.partition, digit.valueAt(input)))
    Option.when(values.forall(_._2.value != null)) {
      val within = values.foldRight[Expression](Literal.TrueLiteral) { case ((column, value), rest) =>
        Or(if (isLower) GreaterThan(column, value) else LessThan(column, value),
          And(EqualTo(column, value), rest))
      }
      // The log has null for an empty string.
      Or(within, IsNull(digits.head.partition))
    }
  }
}
