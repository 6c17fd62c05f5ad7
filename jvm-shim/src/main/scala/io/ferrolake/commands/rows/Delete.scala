package io.ferrolake.commands.rows

import io.ferrolake.bridge.Json
import io.ferrolake.commands.{Change, Metrics, Statement, Stopwatch, Target}
import io.ferrolake.compat.SparkSession
import io.ferrolake.table.Transaction
import io.ferrolake.table.settings.Options
import io.ferrolake.write.Scope
import org.apache.spark.sql.Row
import org.apache.spark.sql.catalyst.expressions.{Expression, Literal, PredicateHelper}
import org.apache.spark.sql.catalyst.plans.logical.{Filter, LogicalPlan}
import org.apache.spark.sql.types.StructType

final class Delete(table: LogicalPlan, condition: Option[Expression]) extends Statement {
  override def resultSchema: StructType = StructType.fromDDL("num_affected_rows BIGINT")
  override def inputs: Seq[LogicalPlan] = Seq(table)

  override def run(spark: SparkSession): Seq[Row] = Seq(
    Row(Change(spark, Target.of(table).writableRoot, Options.empty) { transaction =>
      val (target, watch) = (new Target(transaction, table), new Stopwatch)
      val resolved = target.scope.condition(condition.getOrElse(Literal.TrueLiteral), "DELETE")
      val deleted = Delete.rows(transaction, target, Scope.atOneTime(Seq(resolved))._1(resolved), watch)
      transaction.commit("DELETE", Map("predicate" -> Json.text(Seq(resolved.toString))),
        new Metrics(transaction).rewritten ++ watch.metrics ++ deleted.map("numDeletedRows" -> _))
      deleted.getOrElse(-1L)
    }.getOrElse(0L)))
}

private[commands] object Delete extends PredicateHelper {

  /** The number of rows deleted, or None if whole files went whose rows the log does not count. */
  def rows(transaction: Transaction, target: Target, condition: Expression, watch: Stopwatch)
      : Option[Long] = {
    transaction.checkRemovable()
    target.files(splitConjunctivePredicates(condition)) match {
      case Some((files, true)) =>
        files.select(transaction.settings)(transaction.remove)
        watch.filesFound()
        Some(transaction.totals()).filter(_.uncountedFiles == 0).map(_.removedRows)
      case files =>
        val style = target.style("delete")
        val tasks = target.tasks(files.map(_._1), style)
        watch.filesFound()
        val changes = new RowChanges(transaction, target, Seq(Effect(Effect.Delete)), style)
        if (tasks.nonEmpty) changes(changes.of(Filter(condition, target.rows(tasks)), Literal(0)), tasks)
        Some(new Metrics(transaction).rowsOfEffect(0))
    }
  }
}
