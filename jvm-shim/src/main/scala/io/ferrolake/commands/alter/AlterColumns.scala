package io.ferrolake.commands.alter

import io.ferrolake.bridge.{Errors, Json}
import io.ferrolake.bridge.Json.obj
import io.ferrolake.commands.Redefine
import io.ferrolake.log.{Definition, Redefinition, Transaction}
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
      val schema = Definition.toStore(SparkInternals.altered(lengths, changes))
      if (dropped.isEmpty || schema != table.storedSchema) {
        Redefine(transaction, Redefinition(Redefinition.Alter, Some(schema)))
        val (operation, parameters) = describe(schema)
        transaction.commit(operation, parameters, Map.empty)
      }
    }

  private def refuseUnsupported(): Unit = {
    def needsMapping(verb: String) = Errors(s"DELTA_UNSUPPORTED_${verb}_COLUMN",
      s"$verb COLUMN needs the table property ${Definition.ColumnMapping} = 'name'.")
    if (renamed.nonEmpty && !table.isMapped) throw needsMapping("RENAME")
    if (dropped.nonEmpty && !table.isMapped) throw needsMapping("DROP")
    if (added.exists(!_.isNullable))
      throw Errors("DELTA_OPERATION_NOT_ALLOWED",
        "A new column cannot be NOT NULL, as the rows so far lack it.")
    if (added.exists(_.defaultValue != null))
      throw Errors("WRONG_COLUMN_DEFAULTS_FOR_DELTA_ALTER_TABLE_ADD_COLUMN_NOT_SUPPORTED",
        "Add the column first, and then SET DEFAULT for later rows.")
  }

  /** REPLACE COLUMNS arrives as dropping every column and adding the new ones. */
  private def replace(): Unit = {
    def continued(now: DataType, before: DataType): DataType = (now, before) match {
      case (now: StructType, before: StructType) =>
        StructType(now.map(field =>
            before.find(_.name.equalsIgnoreCase(field.name)).fold(field) { old =>
              val metadata = new MetadataBuilder()
                .withMetadata(old.metadata)
                .remove("comment")
                .withMetadata(field.metadata)
                .build()
              field.copy(dataType = continued(field.dataType, old.dataType), metadata = metadata)
            }))
      case (now: ArrayType, before: ArrayType) =>
        now.copy(elementType = continued(now.elementType, before.elementType))
      case (now: MapType, before: MapType) =>
        now.copy(continued(now.keyType, before.keyType), continued(now.valueType, before.valueType))
      case _ => now
    }
    val columns = Definition.toStore(SparkInternals.altered(new StructType, added))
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
