package io.ferrolake.log

import com.fasterxml.jackson.databind.JsonNode
import com.fasterxml.jackson.databind.util.RawValue
import io.ferrolake.bridge.Json
import io.ferrolake.bridge.Json.Node
import org.apache.spark.sql.catalyst.util.CharVarcharUtils
import org.apache.spark.sql.types._

/** A table's location, protocol and metadata. */
final class Definition(json: JsonNode) {
  val metadata: JsonNode = json.get("metadata")

  def location: String = json.get("location").asText
  def id: String = metadata.get("id").asText
  def description: Option[String] = metadata.lift("description").map(_.asText)
  def properties: Map[String, String] = metadata.path("configuration").stringMap
  def features: Seq[String] = json.get("features").strings
  def readerVersion: Int = json.get("protocol").get("minReaderVersion").asInt
  def writerVersion: Int = json.get("protocol").get("minWriterVersion").asInt

  def isOn(property: String): Boolean = properties.exists { case (key, value) =>
    key.equalsIgnoreCase(property) && "true".equalsIgnoreCase(value)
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

  /** Keeps physical names and the like out of query results, and so out of the tables written from them. */
  def withoutFormatMetadata(schema: StructType): StructType = StructType(schema.map { field =>
    val keys = Json.parse(field.metadata.json.getBytes("UTF-8")).stringMap.keys.filter(_.startsWith("delta."))
    val metadata = keys.foldLeft(new MetadataBuilder().withMetadata(field.metadata))(_.remove(_)).build()
    field.copy(dataType = withoutFormatMetadata(field.dataType), metadata = metadata)
  })

  private def withoutFormatMetadata(dataType: DataType): DataType = dataType match {
    case struct: StructType => withoutFormatMetadata(struct)
    case array: ArrayType => array.copy(elementType = withoutFormatMetadata(array.elementType))
    case MapType(key, value, hasNulls) =>
      MapType(withoutFormatMetadata(key), withoutFormatMetadata(value), hasNulls)
    case other => other
  }
}
