package io.ferrolake.parser

import io.ferrolake.bridge.Errors
import io.ferrolake.catalog.{LakeTable, Names, TableSpec, TimeTravel}
import io.ferrolake.commands.{CreateTable, DescribeDetail, DescribeHistory, Statement}
import io.ferrolake.commands.alter.{AddConstraint, DropConstraint, SyncIdentity}
import io.ferrolake.commands.upkeep._
import org.apache.spark.sql.catalyst.plans.logical.SetTableProperties
import org.apache.spark.sql.classic.SparkSession

/** The statements that Delta adds to Spark's SQL. */
private[parser] final class Grammar(in: Cursor) {
  import in.{accept, after, expect}

  /** None for one of Spark's. */
  def statement(): Option[Statement] = {
    val found =
      if (accept("DESC|DESCRIBE")) describe()
      else if (accept("ALTER TABLE")) alter()
      else if (accept("CREATE TABLE")) clone(CreateTable.Create, ifNotExists = accept("IF NOT EXISTS"))
      else if (accept("REPLACE TABLE")) clone(CreateTable.Replace, ifNotExists = false)
      else if (accept("CREATE OR REPLACE TABLE")) clone(CreateTable.CreateOrReplace, ifNotExists = false)
      else
        after("OPTIMIZE")(optimize())
          .orElse(after("REORG")(reorg()))
          .orElse(after("VACUUM")(vacuum()))
          .orElse(after("RESTORE")(restore()))
          .orElse(after("CONVERT")(convert()))
          .orElse(after("GENERATE")(generate()))
    if (found.nonEmpty && !in.isDone) in.fail()
    found
  }

  /** A table may be named `detail` or `history` itself. */
  private def describe(): Option[Statement] =
    Seq("DETAIL", "HISTORY").find(accept).filterNot(_ => in.isDone || in.isAt(".")).map {
      case "DETAIL" => new DescribeDetail(in.anyTable("DESCRIBE DETAIL"))
      case _ => new DescribeHistory(in.table("DESCRIBE HISTORY"), after("LIMIT")(in.number(_.toIntOption)))
    }

  private def alter(): Option[Statement] = {
    val name = in.nameText()
    val table: SparkSession => LakeTable =
      Names.lake(_, in.spark.parseMultipartIdentifier(name), "ALTER TABLE")
    def word(text: String) = in.spark.parseMultipartIdentifier(text).mkString(".")
    if (accept("ADD CONSTRAINT")) {
      val constraint = in.nameText()
      after("CHECK")(in.inParentheses())
        .filter(_.nonEmpty && in.isDone)
        .map(new AddConstraint(table, word(constraint), _))
    } else if (accept("DROP CONSTRAINT")) {
      val (ifExists, constraint) = (accept("IF EXISTS"), in.nameText())
      Option.when(in.isDone)(new DropConstraint(table, word(constraint), ifExists))
    } else if (accept("DROP FEATURE")) {
      val feature = if (in.isAtString) in.string() else word(in.nameText())
      Some(new DropFeature(table, feature, truncatesHistory = accept("TRUNCATE HISTORY")))
    } else if (accept("ALTER|CHANGE COLUMN") || accept("ALTER|CHANGE")) {
      val column = in.nameText()
      after("SYNC IDENTITY")(new SyncIdentity(table, word(column)))
    } else None
  }

  private def optimize(): Statement = {
    val (table, isFull, condition) =
      (in.table("OPTIMIZE"), accept("FULL"), after("WHERE")(in.until("ZORDER BY")))
    val order = after("ZORDER BY") {
      val isEnclosed = accept("(")
      val columns = in.list(in.name())
      if (isEnclosed) expect(")")
      columns
    }
    new Optimize(table, condition.toSeq, Goal.Optimize(order.getOrElse(Nil), isFull))
  }

  private def reorg(): Statement = {
    expect("TABLE")
    val (table, condition) = (in.table("REORG"), after("WHERE")(in.until("APPLY (")))
    expect("APPLY (")
    if (in.isAt("UPGRADE UNIFORM")) throw Errors.unsupported("UniForm")
    expect("PURGE )")
    new Optimize(table, condition.toSeq, Goal.Purge)
  }

  private def vacuum(): Statement = {
    var (statement, seen) = (Vacuum(in.table("VACUUM")), Set.empty[String])
    val clauses = Map[String, () => Vacuum](
      "LITE|FULL" -> (() => statement.copy(isLite = Some(accept("LITE") || !accept("FULL")))),
      "DRY" -> { () =>
        expect("DRY RUN")
        statement.copy(isDryRun = true)
      },
      "RETAIN" -> { () =>
        expect("RETAIN")
        val hours = in.number(_.toDoubleOption)
        expect("HOURS")
        statement.copy(retainedHours = Some(hours))
      },
      "USING" -> { () =>
        expect("USING INVENTORY")
        statement.copy(inventory = Some(
          in.spark.parseQuery(if (in.isAt("(")) in.inParentheses() else s"TABLE ${in.nameText()}")))
      })
    while (!in.isDone) {
      val clause = (clauses.keySet -- seen).find(in.isAt).getOrElse(in.fail())
      statement = clauses(clause)()
      seen += clause
    }
    statement
  }

  private def restore(): Statement = {
    accept("TABLE")
    val table = in.table("RESTORE")
    accept("TO")
    new Restore(table, asOf().getOrElse(in.fail()))
  }

  private def clone(verb: String, ifNotExists: Boolean): Option[Statement] = {
    val target = in.nameText()
    accept("USING DELTA")
    if (in.isAt("DEEP CLONE")) throw Errors.unsupported("DEEP CLONE")
    after("SHALLOW CLONE") {
      val (source, point) = (in.name(), asOf())
      def properties() =
        after("TBLPROPERTIES")(in.spark.parsePlan(s"ALTER TABLE t SET TBLPROPERTIES (${in.inParentheses()})"))
      val (first, location, last) = (properties(), after("LOCATION")(in.string()), properties())
      val spec =
        TableSpec(properties = (first ++ last).flatMap(_.asInstanceOf[SetTableProperties].properties).toMap,
          location = location)
      new Clone(Clone.source(_, source, point), in.spark.parseMultipartIdentifier(target), spec, verb,
        ifNotExists)
    }
  }

  private def convert(): Statement = {
    expect("TO DELTA")
    val (name, skipsStatistics) = (in.name(), accept("NO STATISTICS"))
    new Convert(name, after("PARTITIONED BY")(in.spark.parseTableSchema(in.inParentheses())), skipsStatistics)
  }

  private def generate(): Statement = {
    val mode = in.name().mkString(".")
    expect("FOR TABLE")
    new Generate(in.table("GENERATE"), mode)
  }

  private def asOf(): Option[SparkSession => TimeTravel] = {
    accept("FOR")
    after[SparkSession => TimeTravel]("VERSION|SYSTEM_VERSION AS OF") {
      val version =
        if (in.isAtString) TimeTravel.parseVersion(in.string())
        else TimeTravel.Version(in.number(_.toLongOption))
      _ => version
    }.orElse(after("TIMESTAMP|SYSTEM_TIME AS OF") {
      val text = in.string()
      TimeTravel.parseTime(_, text)
    })
  }
}
