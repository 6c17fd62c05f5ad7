package io.ferrolake.commands.alter

import java.util.Locale

import io.ferrolake.bridge.{Condition, Json}
import io.ferrolake.bridge.wire.RedefinitionKind
import io.ferrolake.commands.Redefine
import io.ferrolake.table.{DeclaredColumns, Definition, Redefinition, Transaction}
import org.apache.spark.sql.catalyst.util.CharVarcharUtils
import org.apache.spark.sql.connector.catalog.TableChange._
import org.apache.spark.sql.ferrolake.Schemas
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
      val lengths = DeclaredColumns.withoutMetadata(CharVarcharUtils.getRawSchema(table.storedSchema))(
        _ == "__CHAR_VARCHAR_TYPE_STRING")
      val schema = DeclaredColumns.toStore(SchemaEdits(lengths, changes))
      if (dropped.isEmpty || schema != table.storedSchema) {
        Redefine(transaction, Redefinition(RedefinitionKind.Alter, Some(schema)))
        val (operation, parameters) = describe(schema)
        transaction.commit(operation, parameters, Map.empty)
      }
    }

  private def refuseUnsupported(): Unit = {
    val needsMapping = s"needs the table property ${Definition.ColumnMapping} = 'name'."
    if (renamed.nonEmpty && !table.isMapped)
      throw Condition.RenameNeedsMapping(s"RENAME COLUMN $needsMapping")
    if (dropped.nonEmpty && !table.isMapped)
      throw Condition.DropNeedsMapping(s"DROP COLUMN $needsMapping")
    changes.foreach(refuseAtItsPlace)
    if (added.exists(add =>
        Schemas.contains(add.dataType) { case fields: StructType =>
          fields.names.distinctBy(_.toLowerCase(Locale.ROOT)).length < fields.size
        }))
      throw Condition.DuplicateAddedColumns("Two fields of a new struct have one name.")
    if (added.exists(!_.isNullable))
      throw Condition.NotAllowed("A new column cannot be NOT NULL, as the rows so far lack it.")
    if (added.exists(_.defaultValue != null))
      throw Condition.DefaultOfAddedColumn("Add the column first, and then SET DEFAULT for later rows.")
  }

  private def refuseAtItsPlace(change: ColumnChange): Unit = {
    val (path, name) = (change.fieldNames.toSeq, change.fieldNames.mkString("."))
    val parent =
      if (path.size == 1) Some(table.schema)
      else Schemas.nestedField(table.schema, path.init, throughCollections = true).map(_.dataType)
    (change, parent) match {
      case (_: DeleteColumn, Some(siblings: StructType))
          if siblings.names.forall(field =>
            dropped.exists(it => it.fieldNames.toSeq == path.init :+ field)) =>
        throw Condition.DropLastField(s"$name cannot be dropped: no field would be left beside it.")
      case (_: DeleteColumn, Some(_: ArrayType | _: MapType)) =>
        throw Condition.DropInCollection(s"$name is no field of a struct, so it cannot be dropped.")
      case (_: UpdateColumnComment, Some(_: ArrayType | _: MapType)) =>
        throw Condition.CommentInCollection(s"$name is no field of a struct, so it cannot have a comment.")
      case (change: UpdateColumnDefaultValue, Some(_: ArrayType | _: MapType))
          if change.newCurrentDefault != null && !table.features.contains("allowColumnDefaults") =>
        throw Condition.DefaultsNotEnabled(
          "Set the table property delta.feature.allowColumnDefaults to 'supported' first.")
      case (_: UpdateColumnNullability, Some(_: MapType)) if path.last == "key" =>
        throw Condition.ChangeColumn(s"$name is a key, and those are never null.")
      case (_: UpdateColumnType, _)
          if table.identities.exists(it => path == Seq(table.schema(it.column.toInt).name)) =>
        throw Condition.IdentityAltered(s"The identity column $name cannot get another type.")
      case _ =>
    }
  }

  /** REPLACE COLUMNS arrives as dropping every column and adding the new ones. */
  private def replace(): Unit = {
    if (table.identities.nonEmpty)
      throw Condition.IdentityReplaced("REPLACE COLUMNS does not apply to a table with an identity column.")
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
    val columns = DeclaredColumns.toStore(SchemaEdits(new StructType, added))
    Redefine(transaction,
      Redefinition(RedefinitionKind.ReplaceColumns,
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
        Schemas.nestedField(DeclaredColumns.withoutFormatMetadata(schema), names, throughCollections = true)
      Map[String, Any](
        "column" -> field.map(field => json(field.copy(name = names.mkString("."))))) ++ position.map(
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
