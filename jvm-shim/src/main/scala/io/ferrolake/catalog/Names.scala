package io.ferrolake.catalog

import io.ferrolake.bridge.Errors
import io.ferrolake.conf.Options
import io.ferrolake.log.Snapshot
import org.apache.hadoop.fs.Path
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
  def resolve(spark: SparkSession, name: Seq[String]): LogicalPlan = {
    val plan = spark.sessionState.executePlan(UnresolvedRelation(name)).analyzed
    if (plan.exists(_.isInstanceOf[View]) || plan.collectLeaves().flatMap(LakeTable.in).isEmpty)
      throw notDelta(name.mkString("."))
    plan
  }

  /** The table of any format that a command names. Views are refused. */
  def table(spark: SparkSession, name: Seq[String], command: String): Table =
    spark.sessionState.executePlan(UnresolvedTable(name, command)).analyzed.asInstanceOf[ResolvedTable].table

  def lake(spark: SparkSession, name: Seq[String], command: String): LakeTable =
    asLake(command)(table(spark, name, command))

  def asLake(command: String)(table: Table): LakeTable = table match {
    case lake: LakeTable => lake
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

  def existing(spark: SparkSession, path: String, options: Options = Options.empty): LakeTable = {
    val table = LakeTable.atPath(spark, path, options)
    if (table.partition.nonEmpty || Snapshot.latest(table.root).isEmpty) throw notDelta(path)
    table
  }

  def notDelta(name: String): Throwable =
    Errors("DELTA_MISSING_DELTA_TABLE", s"`$name` is not a Delta table.")
}
