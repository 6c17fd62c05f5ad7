package io.ferrolake.read

import io.ferrolake.conf.Settings
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.connector.expressions.NamedReference
import org.apache.spark.sql.connector.expressions.aggregate.{Aggregation, CountStar, Max, Min}
import org.apache.spark.sql.connector.read.LocalScan
import org.apache.spark.sql.types.{DataType, LongType, StructField, StructType}

/** Answers `count(*)`, `min` and `max` from the log, where its statistics prove the answer. */
object LogAggregates {
  private final case class Extreme(column: Seq[String], dataType: DataType, isMax: Boolean)

  private final case class Answer(readSchema: StructType, row: InternalRow) extends LocalScan {
    override def rows: Array[InternalRow] = Array(row)
  }

  def answer(query: FileQuery, aggregation: Aggregation, settings: Settings): Option[LocalScan] = {
    def extreme(column: Any, isMax: Boolean): Option[Extreme] = for {
      names <- Some(column).collect { case reference: NamedReference => reference.fieldNames.toSeq }
      field <- query.snapshot.table.schema.find(field => names == Seq(field.name))
    } yield Extreme(names, field.dataType, isMax)

    // None is a count.
    val wanted = allOf(aggregation.aggregateExpressions.toSeq.map {
      case _: CountStar => Some(None)
      case min: Min => extreme(min.column, isMax = false).map(Some(_))
      case max: Max => extreme(max.column, isMax = true).map(Some(_))
      case _ => None
    })
    wanted
      .filter(_ => aggregation.groupByExpressions.isEmpty && settings.answersFromLog)
      .flatMap { wanted =>
        val values = query.select(settings, wanted.flatten.map(_.column)) { files =>
          allOf(wanted.map(
              _.fold[Option[Any]](files.summary.rows)(it => files.extreme(it.column, it.dataType, it.isMax))))
        }
        val fields = wanted.zipWithIndex.map { case (it, at) =>
          StructField(s"aggregate_$at", it.fold[DataType](LongType)(_.dataType))
        }
        values.map(row => Answer(StructType(fields), InternalRow.fromSeq(row)))
      }
  }

  private def allOf[T](options: Seq[Option[T]]): Option[Seq[T]] =
    Option.when(options.forall(_.nonEmpty))(options.flatten)
}
