package io.ferrolake.parser

import java.util.Locale

import io.ferrolake.bridge.Errors
import io.ferrolake.catalog.{LakeTable, Names}
import io.ferrolake.commands.{DescribeDetail, DescribeHistory, Target}
import org.apache.spark.sql.catalyst.{FunctionIdentifier, TableIdentifier}
import org.apache.spark.sql.catalyst.expressions.Expression
import org.apache.spark.sql.catalyst.parser.{ParameterContext, ParseException, ParserInterface}
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan
import org.apache.spark.sql.classic.SparkSession
import org.apache.spark.sql.types.{DataType, StructType}

/** Delta's own statements. Everything else is Spark's to parse. */
final class DeltaParser(spark: ParserInterface) extends ParserInterface {
  override def parsePlan(text: String): LogicalPlan = parse(text)(spark.parsePlan(text))

  override def parsePlanWithParameters(text: String, parameters: ParameterContext): LogicalPlan =
    parse(text)(spark.parsePlanWithParameters(text, parameters))

  private def parse(text: String)(bySpark: => LogicalPlan): LogicalPlan = {
    val tokens = Tokens.of(text)
    val words = tokens.map(_.toUpperCase(Locale.ROOT))
    def describes(what: String) =
      words.headOption
        .exists(Set("DESC", "DESCRIBE")) && words.lift(1).contains(what) && words.lift(2).exists(_ != ".")

    if (describes("DETAIL")) new DescribeDetail(table(tokens.drop(2))).plan
    else if (describes("HISTORY")) {
      val limit = Some(words.takeRight(2))
        .collect { case Seq("LIMIT", count) if words.size > 4 => count }
        .flatMap(_.toIntOption)
      new DescribeHistory(table(tokens.drop(2).dropRight(2 * limit.size)), limit).plan
    } else {
      try bySpark
      catch { case error: ParseException => throw unbuilt(words).fold[Throwable](error)(Errors.unsupported) }
    }
  }

  private def table(tokens: Seq[String]): SparkSession => LakeTable =
    if (tokens.size == 1 && "'\"".contains(tokens.head.head)) {
      val path = spark.parseExpression(tokens.head).eval().toString
      Names.existing(_, path)
    } else {
      val name = spark.parseMultipartIdentifier(tokens.mkString(" "))
      session => Target.of(Names.resolve(session, name))
    }

  private def unbuilt(words: Seq[String]): Option[String] =
    words.headOption
      .filter(Set("VACUUM", "OPTIMIZE", "REORG", "RESTORE", "CONVERT", "GENERATE"))
      .orElse(Seq("SHALLOW CLONE", "DROP FEATURE", "SYNC IDENTITY").find(phrase =>
          words.containsSlice(phrase.split(' '))))

  override def parseQuery(text: String): LogicalPlan = spark.parseQuery(text)
  override def parseExpression(text: String): Expression = spark.parseExpression(text)
  override def parseTableIdentifier(text: String): TableIdentifier = spark.parseTableIdentifier(text)
  override def parseFunctionIdentifier(text: String): FunctionIdentifier = spark.parseFunctionIdentifier(text)
  override def parseMultipartIdentifier(text: String): Seq[String] = spark.parseMultipartIdentifier(text)
  override def parseRoutineParam(text: String): StructType = spark.parseRoutineParam(text)
  override def parseTableSchema(text: String): StructType = spark.parseTableSchema(text)
  override def parseDataType(text: String): DataType = spark.parseDataType(text)
}
