package io.ferrolake.catalog

import scala.jdk.CollectionConverters._

import io.ferrolake.bridge.Errors
import io.ferrolake.conf.{Options, ParquetSettings}
import io.ferrolake.log.Definition
import io.ferrolake.write.Identity
import org.apache.spark.sql.classic.SparkSession
import org.apache.spark.sql.connector.catalog.{TableCatalog, TableInfo}
import org.apache.spark.sql.delta.SparkInternals
import org.apache.spark.sql.types.StructType

/** A table that a user asks for. */
final case class TableSpec(schema: StructType = new StructType, partitionBy: Seq[String] = Nil,
    clusterBy: Seq[Seq[String]] = Nil, properties: Map[String, String] = Map.empty,
    description: Option[String] = None, location: Option[String] = None, hadoop: Options = Options.empty)

object TableSpec {
  private val Reserved = Set(TableCatalog.PROP_COMMENT, TableCatalog.PROP_EXTERNAL,
    TableCatalog.PROP_IS_MANAGED_LOCATION, TableCatalog.PROP_LOCATION, TableCatalog.PROP_OWNER,
    TableCatalog.PROP_PROVIDER, "path")

  def of(spark: SparkSession, info: TableInfo): TableSpec = {
    val supplied = info.properties.asScala.toMap
    // The table does not keep its OPTIONS, so no later write would know.
    if (supplied.keys.exists(_.regionMatches(true, 0, s"${TableCatalog.OPTION_PREFIX}parquet.", 0, 15)))
      new ParquetSettings(spark, new Options(supplied), Map.empty).refuseEncryption()
    if (info.constraints.nonEmpty) throw Errors.unsupported("A constraint in CREATE TABLE")
    if (supplied.contains(TableCatalog.PROP_COLLATION)) throw Errors.unsupported("A default collation")
    val layout =
      info.partitions.toSeq.groupMap(_.name)(_.references.toSeq.map(_.fieldNames.toSeq)).withDefaultValue(Nil)
    (layout.keySet - "identity" - "cluster_by").foreach {
      case "bucket" | "sorted_bucket" =>
        throw Errors("DELTA_OPERATION_NOT_ALLOWED_DETAIL", "A Delta table cannot have buckets.")
      case other =>
        throw Errors("DELTA_OPERATION_NOT_ALLOWED",
          s"A Delta table cannot be partitioned by the expression $other.")
    }
    layout("identity").flatten.find(_.size > 1).foreach { nested =>
      throw Errors("DELTA_OPERATION_NOT_ALLOWED",
        s"A Delta table cannot be partitioned by the nested field ${nested.mkString(".")}.")
    }
    val columns = SparkInternals.schemaOf(info.columns).zip(info.columns).map { case (field, column) =>
      val generated = Option(column.generationExpression).fold(field)(Definition.generated(field, _))
      Option(column.identityColumnSpec).fold(generated)(it =>
        Identity(it.getStart, it.getStep, None, it.isAllowExplicitInsert).on(generated))
    }
    // OPTIONS arrive twice, with and without a prefix. They may hold credentials, which must stay out of the log.
    val properties = supplied.filter { case (key, _) =>
      !Reserved(key) && !Options.isForHadoop(key) && !key.startsWith(TableCatalog.OPTION_PREFIX) &&
      (!supplied.contains(TableCatalog.OPTION_PREFIX + key) || key.regionMatches(true, 0, "delta.", 0, 6))
    }
    TableSpec(StructType(columns), layout("identity").map(_.head.mkString(".")), layout("cluster_by").flatten,
      properties, supplied.get(TableCatalog.PROP_COMMENT), supplied.get(TableCatalog.PROP_LOCATION),
      new Options(supplied.filter(option => Options.isForHadoop(option._1))))
  }

  /** An empty table that is defined as this one is. */
  def like(table: LakeTable): TableSpec = {
    val source = table.definition
    val columns =
      source.storedSchema.map(field => Identity.of(field).fold(field)(_.copy(last = None).on(field)))
    TableSpec(StructType(columns), source.partitionSchema.names.toSeq, table.analyzed.clusteringColumns,
      source.properties ++ source.protocolProperties - "delta.feature.clustering", source.description)
  }
}
