package io.delta.tables

import scala.jdk.CollectionConverters._

import io.ferrolake.bridge.Errors
import io.ferrolake.catalog.{LakeTable, Names}
import io.ferrolake.commands.{Delete, DescribeDetail, DescribeHistory, Statement, Target, Update}
import io.ferrolake.log.Snapshot
import org.apache.spark.sql.{classic, AnalysisException, Column, DataFrame, Dataset, Row, SparkSession}
import org.apache.spark.sql.catalyst.plans.logical.MergeIntoTable
import org.apache.spark.sql.delta.SparkInternals
import org.apache.spark.sql.functions.expr

/** A Delta table, to read, change and describe. Get one from [[DeltaTable.forPath]] or [[DeltaTable.forName]]. */
class DeltaTable private (@transient private val rows: Dataset[Row])
    extends UnbuiltOperations with Serializable {
  def as(alias: String): DeltaTable = new DeltaTable(toDF.as(alias))
  def alias(alias: String): DeltaTable = as(alias)

  /** The rows of the version that is newest when a query on them is planned. */
  def toDF: Dataset[Row] =
    Option(rows)
      .getOrElse(throw Errors("DELTA_TABLE_FOUND_IN_EXECUTOR", "A DeltaTable cannot be used on executors."))
      .toDF()

  def history(): DataFrame = run(new DescribeHistory(_ => Target.of(plan), None))
  def history(limit: Int): DataFrame = run(new DescribeHistory(_ => Target.of(plan), Some(limit)))
  def detail(): DataFrame = run(new DescribeDetail(_ => Target.of(plan)))

  def delete(): Unit = run(new Delete(plan, None))
  def delete(condition: String): Unit = delete(expr(condition))
  def delete(condition: Column): Unit = run(new Delete(plan, Some(columns.expression(condition))))

  def update(set: Map[String, Column]): Unit = update(None, set)
  def update(set: java.util.Map[String, Column]): Unit = update(None, set.asScala)
  def update(condition: Column, set: Map[String, Column]): Unit = update(Some(condition), set)
  def update(condition: Column, set: java.util.Map[String, Column]): Unit =
    update(Some(condition), set.asScala)
  def updateExpr(set: Map[String, String]): Unit = update(None, Columns.parsed(set))
  def updateExpr(set: java.util.Map[String, String]): Unit = update(None, Columns.parsed(set.asScala))
  def updateExpr(condition: String, set: Map[String, String]): Unit =
    update(Some(expr(condition)), Columns.parsed(set))
  def updateExpr(condition: String, set: java.util.Map[String, String]): Unit =
    update(Some(expr(condition)), Columns.parsed(set.asScala))

  def merge(source: DataFrame, condition: String): DeltaMergeBuilder = merge(source, expr(condition))

  def merge(source: DataFrame, condition: Column): DeltaMergeBuilder = new DeltaMergeBuilder(columns,
    MergeIntoTable(plan, source.queryExecution.analyzed, columns.expression(condition), Nil, Nil, Nil,
      withSchemaEvolution = false))

  private def update(condition: Option[Column], set: collection.Map[String, Column]): Unit =
    run(new Update(plan, columns.assignments(set), condition.map(columns.expression)))

  private def plan = toDF.queryExecution.analyzed
  private def columns = new Columns(toDF.sparkSession.asInstanceOf[classic.SparkSession])
  private def run(statement: Statement): DataFrame = SparkInternals.frame(columns.spark, statement.plan)
}

object DeltaTable extends UnbuiltFactories {
  def forPath(path: String): DeltaTable = forPath(SparkSession.active, path)

  def forPath(sparkSession: SparkSession, path: String): DeltaTable = {
    val spark = sparkSession.asInstanceOf[classic.SparkSession]
    new DeltaTable(SparkInternals.frame(spark, Names.existing(spark, path).relation))
  }

  /** Local files, the only storage so far, take no Hadoop settings. */
  def forPath(sparkSession: SparkSession, path: String, hadoopConf: collection.Map[String, String])
      : DeltaTable = {
    hadoopConf.keys.filterNot(key => key.startsWith("fs.") || key.startsWith("dfs.")).foreach { key =>
      throw Errors("DELTA_TABLE_FOR_PATH_UNSUPPORTED_HADOOP_CONF",
        s"forPath takes only settings that begin with fs. or dfs., not $key.")
    }
    forPath(sparkSession, path)
  }

  def forPath(sparkSession: SparkSession, path: String, hadoopConf: java.util.Map[String, String])
      : DeltaTable =
    forPath(sparkSession, path, hadoopConf.asScala)

  def forName(tableOrViewName: String): DeltaTable = forName(SparkSession.active, tableOrViewName)

  def forName(sparkSession: SparkSession, tableName: String): DeltaTable = {
    val spark = sparkSession.asInstanceOf[classic.SparkSession]
    val plan =
      try Names.resolve(spark, spark.sessionState.sqlParser.parseMultipartIdentifier(tableName))
      catch { case error: AnalysisException if Absent(error.getCondition) => throw Names.notDelta(tableName) }
    new DeltaTable(SparkInternals.frame(spark, plan))
  }

  def isDeltaTable(identifier: String): Boolean = isDeltaTable(SparkSession.active, identifier)

  def isDeltaTable(sparkSession: SparkSession, identifier: String): Boolean =
    Snapshot
      .latest(LakeTable.atPath(sparkSession.asInstanceOf[classic.SparkSession], identifier).root)
      .nonEmpty

  private val Absent = Set("TABLE_OR_VIEW_NOT_FOUND", "PATH_NOT_FOUND", "DELTA_TABLE_NOT_FOUND")
}
