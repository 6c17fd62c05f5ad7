package io.ferrolake.commands

import java.sql.Timestamp

import com.fasterxml.jackson.databind.JsonNode
import io.ferrolake.bridge.Json.Node
import org.apache.spark.sql.Row
import org.apache.spark.sql.types._

/** The core's answers as the rows that statements return. */
private[commands] object Results {
  def row(json: JsonNode, schema: StructType): Row = Row.fromSeq(schema.map { field =>
    json
      .lift(field.name)
      .map[Any](value =>
        field.dataType match {
          case LongType => value.asLong
          case DoubleType => value.asDouble
          case BooleanType => value.asBoolean
          case TimestampType => new Timestamp(value.asLong)
          case _: MapType => value.stringMap
          case inner: StructType => row(value, inner)
          case _ => value.asText
        })
      .orNull
  })

  /** The columns of a result that repeats its commit's metrics. */
  def ofMetrics(names: Seq[String]): StructType =
    StructType(names.map(name =>
        StructField(
          name.flatMap(char => if (char.isUpper) s"_${char.toLower}" else char.toString), LongType)))
}
