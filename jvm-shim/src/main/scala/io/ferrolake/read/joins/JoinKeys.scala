package io.ferrolake.read.joins

import io.ferrolake.compat.ScanRelation
import io.ferrolake.read.{Filters, LakeScan}
import org.apache.spark.sql.catalyst.expressions.{DynamicPruning, DynamicPruningSubquery, Expression, PredicateHelper}
import org.apache.spark.sql.catalyst.planning.PhysicalOperation
import org.apache.spark.sql.catalyst.plans.logical.{Filter, LogicalPlan}
import org.apache.spark.sql.execution.{SparkPlan, SparkStrategy}
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2ScanRelation

/** Lets a scan skip files by the keys that Spark offers it, as for partitions of its own tables. It is a strategy because no rule of an extension runs after Spark
  * has offered the keys.
  *
  * Several nodes of a plan can share a scan, so one that takes keys gets a scan of its own. Keys are declined where the
  * driver would need longer to gather them than the scan needs to read all its rows.
  */
object JoinKeys extends SparkStrategy with PredicateHelper {
  private val CheapKeyBytes = 1 << 20
  private val ScanBytesPerKeyByte = 8

  /** A larger scan always takes the keys, because the estimate of a filtered or joined side can be far too high. */
  private val MaxScanBytes = 64 << 20

  override def apply(plan: LogicalPlan): Seq[SparkPlan] = plan match {
    case PhysicalOperation(_, filters, relation @ ScanRelation(scan: LakeScan))
        if !scan.takesKeys && filters.exists(_.isInstanceOf[DynamicPruning]) =>
      Seq(planLater(plan.transformUp {
      case Filter(condition, child) =>
        Filters.passing(splitConjunctivePredicates(condition).filterNot(isCostly(relation)), child)
      case ScanRelation(_) => relation.copy(scan = scan.takingKeys)
    }))
    case _ => Nil
  }

  private[read] def namePartitions(keys: DynamicPruningSubquery, relation: LogicalPlan, scan: LakeScan)
      : Boolean =
    relation.output
      .filter(keys.pruningKey.references.contains)
      .exists(column => scan.isPartition(column.name))

  private def isCostly(relation: DataSourceV2ScanRelation)(filter: Expression): Boolean =
    (relation.scan, filter) match {
      case (scan: LakeScan, keys: DynamicPruningSubquery) =>
        val keyBytes = keys.buildQuery.stats.sizeInBytes
        !namePartitions(keys, relation, scan) && keyBytes > CheapKeyBytes &&
        relation.stats.sizeInBytes < (keyBytes * ScanBytesPerKeyByte).min(MaxScanBytes)
      case _ => false
    }
}
