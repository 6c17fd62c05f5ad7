package io.ferrolake.commands

import io.ferrolake.log.Transaction
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.plans.{FullOuter, Inner, LeftAnti, LeftOuter, LeftSemi, RightOuter}
import org.apache.spark.sql.catalyst.plans.logical.{BROADCAST, Filter, HintInfo, Join, JoinHint, LogicalPlan}

/** Decides which clause of a MERGE each row takes, and has the changes applied. */
private[commands] final class MergeJoin(transaction: Transaction, target: Target, source: MergeSource,
    clauses: MergeClauses, tasks: Seq[Array[Byte]]) {
  import MergeJoin._

  private val changes = new RowChanges(transaction, target, clauses.all.map(_.effect))
  private val inserts = clauses.notMatched.nonEmpty
  private val insertChoice = firstOf(clauses.notMatched, clauses.matched.size)

  def run(): Unit =
    if (tasks.nonEmpty && (clauses.matched.nonEmpty || clauses.bySource.nonEmpty)) change()
    else if (inserts) {
      val unmatched =
        if (tasks.isEmpty) source.plan
        else Join(source.plan, candidates, LeftAnti, Some(clauses.on), JoinHint.NONE)
      // The other clauses' values name target columns, which these rows lack.
      val inserting = new RowChanges(transaction, target,
        clauses.all
          .map(_.effect)
          .map(effect => if (effect.kind == Effect.Insert) effect else Effect(effect.kind)))
      inserting(inserting.ofNew(Filter(GreaterThanOrEqual(insertChoice, Literal(0)), unmatched),
        insertChoice), Nil)
    }

  private def change(): Unit = {
    val joinType =
      if (clauses.bySource.isEmpty) (if (inserts) RightOuter else Inner)
      else if (inserts) FullOuter
      else LeftOuter
    val joined = Join(if (joinType == RightOuter) candidates else target.rows(tasks), source.plan, joinType,
      Some(clauses.on), JoinHint.NONE)
    val isMatch = And(IsNotNull(target.unit), IsNotNull(source.present))
    val choice = CaseWhen(Seq(isMatch -> firstOf(clauses.matched, 0), IsNull(target.unit) -> insertChoice),
      firstOf(clauses.bySource, clauses.matched.size + clauses.notMatched.size))
    val allowsRepeats = clauses.matched.isEmpty || clauses.matched == Seq(Clause(None, Effect(Effect.Delete)))
    // A match that takes no clause still counts when a row is matched twice.
    val kept =
      Filter(Or(GreaterThanOrEqual(choice, Literal(0)), And(isMatch, Literal(!allowsRepeats))), joined)
    val insertTasks = if (inserts) (source.bytes / BytesPerInsertTask + 1).toInt else 0
    changes(changes.routed(changes.of(kept, choice), tasks.size, insertTasks), tasks, allowsRepeats)
  }

  /** An outer join cannot broadcast the side that it keeps. A semi join can, and leaves few target rows to shuffle. */
  private def candidates: LogicalPlan = {
    val keyBytes = source.rows * (16 + clauses.on.references.toSeq
      .filter(source.plan.outputSet.contains)
      .map(_.dataType.defaultSize)
      .sum)
    val threshold = transaction.spark.sessionState.conf.autoBroadcastJoinThreshold
    if (threshold < 0 || keyBytes.min(source.bytes) > threshold.max(MaxBroadcastKeyBytes)) target.rows(tasks)
    else
      Join(target.rows(tasks), source.plan, LeftSemi, Some(clauses.on),
        JoinHint(None, Some(HintInfo(Some(BROADCAST)))))
  }
}

private object MergeJoin {
  private val BytesPerInsertTask = 256L << 20
  private val MaxBroadcastKeyBytes = 32L << 20

  /** The number of the first clause whose condition holds, or -1. */
  private def firstOf(clauses: Seq[Clause], firstNumber: Int): Expression =
    if (clauses.isEmpty) Literal(-1)
    else
      CaseWhen(clauses.zipWithIndex.map { case (clause, at) =>
          (clause.condition.getOrElse(Literal.TrueLiteral), Literal(firstNumber + at))
        }, Literal(-1))
}
