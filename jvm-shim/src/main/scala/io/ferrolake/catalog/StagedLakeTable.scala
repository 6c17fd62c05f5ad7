package io.ferrolake.catalog

import scala.jdk.CollectionConverters._

import io.ferrolake.bridge.Errors
import io.ferrolake.commands.{CreateTable, Statement}
import io.ferrolake.conf.Options
import io.ferrolake.log.Snapshot
import org.apache.hadoop.fs.Path
import org.apache.spark.sql.Row
import org.apache.spark.sql.catalyst.TableIdentifier
import org.apache.spark.sql.catalyst.analysis.{NoSuchTableException, TableAlreadyExistsException}
import org.apache.spark.sql.catalyst.catalog.{CatalogStorageFormat, CatalogTable, CatalogTableType}
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan
import org.apache.spark.sql.catalyst.util.CharVarcharUtils
import org.apache.spark.sql.classic.SparkSession
import org.apache.spark.sql.connector.catalog.{Identifier, StagedTable, TableCapability, TableCatalog, TableInfo}
import org.apache.spark.sql.delta.SparkInternals
import org.apache.spark.sql.types.StructType

/** A table that is being created or replaced. Its query is only noted, so that one commit holds both
  * the definition and the rows. The catalog entry comes last, and leaves the schema to the log.
  */
final class StagedLakeTable(spark: SparkSession, identifier: Identifier, info: TableInfo, verb: String)
    extends StagedTable {
  private var query = Option.empty[LogicalPlan]
  private var options = Options.empty
  private val supplied = info.properties.asScala.toMap

  override def name: String = identifier.toString
  override def schema: StructType =
    CharVarcharUtils.replaceCharVarcharWithStringInSchema(SparkInternals.schemaOf(info.columns))
  override def capabilities: java.util.Set[TableCapability] =
    java.util.EnumSet.of(TableCapability.ACCEPT_ANY_SCHEMA)
  override def abortStagedChanges(): Unit = ()

  def filling(rows: LogicalPlan, writeOptions: Options): Statement = new Statement {
    override def run(spark: SparkSession): Seq[Row] = {
      query = Some(rows)
      options = writeOptions
      Nil
    }
  }

  override def commitStagedChanges(): Unit = Names.path(identifier) match {
    case Some(path) =>
      val root = Locations.qualify(spark, path)
      if (location.exists(_ != root))
        throw Errors("DELTA_AMBIGUOUS_PATHS_IN_CREATE_TABLE",
          s"The table's name is the path $root, so it cannot have another LOCATION.")
      check(exists = Snapshot.latest(root).nonEmpty)
      create(root, isManaged = false)
    case None => createNamed(TableIdentifier(identifier.name, identifier.namespace.lastOption))
  }

  private def createNamed(name: TableIdentifier): Unit = {
    val catalog = spark.sessionState.catalog
    val existing = Option.when(catalog.tableExists(name))(catalog.getTableMetadata(name))
    check(existing.nonEmpty)
    if (existing.exists(entry => !Names.isDelta(entry.provider)))
      throw Errors("DELTA_NOT_A_DELTA_TABLE", s"$name is not a Delta table, so it cannot be replaced by one.")
    val root = existing
      .map(LakeTable.of(spark, _).root)
      .orElse(location)
      .getOrElse(Locations.qualify(spark, new Path(catalog.defaultTablePath(name)).toString))
    if (location.exists(_ != root))
      throw Errors("DELTA_TABLE_LOCATION_MISMATCH", s"$name is at $root, not at ${location.get}.")
    val kind = existing.fold(if (location.isEmpty) CatalogTableType.MANAGED else CatalogTableType.EXTERNAL)(
      _.tableType)
    create(root, kind == CatalogTableType.MANAGED)
    if (existing.isEmpty) {
      val storage = CatalogStorageFormat.empty.copy(locationUri = Some(new Path(root).toUri))
      catalog.createTable(CatalogTable(name, kind, storage, new StructType, Some("delta"),
        tracksPartitionsInCatalog = true, comment = supplied.get(TableCatalog.PROP_COMMENT)),
        ignoreIfExists = false, validateLocation = false)
    }
  }

  private def location: Option[String] =
    supplied.get(TableCatalog.PROP_LOCATION).map(Locations.qualify(spark, _))

  private def check(exists: Boolean): Unit = {
    if (exists && verb == CreateTable.Create) throw new TableAlreadyExistsException(identifier)
    if (!exists && verb == CreateTable.Replace) throw new NoSuchTableException(identifier)
  }

  private def create(root: String, isManaged: Boolean): Unit = {
    if (info.constraints.nonEmpty) throw Errors.unsupported("A constraint in CREATE TABLE")
    if (supplied.contains(TableCatalog.PROP_COLLATION)) throw Errors.unsupported("A default collation")
    val partitionBy = info.partitions.toSeq.map { transform =>
      if (transform.name != "identity") throw Errors.unsupported(s"The layout ${transform.describe}")
      transform.references.head.fieldNames.mkString(".")
    }
    // OPTIONS arrive twice, with and without a prefix. They may hold credentials, which must stay out of the log.
    val properties = supplied.filter { case (key, _) =>
      !StagedLakeTable.Reserved(key) && !key.startsWith(TableCatalog.OPTION_PREFIX) &&
      (!supplied.contains(TableCatalog.OPTION_PREFIX + key) || key.regionMatches(true, 0, "delta.", 0, 6))
    }
    CreateTable(verb, root, isManaged, schema, partitionBy, properties,
      supplied.get(TableCatalog.PROP_COMMENT)).run(spark, query, options)
  }
}

private object StagedLakeTable {
  private val Reserved = Set(TableCatalog.PROP_COMMENT, TableCatalog.PROP_EXTERNAL,
    TableCatalog.PROP_IS_MANAGED_LOCATION, TableCatalog.PROP_LOCATION, TableCatalog.PROP_OWNER,
    TableCatalog.PROP_PROVIDER, "path")
}
