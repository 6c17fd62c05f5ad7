package io.ferrolake.bridge

import scala.jdk.CollectionConverters._

import com.fasterxml.jackson.databind.JsonNode
import com.fasterxml.jackson.databind.node.TextNode

/** A part of what Rust sent, for the generated classes to read.
  *
  * @param core the one that asked, whose files the handles in the reply go on using
  */
final class Reply private[bridge] (val json: JsonNode, attachments: Int => Array[Byte], val core: Core) {
  def apply(field: String): Reply = part(json.required(field))
  def apply(index: Int): Reply = part(json.required(index))
  def unit: Unit = ()
  def boolean: Boolean = json.booleanValue
  def int: Int = json.intValue
  def long: Long = json.longValue
  def double: Double = json.doubleValue
  def string: String = json.textValue
  def text: String = json.toString
  def bytes: Array[Byte] = attachments(int)

  /** The name of an enum's variant. */
  def tag: String = if (json.isTextual) string else json.fieldNames.next()

  def option[T](read: Reply => T): Option[T] = Option.unless(json.isNull)(read(this))
  def seq[T](read: Reply => T): Seq[T] = json.elements.asScala.map(item => read(part(item))).toVector

  def map[T](read: Reply => T): Map[String, T] =
    json.properties.asScala.iterator.map(entry => entry.getKey -> read(part(entry.getValue))).toMap

  private def part(inner: JsonNode) = new Reply(inner, attachments, core)
}

object Reply {

  /** To read a variant that a setting of Spark's names as Rust does. */
  def named(variant: Any): Reply = of(new TextNode(variant.toString))

  private[bridge] def of(json: JsonNode): Reply = new Reply(json, Vector.empty, Core)
}
