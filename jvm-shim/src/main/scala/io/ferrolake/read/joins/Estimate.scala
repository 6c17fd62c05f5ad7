package io.ferrolake.read.joins

import io.ferrolake.compat.Stages
import io.ferrolake.read.{BytesPerRow, ScanNode}
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.plans.{InnerLike, LeftSemi}
import org.apache.spark.sql.execution.{FilterExec, SparkPlan}
import org.apache.spark.sql.execution.adaptive.ExchangeQueryStageExec
import org.apache.spark.sql.execution.exchange.{BroadcastExchangeLike, ReusedExchangeExec}
import org.apache.spark.sql.execution.joins.BaseJoinExec

/** A guess at a plan's rows, which decides only how fast a query is.
  *
  * @param scanned the rows of its largest table
  * @param share the part of those that filters and joins leave
  */
private final case class Estimate(scanned: Double, share: Double) {
  def rows: Double = scanned * share
}

/** @param keptByKeys for a scan's operator, the part of its rows that the keys of joins may leave */
private final class Estimates(keptByKeys: SparkPlan => Double) extends PredicateHelper {

  /** A broadcast is soon done, so it pays to hope that few of its rows pass, and to wait for the truth. */
  private val HopedShare = 0.01

  def of(plan: SparkPlan): Estimate = plan match {
    case ScanNode(scan) =>
      Estimate(scan.rowCount.max(1), shareOf(scan.query.exact ++ scan.query.hints) * keptByKeys(plan))
    case stage: ExchangeQueryStageExec =>
      val guess = of(stage.plan)
      Stages.rows(stage).fold(guess)(rows => guess.copy(share = rows / guess.scanned))
    case reused: ReusedExchangeExec => of(reused.child)
    case broadcast: BroadcastExchangeLike =>
      val guess = of(broadcast.child)
      if (guess.share < 1) guess.copy(share = guess.share.min(HopedShare)) else guess
    case FilterExec(condition, child) =>
      val all = of(child)
      all.copy(share = all.share * shareOf(splitConjunctivePredicates(condition)))
    case join: BaseJoinExec if !join.joinType.isInstanceOf[InnerLike] && join.joinType != LeftSemi =>
      of(join.left)
    case _ if plan.children.isEmpty =>
      val size = plan.logicalLink.map(_.stats)
      Estimate(size
          .fold(Double.MaxValue)(it => it.rowCount.fold(it.sizeInBytes.toDouble / BytesPerRow)(_.toDouble))
          .max(1), 1)
    case _ => plan.children.map(of).reduce((a, b) => Estimate(a.scanned.max(b.scanned), a.share * b.share))
  }

  private def shareOf(conditions: Seq[Expression]): Double = conditions.map {
    case _: IsNotNull | _: Not | _: Literal => 1.0
    case _: EqualTo | _: EqualNullSafe | _: In | _: InSet | _: StringPredicate | _: Like => 0.1
    case _ => 0.4
  }.product
}
