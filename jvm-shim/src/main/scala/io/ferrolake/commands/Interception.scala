package io.ferrolake.commands

import io.ferrolake.bridge.Errors
import io.ferrolake.catalog.{LakeTable, Names, StagedLakeTable}
import io.ferrolake.commands.rows.{Delete, Merge, Update}
import io.ferrolake.conf.Options
import io.ferrolake.read.ScannedTable
import org.apache.spark.sql.catalyst.analysis.{EliminateSubqueryAliases, ResolvedTable, UnresolvedPartitionSpec}
import org.apache.spark.sql.catalyst.expressions.Literal
import org.apache.spark.sql.catalyst.plans.logical
import org.apache.spark.sql.catalyst.plans.logical.{CreateTable => _, ShowPartitions => _, _}
import org.apache.spark.sql.catalyst.rules.Rule
import org.apache.spark.sql.catalyst.streaming.StreamingRelationV2
import org.apache.spark.sql.catalyst.util.quoteIdentifier
import org.apache.spark.sql.classic.SparkSession
import org.apache.spark.sql.delta.SparkInternals
import org.apache.spark.sql.execution.command.CreateTableLikeCommand
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2Relation

/** Replaces Spark's commands on Delta tables with Ferrolake's, once their tables and queries are resolved. */
object Interception extends Rule[LogicalPlan] {
  override def apply(plan: LogicalPlan): LogicalPlan = plan.resolveOperatorsDown {
    case write: V2WriteCommand if write.query.resolved =>
      write.table match {
        // The table carries the options of INSERT ... WITH.
        case DataSourceV2Relation(_: LakeTable, _, _, _, named, _) =>
          new Insert(write, Options(named).updated(optionsOf(write).all.toSeq: _*)).plan
        case DataSourceV2Relation(staged: StagedLakeTable, _, _, _, _, _) =>
          staged.filling(write.query, optionsOf(write)).plan
        case _ => write
      }
    // Spark offers a stream the table's hidden columns, but does not ask its scan for them.
    case StreamingRelationV2(_, _, table: LakeTable, _, output, _, _, _) if output.size > table.schema.size =>
      throw SparkInternals.sparkError("UNRESOLVED_COLUMN.WITH_SUGGESTION",
        "objectName" -> quoteIdentifier(output.last.name),
        "proposal" -> table.schema.names.take(5).map(quoteIdentifier).mkString(", "))
    case DeleteFromTable(table, condition) if Target.isLake(table) =>
      new Delete(table, Some(condition).filter(_ != Literal.TrueLiteral)).plan
    case UpdateTable(table, assignments, condition) if Target.isLake(table) =>
      new Update(table, assignments, condition).plan
    case merge: MergeIntoTable if Target.isLake(merge.targetTable) && merge.sourceTable.resolved =>
      new Merge(merge).plan
    // By its plan, which also finds a table that was cached by path.
    case uncache: UncacheTable
        if uncache.table.resolved && LakeTable.in(EliminateSubqueryAliases(uncache.table)).nonEmpty =>
      uncache.copy(table = ScannedTable.Normalization(uncache.table))
    case TruncateTable(ResolvedTable(_, _, table: LakeTable, _)) => new Truncate(table).plan
    case TruncatePartition(ResolvedTable(_, _, _: LakeTable, _), _) =>
      throw Errors("DELTA_TRUNCATE_TABLE_PARTITION_NOT_SUPPORTED",
        "TRUNCATE cannot name a partition. Use DELETE.")
    case logical.ShowPartitions(ResolvedTable(_, _, table: LakeTable, _), values, _) =>
      new ShowPartitions(table,
        values.collect { case typed: UnresolvedPartitionSpec => typed.spec }.getOrElse(Map.empty)).plan
    case ShowCreateTable(ResolvedTable(_, _, _: LakeTable, _), _, _) =>
      throw Errors("DELTA_OPERATION_NOT_ALLOWED", "SHOW CREATE TABLE does not apply to Delta tables.")
    case like: CreateTableLikeCommand
        if Names.isDelta(like.provider) || like.provider.isEmpty && Names
          .find(SparkSession.active, like.sourceTable)
          .nonEmpty =>
      new CreateTableLike(like).plan
  }

  def requireInstalled(spark: SparkSession): Unit =
    if (!spark.sessionState.analyzer.postHocResolutionRules.contains(this)) {
      throw Errors("DELTA_CONFIGURE_SPARK_SESSION_WITH_EXTENSION_AND_CATALOG",
        "This needs the settings " +
          "spark.sql.extensions=io.delta.sql.DeltaSparkSessionExtension and " +
          "spark.sql.catalog.spark_catalog=org.apache.spark.sql.delta.catalog.DeltaCatalog.")
    }

  private def optionsOf(write: V2WriteCommand): Options = new Options(write match {
    case append: AppendData => append.writeOptions
    case overwrite: OverwriteByExpression => overwrite.writeOptions
    case overwrite: OverwritePartitionsDynamic => overwrite.writeOptions
    case other => throw Errors.unsupported(other.nodeName)
  })
}
