package io.delta.sql

import io.ferrolake.catalog.{ChangeFeedRelations, Interception}
import io.ferrolake.compat.classic
import io.ferrolake.parser.DeltaParser
import io.ferrolake.read.{IdleJoinKeys, JoinKeys, LogAggregates, ScannedTable, SharedScans}
import io.ferrolake.read.work.WorkInScans
import io.ferrolake.startup.ClassPathCheck
import org.apache.spark.sql.SparkSessionExtensions
import org.apache.spark.sql.catalyst.FunctionIdentifier
import org.apache.spark.sql.catalyst.expressions.ExpressionInfo

/** The value of `spark.sql.extensions`. */
class DeltaSparkSessionExtension extends (SparkSessionExtensions => Unit) {
  override def apply(extensions: SparkSessionExtensions): Unit = {
    ClassPathCheck.run()
    extensions.injectParser((session, parser) => new DeltaParser(classic(session), parser))
    extensions.injectResolutionRule(_ => ChangeFeedRelations)
    extensions.injectPostHocResolutionRule(_ => Interception)
    extensions.injectPlanNormalizationRule(_ => ScannedTable.Normalization)
    extensions.injectPreCBORule(_ => LogAggregates)
    extensions.injectPreCBORule(_ => SharedScans)
    extensions.injectPreCBORule(session => IdleJoinKeys.installer(classic(session)))
    extensions.injectPlannerStrategy(_ => JoinKeys)
    extensions.injectPlannerStrategy(session => new WorkInScans(classic(session)))
    Seq(ChangeFeedRelations.ByName, ChangeFeedRelations.ByPath).foreach { name =>
      extensions.injectTableFunction((FunctionIdentifier(name), new ExpressionInfo(getClass.getName, name),
          ChangeFeedRelations.call(name)))
    }
  }
}
