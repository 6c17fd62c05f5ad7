package io.ferrolake.parser

import io.ferrolake.compat.{DelegatingParser, Parameters, SparkSession}
import org.apache.spark.sql.catalyst.parser.ParserInterface
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan
import org.apache.spark.sql.internal.VariableSubstitution

/** Delta's own statements. Everything else is Spark's to parse. */
final class DeltaParser(session: SparkSession, spark: ParserInterface) extends DelegatingParser(spark) {
  override protected def parseOwn(text: String, parameters: Parameters): Option[LogicalPlan] =
    new Grammar(new Cursor(new VariableSubstitution().substitute(text), parameters, session, spark))
      .statement()
      .map(_.plan)
}
