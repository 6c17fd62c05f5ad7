package io.ferrolake.compat

import scala.jdk.CollectionConverters._

import org.apache.spark.sql.connector.catalog.{TableCatalog, TableInfo}
import org.apache.spark.sql.connector.expressions.Transform
import org.apache.spark.sql.ferrolake.Schemas
import org.apache.spark.sql.types.StructField

/** What Spark tells a catalog about a table to create. */
final class TableRequest private[compat] (private[compat] val info: TableInfo) {
  val properties: Map[String, String] = info.properties.asScala.toMap

  def partitions: Seq[Transform] = info.partitions.toSeq
  def hasConstraints: Boolean = info.constraints.nonEmpty
  def hasCollation: Boolean = properties.contains(TableCatalog.PROP_COLLATION)

  def columns: Seq[TableRequest.Column] =
    Schemas.of(info.columns).zip(info.columns).map { case (field, column) =>
      TableRequest.Column(field, Option(column.generationExpression),
        Option(column.identityColumnSpec).map(it =>
          TableRequest.Identity(it.getStart, it.getStep, it.isAllowExplicitInsert)))
    }
}

object TableRequest {

  /** @param generation the SQL of a generated column */
  final case class Column(field: StructField, generation: Option[String], identity: Option[Identity])

  final case class Identity(start: Long, step: Long, takesValues: Boolean)
}
