package org.apache.spark.sql.delta.sources

import scala.util.Try

import io.ferrolake.bridge.Errors
import io.ferrolake.catalog.{LakeTable, TimeTravel}
import io.ferrolake.commands.{Interception, Save}
import io.ferrolake.conf.Options
import io.ferrolake.read.ChangeFeed
import io.ferrolake.storage.Location
import io.ferrolake.streaming.{LakeSink, StreamSource}
import org.apache.spark.sql.{DataFrame, SaveMode, SQLContext}
import org.apache.spark.sql.classic.SparkSession
import org.apache.spark.sql.connector.catalog.{SupportsV1OverwriteWithSaveAsTable, Table, TableProvider}
import org.apache.spark.sql.connector.expressions.Transform
import org.apache.spark.sql.delta.{DeltaThrowable, SparkInternals}
import org.apache.spark.sql.execution.streaming.{Sink, Source}
import org.apache.spark.sql.sources.{BaseRelation, CreatableRelationProvider, DataSourceRegister, StreamSinkProvider, StreamSourceProvider}
import org.apache.spark.sql.streaming.OutputMode
import org.apache.spark.sql.types.{CalendarIntervalType, DataType, DayTimeIntervalType, StructType, YearMonthIntervalType}
import org.apache.spark.sql.util.CaseInsensitiveStringMap

/** The source named `delta`. `save` arrives at `createRelation`, as the tables have no V2 write. */
class DeltaDataSource
    extends TableProvider with CreatableRelationProvider with DataSourceRegister with StreamSourceProvider
    with StreamSinkProvider with SupportsV1OverwriteWithSaveAsTable {
  override def shortName(): String = "delta"

  /** The table brings its own schema. */
  override def inferSchema(options: CaseInsensitiveStringMap): StructType = new StructType

  /** The core decides about all other types. */
  override def supportsDataType(dataType: DataType): Boolean = !SparkInternals.contains(dataType) {
    case CalendarIntervalType | _: DayTimeIntervalType | _: YearMonthIntervalType => true
  }

  override def getTable(schema: StructType, partitioning: Array[Transform],
      properties: java.util.Map[String, String]): Table = {
    val (spark, options) = (SparkSession.active, Options(new CaseInsensitiveStringMap(properties)))
    val table = LakeTable.atPath(spark, path(options), options).at(TimeTravel.fromOptions(spark, options))
    // Spark does not say whether it wants a batch or a stream, which allows more ways to start.
    if (!StreamSource.needsOwnTable(options)) table
    else if (StreamSource.tracksSchema(options)) StreamSource.table(table, options)
    else
      try ChangeFeed.fromOptions(table, options)
      catch {
        case error: DeltaThrowable => Try(StreamSource.table(table, options, error)).getOrElse(throw error)
      }
  }

  /** Spark asks this first, and only for a stream. */
  override def sourceSchema(context: SQLContext, schema: Option[StructType], provider: String,
      parameters: Map[String, String]): (String, StructType) = {
    val options = new Options(parameters)
    val own = new StreamSource(LakeTable.atPath(context.sparkSession.asInstanceOf[SparkSession],
      path(options), options), options).schema
    if (schema.exists(asked => asked.nonEmpty && !DataType.equalsIgnoreNullability(asked, own)))
      throw Errors("DELTA_READ_SOURCE_SCHEMA_CONFLICT",
        s"The table has the schema ${own.simpleString}, so a stream cannot be given another.")
    (shortName(), own)
  }

  override def createSource(context: SQLContext, metadataPath: String, schema: Option[StructType],
      provider: String, parameters: Map[String, String]): Source = {
    Interception.requireInstalled(context.sparkSession.asInstanceOf[SparkSession])
    throw Errors.unsupported("Streaming without DataSourceV2")
  }

  override def createSink(context: SQLContext, parameters: Map[String, String], partitionBy: Seq[String],
      mode: OutputMode): Sink = {
    val options = new Options(parameters)
    new LakeSink(Location.of(context.sparkSession.asInstanceOf[SparkSession], path(options), options),
      options, partitionBy, mode)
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
