package io.ferrolake.commands.alter

import java.util.Locale

import io.ferrolake.bridge.{Errors, Json}
import io.ferrolake.bridge.Json.obj
import io.ferrolake.commands.Redefine
import io.ferrolake.log.{Definition, Redefinition, Transaction}
import io.ferrolake.write.Identity
import org.apache.spark.sql.catalyst.util.CharVarcharUtils
import org.apache.spark.sql.connector.catalog.TableChange._
import org.apache.spark.sql.delta.SparkInternals
import org.apache.spark.sql.types._

/** Spark edits the schema, and Rust decides whether the table's files still fit it. */
private final class AlterColumns(transaction: Transaction, changes: Seq[ColumnChange]) {
  private val table = transaction.table
  private val added = changes.collect { case add: AddColumn => add }
  private val dropped = changes.collect { case drop: DeleteColumn => drop }
  private val renamed = changes.collect { case rename: RenameColumn => rename }

  def run(): Unit =
    if (added.nonEmpty && dropped.nonEmpty) replace()
    else {
      refuseUnsupported()
      val lengths = Definition.withoutMetadata(CharVarcharUtils.getRawSchema(table.storedSchema))(
        _ == "__CHAR_VARCHAR_TYPE_STRING")
      val schema = Definition.toStore(SchemaEdits(lengths, changes))
      if (dropped.isEmpty || schema != table.storedSchema) {
        Redefine(transaction, Redefinition(Redefinition.Alter, Some(schema)))
        val (operation, parameters) = describe(schema)
        transaction.commit(operation, parameters, Map.empty)
      }
    }

  private def refuseUnsupported(): Unit = {
    val needsMapping = s"needs the table property ${Definition.ColumnMapping} = 'name'."
    if (renamed.nonEmpty && !table.isMapped)
      throw Errors("DELTA_UNSUPPORTED_RENAME_COLUMN", s"RENAME COLUMN $needsMapping")
    if (dropped.nonEmpty && !table.isMapped)
      throw Errors("DELTA_UNSUPPORTED_DROP_COLUMN", s"DROP COLUMN $needsMapping")
    changes.foreach(refuseAtItsPlace)
    if (added.exists(add =>
        SparkInternals.contains(add.dataType) { case fields: StructType =>
          fields.names.distinctBy(_.toLowerCase(Locale.ROOT)).length < fields.size
        }))
      throw Errors("DELTA_DUPLICATE_COLUMNS_FOUND.ADDING_COLUMNS",
        "Two fields of a new struct have one name.")
    if (added.exists(!_.isNullable))
      throw Errors("DELTA_OPERATION_NOT_ALLOWED",
        "A new column cannot be NOT NULL, as the rows so far lack it.")
    if (added.exists(_.defaultValue != null))
      throw Errors("WRONG_COLUMN_DEFAULTS_FOR_DELTA_ALTER_TABLE_ADD_COLUMN_NOT_SUPPORTED",
        "Add the column first, and then SET DEFAULT for later rows.")
  }

  private def refuseAtItsPlace(change: ColumnChange): Unit = {
    val (path, name) = (change.fieldNames.toSeq, change.fieldNames.mkString("."))
    val parent =
      if (path.size == 1) Some(table.schema)
      else SparkInternals.nestedField(table.schema, path.init, throughCollections = true).map(_.dataType)
    (change, parent) match {
      case (_: DeleteColumn, Some(siblings: StructType))
          if siblings.names.forall(field =>
            dropped.exists(it => it.fieldNames.toSeq == path.init :+ field)) =>
        throw Errors("DELTA_DROP_COLUMN_ON_SINGLE_FIELD_SCHEMA",
          s"$name cannot be dropped: no field would be left beside it.")
      case (_: DeleteColumn, Some(_: ArrayType | _: MapType)) =>
        throw Errors("DELTA_UNSUPPORTED_DROP_NESTED_COLUMN_FROM_NON_STRUCT_TYPE",
          s"$name is no field of a struct, so it cannot be dropped.")
      case (_: UpdateColumnComment, Some(_: ArrayType | _: MapType)) =>
        throw Errors("DELTA_UNSUPPORTED_COMMENT_MAP_ARRAY",
          s"$name is no field of a struct, so it cannot have a comment.")
      case (change: UpdateColumnDefaultValue, Some(_: ArrayType | _: MapType))
          if change.newCurrentDefault != null && !table.features.contains("allowColumnDefaults") =>
        throw Errors("WRONG_COLUMN_DEFAULTS_FOR_DELTA_FEATURE_NOT_ENABLED",
          "Set the table property delta.feature.allowColumnDefaults to 'supported' first.")
      case (_: UpdateColumnNullability, Some(_: MapType)) if path.last == "key" =>
        throw Errors("DELTA_UNSUPPORTED_ALTER_TABLE_CHANGE_COL_OP",
          s"$name is a key, and those are never null.")
      case (_: UpdateColumnType, _)
          if table.storedSchema.exists(column => path == Seq(column.name) && Identity.of(column).nonEmpty) =>
        throw Errors("DELTA_IDENTITY_COLUMNS_ALTER_COLUMN_NOT_SUPPORTED",
          s"The identity column $name cannot get another type.")
      case _ =>
    }
  }

  /** REPLACE COLUMNS arrives as dropping every column and adding the new ones. */
  private def replace(): Unit = {
    if (table.storedSchema.exists(Identity.of(_).nonEmpty))
      throw Errors("DELTA_IDENTITY_COLUMNS_REPLACE_COLUMN_NOT_SUPPORTED",
        "REPLACE COLUMNS does not apply to a table with an identity column.")
    def continued(now: DataType, before: DataType): DataType = (now, before) match {
      case (now: StructType, before: StructType) =>
        StructType(now.map(field =>
            before.find(_.name.equalsIgnoreCase(field.name)).fold(field) { old =>
              val metadata =
                new MetadataBuilder().withMetadata(old.metadata).withMetadata(field.metadata).build()
              field.copy(old.name, continued(field.dataType, old.dataType), metadata = metadata)
            }))
      case (now: ArrayType, before: ArrayType) =>
        now.copy(elementType = continued(now.elementType, before.elementType))
      case (now: MapType, before: MapType) =>
        now.copy(continued(now.keyType, before.keyType), continued(now.valueType, before.valueType))
      case _ => now
    }
    val columns = Definition.toStore(SchemaEdits(new StructType, added))
    Redefine(transaction,
      Redefinition(Redefinition.ReplaceColumns,
        Some(continued(columns, table.storedSchema).asInstanceOf[StructType])))
    transaction.commit("REPLACE COLUMNS", Map("columns" -> Json.text(columns.map(json))), Map.empty)
  }

  private def describe(schema: StructType): (String, Map[String, String]) = {
    def path(names: Array[String]) = names.mkString(".")
    val described = changes.map(_.fieldNames.toSeq).distinct.map { names =>
      val position = changes
        .filter(_.fieldNames.toSeq == names)
        .collectFirst {
          case add: AddColumn => Option(add.position)
          case move: UpdateColumnPosition => Some(move.position)
        }
        .flatten
      val field =
        SparkInternals.nestedField(Definition.withoutFormatMetadata(schema), names, throughCollections = true)
      obj("column" -> field.map(field => json(field.copy(name = names.mkString("."))))) ++ position.map(
        "position" -> _.toString)
    }
    (renamed, described) match {
      case (Seq(rename), _) =>
        ("RENAME COLUMN",
          Map("oldColumnPath" -> path(rename.fieldNames),
            "newColumnPath" -> path(rename.fieldNames.init :+ rename.newName)))
      case _ if dropped.nonEmpty =>
        ("DROP COLUMNS", Map("columns" -> Json.text(dropped.map(drop => path(drop.fieldNames)))))
      case _ if added.nonEmpty => ("ADD COLUMNS", Map("columns" -> Json.text(described)))
      case (_, Seq(one)) =>
        ("CHANGE COLUMN",
          Map("column" -> Json.text(one("column"))) ++ one.get("position").map("position" -> _.toString))
      case _ => ("CHANGE COLUMNS", Map("columns" -> Json.text(described)))
    }
  }

  private def json(field: StructField) =
    Json.parse(StructType(Seq(field)).json).get("fields").get(0)
}
