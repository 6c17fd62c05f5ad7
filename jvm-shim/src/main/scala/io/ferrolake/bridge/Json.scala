package io.ferrolake.bridge

import scala.jdk.CollectionConverters._

import com.fasterxml.jackson.core.{JsonFactoryBuilder, StreamReadConstraints}
import com.fasterxml.jackson.databind.{JsonNode, ObjectMapper}
import com.fasterxml.jackson.databind.util.RawValue
import com.fasterxml.jackson.module.scala.DefaultScalaModule

/** Requests are Scala maps, sequences and options; answers are trees. */
object Json {
  private val anyLength = StreamReadConstraints.builder().maxStringLength(Int.MaxValue).build()
  private val mapper =
    new ObjectMapper(new JsonFactoryBuilder().streamReadConstraints(anyLength).build()).registerModule(
      DefaultScalaModule)

  def obj(fields: (String, Any)*): Map[String, Any] = fields.toMap
  def raw(json: String): RawValue = new RawValue(json)
  def text(value: Any): String = mapper.writeValueAsString(value)
  def bytes(value: Any): Array[Byte] = mapper.writeValueAsBytes(value)

  /** The object in `json`, with more fields. */
  def merged(json: String, fields: (String, Any)*): Map[String, Any] =
    parse(json).fieldMap ++ fields

  def parse(json: Array[Byte]): JsonNode = mapper.readTree(json)
  def parse(json: String): JsonNode = mapper.readTree(json)

  implicit final class Node(private val node: JsonNode) extends AnyVal {
    def present: Option[JsonNode] = Option.when(!node.isNull && !node.isMissingNode)(node)
    def lift(field: String): Option[JsonNode] = node.path(field).present
    def long(field: String): Long = node.required(field).asLong
    def items: Seq[JsonNode] = node.elements.asScala.toSeq
    def fieldMap: Map[String, Any] =
      node.properties.asScala.map(entry => entry.getKey -> entry.getValue).toMap
    def strings: Seq[String] = items.map(_.asText)

    /** An object whose values are text; other writers also put numbers and lists there. */
    def stringMap: Map[String, String] = node.properties.asScala.map { entry =>
      entry.getKey -> entry.getValue.present
        .map(value => if (value.isTextual) value.asText else value.toString)
        .orNull
    }.toMap
  }
}
