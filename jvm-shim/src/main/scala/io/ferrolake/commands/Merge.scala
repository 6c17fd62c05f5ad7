package io.ferrolake.commands

import scala.util.Using

import io.ferrolake.conf.Options
import io.ferrolake.log.Transaction
import org.apache.spark.sql.Row
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.plans.logical._
import org.apache.spark.sql.classic.SparkSession
import org.apache.spark.sql.types.StructType

/** Spark joins the source with the few target columns that the clauses name. Rust rewrites the files. */
final class Merge(merge: MergeIntoTable) extends Statement with PredicateHelper {
  override def resultSchema: StructType =
    StructType.fromDDL(
      "num_affected_rows BIGINT, num_updated_rows BIGINT, num_deleted_rows BIGINT, num_inserted_rows BIGINT")

  override def inputs: Seq[LogicalPlan] = Seq(merge.targetTable, merge.sourceTable)

  override def run(spark: SparkSession): Seq[Row] =
    Seq(Change(spark, Target.of(merge.targetTable).writableRoot, Options.empty)(run)
        .getOrElse(Row(0L, 0L, 0L, 0L)))

  private def run(transaction: Transaction): Row = {
    val (spark, watch) = (transaction.spark, new Stopwatch)
    val target = new Target(transaction, merge.targetTable)
    val query = distinctFrom(target, spark.sessionState.executePlan(merge.sourceTable).analyzed)
    val evolves =
      merge.withSchemaEvolution || transaction.settings.deltaFlag("schema.autoMerge.enabled", false)
    val written = MergeClauses.resolve(spark, merge, target, query.output, evolves)
    val (fixed, fixedQuery) = Scope.atOneTime(written.expressions, query)
    val clauses = written.map(fixed)
    if (clauses.all.exists(_.effect.kind != Effect.Insert)) transaction.checkRemovable()

    val conjuncts = splitConjunctivePredicates(clauses.on)
    def isOf(columns: Seq[Attribute])(side: Expression) = side.references.subsetOf(AttributeSet(columns))
    val keys = conjuncts
      .collect { case EqualTo(left, right) => Seq((left, right), (right, left)) }
      .flatten
      .filter { case (own, other) =>
        own.references.nonEmpty && isOf(target.columns)(own) && isOf(query.output)(other)
      }

    Using.resource(new MergeSource(spark, fixedQuery, AttributeSet(clauses.expressions), keys)) { source =>
      val sourceMillis = watch.millis
      val mayChange =
        if (clauses.bySource.nonEmpty) Nil else conjuncts.filter(isOf(target.columns)) ++ source.keyRanges
      val tasks = target.tasks(target.files(mayChange).map(_._1))
      watch.filesFound()
      new MergeJoin(transaction, target, source, clauses, tasks).run()
      commit(transaction, written,
        watch.metrics ++ Map("materializeSourceTimeMs" -> sourceMillis, "numSourceRows" -> source.rows))
    }
  }

  /** A source made from the target's own DataFrame has the same column ids. */
  private def distinctFrom(target: Target, source: LogicalPlan): LogicalPlan = {
    val shared = AttributeSet(target.columns)
    Project(source.output.map(column =>
        if (shared.contains(column)) Alias(column, column.name)(qualifier = column.qualifier) else column),
      source)
  }

  private def commit(transaction: Transaction, clauses: MergeClauses, metrics: Map[String, Long]): Row = {
    val totals = new Totals(transaction)
    def rows(kind: String, among: Seq[Int] = clauses.all.indices) =
      among.filter(clauses.all(_).effect.kind == kind).map(totals.rowsOfEffect).sum
    val groups = Map("" -> clauses.all.indices, "Matched" -> clauses.matched.indices,
      "NotMatchedBySource" -> clauses.all.indices.takeRight(clauses.bySource.size))
    val counts = groups.flatMap { case (group, among) =>
      Map(s"numTargetRows${group}Updated" -> rows(Effect.Update, among),
        s"numTargetRows${group}Deleted" -> rows(Effect.Delete, among))
    }
    transaction.commit("MERGE", clauses.parameters,
      totals.merged ++ metrics ++ counts + ("numTargetRowsInserted" -> rows(Effect.Insert)))
    val result = Seq(Effect.Update, Effect.Delete, Effect.Insert).map(rows(_))
    Row.fromSeq(result.sum +: result)
  }
}
