package io.ferrolake.commands.alter

import org.apache.spark.sql.connector.catalog.TableChange.ColumnChange
import org.apache.spark.sql.ferrolake.Schemas
import org.apache.spark.sql.types.{ArrayType, DataType, MapType, StructType}

/** Applies changes to a schema at any depth. Spark alone stops at an array or a map directly inside another. */
private[alter] object SchemaEdits {
  def apply(schema: StructType, changes: Seq[ColumnChange]): StructType =
    changes.foldLeft[DataType](schema)((edited, change) => within(edited, change, 0)).asInstanceOf[StructType]

  private def within(outer: DataType, change: ColumnChange, depth: Int): DataType = {
    val (above, below) = change.fieldNames.toSeq.splitAt(depth)
    def deeper(inner: DataType) = within(inner, change, depth + 1)
    (outer, below.init) match {
      case (struct: StructType, name +: _) if struct.names.contains(name) =>
        StructType(struct.map(field =>
            if (field.name == name) field.copy(dataType = deeper(field.dataType)) else field))
      case (array: ArrayType, "element" +: _) => array.copy(elementType = deeper(array.elementType))
      case (map: MapType, "key" +: _) => map.copy(keyType = deeper(map.keyType))
      case (map: MapType, "value" +: _) => map.copy(valueType = deeper(map.valueType))
      case _ =>
        // Spark sees the last step under a path of structs.
        val standIn =
          above.foldRight(outer)((name, inner) => new StructType().add(name, inner)).asInstanceOf[StructType]
        above.foldLeft[DataType](Schemas.altered(standIn, change))((struct, name) =>
          struct.asInstanceOf[StructType](name).dataType)
    }
  }
}
