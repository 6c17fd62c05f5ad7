package io.delta.tables

import scala.jdk.CollectionConverters._

import io.ferrolake.bridge.Errors
import io.ferrolake.catalog.{LakeTable, Names}
import io.ferrolake.commands.{CreateTable, DescribeDetail, DescribeHistory, Statement, Target}
import io.ferrolake.commands.alter.AlterTable
import io.ferrolake.commands.rows.{Delete, Update}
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

  /** Never lowers a version. */
  def upgradeTableProtocol(readerVersion: Int, writerVersion: Int): Unit =
    new AlterTable(Target.of(plan)).setProperties(Map("delta.minReaderVersion" -> readerVersion.toString,
      "delta.minWriterVersion" -> writerVersion.toString))

  def addFeatureSupport(featureName: String): Unit =
    new AlterTable(Target.of(plan)).setProperties(Map(s"delta.feature.$featureName" -> "supported"))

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

  def create(): DeltaTableBuilder = create(SparkSession.active)
  def create(spark: SparkSession): DeltaTableBuilder = builder(spark, CreateTable.Create)
  def createIfNotExists(): DeltaTableBuilder = createIfNotExists(SparkSession.active)
  def createIfNotExists(spark: SparkSession): DeltaTableBuilder =
    builder(spark, CreateTable.Create, ifNotExists = true)
  def replace(): DeltaTableBuilder = replace(SparkSession.active)
  def replace(spark: SparkSession): DeltaTableBuilder = builder(spark, CreateTable.Replace)
  def createOrReplace(): DeltaTableBuilder = createOrReplace(SparkSession.active)
  def createOrReplace(spark: SparkSession): DeltaTableBuilder = builder(spark, CreateTable.CreateOrReplace)

  def columnBuilder(colName: String): DeltaColumnBuilder = columnBuilder(SparkSession.active, colName)
  def columnBuilder(spark: SparkSession, colName: String): DeltaColumnBuilder =
    new DeltaColumnBuilder(spark, colName)

  private def builder(spark: SparkSession, verb: String, ifNotExists: Boolean = false) =
    new DeltaTableBuilder(spark.asInstanceOf[classic.SparkSession], verb, ifNotExists)

  private val Absent = Set("TABLE_OR_VIEW_NOT_FOUND", "PATH_NOT_FOUND", "DELTA_TABLE_NOT_FOUND")
}
