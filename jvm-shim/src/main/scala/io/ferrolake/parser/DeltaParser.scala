package io.ferrolake.parser

import io.ferrolake.compat.{DelegatingParser, IsSpark3, Parameters, SparkSession}
import org.apache.spark.sql.catalyst.parser.ParserInterface
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan
import org.apache.spark.sql.internal.VariableSubstitution

/** Delta's own statements. Everything else is Spark's to parse. */
final class DeltaParser(session: SparkSession, delegate: ParserInterface) extends DelegatingParser(delegate) {
  override protected def parseOwn(text: String, parameters: Parameters): Option[LogicalPlan] = {
    val statement = new VariableSubstitution().substitute(text)
    new Grammar(new Cursor(statement, parameters, session, spark)).statement().map(_.plan).orElse {
      if (IsSpark3) ClusterClause.asTransform(statement).map(spark.parsePlan) else None
    }
  }
}
