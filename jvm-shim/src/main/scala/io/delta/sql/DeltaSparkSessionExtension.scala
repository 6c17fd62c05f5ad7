package io.delta.sql

import io.ferrolake.commands.Interception
import io.ferrolake.parser.DeltaParser
import io.ferrolake.read.{ChangeFeedRelations, CostlyJoinKeys, InputFiles}
import io.ferrolake.startup.ClassPathCheck
import org.apache.spark.sql.SparkSessionExtensions
import org.apache.spark.sql.catalyst.FunctionIdentifier
import org.apache.spark.sql.catalyst.expressions.ExpressionInfo

/** The value of `spark.sql.extensions`. */
class DeltaSparkSessionExtension extends (SparkSessionExtensions => Unit) {
  override def apply(extensions: SparkSessionExtensions): Unit = {
    ClassPathCheck.run()
    extensions.injectParser((_, spark) => new DeltaParser(spark))
    extensions.injectResolutionRule(_ => ChangeFeedRelations)
    extensions.injectPostHocResolutionRule(_ => Interception)
    extensions.injectPreCBORule(_ => InputFiles)
    extensions.injectPlannerStrategy(_ => CostlyJoinKeys)
    Seq(ChangeFeedRelations.ByName, ChangeFeedRelations.ByPath).foreach { name =>
      extensions.injectTableFunction((FunctionIdentifier(name), new ExpressionInfo(getClass.getName, name),
          ChangeFeedRelations.call(name)))
    }
  }
}
