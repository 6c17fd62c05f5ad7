package io.ferrolake.commands

import io.ferrolake.bridge.{Errors, Json}
import org.apache.spark.sql.AnalysisException
import org.apache.spark.sql.catalyst.analysis.UnresolvedAttribute
import org.apache.spark.sql.catalyst.expressions.{Attribute, Expression}
import org.apache.spark.sql.catalyst.plans.logical._
import org.apache.spark.sql.classic.SparkSession

private[commands] final case class Clause(condition: Option[Expression], effect: Effect)

/** The resolved conditions and effects of a MERGE. */
private[commands] final case class MergeClauses(on: Expression, matched: Seq[Clause], notMatched: Seq[Clause],
    bySource: Seq[Clause]) {
  def all: Seq[Clause] = matched ++ notMatched ++ bySource
  def expressions: Seq[Expression] =
    on +: all.flatMap(clause => clause.condition ++ clause.effect.values.values)

  def map(change: Expression => Expression): MergeClauses = {
    def each(clauses: Seq[Clause]) =
      clauses.map(clause => Clause(clause.condition.map(change), clause.effect.mapValues(change)))
    MergeClauses(change(on), each(matched), each(notMatched), each(bySource))
  }

  def parameters: Map[String, String] = {
    def describe(clauses: Seq[Clause]) =
      Json.text(clauses.map(clause =>
          clause.condition.map("predicate" -> _.toString).toMap + ("actionType" -> clause.effect.kind)))
    Map("predicate" -> Json.text(Seq(on.toString)), "matchedPredicates" -> describe(matched),
      "notMatchedPredicates" -> describe(notMatched), "notMatchedBySourcePredicates" -> describe(bySource))
  }
}

private[commands] object MergeClauses {
  def resolve(spark: SparkSession, merge: MergeIntoTable, target: Target, source: Seq[Attribute],
      evolves: Boolean): MergeClauses = {
    val both = new Scope(spark, target.columns ++ source)
    val resolver = spark.sessionState.conf.resolver

    def everyColumn: Seq[Assignment] = {
      val added =
        source.map(_.name).filterNot(name => target.columns.exists(column => resolver(column.name, name)))
      if (evolves && added.nonEmpty)
        throw Errors.unsupported(s"Schema evolution, which would add ${added.mkString(", ")},")
      val columns =
        target.columns.filter(column => !evolves || source.exists(other => resolver(other.name, column.name)))
      columns
        .zip(new Scope(spark, source).values(columns.map(column => UnresolvedAttribute.quoted(column.name))))
        .map { case (column, value) => Assignment(column, value) }
    }

    def group(actions: Seq[MergeAction], scope: Scope, name: String): Seq[Clause] = {
      if (actions.dropRight(1).exists(_.condition.isEmpty)) {
        throw Errors(s"DELTA_NON_LAST_${name}_CLAUSE_OMIT_CONDITION",
          s"Only the last ${name.replace('_', ' ')} clause may lack a condition.")
      }
      def setting(kind: String, assignments: Seq[Assignment]) =
        Effect(kind, target.assign(assignments, scope, evolves, kind == Effect.Insert))
      actions.map(action =>
        Clause(action.condition.map(scope.condition(_, "MERGE")),
          action match {
            case _: DeleteAction => Effect(Effect.Delete)
            case update: UpdateAction => setting(Effect.Update, update.assignments)
            case _: UpdateStarAction => setting(Effect.Update, everyColumn)
            case insert: InsertAction => setting(Effect.Insert, insert.assignments)
            case _: InsertStarAction => setting(Effect.Insert, everyColumn)
          }))
    }

    val clauses =
      try
        MergeClauses(both.condition(merge.mergeCondition, "MERGE"),
          group(merge.matchedActions, both, "MATCHED"),
          group(merge.notMatchedActions, new Scope(spark, source), "NOT_MATCHED"),
          group(merge.notMatchedBySourceActions, new Scope(spark, target.columns), "NOT_MATCHED_BY_SOURCE"))
      catch {
        case error: AnalysisException
            if Option(error.getCondition).exists(_.startsWith("UNRESOLVED_COLUMN")) =>
          val hint = if (evolves) " Schema evolution is not supported by Ferrolake." else ""
          throw Errors("DELTA_MERGE_UNRESOLVED_EXPRESSION",
            s"MERGE names a column that its clause cannot see. ${error.message}$hint")
      }
    if (clauses.all.isEmpty) throw Errors("DELTA_MERGE_MISSING_WHEN", "MERGE needs at least one WHEN clause.")
    clauses
  }
}
