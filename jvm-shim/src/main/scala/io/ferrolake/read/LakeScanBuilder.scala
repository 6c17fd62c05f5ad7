package io.ferrolake.read

import io.ferrolake.catalog.LakeTable
import io.ferrolake.conf.{Options, Settings}
import org.apache.spark.sql.catalyst.expressions.{AttributeReference, Expression, Unevaluable}
import org.apache.spark.sql.connector.expressions.aggregate.Aggregation
import org.apache.spark.sql.connector.expressions.filter.Predicate
import org.apache.spark.sql.connector.read.{Scan, SupportsPushDownAggregates, SupportsPushDownLimit, SupportsPushDownRequiredColumns}
import org.apache.spark.sql.internal.connector.SupportsPushDownCatalystFilters
import org.apache.spark.sql.types.StructType

/** Takes the columns, and the filters that Spark will still evaluate. */
abstract class HintedScanBuilder(all: StructType)
    extends SupportsPushDownCatalystFilters with SupportsPushDownRequiredColumns {
  protected var columns: StructType = all
  protected var hints: Seq[Expression] = Nil

  override def pruneColumns(required: StructType): Unit = columns = required
  override def pushedFilters: Array[Predicate] = Array.empty

  override def pushFilters(filters: Seq[Expression]): Seq[Expression] = {
    hints = filters.filter(_.deterministic)
    filters
  }
}

final class LakeScanBuilder(table: LakeTable, options: Options)
    extends HintedScanBuilder(table.schema) with SupportsPushDownLimit with SupportsPushDownAggregates {
  private val settings = new Settings(table.spark)
  private val snapshot = QuerySnapshots.of(table)
  private val partitions = snapshot.table.partitionSchema
  private var limit = Option.empty[Int]
  private var answer = Option.empty[Scan]

  private var exact = FileQuery.ofPartition(partitions, table.partition, settings.zone)

  override def pushFilters(filters: Seq[Expression]): Seq[Expression] = {
    val (onPartitions, others) = filters.partition { filter =>
      filter.deterministic && filter.references.nonEmpty && filter.references.forall(column =>
        partitions.names.contains(column.name)) &&
      !filter.exists(part => part.isInstanceOf[Unevaluable] && !part.isInstanceOf[AttributeReference])
    }
    exact ++= onPartitions
    super.pushFilters(others)
  }

  /** Spark offers a limit or an aggregate only when no filter is left to it. */
  override def pushLimit(rows: Int): Boolean = {
    limit = Some(rows)
    true
  }

  override def supportCompletePushDown(aggregation: Aggregation): Boolean =
    answer.nonEmpty || pushAggregation(aggregation)

  override def pushAggregation(aggregation: Aggregation): Boolean = {
    if (answer.isEmpty) answer = LogAggregates.answer(query, aggregation, settings)
    answer.nonEmpty
  }

  override def build(): Scan = answer.getOrElse(new LakeScan(table, query, columns, limit, options))

  private[read] def query: FileQuery = FileQuery(snapshot, exact, hints)
}
