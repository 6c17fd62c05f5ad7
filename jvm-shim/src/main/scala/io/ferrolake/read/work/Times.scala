package io.ferrolake.read.work

import java.time.ZoneOffset

import io.ferrolake.bridge.wire.{DatePart, Operation}
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.util.DateTimeConstants._
import org.apache.spark.sql.types.{DataType, DateType, StringType, TimestampNTZType, TimestampType}

/** Spark's functions of dates and times, in terms of days and microseconds. */
private final class Times(terms: Terms) {
  import Times._

  def operators: Translation.Operators = Function.unlift { case (expression, inputs) =>
    ofDates
      .lift((expression, inputs))
      .orElse((expression, inputs) match {
        case (TruncDate(_, Named(unit)), date +: _) => startOf(unit, terms.within(date, FarDay))
        case (zoned: TimeZoneAwareExpression, _ :+ input) =>
          val from = zoned.children.last.dataType
          zoneOf(zoned, from).flatMap(ofTimes(zoned, input, from, _))
        case _ => None
      })
  }

  private def ofDates: Translation.Operators = {
    case (_: Year, Seq(date)) => part(DatePart.Year, date)
    case (_: Quarter, Seq(date)) => terms.over(terms.plus(part(DatePart.Month, date), 2), 3)
    case (_: Month, Seq(date)) => part(DatePart.Month, date)
    case (_: DayOfMonth, Seq(date)) => part(DatePart.Day, date)
    case (_: DayOfYear, Seq(date)) => part(DatePart.DayOfYear, date)
    case (_: WeekDay, Seq(date)) => sinceMonday(date)
    case (_: DayOfWeek, Seq(date)) => terms.plus(terms.modulo(terms.plus(date, 4), 7), 1)
    case (_: UnixDate, Seq(date)) => date
    case (_: DateAdd, Seq(date, days)) => terms.within(terms(Operation.Add, date, days), Int.MaxValue)
    case (_: DateSub | _: DateDiff, Seq(date, days)) =>
      terms.within(terms(Operation.Subtract, date, days), Int.MaxValue)
  }

  private def ofTimes(expression: Expression, input: Term, from: DataType, zone: Zone): Option[Term] = {
    def local = zone.local(terms, input)
    def instant(units: Term, micros: Long) =
      terms.within(zone.instant(terms, terms.times(units, micros)), FarMicros)
    (expression, from, expression.dataType) match {
      case (_: Cast, TimestampType | TimestampNTZType, DateType) => Some(terms.over(local, MICROS_PER_DAY))
      case (_: Cast, DateType, TimestampType | TimestampNTZType) => Some(instant(input, MICROS_PER_DAY))
      case (_: Hour, _, _) => Some(terms.modulo(terms.over(local, MICROS_PER_HOUR), 24))
      case (_: Minute, _, _) => Some(terms.modulo(terms.over(local, MICROS_PER_MINUTE), 60))
      case (TruncTimestamp(Named("hour"), _, _), TimestampType, _) if zone.isFixed =>
        Some(instant(terms.over(local, MICROS_PER_HOUR), MICROS_PER_HOUR))
      case (TruncTimestamp(Named(unit), _, _), TimestampType, _) =>
        val date = terms.over(local, MICROS_PER_DAY)
        (if (unit == "day") Some(date) else startOf(unit, date)).map(instant(_, MICROS_PER_DAY))
      case _ => None
    }
  }

  private def startOf(unit: String, date: Term): Option[Term] = Some(unit)
    .collect {
      case "year" => terms.plus(part(DatePart.DayOfYear, date), -1)
      case "month" | "mm" => terms.plus(part(DatePart.Day, date), -1)
      case "week" => sinceMonday(date)
    }
    .map(terms(Operation.Subtract, date, _))

  private def part(which: DatePart, date: Term) = terms(Operation.PartOfDate(which), date)

  /** Day zero was a Thursday. */
  private def sinceMonday(date: Term) = terms.modulo(terms.plus(date, 3), 7)
}

private object Times {

  /** Beyond these, Spark's own steps may overflow. */
  private val FarDay = 2000000000
  private val FarMicros = 9000000000000000000L

  private def zoneOf(expression: TimeZoneAwareExpression, from: DataType): Option[Zone] =
    if (from != TimestampType && expression.dataType != TimestampType) Some(Zone.of(ZoneOffset.UTC))
    else expression.timeZoneId.map(_ => Zone.of(expression.zoneId))

  private object Named {
    def unapply(unit: Expression): Option[String] = Some(unit).collect {
      case Literal(text, StringType) if text != null => text.toString.toLowerCase(java.util.Locale.ROOT)
    }
  }
}
