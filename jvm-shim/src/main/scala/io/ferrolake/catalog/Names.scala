package io.ferrolake.catalog

import io.ferrolake.bridge.Errors
import io.ferrolake.conf.Options
import io.ferrolake.log.Snapshot
import org.apache.hadoop.fs.Path
import org.apache.spark.sql.AnalysisException
import org.apache.spark.sql.catalyst.TableIdentifier
import org.apache.spark.sql.catalyst.analysis.{ResolvedTable, UnresolvedRelation, UnresolvedTable}
import org.apache.spark.sql.catalyst.plans.logical.{LogicalPlan, View}
import org.apache.spark.sql.classic.SparkSession
import org.apache.spark.sql.connector.catalog.{Identifier, Table}

/** The ways to name a Delta table. */
object Names {
  def isDelta(provider: Option[String]): Boolean = provider.exists(_.equalsIgnoreCase("delta"))

  /** The path in delta.`/path`. */
  def path(identifier: Identifier): Option[String] = Some(identifier.name).filter { name =>
    identifier.namespace.length == 1 && isDelta(identifier.namespace.headOption) && name.contains(
      '/') && new Path(name).isAbsolute
  }

  /** The analyzed plan of a name that must be a Delta table's. */
  def resolve(spark: SparkSession, name: Seq[String], otherwise: String => Throwable = notDelta)
      : LogicalPlan = {
    val plan = spark.sessionState.executePlan(UnresolvedRelation(name)).analyzed
    if (plan.exists(_.isInstanceOf[View]) || plan.collectLeaves().flatMap(LakeTable.in).isEmpty)
      throw otherwise(name.mkString("."))
    plan
  }

  /** The table of any format that a command names. Views are refused. */
  def table(spark: SparkSession, name: Seq[String], command: String): Table =
    try
      spark.sessionState
        .executePlan(UnresolvedTable(name, command))
        .analyzed
        .asInstanceOf[ResolvedTable]
        .table
    catch {
      case error: AnalysisException if Set("PATH_NOT_FOUND", "DELTA_TABLE_NOT_FOUND")(error.getCondition) =>
        throw (if (command == "DESCRIBE HISTORY") needsDelta(name.last, command) else notDelta(name.last))
      case error: AnalysisException
          if Option(error.getCondition).exists(_.startsWith("EXPECT_TABLE_NOT_VIEW")) && command == "CLONE" =>
        throw notClonable(name.mkString("."))
      case error: AnalysisException
          if Option(error.getCondition).exists(
            _.startsWith("EXPECT_TABLE_NOT_VIEW")) && command == "CONVERT TO DELTA" =>
        throw Errors("DELTA_OPERATION_NOT_ALLOWED_DETAIL",
          s"${name.mkString(".")} is a view, which cannot be converted.")
    }

  def lake(spark: SparkSession, name: Seq[String], command: String): LakeTable =
    asLake(command)(table(spark, name, command))

  def asLake(command: String)(table: Table): LakeTable = table match {
    case lake: LakeTable => lake
    case other if command == "REORG" =>
      throw Errors("DELTA_NOT_A_DELTA_TABLE", s"${other.name} is not a Delta table.")
    case other =>
      throw Errors("DELTA_ONLY_OPERATION", s"${other.name} is not a Delta table, which $command needs.")
  }

  def toCreate(name: Seq[String]): Identifier = {
    if (name.size > 2 && !name.dropRight(2).corresponds(Seq("spark_catalog"))(_.equalsIgnoreCase(_)))
      throw Errors.unsupported("Creating a table outside spark_catalog")
    Identifier.of(name.init.takeRight(1).toArray, name.last)
  }

  def find(spark: SparkSession, name: TableIdentifier): Option[LakeTable] = {
    val catalog = spark.sessionState.catalog
    path(Identifier.of(name.database.toArray, name.table)).map(LakeTable.atPath(spark, _)).orElse {
      Option
        .when(!catalog.isTempView(name) && catalog.tableExists(name))(catalog.getTableMetadata(name))
        .filter(entry => isDelta(entry.provider))
        .map(LakeTable.of(spark, _))
    }
  }

  def existing(spark: SparkSession, path: String, options: Options = Options.empty,
      otherwise: String => Throwable = notDelta): LakeTable = {
    val table = LakeTable.atPath(spark, path, options)
    if (table.partition.nonEmpty || Snapshot.latest(table.root).isEmpty) throw otherwise(path)
    table
  }

  def needsDelta(name: String, command: String): Throwable =
    Errors("DELTA_TABLE_ONLY_OPERATION", s"$name is not a Delta table, which $command needs.")

  def notClonable(name: String): Throwable =
    Errors("DELTA_CLONE_UNSUPPORTED_SOURCE",
      s"$name is neither a Delta table nor a Parquet table, so it cannot be cloned.")

  def notDelta(name: String): Throwable =
    Errors("DELTA_MISSING_DELTA_TABLE", s"`$name` is not a Delta table.")
}
