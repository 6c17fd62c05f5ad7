package io.ferrolake.catalog

import scala.jdk.CollectionConverters._

import io.ferrolake.bridge.{Errors, Json}
import io.ferrolake.conf.{Options, Settings}
import io.ferrolake.log.{Definition, Snapshot, Transaction}
import io.ferrolake.read.{LakeScanBuilder, MetadataColumns, ScannedTable}
import io.ferrolake.storage.Location
import org.apache.hadoop.fs.Path
import org.apache.spark.sql.catalyst.TableIdentifier
import org.apache.spark.sql.catalyst.catalog.{CatalogStorageFormat, CatalogTable, CatalogTableType, ExternalCatalogUtils}
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan
import org.apache.spark.sql.catalyst.util.QuotingUtils.quoteIdentifier
import org.apache.spark.sql.classic.SparkSession
import org.apache.spark.sql.connector.catalog.{MetadataColumn, SupportsMetadataColumns, SupportsRead, TableCapability, TableCatalog}
import org.apache.spark.sql.connector.expressions.{Expressions, Transform}
import org.apache.spark.sql.connector.read.ScanBuilder
import org.apache.spark.sql.delta.{SparkInternals, V1Fallback}
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2Relation
import org.apache.spark.sql.types.StructType
import org.apache.spark.sql.util.CaseInsensitiveStringMap

/** A Delta table as Spark plans hold it. Without time travel it stands for whichever version is newest
  * when a query is planned; only its schema is that of analysis. Writes are caught by the analyzer rule.
  *
  * @param partition the values of a partition directory that was loaded in place of the table
  */
final case class LakeTable(root: Location, travel: Option[TimeTravel] = None,
    partition: Seq[(String, String)] = Nil)(val spark: SparkSession, val entry: Option[CatalogTable])
    extends SupportsRead with SupportsMetadataColumns with V1Fallback {

  /** Lazy, because Spark asks for the table of a path that a write is about to create. */
  lazy val analyzed: Snapshot = {
    val latest = Snapshot.required(root)
    travel.fold(latest)(_.resolve(latest, new Settings(spark).checksTimeTravel))
  }

  def definition: Definition = analyzed.table

  def at(point: Option[TimeTravel]): LakeTable =
    if (point.isEmpty) this
    else if (travel.isEmpty) copy(travel = point)(spark, entry)
    else
      throw Errors("DELTA_UNSUPPORTED_TIME_TRAVEL_MULTIPLE_FORMATS",
        "Time travel is given in more than one way.")

  def relation: DataSourceV2Relation = DataSourceV2Relation.create(this, None, None)

  /** The root, for commands that need the whole table as it is now. */
  def writableRoot: Location =
    if (travel.nonEmpty)
      throw Errors("DELTA_OPERATION_NOT_ALLOWED", s"An earlier version of $name cannot be changed.")
    else if (partition.nonEmpty)
      throw Errors.unsupported("Changing a table through one of its partition directories")
    else root

  override def name: String = entry.fold(s"delta.${quoteIdentifier(root.path)}")(_.identifier.unquotedString)

  /** The way by which `toTable` finds the sink. */
  /** Without the catalog's copy of the schema, which Spark would pass to a stream as if a user had given it. */
  override def v1Table: CatalogTable = entry
    .map(_.copy(schema = new StructType, partitionColumnNames = Nil))
    .getOrElse(CatalogTable(TableIdentifier(root.path, Some("delta")), CatalogTableType.EXTERNAL,
      CatalogStorageFormat.empty.copy(locationUri = Some(root.hadoopPath.toUri)), new StructType,
      Some("delta")))

  override def schema: StructType = definition.schema
  override def metadataColumns: Array[MetadataColumn] = Array(MetadataColumns.of(definition))
  override def newScanBuilder(options: CaseInsensitiveStringMap): ScanBuilder =
    new LakeScanBuilder(this, Options(options))

  override def partitioning: Array[Transform] =
    definition.partitionSchema.names.map(name => Expressions.identity(quoteIdentifier(name))) ++ clustering
      .map(SparkInternals.clusterBy)

  private def clustering =
    Option.when(definition.features.contains("clustering"))(analyzed.clusteringColumns).filter(_.nonEmpty)

  override def capabilities: java.util.Set[TableCapability] =
    java.util.EnumSet.of(TableCapability.BATCH_READ, TableCapability.MICRO_BATCH_READ,
      TableCapability.ACCEPT_ANY_SCHEMA)

  override def properties: java.util.Map[String, String] = {
    val catalog = entry.toSeq.flatMap { entry =>
      val kind =
        if (entry.tableType == CatalogTableType.MANAGED) TableCatalog.PROP_IS_MANAGED_LOCATION
        else TableCatalog.PROP_EXTERNAL
      (kind -> "true") +: Option(entry.owner).filter(_.nonEmpty).map(TableCatalog.PROP_OWNER -> _).toSeq
    }
    (definition.properties ++ definition.protocolProperties ++ catalog ++ definition.description.map(
      TableCatalog.PROP_COMMENT -> _) ++
      clustering.map("clusteringColumns" -> Json.text(_)) ++ Map(TableCatalog.PROP_PROVIDER -> "delta",
        TableCatalog.PROP_LOCATION -> root.path)).asJava
  }
}

object LakeTable {

  /** Every row of the version that a transaction starts from: never a cache's, and with no file ignored. */
  def rowsOf(transaction: Transaction): DataSourceV2Relation = {
    val options = Map("ignoreMissingFiles" -> "false", "ignoreCorruptFiles" -> "false",
      ScannedTable.Uncached -> transaction.id.toString)
    DataSourceV2Relation.create(LakeTable(transaction.root)(transaction.spark, None), None, None,
      new CaseInsensitiveStringMap(options.asJava))
  }

  def atPath(spark: SparkSession, path: String, options: Options = Options.empty): LakeTable = {
    val (bare, travel) = TimeTravel.fromSuffix(spark, path, options)
    val root = Location.of(spark, bare, options)
    enclosing(root, Nil).fold(LakeTable(root, travel)(spark, None)) { case (table, partition) =>
      LakeTable(table, travel, partition)(spark, None)
    }
  }

  def of(spark: SparkSession, entry: CatalogTable): LakeTable =
    LakeTable(Location.of(spark, new Path(entry.location).toString, new Options(entry.storage.properties)))(
      spark, Some(entry))

  def in(plan: LogicalPlan): Option[LakeTable] =
    Some(plan).collect { case relation: DataSourceV2Relation => relation.table }.collect {
      case table: LakeTable => table
    }

  /** The table that has `directory` as a partition, and the partition's values. */
  private def enclosing(directory: Location, below: List[(String, String)])
      : Option[(Location, Seq[(String, String)])] =
    directory.hadoopPath.getName.split("=", 2).map(ExternalCatalogUtils.unescapePathName) match {
      case Array(name, value) if Snapshot.latest(directory).isEmpty =>
        enclosing(directory.parent, (name, value) :: below)
      case _ if below.isEmpty => None
      case _ =>
        Snapshot
          .latest(directory)
          .filter(found => below.forall(part => found.table.partitionSchema.names.contains(part._1)))
          .map(_ => (directory, below))
    }
}
