package org.apache.spark.sql.delta.catalog

import io.ferrolake.bridge.Errors
import io.ferrolake.catalog.{LakeTable, Locations, Names, StagedLakeTable, TimeTravel}
import io.ferrolake.commands.{CreateTable, Interception}
import io.ferrolake.log.Snapshot
import org.apache.spark.sql.classic.SparkSession
import org.apache.spark.sql.connector.catalog._
import org.apache.spark.sql.connector.expressions.Transform
import org.apache.spark.sql.delta.SparkInternals

/** The session catalog, with Delta tables by name and by path. Other tables are left to Spark's. */
class DeltaCatalog extends DelegatingCatalogExtension with StagingTableCatalog {
  private val spark = SparkSession.active

  override def loadTable(identifier: Identifier): Table = Names
    .path(identifier)
    .fold {
      val table = super.loadTable(identifier)
      SparkInternals
        .catalogEntry(table)
        .filter(entry => Names.isDelta(entry.provider))
        .fold(table)(LakeTable.of(spark, _))
    }(LakeTable.atPath(spark, _))

  override def loadTable(identifier: Identifier, version: String): Table = loadTable(identifier) match {
    case table: LakeTable =>
      table.at(Some(TimeTravel.Version(version.toLongOption.getOrElse {
    throw Errors("DELTA_VERSION_INVALID", s"'$version' is not a version number.")
  })))
    case _ => super.loadTable(identifier, version)
  }

  override def loadTable(identifier: Identifier, micros: Long): Table = loadTable(identifier) match {
    case table: LakeTable => table.at(Some(TimeTravel.Time(micros)))
    case _ => super.loadTable(identifier, micros)
  }

  override def tableExists(identifier: Identifier): Boolean =
    Names
      .path(identifier)
      .fold(super.tableExists(identifier))(path => Snapshot.latest(Locations.qualify(spark, path)).nonEmpty)

  override def createTable(identifier: Identifier, columns: Array[Column], partitions: Array[Transform],
      properties: java.util.Map[String, String]): Table =
    if (!isDelta(properties)) super.createTable(identifier, columns, partitions, properties)
    else
      createTable(identifier,
        new TableInfo.Builder()
          .withColumns(columns)
          .withPartitions(partitions)
          .withProperties(properties)
          .build())

  override def createTable(identifier: Identifier, info: TableInfo): Table =
    if (!isDelta(info.properties))
      super.createTable(identifier, info.columns, info.partitions, info.properties)
    else {
      stageCreate(identifier, info).commitStagedChanges()
      loadTable(identifier)
    }

  override def stageCreate(identifier: Identifier, info: TableInfo): StagedTable =
    stage(identifier, info, CreateTable.Create)
  override def stageReplace(identifier: Identifier, info: TableInfo): StagedTable =
    stage(identifier, info, CreateTable.Replace)
  override def stageCreateOrReplace(identifier: Identifier, info: TableInfo): StagedTable =
    stage(identifier, info, CreateTable.CreateOrReplace)

  override def alterTable(identifier: Identifier, changes: TableChange*): Table =
    loadTable(identifier) match {
      case _: LakeTable => throw Errors.unsupported("ALTER TABLE")
      case _ => super.alterTable(identifier, changes: _*)
    }

  private def isDelta(properties: java.util.Map[String, String]): Boolean =
    Names.isDelta(Some(properties.getOrDefault(TableCatalog.PROP_PROVIDER,
      spark.sessionState.conf.defaultDataSourceName)))

  private def stage(identifier: Identifier, info: TableInfo, verb: String): StagedTable = {
    if (!isDelta(info.properties))
      throw Errors.unsupported(s"$verb TABLE for a DataSourceV2 format other than Delta")
    Interception.requireInstalled(spark)
    new StagedLakeTable(spark, identifier, info, verb)
  }
}
