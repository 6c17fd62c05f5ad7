package io.ferrolake.log

import java.util.Locale

import com.fasterxml.jackson.databind.JsonNode
import com.fasterxml.jackson.databind.util.RawValue
import io.ferrolake.bridge.Json
import io.ferrolake.bridge.Json.Node
import io.ferrolake.storage.Store
import org.apache.spark.sql.catalyst.util.{removeInternalMetadata, CharVarcharUtils}
import org.apache.spark.sql.delta.SparkInternals
import org.apache.spark.sql.types._

/** A table's location, protocol and metadata, and the way to its files. */
final class Definition(json: JsonNode, val store: Store) {
  val metadata: JsonNode = json.get("metadata")

  def location: String = json.get("location").asText
  def id: String = metadata.get("id").asText
  def description: Option[String] = metadata.lift("description").map(_.asText)
  lazy val properties: Map[String, String] = metadata.path("configuration").stringMap
  def features: Seq[String] = json.get("features").strings
  def protocol: JsonNode = json.get("protocol")
  def readerVersion: Int = protocol.get("minReaderVersion").asInt
  def writerVersion: Int = protocol.get("minWriterVersion").asInt

  def isOn(property: String): Boolean = properties.exists { case (key, value) =>
    key.equalsIgnoreCase(property) && "true".equalsIgnoreCase(value)
  }

  def hasChangeFeed: Boolean = json.get("hasChangeFeed").asBoolean

  /** @param how optimizeWrite or autoCompact */
  def optimizes(how: String): Boolean = isOn(s"delta.autoOptimize.$how")

  /** How many columns its files have for row ids and commit versions. */
  def trackingColumns: Int = json.get("trackingColumns").asInt

  def isMapped: Boolean = json.get("isMapped").asBoolean

  /** The protocol as the properties that would ask for it. */
  def protocolProperties: Map[String, String] =
    features.filter(_ => writerVersion >= 7).map(name => s"delta.feature.$name" -> "supported").toMap ++
      Map("delta.minReaderVersion" -> readerVersion.toString,
        "delta.minWriterVersion" -> writerVersion.toString)

  /** By column. */
  lazy val generationExpressions: Map[String, String] =
    storedSchema
      .filter(_.metadata.contains(Definition.GenerationKey))
      .map(field => field.name -> field.metadata.getString(Definition.GenerationKey))
      .toMap

  /** The name and the SQL of each CHECK constraint, and of each invariant, which is their older form. */
  lazy val constraints: Seq[(String, String)] = {
    def invariants(fields: StructType): Seq[(String, String)] = fields.flatMap { field =>
      val own = Option.when(field.metadata.contains("delta.invariants"))(
        Json.parse(field.metadata.getString("delta.invariants")))
      own.map(json => field.name -> json.at("/expression/expression").asText) ++ Some(field.dataType)
        .collect { case inner: StructType => invariants(inner) }
        .toSeq
        .flatten
    }
    val checks = properties.toSeq
      .sortBy(_._1)
      .filter(_._1.toLowerCase(Locale.ROOT).startsWith(Definition.ConstraintPrefix))
    checks.map { case (key, sql) => key.drop(Definition.ConstraintPrefix.length) -> sql } ++ invariants(
      storedSchema)
  }

  /** The whole definition, for the specs that tasks take. */
  def encoded: RawValue = Json.raw(json.get("encoded").asText)

  /** With the format's own field metadata. */
  lazy val storedSchema: StructType = metadata
    .lift("schemaString")
    .fold(new StructType)(json => DataType.fromJson(json.asText).asInstanceOf[StructType])

  lazy val schema: StructType =
    CharVarcharUtils.replaceCharVarcharWithStringInSchema(Definition.withoutFormatMetadata(storedSchema))

  lazy val partitionSchema: StructType = StructType(metadata.path("partitionColumns").strings.map { name =>
    schema.find(_.name == name).orElse(schema.find(_.name.equalsIgnoreCase(name))).get
  })
}

object Definition {
  val ColumnMapping: String = "delta.columnMapping.mode"
  val ConstraintPrefix: String = "delta.constraints."
  val GenerationKey: String = "delta.generationExpression"
  val RowTracking: String = "delta.enableRowTracking"

  def generated(field: StructField, sql: String): StructField =
    field.copy(
      metadata = new MetadataBuilder().withMetadata(field.metadata).putString(GenerationKey, sql).build())

  /** Columns as a user declared them, in the log's form. A default never applies to rows that exist. */
  def toStore(declared: StructType): StructType =
    CharVarcharUtils.replaceCharVarcharWithStringInSchema(withoutMetadata(declared)(_ == "EXISTS_DEFAULT"))

  /** The columns that a table gets from data, which brings no rules along. */
  def ofData(data: StructType): StructType =
    SparkInternals.nullable(toStore(withoutMetadata(removeInternalMetadata(data))(key =>
        key.startsWith("delta.") || key == "CURRENT_DEFAULT")))

  /** Keeps physical names and the like out of query results, and so out of the tables written from them. */
  def withoutFormatMetadata(schema: StructType): StructType = withoutMetadata(schema)(_.startsWith("delta."))

  def withoutMetadata(schema: StructType)(isUnwanted: String => Boolean): StructType = {
    def within(dataType: DataType): DataType = dataType match {
      case struct: StructType => withoutMetadata(struct)(isUnwanted)
      case array: ArrayType => array.copy(elementType = within(array.elementType))
      case MapType(key, value, hasNulls) => MapType(within(key), within(value), hasNulls)
      case other => other
    }
    StructType(schema.map { field =>
      val keys =
        if (field.metadata.isEmpty) Nil
        else Json.parse(field.metadata.json).stringMap.keys.filter(isUnwanted)
      field.copy(dataType = within(field.dataType),
        metadata = keys.foldLeft(new MetadataBuilder().withMetadata(field.metadata))(_.remove(_)).build())
    })
  }
}
