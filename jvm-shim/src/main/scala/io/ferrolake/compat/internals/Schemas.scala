package org.apache.spark.sql.ferrolake

import scala.util.Try

import org.apache.spark.sql.catalyst.expressions.{Attribute, Expression}
import org.apache.spark.sql.catalyst.util.CharVarcharUtils
import org.apache.spark.sql.connector.catalog.{CatalogV2Util, Column, TableChange}
import org.apache.spark.sql.types.{DataType, StructField, StructType}

/** Spark's own operations on its types. */
object Schemas {
  def nullable(schema: StructType): StructType = schema.asNullable
  def nullable(dataType: DataType): DataType = dataType.asNullable

  def contains(dataType: DataType)(test: PartialFunction[DataType, Boolean]): Boolean =
    dataType.existsRecursively(test.lift(_).contains(true))

  def of(columns: Array[Column]): StructType = CatalogV2Util.v2ColumnsToStructType(columns)

  /** Spark refuses to add a column beside one with a default, unless the provider is on its list. */
  def altered(schema: StructType, change: TableChange): StructType =
    CatalogV2Util.applySchemaChanges(schema, Seq(change), Some("parquet"), "ALTER TABLE")

  def nestedField(schema: StructType, path: Seq[String], throughCollections: Boolean = false)
      : Option[StructField] =
    Try(schema.findNestedField(path, throughCollections, _.equalsIgnoreCase(_))).toOption.flatten.map(_._2)

  /** A CHAR column as a query sees it. */
  def padded(column: Attribute): Expression = CharVarcharUtils.addPaddingForScan(column)
}
