package io.delta.sql

import io.ferrolake.commands.Interception
import io.ferrolake.parser.DeltaParser
import io.ferrolake.read.{ChangeFeedRelations, CostlyJoinKeys, LogAggregates, ScannedTable}
import io.ferrolake.startup.ClassPathCheck
import org.apache.spark.sql.SparkSessionExtensions
import org.apache.spark.sql.catalyst.FunctionIdentifier
import org.apache.spark.sql.catalyst.expressions.ExpressionInfo
import org.apache.spark.sql.classic.SparkSession

/** The value of `spark.sql.extensions`. */
class DeltaSparkSessionExtension extends (SparkSessionExtensions => Unit) {
  override def apply(extensions: SparkSessionExtensions): Unit = {
    ClassPathCheck.run()
    extensions.injectParser((session, parser) => new DeltaParser(session.asInstanceOf[SparkSession], parser))
    extensions.injectResolutionRule(_ => ChangeFeedRelations)
    extensions.injectPostHocResolutionRule(_ => Interception)
    extensions.injectPlanNormalizationRule(_ => ScannedTable.Normalization)
    extensions.injectPreCBORule(_ => LogAggregates)
    extensions.injectPlannerStrategy(_ => CostlyJoinKeys)
    Seq(ChangeFeedRelations.ByName, ChangeFeedRelations.ByPath).foreach { name =>
      extensions.injectTableFunction((FunctionIdentifier(name), new ExpressionInfo(getClass.getName, name),
          ChangeFeedRelations.call(name)))
    }
  }
}
