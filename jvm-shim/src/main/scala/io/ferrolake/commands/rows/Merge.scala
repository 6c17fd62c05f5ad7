package io.ferrolake.commands.rows

import scala.util.Using

import io.ferrolake.bridge.Condition
import io.ferrolake.commands.{Change, Metrics, Statement, Stopwatch, Target}
import io.ferrolake.compat.{ErrorCondition, SparkSession}
import io.ferrolake.table.Transaction
import io.ferrolake.table.settings.Options
import io.ferrolake.write.Scope
import org.apache.spark.sql.Row
import org.apache.spark.sql.catalyst.expressions.AttributeSet
import org.apache.spark.sql.catalyst.plans.logical.{LogicalPlan, MergeIntoTable}
import org.apache.spark.sql.types.StructType

/** Spark joins the source with the few target columns that the clauses name. Rust rewrites the files. */
final class Merge(merge: MergeIntoTable, options: Options = Options.empty) extends Statement {
  override def resultSchema: StructType =
    StructType.fromDDL(
      "num_affected_rows BIGINT, num_updated_rows BIGINT, num_deleted_rows BIGINT, num_inserted_rows BIGINT")

  override def inputs: Seq[LogicalPlan] = Seq(merge.targetTable, merge.sourceTable)

  override def run(spark: SparkSession): Seq[Row] = Seq(attempt(spark, Merge.Attempts))

  /** An executor that is lost takes its part of the frozen source along, so everything starts again. */
  private def attempt(spark: SparkSession, left: Int): Row =
    try
      Change(spark, Target.of(merge.targetTable).writableRoot, options)(run)
        .getOrElse(Row(0L, 0L, 0L, 0L))
    catch {
      case ErrorCondition("CHECKPOINT_RDD_BLOCK_ID_NOT_FOUND") if left > 1 =>
        attempt(spark, left - 1)
    }

  private def run(transaction: Transaction): Row = {
    val (spark, watch) = (transaction.spark, new Stopwatch)
    transaction.settings.refuseUnsupported("merges")
    val analyzed = spark.sessionState.executePlan(merge.sourceTable).analyzed
    val evolves = merge.withSchemaEvolution || transaction.settings.mergesSchemas
    if (evolves && transaction.base.nonEmpty) MergeEvolution(transaction, merge, analyzed.schema)
    val target = new Target(transaction, merge.targetTable)
    if (target.table.schema.isEmpty)
      throw Condition.MergeIntoNoColumns("The table has no columns yet. Use MERGE WITH SCHEMA EVOLUTION.")
    val query = MergeSource.distinctFrom(target, analyzed)
    val written = MergeClauses.resolve(spark, merge, target, query.output, evolves)
    val (fixed, fixedQuery) = Scope.atOneTime(written.expressions, query)
    val clauses = written.map(fixed)

    Using.resource(new MergeSource(transaction, fixedQuery, AttributeSet(clauses.expressions),
        clauses.keys(target, query))) { source =>
      val sourceMillis = watch.millis
      new MergeJoin(transaction, target, source, clauses).run(watch)
      commit(transaction, written,
        watch.metrics ++ Map("materializeSourceTimeMs" -> sourceMillis, "numSourceRows" -> source.rows))
    }
  }

  private def commit(transaction: Transaction, clauses: MergeClauses, metrics: Map[String, Long]): Row = {
    val done = new Metrics(transaction)
    def rows(kind: String, among: Seq[Int] = clauses.all.indices) =
      among.filter(clauses.all(_).effect.kind == kind).map(done.rowsOfEffect).sum
    val groups = Map("" -> clauses.all.indices, "Matched" -> clauses.matched.indices,
      "NotMatchedBySource" -> clauses.all.indices.takeRight(clauses.bySource.size))
    val counts = groups.flatMap { case (group, among) =>
      Map(s"numTargetRows${group}Updated" -> rows(Effect.Update, among),
        s"numTargetRows${group}Deleted" -> rows(Effect.Delete, among))
    }
    transaction.commit("MERGE", clauses.parameters,
      done.merged ++ metrics ++ counts + ("numTargetRowsInserted" -> rows(Effect.Insert)))
    val result = Seq(Effect.Update, Effect.Delete, Effect.Insert).map(rows(_))
    Row.fromSeq(result.sum +: result)
  }
}

private object Merge {
  private val Attempts = 4
}
