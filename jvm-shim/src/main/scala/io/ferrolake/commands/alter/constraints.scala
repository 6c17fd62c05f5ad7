package io.ferrolake.commands.alter

import java.util.Locale

import io.ferrolake.bridge.Errors
import io.ferrolake.catalog.LakeTable
import io.ferrolake.commands.{Change, Redefine, Statement}
import io.ferrolake.log.{Definition, Redefinition}
import io.ferrolake.write.Scope
import org.apache.spark.sql.Row
import org.apache.spark.sql.catalyst.expressions.{IsNull, Not, Or}
import org.apache.spark.sql.catalyst.plans.logical.Filter
import org.apache.spark.sql.classic.SparkSession
import org.apache.spark.sql.delta.SparkInternals

final class AddConstraint(table: SparkSession => LakeTable, name: String, sql: String) extends Statement {
  override def run(spark: SparkSession): Seq[Row] = {
    Change.of(table(spark)) { transaction =>
      if (name.equalsIgnoreCase("__CHAR_VARCHAR_STRING_LENGTH_CHECK__"))
        throw Errors("DELTA_INVALID_CONSTRAINT_NAME", s"The name $name is reserved.")
      val key = Definition.ConstraintPrefix + name.toLowerCase(Locale.ROOT)
      transaction.table.properties.get(key).foreach { old =>
        throw Errors("DELTA_CONSTRAINT_ALREADY_EXISTS", s"The constraint $name ($old) exists. Drop it first.")
      }
      val rows = LakeTable.rowsOf(transaction)
      val rule = Redefine.constraint(new Scope(spark, rows.output), name, sql)
      val violations = SparkInternals.frame(spark, Filter(Or(Not(rule), IsNull(rule)), rows)).count()
      if (violations > 0)
        throw Errors("DELTA_NEW_CHECK_CONSTRAINT_VIOLATION",
          s"$violations rows violate the new CHECK constraint ($sql).")
      transaction.define(Redefinition(Redefinition.Alter, properties = Map(key -> Some(sql))))
      transaction.commit("ADD CONSTRAINT", Map("name" -> name, "expr" -> sql), Map.empty)
    }
    Nil
  }
}

final class DropConstraint(table: SparkSession => LakeTable, name: String, ifExists: Boolean)
    extends Statement {
  override def run(spark: SparkSession): Seq[Row] = {
    Change.of(table(spark)) { transaction =>
      val key = Definition.ConstraintPrefix + name.toLowerCase(Locale.ROOT)
      val old = transaction.table.properties.get(key)
      if (old.isEmpty && !ifExists && !transaction.settings.assumesIfExists)
        throw Errors("DELTA_CONSTRAINT_DOES_NOT_EXIST", s"The table has no constraint $name.")
      transaction.define(Redefinition(Redefinition.Alter, properties = Map(key -> None)))
      transaction.commit("DROP CONSTRAINT",
        Map("name" -> name, "existed" -> old.nonEmpty.toString) ++ old.map("expr" -> _), Map.empty)
    }
    Nil
  }
}
