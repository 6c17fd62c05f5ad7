package io.ferrolake.compat

import org.apache.spark.sql.catalyst.analysis.UnresolvedTable
import org.apache.spark.sql.catalyst.expressions.{Expression, VariableReference}
import org.apache.spark.sql.catalyst.plans.logical.{LogicalPlan, MergeIntoTable}
import org.apache.spark.sql.connector.catalog.{Column, TableCatalog, TableChange}
import org.apache.spark.sql.execution.{SparkPlan, SubqueryBroadcastExec}

/** The parts of statements and plans that Spark 3 lacks, or has in another form. */
object SinceSpark4 {

  def clusteringIn(change: TableChange): Option[Seq[Seq[String]]] = Some(change).collect {
    case cluster: TableChange.ClusterBy => cluster.clusteringColumns.toSeq.map(_.fieldNames.toSeq)
  }

  def identityOf(column: Column): Option[TableRequest.Identity] =
    Option(column.identityColumnSpec).map(it =>
      TableRequest.Identity(it.getStart, it.getStep, it.isAllowExplicitInsert))

  def hasCollation(properties: Map[String, String]): Boolean =
    properties.contains(TableCatalog.PROP_COLLATION)
  def isVariable(expression: Expression): Boolean = expression.isInstanceOf[VariableReference]
  def evolvesSchema(merge: MergeIntoTable): Boolean = merge.withSchemaEvolution
  def tableNamed(name: Seq[String], command: String): LogicalPlan = UnresolvedTable(name, command)

  def mergeWithoutClauses(target: LogicalPlan, source: LogicalPlan, on: Expression): MergeIntoTable =
    MergeIntoTable(target, source, on, Nil, Nil, Nil, withSchemaEvolution = false)

  private[compat] def keysIn(broadcast: SparkPlan, keys: Seq[Expression], at: Int): SparkPlan =
    SubqueryBroadcastExec("join keys", Seq(at), keys, broadcast)
}
