package io.ferrolake.commands

import io.ferrolake.bridge.Json.obj
import io.ferrolake.log.Transaction
import io.ferrolake.write.Jobs
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.plans.logical.{LogicalPlan, Project, RepartitionByExpression, Sort}
import org.apache.spark.sql.delta.SparkInternals
import org.apache.spark.sql.types.{IntegerType, LongType}

/** What happens to a row. `values` are by the position of their column. */
private[commands] final case class Effect(kind: String, values: Map[Int, Expression] = Map.empty) {
  def mapValues(change: Expression => Expression): Effect = copy(values = values.map { case (at, value) =>
    (at, change(value))
  })
}

private[commands] object Effect {
  val Update: String = "update"
  val Delete: String = "delete"
  val Insert: String = "insert"
}

/** Turns rows and their effects into the stream of changes that Rust applies to files. */
private[commands] final class RowChanges(transaction: Transaction, target: Target, effects: Seq[Effect]) {
  private val valueColumns =
    if (effects.exists(_.kind == Effect.Insert)) target.columns.indices
    else effects.flatMap(_.values.keys).distinct.sorted

  /** @param choice the index of a row's effect, or -1 for none */
  def of(rows: LogicalPlan, choice: Expression, address: Seq[Expression] = Seq(target.unit, target.position))
      : LogicalPlan = {
    val chosen = Alias(choice, "_ferrolake_effect")()
    val values = valueColumns.map { column =>
      val none = Literal(null, SparkInternals.nullable(target.columns(column).dataType))
      val cases = effects.zipWithIndex.flatMap { case (effect, index) =>
        effect.values.get(column).map((EqualTo(chosen.toAttribute, Literal(index)), _))
      }
      if (cases.isEmpty) none else CaseWhen(cases, none)
    }
    Project(Scope.named((address :+ chosen.toAttribute) ++ values), Project(rows.output :+ chosen, rows))
  }

  /** For rows that only insert. */
  def ofNew(rows: LogicalPlan, choice: Expression): LogicalPlan =
    of(rows, choice, Seq.fill(2)(Literal(null, LongType)))

  /** Brings each change to the task that reads its row, in the order of the rows. Inserts go to further tasks. */
  def routed(changes: LogicalPlan, tasks: Int, insertTasks: Int): LogicalPlan = {
    val unit +: position +: _ +: values = changes.output: @unchecked
    val partitionValues = target.table.partitionSchema.names.toSeq.flatMap(name =>
      values.lift(target.table.schema.fieldIndex(name)))
    // The rows of one table partition stay together, and so do those that were together before.
    val spread =
      if (insertTasks <= 1) Literal(0)
      else if (partitionValues.isEmpty) SparkPartitionID()
      else new Murmur3Hash(partitionValues)
    val task = Alias(Coalesce(Seq(Cast(ShiftRight(unit, Literal(32)), IntegerType),
      Add(Literal(tasks), Pmod(spread, Literal(insertTasks.max(1)))))), "_ferrolake_task")()
    val shuffled = RepartitionByExpression(Seq(DirectShufflePartitionID(task.toAttribute)),
      Project(changes.output :+ task, changes), (tasks + insertTasks).max(1))
    Project(changes.output, Sort(Seq(unit, position).map(SortOrder(_, Ascending)), global = false, shuffled))
  }

  def apply(changes: LogicalPlan, tasks: Seq[Array[Byte]], allowsRepeats: Boolean = false): Unit = {
    val clauses = effects.map[Any](effect =>
      if (effect.kind == Effect.Update) obj(effect.kind -> effect.values.keys.toSeq.sorted) else effect.kind)
    new Jobs(transaction).rewrite(changes, tasks, clauses, valueColumns, allowsRepeats)
  }
}
