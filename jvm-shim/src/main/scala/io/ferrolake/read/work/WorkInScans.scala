package io.ferrolake.read.work

import io.ferrolake.bridge.{Encoded, wire}
import io.ferrolake.compat.{RowScan, ScanRelation, SparkSession}
import io.ferrolake.read.{Filters, LakeScan, ScanWork, described}
import io.ferrolake.table.settings.Settings
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.expressions.aggregate.{AggregateExpression, Partial}
import org.apache.spark.sql.catalyst.planning.PhysicalOperation
import org.apache.spark.sql.catalyst.plans.logical.{Aggregate, Filter, LogicalPlan, Project}
import org.apache.spark.sql.catalyst.types.DataTypeUtils
import org.apache.spark.sql.execution.{PlanLater, SparkPlan, SparkStrategy, TakeOrderedAndProjectExec}
import org.apache.spark.sql.execution.aggregate.BaseAggregateExec
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2ScanRelation

/** Moves filters, partial aggregates and the search for top rows into scans.
  *
  * It plans, and does not optimize, because Spark's rules must still see the filters: they add a join's keys and Bloom
  * filters only where a side has one.
  */
final class WorkInScans(spark: SparkSession) extends SparkStrategy with AliasHelper {
  import WorkInScans._

  private def planner = spark.sessionState.planner
  private def settings = new Settings(spark)

  override def apply(plan: LogicalPlan): Seq[SparkPlan] = (plan match {
    case aggregate: Aggregate =>
      rowsOf(aggregate.child).filterNot(_ => settings.hasComet).flatMap(aggregated(aggregate, _))
    case _: Project | _: Filter => rowsOf(plan).flatMap(filtered(_, None)).map(planLater)
    case _ => top(plan)
  }).toSeq

  private def rowsOf(plan: LogicalPlan): Option[Rows] = Some(plan).collect {
    case PhysicalOperation(shown, filters, relation @ ScanRelation(scan: LakeScan))
        if scan.work.isEmpty && filters.forall(_.deterministic) && settings.pushesDown =>
      Rows(shown, filters, relation, scan)
  }

  /** Spark plans the aggregate, and the scan takes the place of its lowest operator. Comet, which aggregates natively
    * itself, would give the rest of a plan back to Spark.
    */
  private def aggregated(aggregate: Aggregate, rows: Rows): Option[SparkPlan] = for {
    planned <- planner.Aggregation(aggregate).headOption
    first <- planned.collectFirst {
      case first: BaseAggregateExec
          if first.child.isInstanceOf[PlanLater] && first.requiredChildDistributionExpressions.isEmpty &&
            first.aggregateExpressions.forall(_.mode == Partial) =>
        first
    }
    keys = first.groupingExpressions.map(inScan(_, rows))
    functions = first.aggregateExpressions.map(inScan(_, rows).asInstanceOf[AggregateExpression])
    columns = rows.columnsOf(rows.filters ++ keys ++ functions)
    filters = (exactOf(rows.filters, new Translation(columns)).map(_._1) ++ rows.filters).distinct
    work <- new PartialAggregate(columns, filters, keys, functions).work(settings.memory.writerBytes)
    if work.types == first.output.map(_.dataType) && work.types.nonEmpty
  } yield planned.transformDown {
    case operator if operator eq first => RowScan(first.output, rows.scanOf(columns, work), rows.relation)
  }

  private def top(plan: LogicalPlan): Option[SparkPlan] = planner.SpecialLimits(plan).headOption.flatMap {
    case first: TakeOrderedAndProjectExec if first.limit > 0 && first.limit <= MaxTopRows =>
      for {
        rows <- Some(first.child).collect { case PlanLater(child) => child }.flatMap(rowsOf)
        if rows.shown.forall(_.deterministic) && !rows.scan.ignoresFiles
        order = first.sortOrder.head
        narrower <- filtered(rows,
          Some((order.copy(child = inScan(order.child, rows), sameOrderExpressions = Nil), first.limit)))
      } yield first.withNewChildren(Seq(planLater(narrower)))
    case _ => None
  }

  /** The same rows, from a scan that applies each filter for which Rust always has a value.
    *
    * @param wanted if given, the plan is one that may also leave out all but so many rows in this order
    */
  private def filtered(rows: Rows, wanted: Option[(SortOrder, Int)]): Option[LogicalPlan] = {
    val columns = rows.columnsOf(rows.shown ++ rows.filters)
    val translation = new Translation(columns)
    val exact = exactOf(rows.filters, translation)
    val others = rows.filters.diff(exact.map(_._1))
    val top = for {
      (order, count) <- wanted if others.isEmpty && Terms.kindOf(order.dataType).nonEmpty
      path <- translation.pathOf(order.child)
    } yield wire.Top(path, order.direction == Descending, order.nullOrdering == NullsFirst, count.toLong)
    Option.when(if (wanted.isEmpty) exact.nonEmpty else top.nonEmpty) {
      // Comet fails on some shuffles that lie straight over a scan.
      val above = if (settings.hasComet) rows.filters else others
      val output = rows.columnsOf(rows.shown ++ above)
      val condition =
        Option.when(exact.nonEmpty)(translation.terms(wire.Operation.And, exact.map(_._2): _*).index)
      val product = wire.WorkProduct.Rows(output.map(columns.indexOf(_).toLong), top)
      val work =
        ScanWork(Encoded.of(wire.Work(translation.terms.all, condition, product)), output.map(_.dataType),
          output.map(it => Some(columns.indexOf(it))), None)(described("ExactFilters" -> exact.map(_._1),
          "TopRows" -> wanted.toSeq.map { case (order, count) => s"$count by $order" }))
      // The log counts the rows of whole files.
      val scan = top.filter(_ => rows.filters.isEmpty).foldLeft(rows.scanOf(columns, work))(_.withTop(_))
      val scanned = rows.relation.copy(scan = scan, output = output)
      Project(rows.shown, Filters.passing(above, scanned))
    }
  }

  private def inScan(expression: Expression, rows: Rows): Expression =
    trimAliases(replaceAlias(expression, getAliasMap(rows.shown)))
}

private object WorkInScans {

  /** A task holds twice as many values while it looks for the bound. */
  private val MaxTopRows = 10000

  /** The filters that cannot fail, in one order however the query words them, so that equal scans stay equal. */
  private def exactOf(filters: Seq[Expression], translation: Translation) =
    filters.sortBy(unqualified).flatMap(filter => translation(filter).filter(_.isSure).map(filter -> _))

  private def unqualified(filter: Expression): String =
    filter.transform { case column: Attribute => column.withQualifier(Nil).withExprId(ExprId(0)) }.toString

  /** A scan with the operators that work on each row by itself. */
  private final case class Rows(shown: Seq[NamedExpression], filters: Seq[Expression],
      relation: DataSourceV2ScanRelation, scan: LakeScan) {
    def columnsOf(expressions: Seq[Expression]): Seq[AttributeReference] =
      relation.output.filter(AttributeSet(expressions).contains)

    def scanOf(columns: Seq[Attribute], work: ScanWork): LakeScan =
      scan.withColumns(DataTypeUtils.fromAttributes(columns), Some(work))
  }
}
