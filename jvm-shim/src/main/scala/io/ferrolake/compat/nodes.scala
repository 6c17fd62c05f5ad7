package io.ferrolake.compat

import org.apache.spark.sql.catalyst.expressions.{Attribute, DirectShufflePartitionID, NamedExpression}
import org.apache.spark.sql.catalyst.plans.logical.{Aggregate, LogicalPlan, RepartitionByExpression}
import org.apache.spark.sql.catalyst.streaming.StreamingRelationV2
import org.apache.spark.sql.connector.catalog.Table
import org.apache.spark.sql.connector.read.Scan
import org.apache.spark.sql.execution.datasources.v2.{DataSourceV2Relation, DataSourceV2ScanRelation}
import org.apache.spark.sql.util.CaseInsensitiveStringMap

// Spark's plan nodes gain fields from version to version. These match them by the fields that all versions have.

object TableRelation {
  def unapply(relation: DataSourceV2Relation): Some[(Table, CaseInsensitiveStringMap)] =
    Some((relation.table, relation.options))
}

object StreamRelation {
  def unapply(relation: StreamingRelationV2): Some[(Table, CaseInsensitiveStringMap)] =
    Some((relation.table, relation.extraOptions))
}

object ScanRelation {
  def unapply(relation: DataSourceV2ScanRelation): Some[Scan] = Some(relation.scan)
}

/** An aggregate without GROUP BY. */
object GlobalAggregate {
  def unapply(aggregate: Aggregate): Option[(Seq[NamedExpression], LogicalPlan)] =
    Option.when(aggregate.groupingExpressions.isEmpty)((aggregate.aggregateExpressions, aggregate.child))
}

object ShuffleToTasks {

  /** Sends each row to the task whose number it has. */
  def apply(rows: LogicalPlan, task: Attribute, tasks: Int): LogicalPlan =
    RepartitionByExpression(Seq(DirectShufflePartitionID(task)), rows, tasks)
}
