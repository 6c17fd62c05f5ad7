package io.ferrolake.read

import io.ferrolake.compat.{GlobalAggregate, TableRelation}
import io.ferrolake.table.settings.Settings
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.expressions.aggregate._
import org.apache.spark.sql.catalyst.planning.PhysicalOperation
import org.apache.spark.sql.catalyst.plans.logical.{LocalRelation, LogicalPlan, Project}
import org.apache.spark.sql.catalyst.rules.Rule
import org.apache.spark.sql.catalyst.trees.TreePattern

/** Answers an aggregate from the log, if each of its functions is on a short list and the core can prove the value.
  *
  * It is a rule because DataSourceV2's pushdown loses what matters: it offers `count(DISTINCT 1)` as `count(*)`.
  */
object LogAggregates extends Rule[LogicalPlan] with AliasHelper {
  private sealed trait Question
  private case object RowCount extends Question
  private final case class Extreme(column: Attribute, isMax: Boolean) extends Question

  override def apply(plan: LogicalPlan): LogicalPlan =
    plan.transformWithPruning(_.containsPattern(TreePattern.AGGREGATE)) {
      case aggregate @ GlobalAggregate(results,
            PhysicalOperation(shown, filters, relation @ TableRelation(table: ScannedTable, _))) =>
        val (aliases, columns) = (getAliasMap(shown), AttributeMap(relation.output.zip(relation.output)))
        val functions = results.flatMap(_.collect { case function: AggregateExpression => function }).distinct
        val values = for {
          questions <- allDefined(functions.map(it => question(replaceAlias(it, aliases), columns)))
          if questions.nonEmpty && new Settings(table.table.spark).answersFromLog
          named = filters.map(_.transform { case column: Attribute => columns.getOrElse(column, column) })
          query <- table.newScanBuilder(relation.options).wholeFiles(named)
          values <- answers(query, questions, new Settings(table.table.spark))
        } yield values
        values.fold[LogicalPlan](aggregate) { values =>
          val found = functions.map(it => AttributeReference("aggregate", it.dataType, it.nullable)())
          val byFunction = functions.zip(found).toMap
          Project(
            results.map(_.transformDown { case it: AggregateExpression => byFunction(it) }
                .asInstanceOf[NamedExpression]), LocalRelation(found, Seq(InternalRow.fromSeq(values))))
        }
    }

  /** The allow-list of functions and arguments. That of types and of statistics is the core's `Selection::extreme`. */
  private def question(function: Expression, columns: AttributeMap[AttributeReference]): Option[Question] =
    function match {
      case AggregateExpression(plain, Complete, false, None, _) =>
        plain match {
          case Count(Seq(Literal(value, _))) if value != null => Some(RowCount)
          case Min(column: Attribute) => columns.get(column).map(Extreme(_, isMax = false))
          case Max(column: Attribute) => columns.get(column).map(Extreme(_, isMax = true))
          case _ => None
        }
      case _ => None
    }

  private def answers(query: FileQuery, questions: Seq[Question], settings: Settings): Option[Seq[Any]] =
    query.select(settings, questions.collect { case Extreme(column, _) => Seq(column.name) }) { files =>
      allDefined(questions.map {
        case RowCount => files.summary().rows
        case Extreme(column, isMax) => files.extremeValue(Seq(column.name), column.dataType, isMax)
      })
    }
}
