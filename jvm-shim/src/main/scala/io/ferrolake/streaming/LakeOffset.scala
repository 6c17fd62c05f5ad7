package io.ferrolake.streaming

import scala.collection.immutable.ListMap
import scala.util.Try

import com.fasterxml.jackson.databind.JsonNode
import io.ferrolake.bridge.{Errors, Json}
import io.ferrolake.bridge.Json.Node
import org.apache.spark.sql.connector.read.streaming.Offset

/** The core's `Offset`. */
private[streaming] final case class Position(version: Long, index: Long = -1, inSnapshot: Boolean = false) {

  /** Just before or after a change of the table's definition. */
  def isBarrier: Boolean = index == -20 || index == -19
}

private[streaming] object Position {
  def of(json: JsonNode): Position =
    Position(json.long("version"), json.long("index"), json.get("inSnapshot").asBoolean)
}

/** A position as delta-spark spells it in checkpoints. Spark compares offsets by their text. */
private[streaming] final class LakeOffset private (val position: Position, override val json: String)
    extends Offset

private[streaming] object LakeOffset {
  def apply(table: String, at: Position): LakeOffset = new LakeOffset(at,
    Json.text(ListMap[String, Any]("sourceVersion" -> (if (at.isBarrier) 3 else 1), "reservoirId" -> table,
      "reservoirVersion" -> at.version, "index" -> at.index, "isStartingVersion" -> at.inSnapshot)))

  def parse(table: String, text: String): LakeOffset = {
    val json = Try(Json.parse(text)).toOption.filter(isWellFormed).getOrElse {
      throw Errors("DELTA_INVALID_SOURCE_OFFSET_FORMAT",
        s"The checkpoint has an offset of an unknown form: $text")
    }
    if (!Set(1L, 3L)(json.long("sourceVersion")))
      throw Errors("DELTA_INVALID_FORMAT_FROM_SOURCE_VERSION",
        s"The checkpoint has an offset from a later release: $text")
    if (json.path("reservoirId").asText != table) {
      throw Errors("DIFFERENT_DELTA_TABLE_READ_BY_STREAMING_SOURCE",
        s"The checkpoint belongs to the table ${json.path("reservoirId").asText}, not to $table. The query needs a new checkpoint.")
    }
    new LakeOffset(Position(json.long("reservoirVersion"), json.long("index"),
      json.path("isStartingVersion").asBoolean), text)
  }

  /** A guess at what a damaged offset meant would skip rows, or repeat them. */
  private def isWellFormed(json: JsonNode): Boolean = {
    def isCount(number: JsonNode) =
      number.isIntegralNumber && number.canConvertToLong && number.asLong < Long.MaxValue
    Seq("sourceVersion", "reservoirVersion", "index").map(json.path).forall(isCount) &&
    json.long("reservoirVersion") >= 0 && json.path("isStartingVersion").isBoolean
  }
}
