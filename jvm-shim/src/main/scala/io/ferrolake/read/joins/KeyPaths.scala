package io.ferrolake.read.joins

import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.plans._
import org.apache.spark.sql.execution.{FilterExec, ProjectExec, SortExec, SparkPlan}
import org.apache.spark.sql.execution.adaptive.AQEShuffleReadExec
import org.apache.spark.sql.execution.aggregate.BaseAggregateExec
import org.apache.spark.sql.execution.exchange.Exchange
import org.apache.spark.sql.execution.joins.BaseJoinExec
import org.apache.spark.sql.types.{ByteType, IntegerType, LongType, ShortType}

/** Follows a key down a plan, by an allow-list of operators. */
private object KeyPaths extends AliasHelper {

  /** The child that a key's values come from, and the key in its terms.
    *
    * Every value of the key, but null, is one of that child's. If the child loses all its rows of one value, the plan
    * loses just its own rows of that value, unless the child is the optional side of an outer join.
    */
  def origin(plan: SparkPlan, key: Expression): Option[(SparkPlan, Expression)] = {
    val inner = Some(plan).filter(_.expressions.forall(_.deterministic)).flatMap {
      case project: ProjectExec => Some(replaceAlias(key, getAliasMap(project.projectList)))
      case aggregate: BaseAggregateExec =>
        Some(replaceAlias(key, getAliasMap(aggregate.resultExpressions)))
          .filter(_.references.subsetOf(AttributeSet(aggregate.groupingExpressions.map(_.toAttribute))))
          .map(replaceAlias(_, getAliasMap(aggregate.groupingExpressions)))
      case _: FilterExec | _: SortExec | _: Exchange | _: AQEShuffleReadExec | _: BaseJoinExec => Some(key)
      case _ => None
    }
    for {
      plain <- inner if isPlain(plain)
      child <- plan.children.find(child => plain.references.subsetOf(child.outputSet))
    } yield (child, plain)
  }

  /** Whether a join's left and right side can do without the rows that match none of the other. */
  def dropsUnmatched(join: BaseJoinExec): (Boolean, Boolean) = join.joinType match {
    case _: InnerLike | LeftSemi => (true, true)
    case LeftOuter | LeftAnti | _: ExistenceJoin => (false, true)
    case RightOuter => (true, false)
    case _ => (false, false)
  }

  /** A column or a field, which may be widened. */
  def isPlain(key: Expression): Boolean = key match {
    case _: Attribute => true
    case field: GetStructField => isPlain(field.child)
    case Cast(inner, IntegerType | LongType, _, _) =>
      Seq(ByteType, ShortType, IntegerType).contains(inner.dataType) && isPlain(inner)
    case _ => false
  }
}
