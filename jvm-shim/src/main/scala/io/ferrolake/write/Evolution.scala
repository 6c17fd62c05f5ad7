package io.ferrolake.write

import io.ferrolake.bridge.{Condition, Core}
import io.ferrolake.bridge.wire.EvolutionSpec
import io.ferrolake.table.{DeclaredColumns, Definition}
import io.ferrolake.table.settings.Settings
import org.apache.spark.sql.catalyst.analysis.TypeCoercion
import org.apache.spark.sql.catalyst.expressions.{Cast, Literal}
import org.apache.spark.sql.ferrolake.Schemas
import org.apache.spark.sql.types._

/** The schema that a table needs to take some data. Rust works it out, and Spark says which casts there are.
  *
  * @param casts which values may be cast to the type of their column
  */
final class Evolution(table: Definition, settings: Settings, casts: Evolution.Casts) {

  /** None if the table's schema will do. */
  def schemaFor(data: StructType): Option[StructType] =
    if (DataType.equalsIgnoreNullability(data, table.schema)) None
    else {
      val evolved = Core.evolve(table.whole,
        EvolutionSpec(DeclaredColumns.ofData(data).json, casts != Evolution.NoCasts,
          settings.automaticWidening))
      evolved.casts.foreach { cast =>
        val (from, to) = (DataType.fromJson(cast.from), DataType.fromJson(cast.to))
        if (!casts.allow(from, Schemas.nullable(to)))
          throw Condition.FieldsDoNotMerge(
            s"`${cast.column}` is ${to.sql} in the table, but ${from.sql} in the data.")
      }
      evolved.schema.map(DeclaredColumns.parse)
    }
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
      val namesAll = table.names.map(fold).forall(data.names.map(fold).contains)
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

  private def fold(name: String): String = name.toLowerCase(java.util.Locale.ROOT)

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
