package io.ferrolake.catalog

import io.ferrolake.bridge.Condition
import io.ferrolake.commands.{Names, Target}
import io.ferrolake.compat.{SparkSession, StreamRelation, TableRelation}
import io.ferrolake.parser.Constants
import io.ferrolake.read.{ChangeFeed, LakeTable, PlannedTable}
import io.ferrolake.stream.StreamSource
import io.ferrolake.table.TimeTravel
import io.ferrolake.table.settings.Options
import org.apache.spark.sql.catalyst.expressions.Expression
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan
import org.apache.spark.sql.catalyst.rules.Rule
import org.apache.spark.sql.catalyst.types.DataTypeUtils
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2Relation

/** The change feed in plans: a named table read with `readChangeFeed`, and the SQL functions. */
object ChangeFeedRelations extends Rule[LogicalPlan] {
  val ByName: String = "table_changes"
  val ByPath: String = "table_changes_by_path"

  override def apply(plan: LogicalPlan): LogicalPlan = plan.resolveOperatorsDown {
    case TableRelation(table: LakeTable, options) if ChangeFeed.isRequested(Options(options)) =>
      DataSourceV2Relation.create(ChangeFeed.fromOptions(table, Options(options)), None, None, options)
    case TableRelation(table: PlannedTable, _) if table.notForBatches.nonEmpty =>
      throw table.notForBatches.get
    case relation @ StreamRelation(table: LakeTable, options)
        if StreamSource.needsOwnTable(Options(options)) =>
      val own = StreamSource.table(table, Options(options))
      relation.copy(table = own, output = DataTypeUtils.toAttributes(own.schema))
  }

  def call(function: String)(arguments: Seq[Expression]): LogicalPlan = {
    val spark = SparkSession.active
    if (arguments.size < 2 || arguments.size > 3) {
      throw Condition.FeedArguments(s"$function takes a table, a start, and optionally an end.")
    }
    val values = arguments.map(Constants.evaluate(spark, _))
    val name = Constants.text(values.head).getOrElse(throw badArgument(function))
    if (values.exists(_.value == null))
      throw Condition.FeedNullBoundary(s"The start and the end of $function cannot be NULL.")
    val bounds = values.tail.map(TimeTravel.of(spark, _).getOrElse(throw badArgument(function)))
    val table =
      if (function == ByPath) Names.existing(spark, name)
      else
        Target.of(Names.resolve(spark, spark.sessionState.sqlParser.parseMultipartIdentifier(name),
          Names.needsDelta(_, function)))
    DataSourceV2Relation.create(ChangeFeed(table, bounds.head, bounds.lift(1)), None, None)
  }

  private def badArgument(function: String) =
    Condition.FeedArgumentType(s"$function takes constants: a string, and then versions or timestamps.")
}
