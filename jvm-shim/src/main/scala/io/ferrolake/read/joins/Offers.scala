package io.ferrolake.read.joins

import io.ferrolake.read.{LakeScan, ScanNode}
import org.apache.spark.sql.catalyst.expressions.{Attribute, AttributeMap, AttributeSet, Expression}
import org.apache.spark.sql.catalyst.plans.{InnerLike, LeftSemi, RightOuter}
import org.apache.spark.sql.execution.{SparkPlan, SubqueryAdaptiveBroadcastExec, UnionExec}
import org.apache.spark.sql.execution.adaptive._
import org.apache.spark.sql.execution.aggregate.BaseAggregateExec
import org.apache.spark.sql.execution.exchange.{BroadcastExchangeLike, Exchange, ShuffleExchangeLike}
import org.apache.spark.sql.execution.joins.{BaseJoinExec, BroadcastHashJoinExec}

/** A scan that needs only the rows whose `column` is among a join's keys.
  *
  * @param exchange the one that ends the scan's stage, if it lies below the join
  * @param isExact whether an aggregate lies on the way. A group that kept only some of its rows could make a later
  *                expression fail, so the scan must then drop every other row.
  */
private final case class Receiver(node: SparkPlan, scan: LakeScan, column: Expression,
    exchange: Option[Exchange], isExact: Boolean)

private final case class Offer(source: KeySource, receiver: Receiver)

/** Finds which scans of a plan could take the keys of which of its joins. */
private final class Offers(plan: SparkPlan) {
  import KeyPaths._

  def all: Seq[Offer] = joinsIn(plan).flatMap { join =>
    val (narrowsLeft, narrowsRight) = dropsUnmatched(join)
    val (left, right) = (join.leftKeys.map((join.left, _)), join.rightKeys.map((join.right, _)))
    for {
      ((from, theirs), (to, ours)) <- right
        .zip(left)
        .filter(_ => narrowsLeft) ++ left.zip(right).filter(_ => narrowsRight)
      if isPlain(ours) && KeySource.suits(ours.dataType) && ours.dataType == theirs.dataType
      source <- sourceOf(join, from, theirs).toSeq
      receiver <- receivers(to, ours, None, isExact = false)
    } yield Offer(source, receiver)
  }

  /** Spark prunes partitions by these keys, but only while it finds their broadcast unchanged. */
  private lazy val pruningKeys =
    AttributeSet(plan.subqueriesAll.collect { case keys: SubqueryAdaptiveBroadcastExec =>
      keys.buildKeys
    }.flatten)

  /** Spark runs equal exchanges once, which other keys in each would prevent. A subquery that shares a broadcast tends to
    * share its joins too, and so its keys.
    */
  private lazy val shared: Set[SparkPlan] = {
    val subqueries = plan.subqueriesAll.flatMap(_.collect { case inner: AdaptiveSparkPlanExec =>
      inner.initialPlan
    })
    val forms = plan.collect { case it @ (_: Exchange | _: ExchangeQueryStageExec) => it.canonicalized } ++
      subqueries.flatMap(_.collect { case it: ShuffleExchangeLike => it.canonicalized })
    forms.diff(forms.distinct).toSet
  }

  private def prunesPartitions(node: SparkPlan) =
    node.isInstanceOf[BroadcastExchangeLike] && node.output.exists(pruningKeys.contains)

  private def joinsIn(node: SparkPlan): Seq[BaseJoinExec] = node match {
    case _ if prunesPartitions(node) => Nil
    // NOT IN: a null on either side decides.
    case join: BroadcastHashJoinExec if join.isNullAwareAntiJoin => node.children.flatMap(joinsIn)
    case join: BaseJoinExec => node.children.flatMap(joinsIn) :+ join
    case _ => node.children.flatMap(joinsIn)
  }

  private def sourceOf(parent: SparkPlan, node: SparkPlan, key: Expression): Option[KeySource] =
    (parent, node) match {
      case (join: BaseJoinExec, _: BroadcastQueryStageExec | _: BroadcastExchangeLike) =>
        val keys = if (join.left eq node) join.leftKeys else join.rightKeys
        val isListed = Some(join).collect { case hashed: BroadcastHashJoinExec =>
          !hashed.isNullAwareAntiJoin
        }
        Option.when(isListed.contains(true) && keys.contains(key))(new KeySource(node, key, Some(keys)))
      case _ if !isPlain(key) => None
      case (_, stage: BroadcastQueryStageExec) =>
        sourceOf(node, stage.broadcast.child, renamed(key, node, stage.broadcast))
      case (_, _: ShuffleQueryStageExec | _: ShuffleExchangeLike) => Some(new KeySource(node, key, None))
      case _ => origin(node, key).flatMap { case (child, inner) => sourceOf(node, child, inner) }
    }

  private def receivers(node: SparkPlan, key: Expression, exchange: Option[Exchange], isExact: Boolean)
      : Seq[Receiver] = {
    def within(children: Iterable[(SparkPlan, Expression)], exchange: Option[Exchange] = exchange) =
      children.toSeq.flatMap { case (child, inner) =>
        receivers(child, inner, exchange, isExact || node.isInstanceOf[BaseAggregateExec])
      }
    node match {
      case ScanNode(scan) =>
        scan
          .inTable(key, node.output)
          .toSeq
          .map(Receiver(node, scan, _, exchange, isExact || scan.aggregates))
      case _: Exchange if prunesPartitions(node) || shared(node.canonicalized) => Nil
      case lower: Exchange => within(origin(node, key), Some(lower))
      case union: UnionExec => within(union.children.map(child => (child, renamed(key, union, child))))
      case join: BaseJoinExec => within(origin(join, key).toSeq.flatMap(sidesOf(join, _)))
      case _ => within(origin(node, key))
    }
  }

  /** The side with the key, unless the join would make up for its lost rows, and a side that must equal it. */
  private def sidesOf(join: BaseJoinExec, own: (SparkPlan, Expression)): Seq[(SparkPlan, Expression)] = {
    val ((side, key), isLeft) = (own, own._1 eq join.left)
    val pairs = if (isLeft) join.leftKeys.zip(join.rightKeys) else join.rightKeys.zip(join.leftKeys)
    val equal = pairs.collect {
      case (ours, theirs) if ours.semanticEquals(key) && isPlain(theirs) =>
        (if (isLeft) join.right else join.left, theirs)
    }
    join.joinType match {
      case _: InnerLike | LeftSemi => (side, key) +: equal
      case RightOuter => Seq(own).filter(_ => !isLeft)
      case _ => Seq(own).filter(_ => isLeft && dropsUnmatched(join)._2)
    }
  }

  private def renamed(key: Expression, from: SparkPlan, to: SparkPlan): Expression = {
    val names = AttributeMap(from.output.zip(to.output))
    key.transformUp { case column: Attribute => names.getOrElse(column, column) }
  }
}
