package io.ferrolake.write

import io.ferrolake.bridge.{Core, Errors}
import io.ferrolake.conf.Settings
import io.ferrolake.log.Definition
import org.apache.spark.sql.catalyst.analysis.TypeCoercion
import org.apache.spark.sql.catalyst.expressions.{Cast, Literal}
import org.apache.spark.sql.delta.SparkInternals
import org.apache.spark.sql.types._

/** The schema that a table needs to take some data.
  *
  * @param casts which values may be cast to the type of their column
  */
final class Evolution(table: Definition, settings: Settings, casts: Evolution.Casts) {
  private val widening =
    if (table.isOn("delta.enableTypeWidening")) settings.automaticWidening
    else "never"

  /** None if the table's schema will do. */
  def schemaFor(data: StructType): Option[StructType] =
    Some(merge(table.storedSchema, Definition.ofData(data), Nil)).filter(_ != table.storedSchema)

  private def merge(own: StructType, data: StructType, path: Seq[String]): StructType = {
    val byName = Alignment.byFoldedName(data.fields.toSeq.map(field => (field.name, field)))
    val known = own.names.map(Alignment.fold).toSet
    val kept = own.map(field =>
      byName
        .get(Alignment.fold(field.name))
        .fold(field)(other =>
          field.copy(dataType = merge(field.dataType, other.dataType, path :+ field.name))))
    StructType(kept ++ data.filterNot(field => known(Alignment.fold(field.name))))
  }

  private def merge(own: DataType, data: DataType, path: Seq[String]): DataType = (own, data) match {
    case (own: StructType, data: StructType) => merge(own, data, path)
    case (own: ArrayType, data: ArrayType) =>
      own.copy(elementType = merge(own.elementType, data.elementType, path))
    case (own: MapType, data: MapType) =>
      own.copy(merge(own.keyType, data.keyType, path), merge(own.valueType, data.valueType, path))
    case (NullType, _) => data
    case _ if data == NullType || SparkInternals.nullable(own) == data => own
    case _ =>
      widened(own, data).getOrElse((own, data) match {
        case _ if casts.allow(data, SparkInternals.nullable(own)) => own
        case (ShortType | IntegerType, ByteType) | (IntegerType, ShortType) => own
        case (ByteType, ShortType) | (ByteType | ShortType, IntegerType) => data
        case _ =>
          throw Errors("DELTA_FAILED_TO_MERGE_FIELDS",
            s"`${path.mkString(".")}` is ${own.sql} in the table, but ${data.sql} in the data.")
      })
  }

  private def widened(own: DataType, data: DataType): Option[DataType] = (own, data) match {
    case _ if widening == "never" => None
    case (own: DecimalType, data: DecimalType) if casts != Evolution.NoCasts =>
      val scale = own.scale.max(data.scale)
      val precision = (own.precision - own.scale).max(data.precision - data.scale) + scale
      Option.when(precision <= DecimalType.MAX_PRECISION)(DecimalType(precision, scale))
    case (ByteType | ShortType | IntegerType | LongType, DoubleType | _: DecimalType)
        if widening != "always" =>
      None
    case _ if widens(own, data) => Some(data)
    case _ => Option.when(widens(data, own))(own)
  }

  private def widens(from: DataType, to: DataType) =
    Core.table("widens", "from" -> from.typeName, "to" -> to.typeName).asBoolean
}

object Evolution {
  sealed abstract class Casts(val allow: (DataType, DataType) => Boolean)
  case object NoCasts extends Casts((_, _) => false)
  case object ImplicitCasts
      extends Casts((from, to) => TypeCoercion.implicitCast(Literal(null, from), to).nonEmpty)
  case object AllCasts extends Casts(Cast.canCast)

  /** Whether `data` has every field of the table under its exact name and with its type, in any order. */
  def covers(data: DataType, table: DataType): Boolean = (data, table) match {
    case (data: StructType, table: StructType) =>
      table.forall(own => data.find(_.name == own.name).exists(it => covers(it.dataType, own.dataType)))
    case (data: ArrayType, table: ArrayType) => covers(data.elementType, table.elementType)
    case (data: MapType, table: MapType) =>
      covers(data.keyType, table.keyType) && covers(data.valueType, table.valueType)
    case _ => data == table
  }

  /** In SQL, a struct that does not name all fields of its column gives them by position. */
  def withFieldsNamed(data: DataType, table: DataType, path: String): DataType = (data, table) match {
    case (data: StructType, table: StructType) =>
      if (data.size < table.size) throw Alignment.tooFew(Seq(path), table.size, data.size)
      val namesAll = table.names.map(Alignment.fold).forall(data.names.map(Alignment.fold).contains)
      StructType(data.zipWithIndex.map { case (field, at) =>
        (if (namesAll) table.find(_.name.equalsIgnoreCase(field.name)) else table.lift(at)).fold(field)(own =>
          field.copy(own.name, withFieldsNamed(field.dataType, own.dataType, s"$path.${own.name}")))
      })
    case (data: ArrayType, table: ArrayType) =>
      data.copy(withFieldsNamed(data.elementType, table.elementType, path))
    case (data: MapType, table: MapType) =>
      data.copy(withFieldsNamed(data.keyType, table.keyType, path),
        withFieldsNamed(data.valueType, table.valueType, path))
    case _ => data
  }

  /** `data` with the names of the table's fields at the same positions. */
  def namedByPosition(data: StructType, table: StructType): StructType = {
    def named(data: DataType, table: DataType): DataType = (data, table) match {
      case (data: StructType, table: StructType) => namedByPosition(data, table)
      case (data: ArrayType, table: ArrayType) =>
        data.copy(elementType = named(data.elementType, table.elementType))
      case (data: MapType, table: MapType) =>
        data.copy(named(data.keyType, table.keyType), named(data.valueType, table.valueType))
      case _ => data
    }
    StructType(data.zip(table).map { case (value, column) =>
      StructField(column.name, named(value.dataType, column.dataType))
    } ++ data.drop(table.size))
  }
}
