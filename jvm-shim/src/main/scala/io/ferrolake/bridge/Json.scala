package io.ferrolake.bridge

import scala.jdk.CollectionConverters._

import com.fasterxml.jackson.core.{JsonFactory, JsonFactoryBuilder, StreamReadConstraints}
import com.fasterxml.jackson.databind.{JsonNode, ObjectMapper}
import com.fasterxml.jackson.module.scala.DefaultScalaModule

/** JSON whose fields no type fixes: what the history says of a commit, and Spark's metadata of a field. */
object Json {
  private val anyLength = StreamReadConstraints.builder().maxStringLength(Int.MaxValue).build()
  private[bridge] val factory: JsonFactory = new JsonFactoryBuilder().streamReadConstraints(anyLength).build()
  private val mapper = new ObjectMapper(factory.copy()).registerModule(DefaultScalaModule)

  def text(value: Any): String = mapper.writeValueAsString(value)
  def tree(value: Any): JsonNode = mapper.valueToTree[JsonNode](value)
  def parse(json: Array[Byte]): JsonNode = mapper.readTree(json)
  def parse(json: String): JsonNode = mapper.readTree(json)

  implicit final class Node(private val node: JsonNode) extends AnyVal {
    def lift(field: String): Option[JsonNode] = Option(node.get(field)).filterNot(_.isNull)

    def fieldMap: Map[String, JsonNode] =
      node.properties.asScala.iterator.map(entry => entry.getKey -> entry.getValue).toMap

    /** An object whose values are text; other writers also put numbers and lists there. */
    def stringMap: Map[String, String] = fieldMap.transform { (_, value) =>
      if (value.isTextual || value.isNull) value.textValue else value.toString
    }
  }
}
