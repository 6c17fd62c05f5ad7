package io.ferrolake.commands.alter

import io.ferrolake.bridge.Condition
import io.ferrolake.commands.{Change, Redefine, Statement}
import io.ferrolake.compat.SparkSession
import io.ferrolake.read.{LakeTable, TransactionReads}
import io.ferrolake.write.Scope
import org.apache.spark.sql.Row
import org.apache.spark.sql.catalyst.expressions.{IsNull, Not, Or}
import org.apache.spark.sql.catalyst.plans.logical.Filter
import org.apache.spark.sql.ferrolake.Plans

final class AddConstraint(table: SparkSession => LakeTable, name: String, sql: String) extends Statement {
  override def run(spark: SparkSession): Seq[Row] = {
    Change.of(table(spark)) { transaction =>
      transaction.checkNewConstraint(name)
      val rows = TransactionReads.allRows(transaction)
      val rule = Redefine.constraint(new Scope(spark, rows.output), name, sql)
      val violations = Plans.frame(spark, Filter(Or(Not(rule), IsNull(rule)), rows)).count()
      if (violations > 0)
        throw Condition.NewConstraintViolated(s"$violations rows violate the new CHECK constraint ($sql).")
      transaction.addConstraint(name, sql)
      transaction.commit("ADD CONSTRAINT", Map("name" -> name, "expr" -> sql), Map.empty)
    }
    Nil
  }
}

final class DropConstraint(table: SparkSession => LakeTable, name: String, ifExists: Boolean)
    extends Statement {
  override def run(spark: SparkSession): Seq[Row] = {
    Change.of(table(spark)) { transaction =>
      val old = transaction.dropConstraint(name, ifExists || transaction.settings.assumesIfExists)
      transaction.commit("DROP CONSTRAINT",
        Map("name" -> name, "existed" -> old.nonEmpty.toString) ++ old.map("expr" -> _), Map.empty)
    }
    Nil
  }
}
