package io.ferrolake.compat

import scala.jdk.CollectionConverters._

import org.apache.spark.sql.connector.catalog._
import org.apache.spark.sql.connector.expressions.Transform

/** A session catalog that is asked for new tables in one form, whichever Spark uses. */
abstract class StagingCatalog extends DelegatingCatalogExtension with StagingTableCatalog {

  /** Whether a table with these properties is this catalog's to create, and not Spark's. */
  protected def isOwn(properties: Map[String, String]): Boolean

  protected def create(identifier: Identifier, request: TableRequest): Table
  protected def stageNew(identifier: Identifier, request: TableRequest): StagedTable
  protected def stageReplacement(identifier: Identifier, request: TableRequest, orCreate: Boolean)
      : StagedTable

  protected final def createInSpark(identifier: Identifier, request: TableRequest): Table =
    super.createTable(identifier, request.info.columns, request.info.partitions, request.info.properties)

  override def createTable(identifier: Identifier, columns: Array[Column], partitions: Array[Transform],
      properties: java.util.Map[String, String]): Table =
    if (!isOwn(properties.asScala.toMap)) super.createTable(identifier, columns, partitions, properties)
    else {
      val info = new TableInfo.Builder().withColumns(columns).withPartitions(partitions)
      createTable(identifier, info.withProperties(properties).build())
    }

  override def createTable(identifier: Identifier, info: TableInfo): Table =
    create(identifier, new TableRequest(info))
  override def stageCreate(identifier: Identifier, info: TableInfo): StagedTable =
    stageNew(identifier, new TableRequest(info))
  override def stageReplace(identifier: Identifier, info: TableInfo): StagedTable =
    stageReplacement(identifier, new TableRequest(info), orCreate = false)
  override def stageCreateOrReplace(identifier: Identifier, info: TableInfo): StagedTable =
    stageReplacement(identifier, new TableRequest(info), orCreate = true)

  override def capabilities: java.util.Set[TableCatalogCapability] = java.util.EnumSet.of(
    TableCatalogCapability.SUPPORT_COLUMN_DEFAULT_VALUE,
    TableCatalogCapability.SUPPORTS_CREATE_TABLE_WITH_GENERATED_COLUMNS,
    TableCatalogCapability.SUPPORTS_CREATE_TABLE_WITH_IDENTITY_COLUMNS)
}
