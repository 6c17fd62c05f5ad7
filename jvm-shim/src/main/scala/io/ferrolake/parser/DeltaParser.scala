package io.ferrolake.parser

import org.apache.spark.sql.catalyst.{FunctionIdentifier, TableIdentifier}
import org.apache.spark.sql.catalyst.expressions.Expression
import org.apache.spark.sql.catalyst.parser.{ParameterContext, ParserInterface}
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan
import org.apache.spark.sql.classic.SparkSession
import org.apache.spark.sql.internal.VariableSubstitution
import org.apache.spark.sql.types.{DataType, StructType}

/** Delta's own statements. Everything else is Spark's to parse. */
final class DeltaParser(session: SparkSession, spark: ParserInterface) extends ParserInterface {
  override def parsePlan(text: String): LogicalPlan = parse(text, None)(spark.parsePlan(text))

  override def parsePlanWithParameters(text: String, parameters: ParameterContext): LogicalPlan =
    parse(text, Some(parameters))(spark.parsePlanWithParameters(text, parameters))

  private def parse(text: String, parameters: Option[ParameterContext])(
      bySpark: => LogicalPlan): LogicalPlan =
    new Grammar(new Cursor(new VariableSubstitution().substitute(text), parameters, session, spark))
      .statement()
      .fold(bySpark)(_.plan)

  override def parseQuery(text: String): LogicalPlan = spark.parseQuery(text)
  override def parseExpression(text: String): Expression = spark.parseExpression(text)
  override def parseTableIdentifier(text: String): TableIdentifier = spark.parseTableIdentifier(text)
  override def parseFunctionIdentifier(text: String): FunctionIdentifier = spark.parseFunctionIdentifier(text)
  override def parseMultipartIdentifier(text: String): Seq[String] = spark.parseMultipartIdentifier(text)
  override def parseRoutineParam(text: String): StructType = spark.parseRoutineParam(text)
  override def parseTableSchema(text: String): StructType = spark.parseTableSchema(text)
  override def parseDataType(text: String): DataType = spark.parseDataType(text)
}
