package io.ferrolake.parser

import java.util.Locale

import io.ferrolake.bridge.Errors
import io.ferrolake.catalog.{LakeTable, Names}
import io.ferrolake.commands.{DescribeDetail, DescribeHistory, Statement}
import io.ferrolake.commands.alter.{AddConstraint, DropConstraint, SyncIdentity}
import org.apache.spark.sql.catalyst.{FunctionIdentifier, TableIdentifier}
import org.apache.spark.sql.catalyst.expressions.Expression
import org.apache.spark.sql.catalyst.parser.{ParameterContext, ParseException, ParserInterface}
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan
import org.apache.spark.sql.classic.SparkSession
import org.apache.spark.sql.connector.catalog.Table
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

    if (describes("DETAIL")) new DescribeDetail(anyTable(tokens.drop(2), "DESCRIBE DETAIL")).plan
    else if (describes("HISTORY")) {
      val limit = Some(words.takeRight(2))
        .collect { case Seq("LIMIT", count) if words.size > 4 => count }
        .flatMap(_.toIntOption)
      new DescribeHistory(table(tokens.drop(2).dropRight(2 * limit.size), "DESCRIBE HISTORY"), limit).plan
    } else
      Option
        .when(words.startsWith(Seq("ALTER", "TABLE")))(alteration(tokens.drop(2)))
        .flatten
        .map(_.plan)
        .getOrElse {
          try bySpark
          catch {
            case error: ParseException => throw unbuilt(words).fold[Throwable](error)(Errors.unsupported)
          }
        }
  }

  /** @param tokens what follows ALTER TABLE */
  private def alteration(tokens: Seq[String]): Option[Statement] = {
    val (name, rest) = tokens.splitAt(1 + 2 * tokens.drop(1).grouped(2).takeWhile(_.head == ".").size)
    def unquoted(at: Int) = spark.parseMultipartIdentifier(rest(at)).head
    lazy val altered = table(name, "ALTER TABLE")
    Some(rest.map(_.toUpperCase(Locale.ROOT)).toList).collect {
      case "ADD" :: "CONSTRAINT" :: _ :: "CHECK" :: "(" :: _ :: (_ :+ ")") =>
        new AddConstraint(altered, unquoted(2), rest.slice(5, rest.size - 1).mkString(" "))
      case List("DROP", "CONSTRAINT", _) => new DropConstraint(altered, unquoted(2), ifExists = false)
      case List("DROP", "CONSTRAINT", "IF", "EXISTS", _) =>
        new DropConstraint(altered, unquoted(4), ifExists = true)
      case List("ALTER" | "CHANGE", "COLUMN", _, "SYNC", "IDENTITY") => new SyncIdentity(altered, unquoted(2))
      case List("ALTER" | "CHANGE", _, "SYNC", "IDENTITY") => new SyncIdentity(altered, unquoted(1))
    }
  }

  private def table(tokens: Seq[String], command: String): SparkSession => LakeTable =
    anyTable(tokens, command).andThen {
      case lake: LakeTable => lake
      case other =>
        throw Errors("DELTA_ONLY_OPERATION", s"${other.name} is not a Delta table, which $command needs.")
    }

  private def anyTable(tokens: Seq[String], command: String): SparkSession => Table =
    if (tokens.size == 1 && "'\"".contains(tokens.head.head)) {
      val path = spark.parseExpression(tokens.head).eval().toString
      Names.existing(_, path)
    } else {
      val name = spark.parseMultipartIdentifier(tokens.mkString(" "))
      Names.table(_, name, command)
    }

  private def unbuilt(words: Seq[String]): Option[String] =
    words.headOption
      .filter(Set("VACUUM", "OPTIMIZE", "REORG", "RESTORE", "CONVERT", "GENERATE"))
      .orElse(Seq("SHALLOW CLONE", "DROP FEATURE").find(phrase => words.containsSlice(phrase.split(' '))))

  override def parseQuery(text: String): LogicalPlan = spark.parseQuery(text)
  override def parseExpression(text: String): Expression = spark.parseExpression(text)
  override def parseTableIdentifier(text: String): TableIdentifier = spark.parseTableIdentifier(text)
  override def parseFunctionIdentifier(text: String): FunctionIdentifier = spark.parseFunctionIdentifier(text)
  override def parseMultipartIdentifier(text: String): Seq[String] = spark.parseMultipartIdentifier(text)
  override def parseRoutineParam(text: String): StructType = spark.parseRoutineParam(text)
  override def parseTableSchema(text: String): StructType = spark.parseTableSchema(text)
  override def parseDataType(text: String): DataType = spark.parseDataType(text)
}
