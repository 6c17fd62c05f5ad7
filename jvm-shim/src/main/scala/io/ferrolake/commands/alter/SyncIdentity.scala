package io.ferrolake.commands.alter

import io.ferrolake.bridge.Json
import io.ferrolake.commands.{Change, Statement}
import io.ferrolake.compat.SparkSession
import io.ferrolake.read.{LakeTable, TransactionReads}
import org.apache.spark.sql.{functions, Row}
import org.apache.spark.sql.catalyst.util.QuotingUtils.quoteIdentifier
import org.apache.spark.sql.ferrolake.Plans

/** Moves an identity column's sequence past the values that users gave it. */
final class SyncIdentity(table: SparkSession => LakeTable, name: String) extends Statement {
  override def run(spark: SparkSession): Seq[Row] = {
    Change.of(table(spark)) { transaction =>
      val identity = transaction.identityNamed(name)
      val column = transaction.table.schema(identity.column.toInt)
      val furthest =
        if (identity.step > 0) functions.max(quoteIdentifier(column.name))
        else functions.min(quoteIdentifier(column.name))
      val found =
        Plans.frame(spark, TransactionReads.allRows(transaction)).select(furthest).head()
      transaction.syncIdentity(name, Option.unless(found.isNullAt(0))(found.getLong(0)),
        transaction.settings.lowersIdentity)
      transaction.commit("CHANGE COLUMN", Map("column" -> Json.text(Map("name" -> column.name))), Map.empty)
    }
    Nil
  }
}
