package io.ferrolake.read.joins

import io.ferrolake.compat.{ScanRelation, SparkSession}
import io.ferrolake.read.{Filters, LakeScan}
import org.apache.spark.sql.catalyst.expressions.{AttributeSet, DynamicPruningSubquery, Expression, PredicateHelper}
import org.apache.spark.sql.catalyst.optimizer.{InjectRuntimeFilter, JoinSelectionHelper, PushDownPredicates}
import org.apache.spark.sql.catalyst.plans.logical.{Filter, Join, LogicalPlan}
import org.apache.spark.sql.catalyst.rules.Rule
import org.apache.spark.sql.catalyst.trees.TreePattern.DYNAMIC_PRUNING_SUBQUERY

/** Lets a shuffled join have Spark's Bloom filter.
  *
  * Spark adds none to a column that has been offered the join's keys, though only a broadcast ever delivers those.
  */
object IdleJoinKeys extends Rule[LogicalPlan] with JoinSelectionHelper with PredicateHelper {

  /** A rule that does nothing, from an extension's hook that Spark calls for each query. Only the session's
    * experimental rules run late enough, and a program may replace their list.
    */
  def installer(spark: SparkSession): Rule[LogicalPlan] = {
    val rules = spark.experimental
    if (!rules.extraOptimizations.contains(this)) rules.extraOptimizations :+= this
    Installed
  }

  private object Installed extends Rule[LogicalPlan] {
    override def apply(plan: LogicalPlan): LogicalPlan = plan
  }

  override def apply(plan: LogicalPlan): LogicalPlan = if (!plan.containsPattern(DYNAMIC_PRUNING_SUBQUERY))
    plan
  else {
    val hinted = AttributeSet(plan.flatMap {
      case join: Join =>
        Seq(join.left -> hintToBroadcastLeft(join.hint),
          join.right -> hintToBroadcastRight(join.hint)).collect { case (side, true) => side.output }.flatten
      case _ => Nil
    })
    val cleaned = plan.transformUp {
      case filter @ Filter(condition, relation @ ScanRelation(scan: LakeScan)) =>
        def isIdle(term: Expression) = term match {
          case keys: DynamicPruningSubquery =>
            keys.onlyInBroadcast && !JoinKeys.namePartitions(keys, relation, scan) &&
            !canBroadcastBySize(keys.buildQuery, conf) && !keys.buildKeys.exists(
              _.references.exists(hinted.contains))
          case _ => false
        }
        val (idle, kept) = splitConjunctivePredicates(condition).partition(isIdle)
        if (idle.isEmpty) filter else Filters.passing(kept, relation)
    }
    val filtered = if (cleaned.fastEquals(plan)) cleaned else InjectRuntimeFilter(cleaned)
    if (filtered.fastEquals(cleaned)) cleaned else PushDownPredicates(filtered)
  }
}
