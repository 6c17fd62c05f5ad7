package io.ferrolake.write

import io.ferrolake.bridge.Errors
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.util.CharVarcharUtils
import org.apache.spark.sql.catalyst.types.DataTypeUtils
import org.apache.spark.sql.delta.SparkInternals
import org.apache.spark.sql.internal.SQLConf
import org.apache.spark.sql.internal.SQLConf.StoreAssignmentPolicy
import org.apache.spark.sql.types._

/** Gives values the shape and the types of a table's columns.
  *
  * @param evolves whether the user asked for new columns to join the table
  */
final class Alignment(style: Alignment.Style, evolves: Boolean, conf: SQLConf) {
  import Alignment._

  def row(values: Seq[Attribute], table: StructType): Seq[NamedExpression] =
    fields(values.map(value => (value.name, value)), table, Nil).zip(table).map { case (value, column) =>
      Alias(withLengthCheck(value, column), column.name)()
    }

  /** The new value of a column, of which each assignment sets the whole or one nested field. */
  def assign(column: StructField, current: Expression, assignments: Seq[(Seq[String], Expression)])
      : Expression = {
    def within(path: Seq[String], current: Expression, assignments: Seq[(Seq[String], Expression)])
        : Expression = assignments match {
      case Seq() => current
      case Seq((Seq(), value)) => convert(value, current.dataType, path)
      case _ if assignments.exists(_._1.isEmpty) =>
        throw Errors("DELTA_CONFLICT_SET_COLUMN", s"${path.mkString(".")} is set more than once.")
      case _ =>
        CreateNamedStruct(
          current.dataType.asInstanceOf[StructType].names.toSeq.zipWithIndex.flatMap { case (name, at) =>
            val inner = assignments.collect { case (`name` +: rest, value) => (rest, value) }
            Seq(Literal(name), within(path :+ name, GetStructField(current, at), inner))
          })
    }
    withLengthCheck(within(Seq(column.name), current, assignments), column)
  }

  private def withLengthCheck(value: Expression, column: StructField): Expression =
    CharVarcharUtils.stringLengthCheck(value, DataTypeUtils.toAttribute(column))

  private def fields(values: Seq[(String, Expression)], target: StructType, path: Seq[String])
      : Seq[Expression] = {
    val matched = if (style == ByPosition) byPosition(values, target, path) else byName(values, target, path)
    matched.zip(target).map { case (value, field) =>
      value.fold[Expression](Literal(null, field.dataType))(convert(_, field.dataType, path :+ field.name))
    }
  }

  private def byPosition(values: Seq[(String, Expression)], target: StructType, path: Seq[String])
      : Seq[Option[Expression]] = {
    if (values.size < target.size) {
      throw Errors("DELTA_INSERT_COLUMN_ARITY_MISMATCH",
        s"${describe(path)} has ${target.size} columns, but the data has only ${values.size}.")
    }
    refuseExtra(values.drop(target.size).map(_._1), path)
    values.map(value => Some(value._2))
  }

  private def byName(values: Seq[(String, Expression)], target: StructType, path: Seq[String])
      : Seq[Option[Expression]] = {
    val named = values.groupBy(value => fold(value._1))
    named.values.find(_.size > 1).foreach { same =>
      throw Errors("DELTA_DUPLICATE_COLUMNS_FOUND.DATA",
        s"The data has the column ${same.head._1} more than once.")
    }
    val known = target.names.map(fold).toSet
    refuseExtra(values.map(_._1).filterNot(name => known(fold(name))), path)
    target.map { field =>
      val value = named.get(fold(field.name)).map(_.head._2)
      if (value.isEmpty && style == Assignment && !evolves) throw shapeMismatch(path)
      if (value.isEmpty && !field.nullable && path.isEmpty) {
        throw Errors("DELTA_MISSING_NOT_NULL_COLUMN_VALUE",
          s"The column ${field.name} is NOT NULL, but the data lacks it.")
      }
      value
    }
  }

  private def refuseExtra(names: Seq[String], path: Seq[String]): Unit = if (names.nonEmpty) {
    if (evolves) throw Errors.unsupported(s"Schema evolution, which would add ${names.mkString(", ")},")
    if (style == Assignment) throw shapeMismatch(path)
    throw Errors("DELTA_METADATA_MISMATCH",
      s"A schema mismatch: ${describe(path)} has no column ${names.mkString(", ")}.")
  }

  private def convert(value: Expression, target: DataType, path: Seq[String]): Expression =
    (value.dataType, target) match {
      case (from, _) if SparkInternals.nullable(from) == SparkInternals.nullable(target) => value
      case (NullType, _) => Literal(null, target)
      case (from: StructType, to: StructType) =>
        val inner = fields(from.names.toSeq.zipWithIndex.map { case (name, at) =>
            (name, GetStructField(value, at))
          }, to, path)
        val struct = CreateNamedStruct(
          to.names.toSeq.zip(inner).flatMap { case (name, field) => Seq(Literal(name), field) })
        If(IsNull(value), Literal(null, struct.dataType), struct)
      case (_: ArrayType, to: ArrayType) => elements(value, to.elementType, path)
      case (_: MapType, to: MapType) =>
        MapFromArrays(elements(MapKeys(value), to.keyType, path),
          elements(MapValues(value), to.valueType, path))
      case (ByteType, ShortType) | (ByteType | ShortType, IntegerType) => Cast(value, target)
      case (_, NullType) if evolves =>
        throw Errors.unsupported(s"Schema evolution, which would give ${describe(path)} a type,")
      case (ShortType | IntegerType, ByteType | ShortType) if style == Exact && evolves =>
        throw Errors.unsupported(s"Schema evolution, which would widen ${describe(path)},")
      case (from, _) if style == Exact =>
        throw Errors("DELTA_FAILED_TO_MERGE_FIELDS",
          s"${describe(path)} is ${target.sql} in the table, but ${from.sql} in the data.")
      case _ => cast(value, target, path)
    }

  private def elements(array: Expression, target: DataType, path: Seq[String]): Expression = {
    val from = array.dataType.asInstanceOf[ArrayType]
    val element = NamedLambdaVariable("element", from.elementType, from.containsNull)
    ArrayTransform(array, LambdaFunction(convert(element, target, path), Seq(element)))
  }

  private def cast(value: Expression, target: DataType, path: Seq[String]): Expression =
    conf.storeAssignmentPolicy match {
      case StoreAssignmentPolicy.STRICT => UpCast(value, target)
      case StoreAssignmentPolicy.LEGACY =>
        Cast(value, target, Some(conf.sessionLocalTimeZone), EvalMode.LEGACY)
      case _ =>
        val checked = Cast(value, target, Some(conf.sessionLocalTimeZone), EvalMode.ANSI)
        val mayOverflow = Seq(value.dataType, target).forall(_.isInstanceOf[NumericType]) && !Cast.canUpCast(
          value.dataType, target)
        if (mayOverflow) CheckOverflowInTableInsert(checked, path.mkString(".")) else checked
    }
}

object Alignment {
  sealed trait Style

  /** `save`: by name, without casts. */
  case object Exact extends Style
  case object ByName extends Style
  case object ByPosition extends Style

  /** UPDATE and MERGE: by name, and structs must have the same fields. */
  case object Assignment extends Style

  private def fold(name: String) = name.toLowerCase(java.util.Locale.ROOT)
  private def describe(path: Seq[String]) = if (path.isEmpty) "The table" else s"`${path.mkString(".")}`"

  private def shapeMismatch(path: Seq[String]) =
    Errors("DELTA_UPDATE_SCHEMA_MISMATCH_EXPRESSION",
      s"The value for ${describe(path)} has other fields than the column.")
}
