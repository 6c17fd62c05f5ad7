package org.apache.spark.sql.delta.sources

import io.ferrolake.bridge.Errors
import io.ferrolake.catalog.{LakeTable, TimeTravel}
import io.ferrolake.commands.Save
import io.ferrolake.conf.Options
import io.ferrolake.read.ChangeFeed
import org.apache.spark.sql.{DataFrame, SQLContext, SaveMode}
import org.apache.spark.sql.classic.SparkSession
import org.apache.spark.sql.connector.catalog.{SupportsV1OverwriteWithSaveAsTable, Table, TableProvider}
import org.apache.spark.sql.connector.expressions.Transform
import org.apache.spark.sql.sources.{BaseRelation, CreatableRelationProvider, DataSourceRegister}
import org.apache.spark.sql.types.{DataType, StructType}
import org.apache.spark.sql.util.CaseInsensitiveStringMap

/** The source named `delta`. `save` arrives at `createRelation`, as the tables have no V2 write. */
class DeltaDataSource
    extends TableProvider with CreatableRelationProvider with DataSourceRegister
    with SupportsV1OverwriteWithSaveAsTable {
  override def shortName(): String = "delta"

  /** The table brings its own schema. */
  override def inferSchema(options: CaseInsensitiveStringMap): StructType = new StructType

  /** The core decides which types a table may have. */
  override def supportsDataType(dataType: DataType): Boolean = true

  override def getTable(schema: StructType, partitioning: Array[Transform],
      properties: java.util.Map[String, String]): Table = {
    val (spark, options) = (SparkSession.active, Options(new CaseInsensitiveStringMap(properties)))
    val table = LakeTable.atPath(spark, path(options)).at(TimeTravel.fromOptions(spark, options))
    if (ChangeFeed.isRequested(options)) ChangeFeed.fromOptions(table, options) else table
  }

  override def createRelation(context: SQLContext, mode: SaveMode, parameters: Map[String, String],
      data: DataFrame): BaseRelation = {
    val options = new Options(parameters)
    Save(data.sparkSession.asInstanceOf[SparkSession], path(options), mode, options,
      data.queryExecution.analyzed)
    new BaseRelation {
      override def sqlContext: SQLContext = context
      override def schema: StructType = data.schema
    }
  }

  private def path(options: Options): String =
    if (options.get("paths").nonEmpty)
      throw Errors("DELTA_UNSUPPORTED_MULTIPLE_PATHS", "Delta loads one path, the table's root.")
    else options.get("path").getOrElse(throw Errors("DELTA_MISSING_PATH", "'path' is not specified."))
}
